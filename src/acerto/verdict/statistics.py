"""The score, and the figures around it. The case is always the unit, never the trial."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TypeAlias

from acerto.model.report import CaseReport

# How many cases had each (passes, trials).
Outcomes: TypeAlias = Counter[tuple[int, int]]


def outcomes(cases: Iterable[CaseReport], errors_fail: bool = False) -> Outcomes:
    """Errors are left out, unless they are to count as failures. A case with nothing left is dropped."""
    pairs = ((case.passed, case.passed + case.failed + (case.errors if errors_fail else 0)) for case in cases)
    return Counter(pair for pair in pairs if pair[1])


def score(counts: Outcomes) -> Fraction | None:
    """The mean over cases of passes ÷ trials. It is exact, so that 9 of 10 meets a bar of 0.9."""
    if not counts:
        return None
    return sum((Fraction(passes * n, trials) for (passes, trials), n in counts.items()), Fraction()) / counts.total()


def pass_hat_k(counts: Outcomes, k: int) -> float | None:
    """The chance that k trials all pass: C(passes, k) ÷ C(trials, k) (Yao et al., arXiv:2406.12045).

    It is a mean over the cases with at least k graded trials, and undefined where there is none.
    """
    enough = [(passes, trials, n) for (passes, trials), n in counts.items() if trials >= k]
    if not enough:
        return None
    total = sum(Fraction(n * math.comb(passes, k), math.comb(trials, k)) for passes, trials, n in enough)
    return float(total / sum(n for _, _, n in enough))


def pass_at_k(counts: Outcomes, k: int) -> float | None:
    """The chance that at least one of k trials passes: 1 − the chance that all k fail."""
    all_fail = pass_hat_k(Counter({(trials - passes, trials): n for (passes, trials), n in counts.items()}), k)
    return None if all_fail is None else round(1 - all_fail, 15)


def percentile(ordered: Sequence[float], percent: int) -> float | None:
    """By nearest rank, so that it is a time that some trial really took."""
    return ordered[max(0, -(-len(ordered) * percent // 100) - 1)] if ordered else None
