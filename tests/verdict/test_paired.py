"""The interval and the paired difference, against figures that were worked out another way."""

from collections import Counter

import pytest

from acerto.verdict.interval import cases_to_show, interval, mean_interval
from acerto.verdict.paired import noise_against, paired_difference
from support.verdicts import case, outcomes, report, tally_of


def difference(now, before, **options):
    return paired_difference(tally_of(now).cases, outcomes(before), **options)


# Clopper and Pearson's intervals, as tables print them.
@pytest.mark.parametrize(
    ("passes", "cases", "ends"),
    [(20, 20, (0.8316, 1)), (0, 20, (0, 0.1684)), (12, 20, (0.3605, 0.8088)), (900, 1000, (0.8797, 0.9179))],
)
def test_with_a_whole_imagined_case_it_is_the_exact_binomial_interval(passes, cases, ends):
    values = +Counter({1.0: passes, 0.0: cases - passes})
    assert mean_interval(values, 0.0, 1.0) == pytest.approx(ends, abs=1e-3)


def test_repeats_that_go_together_add_nothing():
    assert report(*["ppppp"] * 8, "fffff").summary.interval == report(*"p" * 8, "f").summary.interval


def test_cases_that_agree_narrow_it():
    (low, high), (wider_low, wider_high) = (report(*c).summary.interval for c in (["ppppf"] * 50, "ppppf" * 10))
    assert wider_low < low < 0.8 < high < wider_high


@pytest.mark.parametrize("cases", [1, 5, 10**3, 10**7])
@pytest.mark.parametrize("passes", [0, 1, 2])
def test_it_holds_the_score_and_has_width(cases, passes):
    low, high = interval(Counter({(passes, 2): cases}))
    assert 0 <= low <= passes / 2 <= high <= 1
    assert 0 < high - low < 7 / cases


@pytest.mark.parametrize("bar", [0.001, 0.1, 0.5, 0.8, 0.9, 0.99, 0.9999])
def test_the_cases_that_a_bar_takes_are_the_fewest(bar):
    cases = cases_to_show(bar)
    assert interval(Counter({(1, 1): cases}))[0] >= bar
    assert cases == 1 or interval(Counter({(1, 1): cases - 1}))[0] < bar


def test_a_clear_difference_has_its_sign():
    worse, better = difference("f" * 12 + "p" * 88, "p" * 100), difference("p" * 100, "f" * 12 + "p" * 88)
    assert (worse.finding, worse.mean, worse.cases, worse.cases_needed) == ("worse", -0.12, 100, None)
    assert worse.interval == pytest.approx([-0.20, -0.056], abs=0.005)
    assert (better.finding, better.mean, better.interval) == ("better", 0.12, [-end for end in worse.interval[::-1]])


def test_one_version_is_never_better_than_itself():
    assert difference("f" * 50, "p" * 50, same_version=True).finding == "noise"


@pytest.mark.parametrize(
    ("now", "before", "needed"), [("ffppp" + "p" * 15, "ppf" + "p" * 17, 510), ("fp", "pp", 12), ("f", "p", 2)]
)
def test_an_unclear_difference_says_how_many_cases_would_show_it(now, before, needed):
    unclear = difference(now, before)
    assert (unclear.finding, unclear.cases_needed) == ("unclear", needed)


def test_no_difference_needs_no_number_of_cases():
    same = difference("pf" * 5, "pf" * 5)
    assert (same.finding, same.mean, same.cases_needed) == ("unclear", 0, None)
    assert same.interval[0] == -same.interval[1] < 0


def test_only_cases_graded_alike_on_both_sides_are_paired():
    now = ["ppfe", "pf", "e", "p", case("f", fingerprint="new"), "f"]
    found = difference(now, ["pfff", "pf", "p", "e", case("p", fingerprint="old")])
    assert (found.cases, found.mean) == (2, pytest.approx((2 / 3 - 1 / 4) / 2))
    assert difference("e", "p") is None


def test_noise_counts_the_cases_that_flipped():
    noise = noise_against("then", tally_of([*"f" * 12, "p", "p", "pe", "e"]).cases, outcomes("p" * 12 + "fppp"))
    assert (noise.run, noise.cases, noise.flipped, noise.score_change) == ("then", 15, 13, -11 / 15)
    assert noise.ids == [f"c{n}" for n in range(10)]
    assert noise_against("then", tally_of("p").cases, {}) is None
