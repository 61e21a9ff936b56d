"""Figures over time, in `acerto runs` and in the HTML report."""

import pytest

from support.browser import chromium, serious_violations


@pytest.fixture
def weeks(team):
    """Two versions, with a case that keeps flipping and one that the second version broke."""
    team.suite(["flips", "broken", "steady"])
    for number in range(5):
        team.mood(flips="no" if number % 2 else "ok")
        team.answers(cost=0.5, **({"broken": "no"} if number > 2 else {}))
        last = team.run(agent_version="v2" if number > 2 else "v1", html="report.html")
    return last


def test_a_report_has_the_trend_and_each_cases_history(team, weeks):
    assert [case.history for case in weeks.cases] == ["pfp|fp", "ppp|ff", "ppp|pp"]
    assert [round(3 * point.score) for point in weeks.trend] == [3, 2, 3, 1, 2]
    assert [point.cost_per_pass for point in weeks.trend] == [0.5, 0.75, 0.5, 1.5, 0.75]
    assert "long flaky: flips ✓✕✓|✕✓\n" in team.cli("show").out
    assert len(team.json("show", weeks.trend[1].run)["trend"]) == 2


def test_runs_lists_them_with_their_trend(team, weeks):
    team.run(case="steady")
    told = " ".join(team.cli("runs", "--cases").out.split())
    for words in ("--case", "score █▅█|▃▅ 100% 66.6%", "check equals █▅█|▃▅", "cost per pass ▃▄▃|█▄", "latency p50"):
        assert words in told
    assert told.endswith("flips ✓✕✓|✕✓ long flaky broken ✓✓✓|✕✕")
    page = team.json("runs", "--limit", 2, "--offset", 1)["runs"]
    assert [run["run"] for run in page] == [point.run for point in weeks.trend[:-3:-1]]


def test_runs_with_none_says_how_to_start(team):
    assert "has no run yet" in team.cli("runs").out


def test_the_pages_draw_the_trend_and_the_comparison(team, weeks):
    team.cli("compare", "v1", "v2", "--html", "comparison.html")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto((team.project / "report.html").as_uri())
        for title in ("Score", "Cost per passed task", "Median latency", "Check equals"):
            chart = page.locator(f"svg.chart[aria-label^='{title}:']")
            assert (chart.locator("circle").count(), chart.locator("line.mark").count()) == (5, 2)
        assert page.locator("tr", has_text="Long flaky").locator("th").all_inner_texts() == ["flips Long flaky"]
        for name in ("report.html", "comparison.html"):
            page.goto((team.project / name).as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
            assert serious_violations(page) == []
        assert page.locator("tr", has_text="Worse").locator("th").all_inner_texts() == ["broken"]
