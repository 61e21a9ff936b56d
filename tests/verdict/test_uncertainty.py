"""The interval and the paired test keep their promises. benchmarks/intervals.py shows it over the whole grid."""

import csv
import runpy
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest

from acerto.model.report import Outcome
from acerto.verdict.interval import SCORE_WEIGHT, interval, mean_interval
from acerto.verdict.paired import PAIRED_WEIGHT, paired_difference
from support.project import REPO

benchmark = SimpleNamespace(**runpy.run_path(str(REPO / "benchmarks" / "intervals.py")))


def random_counts(random, size):
    return random.multinomial(random.integers(5, 200), random.dirichlet(np.full(size, 0.3)))


@pytest.mark.parametrize(("least", "weight"), [(0.0, SCORE_WEIGHT), (-1.0, PAIRED_WEIGHT)])
def test_the_benchmark_measures_the_formula_that_acerto_uses(least, weight):
    random = np.random.default_rng(1)
    for size in (2, 3, 7, 11) * 10:
        counts, values = random_counts(random, size), np.linspace(least, 1, size)
        own = mean_interval({float(v): int(n) for v, n in zip(values, counts, strict=True) if n}, least, weight)
        assert np.ravel(benchmark.bounds(counts[None].astype(float), values, weight)) == pytest.approx(own, abs=5e-4)


def test_the_formula_gives_the_quantiles_that_drawing_the_weights_does():
    random = np.random.default_rng(2)
    for _ in range(8):
        counts = {n / 5: int(cases) for n, cases in enumerate(random_counts(random, 6)) if cases}
        weights = random.dirichlet([*counts.values(), SCORE_WEIGHT], 50_000)
        drawn = np.quantile(weights @ [*counts, 0], 0.025), np.quantile(weights @ [*counts, 1], 0.975)
        assert mean_interval(counts, 0.0, SCORE_WEIGHT) == pytest.approx(drawn, abs=0.005)


@pytest.mark.parametrize("cell", [(5, 1, 0.99, 0), (10, 5, 0.9, 0.7), (20, 10, 0.95, "mixed"), (200, 3, 0.5, 0.3)])
def test_hard_cells_are_covered_and_equal_agents_are_seldom_called_different(cell):
    figures = benchmark.simulate(cell, 2000, 3, [SCORE_WEIGHT], [PAIRED_WEIGHT])
    assert figures["cover", SCORE_WEIGHT] >= 0.93
    assert max(figures["twin", PAIRED_WEIGHT], figures["stranger", PAIRED_WEIGHT]) <= 0.06


@pytest.mark.parametrize(("worse", "better", "same"), [(1, 0, 9), (3, 1, 16), (8, 3, 39)])
def test_the_cases_said_to_be_needed_show_the_difference_at_least_four_times_in_five(worse, better, same):
    def outcomes(letters):
        return [Outcome(str(n), "pass", int(x == "p"), int(x == "f")) for n, x in enumerate(letters)]

    before = {case.id: case for case in outcomes("p" * worse + "f" * better + "p" * same)}
    needed = paired_difference(outcomes("f" * worse + "p" * (better + same)), before).cases_needed
    shares = np.array([worse, same, better]) / len(before)
    draws = np.random.default_rng(4).multinomial(needed, shares, 2000).astype(float)
    _, high = benchmark.bounds(draws, np.array([-1.0, 0.0, 1.0]), PAIRED_WEIGHT)
    assert 0.8 <= (high < 0).mean() < 0.995


def test_it_is_close_to_the_published_intervals_of_twenty_tasks(data):
    # Bowyer, Aitchison and Ivanova's Bayesian intervals, by passes out of 20. acerto's are a little wider.
    published = {20: (0.839, 0.999), 18: (0.696, 0.970), 12: (0.384, 0.782), 1: (0.012, 0.238), 0: (0.001, 0.161)}
    with (data / "small-n" / "langchain-tool-use.csv").open() as file:
        columns = [Counter((int(float(cell)), 1) for cell in own[1:]) for own in zip(*csv.reader(file), strict=True)]
    found = {counts[1, 1]: interval(counts) for counts in columns}
    for passes, ends in published.items():
        assert found[passes] == pytest.approx(ends, abs=0.03)


@pytest.mark.parametrize(("passes", "cases"), [(5, 5), (0, 8), (9, 10), (12, 20), (180, 200)])
def test_with_one_trial_a_case_it_is_clopper_and_pearsons_interval(passes, cases):
    exact = binomtest(passes, cases).proportion_ci(method="exact")
    assert interval(+Counter({(1, 1): passes, (0, 1): cases - passes})) == pytest.approx(tuple(exact), abs=0.005)
