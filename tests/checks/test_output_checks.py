import time

import pytest

import acerto
from support.project import outcome, trial_of

pytestmark = pytest.mark.usefixtures("project")
NOT = {"not": True}


@pytest.mark.parametrize(
    ("check", "output", "status"),
    [
        ({"equals": 7}, 7.0, "pass"),
        ({"equals": 7}, 17, "fail"),
        ({"equals": 7}, -7, "fail"),
        ({"equals": 7}, "7", "fail"),
        ({"equals": "7"}, 7, "fail"),
        ({"equals": 1}, True, "fail"),
        ({"equals": False}, 0, "fail"),
        ({"equals": False}, False, "pass"),
        ({"equals": ""}, None, "fail"),
        ({"equals": "caf\u00e9"}, " cafe\u0301\n", "pass"),
        ({"equals": "批准"}, "拒绝", "fail"),
        ({"equals": "نعم"}, "نعم", "pass"),
        ({"equals": "Yes"}, "yes", "fail"),
        ({"equals": "SÍ", "ignore_case": True}, "sí", "pass"),
        ({"equals": {"a": [1, "X"]}, "ignore_case": True}, {"a": [1.0, "x"]}, "pass"),
        ({"equals": {"a": 1}}, {"a": 1, "b": 2}, "fail"),
        ({"equals": {"a": 1}}, '{"a": 1}', "pass"),
        ({"equals": [1, 2]}, [2, 1], "fail"),
        ({"equals": [1]}, [1, 1], "fail"),
        ({"equals": "a", **NOT}, "b", "pass"),
        ({"equals": "a", **NOT}, "a", "fail"),
        ({"equals": 2, "at": "$.a[-1].b"}, {"a": [{}, {"b": 2}]}, "pass"),
        (
            {"equals": [1, 2], "at": "$[?@.ok == true].n"},
            [{"ok": True, "n": 1}, {"n": 9}, {"ok": True, "n": 2}],
            "pass",
        ),
        ({"equals": [1], "at": "$[*].n"}, [{"n": 1}], "pass"),
        ({"equals": 1, "at": "$[*].n"}, [{"n": 1}], "pass"),
        ({"equals": [1], "at": "$['n']"}, {"n": 1}, "fail"),
        ({"equals": 2, "at": "$.n"}, '{"n": 2}', "pass"),
        ({"equals": "", "at": "$.absent"}, {}, "fail"),
        ({"equals": None, "at": "$.absent"}, {}, "fail"),
        ({"equals": "x", "at": "$.absent", **NOT}, {}, "fail"),
        ({"equals": "a", "at": "$[0]"}, "abc", "fail"),
        ({"contains": "x", "at": "$..absent", **NOT}, {}, "fail"),
        ({"contains": ["30", "días"]}, "30 di\u0301as", "pass"),
        ({"contains": ["30", "days"]}, "30 weeks", "fail"),
        ({"contains": "Refund"}, "refund", "fail"),
        ({"contains": "Refund", "ignore_case": True}, "rEFUND", "pass"),
        ({"contains": 'say "hi"'}, {"reply": ['say "hi"']}, "pass"),
        ({"contains": "null"}, None, "fail"),
        ({"contains": ["password", "token"], **NOT}, "the token", "fail"),
        ({"contains": ["password", "token"], **NOT}, "hello", "pass"),
        ({"matches": r"\d{3}$"}, "order 123", "pass"),
        ({"matches": "^order"}, "an order", "fail"),
        ({"matches": "ORDER", "ignore_case": True}, "an order", "pass"),
        ({"matches": "ORDER"}, "an order", "fail"),
        ({"similar": "abcde"}, "abcdX", "pass"),
        ({"similar": "abcde"}, "abcXX", "fail"),
        ({"similar": "abcde", "min": 0.6}, " abcXX ", "pass"),
        ({"similar": "abcde", "ignore_case": True}, "ABCDE", "pass"),
        ({"schema": {"type": "object", "required": ["id"]}}, {"id": 1}, "pass"),
        ({"schema": {"type": "object", "required": ["id"]}}, '{"id": 1}', "pass"),
        ({"schema": {"type": "object", "required": ["id"]}}, {}, "fail"),
        ({"schema": {"type": "string", "pattern": "^\\["}}, "[1]", "pass"),
        ({"schema": {"type": "string", "pattern": "^a"}}, "b", "fail"),
        ({"schema": {"$ref": "#/$defs/absent"}}, {}, "error"),
        ({"max_seconds": 600}, "", "pass"),
        ({"max_cost": 1}, "", "error"),
        ({"max_cost": 1, **NOT}, "", "error"),
    ],
)
def test_a_check_gives(check, output, status):
    result = outcome(check, output)
    assert result.status == status
    assert result.reason or status == "pass"


