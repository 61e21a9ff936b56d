"""How often the score's interval covers the truth, and how often `compare` calls two equal agents different.

    python benchmarks/intervals.py [--samples 4000]

It prints the tables for docs/measurements.md. It exits 1 if acerto's method misses 93% or 6% in any cell.
`bounds` is acerto's formula on arrays; tests/verdict/test_uncertainty.py holds the two to the same results.
"""

import argparse
import itertools
import math
import sys

import numpy as np

from acerto.verdict.interval import SCORE_WEIGHT, Z
from acerto.verdict.paired import PAIRED_WEIGHT

CASES = (5, 10, 20, 50, 100, 200)
REPEATS = (1, 2, 3, 5, 10)
RATES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
# How far the repeats of a case go together. In `mixed`, half of the failures are from cases that always fail.
KINDS = (0.0, 0.3, 0.7, 1.0, "mixed")
WEIGHTS = (0.5, 0.75, 1.0)
DROP = 0.1
SEED = 20261225


def case_rates(random, shape, rate, kind):
    """Each case's own chance of passing. Their mean in the population is `rate`."""
    if kind == "mixed":
        broken = (1 - rate) / 2
        return np.where(random.random(shape) < broken, 0.0, rate / (1 - broken))
    if kind == 0:
        return np.full(shape, rate)
    if kind == 1:
        return (random.random(shape) < rate).astype(float)
    return random.beta(rate * (1 / kind - 1), (1 - rate) * (1 / kind - 1), shape)


def histograms(values, size):
    """The distinct rows of "how many cases had each value", and the share of the samples that each row is."""
    samples = len(values)
    flat = (values + size * np.arange(samples)[:, None]).ravel()
    counts = np.bincount(flat, minlength=samples * size).reshape(samples, size).astype(np.uint8)
    _, first, times = np.unique(counts.view(f"V{size}"), return_index=True, return_counts=True)
    return counts[first].astype(float), times / samples


def reach(counts, distances, weight, steps):
    counts, distances = np.c_[counts, np.full(len(counts), weight)], np.r_[distances, 0]
    total, ones = counts.sum(1), np.ones(len(distances))
    near, far = np.full(len(counts), -30.0), np.full(len(counts), 10.0)
    for _ in range(steps):
        middle = (near + far) / 2
        shift = np.exp(middle)
        inverse = 1 / (distances + shift[:, None])
        harmonic = total / ((counts * inverse) @ ones)
        inverse *= harmonic[:, None]
        r = np.sqrt(np.maximum(1e-30, -2 * (counts * np.log(inverse)) @ ones))
        u = np.sqrt(np.maximum(1e-30, (counts * (1 - inverse) ** 2) @ ones))
        outside = (r > 0.01) & (r + np.log(u / r) / r > Z)
        near, far = np.where(outside, middle, near), np.where(outside, far, middle)
    return np.where(counts @ distances > 0, harmonic - shift, 0)


def bounds(counts, values, weight, steps=18):
    least = values[0]
    return least + reach(counts, values - least, weight, steps), 1 - reach(counts, 1 - values, weight, steps)


def normal(counts, values):
    """The mean ± 1.96 standard errors, with the case as the unit."""
    n = counts.sum(1)
    mean = counts @ values / n
    half = Z * np.sqrt(np.maximum(0, counts @ values**2 - n * mean**2) / (n - 1) / n)
    return np.maximum(values[0], mean - half), np.minimum(1, mean + half)


def wilson(counts, values):
    n = counts.sum(1)
    mean = counts @ values / n
    centre, half = mean + Z**2 / (2 * n), Z * np.sqrt(np.maximum(0, mean * (1 - mean)) / n + Z**2 / (4 * n**2))
    return (centre - half) / (1 + Z**2 / n), (centre + half) / (1 + Z**2 / n)


def methods(weights, **others):
    return others | {weight: lambda counts, values, weight=weight: bounds(counts, values, weight) for weight in weights}


def simulate(cell, samples, seed, score_weights=WEIGHTS, paired_weights=WEIGHTS):
    """Each figure of one cell, by (figure, method)."""
    cases, repeats, rate, kind = cell
    random, figures = np.random.default_rng(seed), {}
    rates = case_rates(random, (samples, cases), rate, kind)
    passes = random.binomial(repeats, rates)
    counts, shares = histograms(passes, repeats + 1)
    for name, method in methods(score_weights, normal=normal, wilson=wilson).items():
        low, high = method(counts, np.linspace(0, 1, repeats + 1))
        figures["cover", name] = shares @ ((low <= rate) & (rate <= high))
        figures["width", name] = shares @ (high - low)
    # An equal agent finds the same cases hard, or else as many other ones. A worse one breaks whole cases.
    others = {
        "twin": rates,
        "stranger": case_rates(random, rates.shape, rate, kind),
        "power": rates * (random.random(rates.shape) >= DROP / rate),
    }
    for figure, other in others.items():
        counts, shares = histograms(random.binomial(repeats, other) - passes + repeats, 2 * repeats + 1)
        for name, method in methods(paired_weights, normal=normal).items():
            low, high = method(counts, np.linspace(-1, 1, 2 * repeats + 1))
            figures[figure, name] = shares @ ((high < -1e-9) | ((low > 1e-9) & (figure != "power")))
    return figures


