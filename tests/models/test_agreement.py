import json
import math
import random

import pytest

from acerto.verdict.agreement import cohen_kappa, krippendorff_alpha, share, sign_test


@pytest.fixture(scope="module")
def known(data):
    return json.loads((data / "agreement-examples/examples.json").read_text())


def units_of(by_observer):
    return [[rating for rating in unit if rating is not None] for unit in zip(*by_observer, strict=True)]


def test_alpha_equals_krippendorffs_worked_example(known):
    example = known["krippendorff_2011"]
    units = units_of(example["ratings_by_observer"])
    assert round(krippendorff_alpha(units), 3) == example["alpha"]["nominal"]
    assert round(krippendorff_alpha(units, ordinal=True), 3) == example["alpha"]["ordinal"]


def test_alpha_on_complete_ratings_follows_from_fleiss_kappa(known):
    units = known["fleiss_1971"]["ratings_by_subject"]
    ratings = sum(map(len, units))
    from_kappa = 1 - (1 - known["fleiss_1971"]["kappa"]) * (ratings - 1) / ratings
    assert krippendorff_alpha(units) == pytest.approx(from_kappa, abs=1e-6)


def test_kappa_and_its_interval_equal_the_published_ones(known):
    example = known["cohen_sas"]
    pairs = [(a, b) for a, row in enumerate(example["confusion"]) for b, n in enumerate(row) for _ in range(n)]
    kappa, interval = cohen_kappa(pairs)
    assert [kappa, *interval] == pytest.approx([example["kappa"], *example["interval_95"]], abs=1e-4)


def test_the_statistics_equal_those_of_reference_libraries():
    import krippendorff
    from scipy.stats import binomtest
    from statsmodels.stats.inter_rater import cohens_kappa

    chance = random.Random(0)
    for _ in range(40):
        table = [[chance.randint(1, 30) for _ in range(2)] for _ in range(2)]
        kappa, interval = cohen_kappa([(a, b) for a in (0, 1) for b in (0, 1) for _ in range(table[a][b])])
        theirs = cohens_kappa(table)
        assert [kappa, *interval] == pytest.approx([theirs.kappa, max(theirs.kappa_low, -1), min(theirs.kappa_upp, 1)])

        ratings = [[chance.choice([None, 1, 2, 3, 5]) for _ in range(15)] for _ in range(3)]
        with_gaps = [[math.nan if rating is None else rating for rating in row] for row in ratings]
        for level in ("nominal", "ordinal"):
            alpha = krippendorff.alpha(with_gaps, level_of_measurement=level)
            assert krippendorff_alpha(units_of(ratings), level == "ordinal") == pytest.approx(alpha)

        k, rest = table[0]
        assert share(k, k + rest).interval == pytest.approx(binomtest(k, k + rest).proportion_ci(method="wilson"))
        assert sign_test(k, rest) == pytest.approx(binomtest(k, k + rest, alternative="greater").pvalue)


def test_what_cannot_be_known_is_null():
    assert cohen_kappa([]) is None and cohen_kappa([(1, 1)] * 5) is None
    assert cohen_kappa([(1, 1), (0, 0)]) == (1, None)
    assert krippendorff_alpha([[1], [0]]) is None and krippendorff_alpha([[1, 1], [1, 1]]) is None
    assert share(0, 0).rate is None


def test_the_edges_of_each_statistic():
    assert (share(0, 0).count, share(0, 0).total, share(1, 4).rate) == (0, 0, 0.25)
    assert cohen_kappa([(0, 0)] * 5 + [(1, 1)] * 5 + [(0, 1)])[1][1] == 1
    assert cohen_kappa([(0, 1)] * 5 + [(1, 0)] * 5 + [(0, 0)])[1][0] == -1
    assert krippendorff_alpha([[0, 0], [1, 1]]) == 1