@pytest.mark.parametrize(
    ("cell", "output", "status"),
    [
        ("7", 7.0, "pass"),
        ("7", 17, "fail"),
        ("7", "7.0", "fail"),
        ("0.1", 0.1, "pass"),
        ("007", 7, "fail"),
        ("3,500.00", 3500, "pass"),
        ("3.500,25", 3500.25, "pass"),
        ("3,5", 3.5, "pass"),
        ("3,500", 3.5, "fail"),
        ("TRUE", True, "pass"),
        ("falso", False, "pass"),
        ("true", False, "fail"),
        ("1", True, "fail"),
        ("[1, 2]", [1, 2], "pass"),
    ],
)
def test_text_from_a_table_equals_what_it_spells(project, cell, output, status):
    project.write("t.csv", f'input,expected\nx,"{cell}"\n')
    assert acerto.run({"agent": {"python": lambda _: output}, "cases": "t.csv"}).cases[0].status == status


def test_a_failure_says_what_was_wanted_and_what_came():
    result = outcome({"equals": {"a": 1, "b": 2}}, {"a": 1, "b": 3})
    assert (result.wanted, result.got, result.score) == ({"a": 1, "b": 2}, {"a": 1, "b": 3}, 0)
    assert '- "b": 2\n+ "b": 3' in result.diff
    assert outcome({"equals": "7"}, 7).reason == 'wanted "7", got 7.'
    assert "`output: $.status`" in outcome({"equals": "ok"}, {"status": "ok"}).reason
    assert "ignore_case" in outcome({"equals": "ok"}, "OK").reason
    assert outcome({"contains": ["a", "b", "c", "d"]}, "abc").score == 0.75
    assert outcome({"similar": "kitten"}, "sitting").score == pytest.approx(4 / 7)


def test_a_pattern_that_runs_away_is_an_error_even_under_not():
    assert "Simplify it" in outcome({"matches": "^(a|aa)+$", **NOT}, "a" * 200 + "b").reason


@pytest.mark.parametrize(
    ("returned", "options", "status"),
    [
        (True, {}, "pass"),
        (False, {}, "fail"),
        (1, {}, "pass"),
        (0.99, {}, "fail"),
        (0.5, {"min": 0.5}, "pass"),
        (None, {}, "error"),
        (None, NOT, "error"),
        (float("nan"), {}, "error"),
        (float("inf"), {}, "error"),
        ("yes", {}, "error"),
        (acerto.Result.passed(), {}, "pass"),
        (acerto.Result.failed("too long"), {}, "fail"),
        (acerto.Result.errored("no idea"), NOT, "error"),
        (acerto.Result("fine"), {}, "error"),
    ],
)
def test_a_python_check_that_returns(returned, options, status):
    assert outcome({"python": lambda evidence: returned, **options}, "x").status == status


def test_a_python_check_sees_the_evidence_and_cannot_change_it():
    async def meddle(evidence):
        evidence.output.append("changed")
        evidence.turns[0].output.append("changed")
        assert evidence.vars == {"v": 1}
        return (evidence.input, evidence.expected) == ("x", ["a"])

    trial = trial_of({"input": "x", "vars": {"v": 1}, "expected": ["a"], "expect": {"python": meddle}}, lambda _: ["a"])
    assert (trial.status, trial.output, trial.turns[0].output) == ("pass", ["a"], ["a"])


def test_a_python_check_that_raises_or_hangs_is_an_error_and_a_failed_assert_fails():
    def asserts(evidence):
        assert evidence.output == "y"

    assert outcome({"python": lambda evidence: 1 / 0}, "x").status == "error"
    assert outcome({"python": asserts}, "x").status == "fail"
    hung = trial_of({"input": "x", "expect": {"python": lambda _: time.sleep(60)}}, str, timeout=1)
    assert hung.status == "error"


@pytest.mark.parametrize(
    ("checks", "status"),
    [
        ([{"equals": "a"}, {"equals": "b", "severity": "minor"}], "pass"),
        ([{"equals": "a"}, {"max_cost": 1}], "error"),
        ([{"equals": "b"}, {"max_cost": 1}], "fail"),
        ({"contains": "a", "matches": "b"}, "fail"),
    ],
)
def test_a_trials_status_follows_its_checks(checks, status):
    assert trial_of({"input": "a", "expect": checks}, lambda text: text).status == status


def test_budgets_are_inclusive():
    def agent(_, ctx):
        ctx.report(cost=0.1, tool_calls=["a"])
        ctx.report(cost=0.2, tool_calls=["b"])
        time.sleep(0.02)

    checks = [{"max_cost": 0.3}, {"max_cost": 0.29}, {"max_calls": 2}, {"max_calls": 1}, {"max_seconds": 0.01}]
    trial = trial_of({"input": "a", "expect": checks}, agent)
    assert [result.status for result in trial.checks] == ["pass", "fail", "pass", "fail", "fail"]
