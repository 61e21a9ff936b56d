"""`acerto compare`, and several agents in one run."""

import csv
from xml.etree import ElementTree

import pytest
from python_calamine import CalamineWorkbook

from support.history import SETTINGS, cases, noted

HUNDRED = [f"t{n}" for n in range(100)]


def failing(count, answer="no"):
    return dict.fromkeys(HUNDRED[:count], answer)


def test_the_dearer_run_is_the_cheaper_one_for_each_pass(team):
    team.suite(HUNDRED, costs={"review_minutes": 2, "failure": {"normal": 5}})
    team.answers(**failing(40), cost=0.18)
    cheap = team.run(agent_version="small").summary
    team.answers(**failing(4), cost=0.24)
    dear = team.run(agent_version="large").summary
    assert (cheap.cost, cheap.passed, cheap.cost_per_pass) == (18, 60, 0.30)
    assert (dear.cost, dear.passed, dear.cost_per_pass) == (24, 96, 0.25)
    told = " ".join(team.cli("compare", "small", "large").out.split())
    assert "large costs more in all, but is cheaper for each pass: 0.25 against 0.30." in told
    assert "large against small: better by 36 points, 95% interval 26 to 46, over 100 cases." in told
    assert "cost 18.00 24.00 cost per pass 0.30 0.25" in told
    assert "review minutes per pass 3.3 2.1 cost of failures 200.00 20.00" in told


def test_a_real_drop_is_told_in_words_with_its_diff_and_the_worse_cases_first(team):
    team.suite(HUNDRED[::-1])
    team.run()
    team.version(**failing(12))
    ran = team.cli("compare", "previous", "latest", "--fail-if-worse")
    assert ran.code == 1
    assert "worse by 12 points, 95% interval 6 to 20, over 100 cases" in ran.out
    assert '+ "t0": "no",' in ran.out
    assert "88 more cases" in ran.out
    rows = team.json("compare", "previous", "latest")["cases"]
    assert [row["cells"][1]["change"] for row in rows] == ["worse"] * 12 + ["same"] * 88
    assert team.cli("compare", "previous", "latest").code == 0
    assert team.cli("compare", "latest", "previous", "--fail-if-worse").code == 0


def test_a_small_drop_is_not_called_and_says_how_many_cases_would_show_it(team):
    team.suite(HUNDRED[:20], repeat=2)
    team.run()
    team.version(**failing(1))
    ran = team.cli("compare", "previous", "latest", "--fail-if-worse")
    assert (ran.code, "can't tell: about 190 cases would be needed" in ran.out) == (0, True)
    assert "pass^2 100% 95%" in " ".join(ran.out.split())


def test_two_runs_of_one_version_are_noise(team):
    team.run()
    team.mood(a="no")
    team.run()
    found = team.json("compare", "previous", "latest")
    assert found["sides"][1]["difference"]["finding"] == "noise"
    assert {cell["change"] for row in found["cases"] for cell in row["cells"]} == {None}
    assert team.cli("compare", "previous", "latest", "--fail-if-worse").code == 0


def test_an_agent_that_broke_unseen_is_not_let_off_as_noise(team):
    team.suite(HUNDRED[:20])
    team.run()
    team.mood(**failing(15))
    team.run()
    ran = team.cli("compare", "previous", "latest", "--fail-if-worse")
    assert (ran.code, "differ by more than chance explains" in ran.out) == (1, True)


@pytest.mark.parametrize("trouble", ["errors", "stopped", "edited"])
def test_what_could_not_be_compared_is_not_shown_to_be_no_worse(team, trouble):
    team.run()
    team.answers(cost=1, **({"a": "crash"} if trouble == "errors" else {}))
    team.suite(cases=cases("abc", expected="no" if trouble == "edited" else "ok"), concurrency=1)
    team.run(max_cost=1 if trouble == "stopped" else None)
    assert team.cli("compare", "previous", "latest", "--fail-if-worse").code == 3


