"""How far raters agree, beyond what chance would give."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from acerto.model.calibration import Share
from acerto.verdict.interval import Z


def share(count: int, total: int) -> Share:
    """With Wilson's interval."""
    if not total:
        return Share(0, 0)
    centre, half = count + Z**2 / 2, Z * math.sqrt(count * (total - count) / total + Z**2 / 4)
    low, high = (round((centre + reach) / (total + Z**2), 9) for reach in (-half, half))
    return Share(count, total, count / total, (abs(low), high))


def cohen_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> tuple[float, tuple[float, float] | None] | None:
    """Kappa and its 95% interval, by the large-sample variance of Fleiss, Cohen and Everitt (1969).

    Kappa is undefined where chance alone gives full agreement. The interval is left out where that variance is 0,
    as it is at full agreement: it would claim a certainty that a sample can't give.
    """
    n, cells = len(pairs), Counter(pairs)
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    by_chance = sum(first[category] * second[category] for category in first)
    if by_chance == n * n:
        return None
    chance = by_chance / n**2
    kappa = (sum(a == b for a, b in pairs) / n - chance) / (1 - chance)
    squares = sum(k / n * ((a == b) - (second[a] + first[b]) / n * (1 - kappa)) ** 2 for (a, b), k in cells.items())
    variance = (squares - (kappa - chance * (1 - kappa)) ** 2) / (n * (1 - chance) ** 2)
    if variance < 1e-12:
        return kappa, None
    half = Z * math.sqrt(variance)
    return kappa, (max(-1.0, kappa - half), min(1.0, kappa + half))


def krippendorff_alpha(units: Iterable[Sequence[int]], ordinal: bool = False) -> float | None:
    """Each unit holds the ratings of those who rated it. Undefined without two ratings that differ."""
    rated = [Counter(unit) for unit in units if len(unit) > 1]
    totals: Counter[int] = Counter()
    for unit in rated:
        totals.update(unit)

    def distance(a: int, b: int) -> float:
        if not ordinal:
            return a != b
        between = sum(count for value, count in totals.items() if min(a, b) <= value <= max(a, b))
        return (between - (totals[a] + totals[b]) / 2) ** 2

    def disagreement(counts: Counter[int]) -> float:
        return sum(counts[a] * counts[b] * distance(a, b) for a in counts for b in counts) / (counts.total() - 1)

    return 1 - sum(map(disagreement, rated)) / disagreement(totals) if len(totals) > 1 else None


def sign_test(more: int, fewer: int) -> float:
    """The chance of `more` or over going one way, were each way as likely."""
    n = more + fewer
    chance: float = sum(math.comb(n, k) for k in range(more, n + 1)) / 2**n
    return chance
