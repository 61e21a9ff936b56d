"""`acerto regrade`: today's checks on stored evidence."""

import pytest
from msgspec.structs import replace

from acerto.model.trial import TrialKey
from acerto.store.store import open_store
from acerto.store.trials import trial_row
from support.history import SETTINGS, cases, noted
from support.scripted_model import ScriptedModel, verdict

STRICT = {"pass_rate": 1}


def statuses(report):
    return {case["id"]: case["status"] for case in report["cases"]}


def test_todays_checks_and_gate_are_applied_with_no_call_and_the_original_stays(team):
    team.suite(repeat=2)
    original = team.version(a="OK", cost=0.5)
    team.suite(cases=[*cases("a", expected="OK"), *cases("b"), *cases("c", expected="more")], gate=STRICT)
    ran = team.cli("regrade", "--json", "-")
    assert (ran.code, statuses(ran.json)) == (1, {"a": "pass", "b": "pass", "c": "fail"})
    assert (ran.json["regrade_of"], ran.json["version"]) == (original.run, original.version)
    assert (team.calls, ran.json["summary"]["cost"], ran.json["warnings"]) == (6, 3, [])
    assert statuses(team.json("show", original.run)) == {"a": "fail", "b": "pass", "c": "pass"}
    assert team.json("regrade")["regrade_of"] == original.run
    assert len(team.json("show")["trend"]) == 1


@pytest.mark.parametrize(
    ("settings", "cause", "calls"),
    [
        ({"cases": cases("abcd")}, "the case is new", 4),
        ({"cases": [*cases("ab"), *cases("c", input="other")]}, "what the case gives the agent has changed", 4),
        ({"cases": [*cases("ab"), *cases("c", vars={"plan": "pro"})]}, "what the case gives the agent", 4),
    ],
)
def test_evidence_that_does_not_fit_never_passes_and_resume_fills_it_in(team, settings, cause, calls):
    team.run()
    team.suite(**settings)
    ran = team.cli("regrade")
    assert (ran.code, cause in ran.out) == (3, True)
    assert (team.run(resume=True).verdict, team.calls) == ("pass", calls)


def test_it_says_when_the_verdict_is_not_on_todays_agent(team):
    team.run(agent_version="v1")
    assert team.json("regrade")["warnings"] == []
    team.answers(a="no")
    assert noted(team.json("regrade")["warnings"], "The agent has changed since this run")


def test_an_agent_error_stays_an_error_and_a_broken_check_is_mended(team):
    team.project.write("checks.py", "def fine(evidence): return 1 / 0")
    team.suite(expect={"python": "checks.py:fine"}, retries=1, gate=STRICT)
    assert team.version(a="crash").summary.errors == 3
    team.project.write("checks.py", "def fine(evidence): return True")
    ran = team.cli("regrade", "--json", "-")
    assert (ran.code, statuses(ran.json)) == (3, {"a": "error", "b": "pass", "c": "pass"})


def test_a_filtered_run_stays_filtered(team):
    team.run(case="a")
    report = team.json("regrade")
    assert (statuses(report), report["filters"]) == ({"a": "pass"}, {"case": ["a"]})
    assert noted(report["warnings"], "The original run was filtered")
    assert team.version(a="no").baseline is None


@pytest.mark.parametrize("killed", [False, True])
def test_an_unfinished_run_neither_passes_nor_becomes_a_baseline(team, killed):
    team.suite(concurrency=1)
    team.answers(cost=1)
    original = team.run(max_cost=1)
    if killed:
        with open_store(team.project.folder, None) as store:
            store.runs.save(replace(store.runs.get(original.run), state="running", stopped=None, report=None))
    assert team.cli("regrade").code == 3
    assert team.version(a="no").baseline is None


def test_an_old_result_of_a_trial_that_ran_twice_does_not_stand(team):
    team.suite("a")
    original = team.run()
    with open_store(team.project.folder, None) as store:
        store.trials.add([trial_row(TrialKey(original.run, 0, 0, 1), original.cases[0].trials[0])])
    team.suite(cases=cases("a", expected="more"), gate=STRICT)
    assert team.cli("regrade").code == 1


def test_the_ledger_is_graded_again_unless_the_world_started_otherwise(team):
    def suite(check, price=1):
        world = {"state": {"items": [{"id": "1", "price": price}]}, "tools": {"set": {"update": "items"}}}
        team.suite(agent={"python": "setter.py:run"}, world=world, cases=[{"input": "x", "expect": check}], gate=STRICT)

    team.project.write("setter.py", "def run(_, ctx): return ctx.call('set', id='1', price=2)")
    suite({"calls": ["set"]})
    team.run()
    suite({"changes": [{"update": "items", "id": "1", "set": {"price": 2}}]})
    assert team.cli("regrade").code == 0
    suite({"changes": []})
    assert team.json("regrade")["cases"][0]["trials"][0]["harm"]
    suite({"calls": ["set"]}, price=5)
    assert team.cli("regrade").code == 3


def test_a_masked_secret_can_not_pass_a_new_check_that_it_is_absent(team, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-1234567890abcdef")

    def suite(check):
        agent = SETTINGS | {"version": "${SHOP_TOKEN}"}
        team.suite(agent=agent, cases=[{"input": "a", "expect": check}], gate=STRICT)

    suite({"contains": "tok-"})
    team.mood(a="It is tok-1234567890abcdef")
    assert team.run().verdict == "pass"
    assert team.cli("regrade").code == 0
    suite({"contains": "tok-", "not": True})
    ran = team.cli("regrade")
    assert (ran.code, "a secret was masked" in ran.out) == (3, True)


def test_a_new_judged_check_asks_the_judge_and_not_the_agent(team, serve):
    team.suite("a")
    team.run()
    judge = ScriptedModel([verdict(False, "curt")]).settings(serve)
    team.suite("a", judge=judge, expect={"rubric": "The reply greets the customer by name."}, gate=STRICT)
    ran = team.cli("regrade")
    assert (ran.code, "curt" in ran.out, team.calls) == (1, True, 1)


def test_the_agents_variables_are_not_needed(team, serve, monkeypatch):
    async def handler(_):
        return "ok"

    monkeypatch.setenv("SHOP_URL", serve(handler))
    team.suite(agent={"http": "${SHOP_URL}"})
    team.run()
    monkeypatch.delenv("SHOP_URL")
    ran = team.cli("regrade")
    assert (ran.code, "has changed" in ran.out) == (0, False)
