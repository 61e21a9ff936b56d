"""A 95% interval for the score."""

import math

from acerto.verdict.statistics import Outcomes, score

_Z = 1.959963984540054


def interval(counts: Outcomes) -> tuple[float, float] | None:
    """Wilson's interval with the case as the unit. Unlike the normal one, it never has zero width."""
    exact = score(counts)
    if exact is None:
        return None
    rate, n = float(exact), counts.total()
    centre = (rate + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * math.sqrt(rate * (1 - rate) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return max(0.0, min(rate, centre - half)), min(1.0, max(rate, centre + half))