def test_it_warns_when_cases_checks_judge_or_world_differ(team):
    team.run()
    edited = [*cases("a"), *cases("b", expected="other"), *cases("d")]
    world = {"state": {"orders": [{"id": "1"}]}, "tools": {"get": {"get": "orders"}}}
    team.suite(cases=edited, judge={"model": "ollama:never-called"}, world=world)
    team.version(a="no")
    found = team.json("compare", "previous", "latest")
    assert found["sides"][1]["difference"]["cases"] == 1
    for words in ("only one of the runs", "(c, d)", "input or checks", "(b)", "The judge differs", "initial state"):
        assert noted(found["warnings"], words)


def test_a_side_is_a_run_a_version_a_label_or_a_report(team):
    first = team.run(agent_version="v1", json="first.json")
    second = team.version(a="no")
    for name in (first.run, first.run[-6:], first.version[:6], "v1", "previous", "first.json"):
        assert [side["run"] for side in team.json("compare", name, "latest")["sides"]] == [first.run, second.run]
    unknown = team.cli("compare", "v9", "latest")
    assert (unknown.code, "`acerto runs` lists them" in unknown.err) == (2, True)
    assert team.cli("compare", "first.json", "latest", "--json", "first.json").code == 2


def test_every_format_holds_the_users_text_as_text(team):
    name = "=1+1|</td><b>"
    team.suite([name, "b"])
    team.run()
    team.version(**{name: "no"})
    formats = {"junit": "c.xml", "markdown": "c.md", "html": "c.html", "csv": "c.csv", "xlsx": "c.xlsx"}
    assert team.cli("compare", "previous", "latest", *(f"--{k}={v}" for k, v in formats.items())).code == 0

    def text(file):
        return (team.project / file).read_text("utf-8-sig")

    assert next(ElementTree.fromstring(text("c.xml")).iter("testcase")).find("failure") is not None
    assert "</td><b>" not in text("c.html")
    assert "1|<" not in text("c.md").split("###")[0]
    assert list(csv.reader(text("c.csv").splitlines()))[1] == [
        f"'{name}",
        "pass",
        "1",
        "1",
        "",
        "fail",
        "0",
        "1",
        "worse",
    ]
    assert CalamineWorkbook.from_path(team.project / "c.xlsx").get_sheet_by_index(0).to_python()[1][0] == name


@pytest.fixture
def rivals(team):
    team.project.write("rivals.py", "def good(name): return 'ok'\ndef poor(name): return 'ok' if name == 'a' else 'no'")
    agents = {name: {"python": f"rivals.py:{name}"} for name in ("good", "poor")}
    return lambda **settings: team.suite(agents=agents | {"main": SETTINGS} | settings.pop("more", {}), **settings)


@pytest.mark.parametrize("limits", [{}, {"keep_runs": 1}])
def test_several_agents_are_a_matrix_with_the_worst_verdict(team, rivals, limits):
    rivals(gate={"pass_rate": 0.9}, limits=limits)
    ran = team.cli("run", "--agent", "good", "--agent", "poor", "--agent", "main", "--json", "-", "--html", "m.html")
    assert (ran.code, ran.json["verdict"]) == (1, "fail")
    assert [(side["name"], side["verdict"]) for side in ran.json["sides"]] == [
        ("good", "pass"),
        ("poor", "fail"),
        ("main", "pass"),
    ]
    assert [len(case["trials"]) for report in ran.json["reports"] for case in report["cases"]] == [1] * 9
    assert "b pass fail, worse pass" in " ".join(ran.err.split())
    assert [side["agent"] for side in team.json("compare", "poor", "good")["sides"]] == ["poor", "good"]


@pytest.mark.parametrize("last", ["typo", "unset"])
def test_a_mistake_in_the_last_agent_is_found_before_the_first_is_called(team, rivals, last):
    rivals(more={"unset": {"http": "${NO_SUCH_VARIABLE}"}})
    assert team.cli("run", "--agent", "main", "--agent", last).code == 2
    assert not (team.project / "calls.log").exists()


def test_a_matrix_that_stops_early_does_not_pass(team, rivals):
    rivals(concurrency=1)
    team.answers(cost=1)
    ran = team.cli("run", "--agent", "main", "--agent", "good", "--max-cost", "1")
    assert (ran.code, "these agents were not run: good" in ran.out) == (3, True)