def exact_cover(weight):
    """With one trial a case there is no need to simulate: the least coverage over every size and a fine grid."""
    rates, least = np.arange(0.5, 0.9901, 0.001)[:, None], 1.0
    for n in range(5, 201):
        k = np.arange(n + 1)
        low, high = bounds(np.c_[n - k, k].astype(float), np.array([0.0, 1.0]), weight, 30)
        chance = np.array([float(math.comb(n, i)) for i in range(n + 1)]) * rates**k * (1 - rates) ** (n - k)
        least = min(least, (chance * ((low <= rates) & (rates <= high))).sum(1).min())
    return least


def exact_false_alarms(weight):
    """The same for `compare`: the most, over sizes and over the share of cases on which equal agents disagree."""
    most, log_factorial = 0.0, np.r_[0, np.cumsum(np.log(np.arange(1, 201)))]
    for n in (*range(5, 60), *range(60, 201, 10)):
        up, down = np.array([(u, d) for u in range(n + 1) for d in range(min(u, n - u + 1))]).T
        same = n - up - down
        counts = np.c_[down, same, up].astype(float)
        called = reach(counts, np.array([0.0, 1.0, 2.0]), weight, 24) > 1
        ways = log_factorial[n] - log_factorial[up] - log_factorial[down] - log_factorial[same]
        for share in np.arange(0.01, 0.501, 0.01):
            chance = np.exp(ways + (up + down) * math.log(share / 2) + same * math.log(1 - share))
            most = max(most, 2 * chance[called].sum())
    return most


def table(header, rows):
    print("\n" + "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=4000, help="simulated runs in each cell")
    samples = parser.parse_args().samples
    # With one repeat, the kinds differ in nothing that the score can see.
    cells = [cell for cell in itertools.product(CASES, REPEATS, RATES, KINDS) if cell[1] > 1 or cell[3] == 0]
    results = {cell: simulate(cell, samples, [SEED, number]) for number, cell in enumerate(cells)}
    print(f"{len(cells)} cells of {samples} simulated runs, seed {SEED}")

    def column(figure, method):
        return np.array([figures[figure, method] for figures in results.values()])

    def alarms(method):
        return np.maximum(column("twin", method), column("stranger", method))

    covers = {weight: exact_cover(weight) for weight in WEIGHTS}
    table(
        ["interval", "least coverage", "cells under 93%", "mean coverage", "mean width", "least, exact"],
        [
            [
                method,
                f"{column('cover', method).min():.1%}",
                (column("cover", method) < 0.93).sum(),
                f"{column('cover', method).mean():.1%}",
                f"{100 * column('width', method).mean():.1f}",
                f"{covers[method]:.1%}" if method in covers else "",
            ]
            for method in ("normal", "wilson", *WEIGHTS)
        ],
    )
    exact = {weight: exact_false_alarms(weight) for weight in WEIGHTS}
    table(
        ["test", "most false alarms", "cells over 6%", "mean power", "most, exact"],
        [
            [
                method,
                f"{alarms(method).max():.1%}",
                (alarms(method) > 0.06).sum(),
                f"{column('power', method).mean():.1%}",
                f"{exact[method]:.1%}" if method in exact else "",
            ]
            for method in ("normal", *WEIGHTS)
        ],
    )

    def both(cell, figure, weight, form=".0%", scale=1):
        return " / ".join(format(scale * results[cell][figure, method], form) for method in (weight, "normal"))

    table(
        ["cases", "repeats", "coverage", "width", "power"],
        [
            [
                *cell[:2],
                both(cell, "cover", SCORE_WEIGHT),
                both(cell, "width", SCORE_WEIGHT, ".0f", 100),
                both(cell, "power", PAIRED_WEIGHT),
            ]
            for cell in cells
            if cell[1:] in ((1, 0.9, 0), (5, 0.9, 0.3))
        ],
    )
    covered = min(column("cover", SCORE_WEIGHT).min(), covers[SCORE_WEIGHT]) >= 0.93
    return 0 if covered and max(alarms(PAIRED_WEIGHT).max(), exact[PAIRED_WEIGHT]) <= 0.06 else 1


if __name__ == "__main__":
    sys.exit(main())
