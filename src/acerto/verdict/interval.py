"""95% intervals for a mean over cases. docs/statistics.md gives the method.

The cases get random Dirichlet weights, as in a Bayesian bootstrap, and so does one imagined case with the worst
possible value (for the low end) or the best (for the high end). That case is what keeps the interval honest when
every case passed. The quantiles of the weighted mean come from a saddlepoint formula, so nothing is drawn.
"""

import math
from collections import Counter
from collections.abc import Mapping
from functools import cache

from acerto.verdict.statistics import Outcomes

Z = 1.959963984540054
# How much of a case the imagined one is. So, with one trial a case, this is Clopper and Pearson's interval.
SCORE_WEIGHT = 1.0
_STEPS = 40


def interval(counts: Outcomes) -> tuple[float, float] | None:
    """For the score. It never has zero width."""
    rates: Counter[float] = Counter()
    for (passes, trials), cases in counts.items():
        rates[passes / trials] += cases
    return mean_interval(rates, 0.0, SCORE_WEIGHT) if rates else None


def mean_interval(values: Mapping[float, int], least: float, weight: float) -> tuple[float, float]:
    """`values` says how many cases had each value. Values lie between `least` and 1."""
    ordered = sorted(values.items())
    low = least + _reach([(value - least, cases) for value, cases in ordered], weight)
    high = 1 - _reach([(1 - value, cases) for value, cases in ordered], weight)
    return round(low, 9), round(high, 9)


def _reach(distances: list[tuple[float, int]], weight: float) -> float:
    """The 2.5% quantile of the mean distance from one end, with the imagined case at that end."""
    if not any(distance for distance, _ in distances):
        return 0.0
    points = [*distances, (0.0, weight)]
    total = sum(cases for _, cases in points)
    near, far = -30.0, 10.0
    for _ in range(_STEPS):
        # Each `shift` stands for one candidate quantile, `harmonic - shift`, whose saddlepoint is known in closed form.
        shift = math.exp(middle := (near + far) / 2)
        harmonic = total / sum(cases / (distance + shift) for distance, cases in points)
        r = math.sqrt(max(0, 2 * sum(cases * math.log((distance + shift) / harmonic) for distance, cases in points)))
        u = math.sqrt(sum(cases * (1 - harmonic / (distance + shift)) ** 2 for distance, cases in points))
        # Barndorff-Nielsen's r*. Close to the mean it is 0 ÷ 0, and far from Z.
        if r > 0.01 and r + math.log(u / r) / r > Z:
            near = middle
        else:
            far = middle
    return harmonic - shift


@cache
def cases_to_show(bar: float) -> int | None:
    """The fewest cases whose interval, if all of them pass, stays at or above `bar`. None for a bar of 1."""
    if bar > 1 - 1e-6:
        return None

    def enough(cases: int) -> bool:
        return round(_reach([(1.0, cases)], SCORE_WEIGHT), 9) >= bar

    too_few, cases = 0, 1
    while not enough(cases):
        too_few, cases = cases, 2 * cases
    while cases - too_few > 1:
        middle = (too_few + cases) // 2
        too_few, cases = (too_few, middle) if enough(middle) else (middle, cases)
    return cases
