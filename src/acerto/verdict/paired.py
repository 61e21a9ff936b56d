"""Two runs compared case by case, so that how hard each case is cancels out."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction

from acerto.model.evolution import Difference, Finding, Noise
from acerto.model.report import CaseReport, Outcome
from acerto.verdict.change import change_of
from acerto.verdict.interval import Z, mean_interval

# As SCORE_WEIGHT. At 1, with one trial a case, this is McNemar's exact test.
PAIRED_WEIGHT = 0.5
_Z_OF_POWER = 0.8416212335729143
_IDS_NAMED = 10


def _pairs(
    cases: Iterable[CaseReport | Outcome], earlier: Mapping[str, Outcome]
) -> Iterator[tuple[CaseReport | Outcome, Outcome]]:
    for case in cases:
        before = earlier.get(case.id)
        if before and change_of(case, before) != "new" and case.passed + case.failed and before.passed + before.failed:
            yield case, before


def _differences(cases: Iterable[CaseReport | Outcome], earlier: Mapping[str, Outcome]) -> Counter[Fraction]:
    kinds = Counter((a.passed, a.failed, b.passed, b.failed) for a, b in _pairs(cases, earlier))
    differences: Counter[Fraction] = Counter()
    for (passed, failed, passed_before, failed_before), n in kinds.items():
        differences[Fraction(passed, passed + failed) - Fraction(passed_before, passed_before + failed_before)] += n
    return differences


def _mean(differences: Counter[Fraction]) -> float:
    return float(sum(value * n for value, n in differences.items()) / differences.total())


def paired_difference(
    cases: Iterable[CaseReport | Outcome], earlier: Mapping[str, Outcome], same_version: bool = False
) -> Difference | None:
    differences = _differences(cases, earlier)
    if not differences:
        return None
    low, high = mean_interval({float(value): n for value, n in differences.items()}, -1.0, PAIRED_WEIGHT)
    finding: Finding = "noise" if same_version else "better" if low > 0 else "worse" if high < 0 else "unclear"
    mean = _mean(differences)
    needed = _cases_needed(differences, mean) if finding == "unclear" and mean else None
    return Difference(differences.total(), mean, [low, high], finding, needed)


def _cases_needed(differences: Counter[Fraction], mean: float) -> int:
    """The usual formula for 80% power, with the imagined case paid for. It is rounded up to two figures."""
    n = differences.total()
    variance = sum(cases * (float(value) - mean) ** 2 for value, cases in differences.items()) / n
    # With no spread at all, the imagined case alone decides.
    needed = max(n + 1, math.ceil((Z + _Z_OF_POWER) ** 2 * variance / mean**2 + 4 * PAIRED_WEIGHT / abs(mean)))
    step: int = 10 ** max(0, len(str(needed)) - 2)
    return -(-needed // step) * step


def noise_against(run: str, cases: list[CaseReport], earlier: Mapping[str, Outcome]) -> Noise | None:
    differences = _differences(cases, earlier)
    if not differences:
        return None
    flipped = [case.id for case, before in _pairs(cases, earlier) if {case.status, before.status} == {"pass", "fail"}]
    return Noise(run, differences.total(), len(flipped), flipped[:_IDS_NAMED], _mean(differences))
