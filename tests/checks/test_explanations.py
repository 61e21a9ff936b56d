"""What a check on the output says when it fails, and what it records beside its status."""

import numpy as np
import pytest

import acerto
from acerto import Result
from support.project import outcome, trial_of

pytestmark = pytest.mark.usefixtures("project")
LONG = "The parcel left our warehouse on Monday. It reaches you by Friday."


@pytest.mark.parametrize(
    ("check", "output", "hinted"),
    [
        ({"equals": 7}, {"other": 1, "total": "7"}, True),
        ({"equals": 7}, {"total": 8}, False),
        ({"equals": 7}, {"a total": 7}, False),
        ({"equals": 7, "at": "$.order"}, {"order": {"total": 7}}, False),
    ],
)
def test_a_reply_that_holds_the_answer_in_one_field_gets_a_hint(check, output, hinted):
    reason = outcome(check, output).reason
    assert ("output: $.total" in reason, "output: $" in reason) == (hinted, hinted)


@pytest.mark.parametrize(
    ("wanted", "got", "diff"),
    [
        ("yes", "no", None),
        ("x" * 60, "y", None),
        ("x" * 61, "y", f"-{'x' * 61}\n+y"),
        ({"a": 1}, 3, None),
        ("a. b\nc\nd\ne", "a. b\nc\nd\nx", " d\n-e\n+x"),
        ("a. b\nc", "a. b\nx", " a. b\n-c\n+x"),
        (LONG, LONG.replace("Friday", "May"), f" {LONG[:40]}\n-It reaches you by Friday.\n+It reaches you by May."),
        ({"a": "é", "b": 1}, {"b": 1, "a": "è"}, ' {\n- "a": "é",\n+ "a": "è",\n  "b": 1'),
    ],
)
def test_a_diff_is_given_where_the_two_are_hard_to_compare_by_eye(wanted, got, diff):
    assert outcome({"equals": wanted}, got).diff == diff


def test_a_long_reply_is_not_stored_again_in_its_check():
    assert len(outcome({"equals": "a"}, "b" * 50_000).got) < 2500


def test_texts_too_long_for_edit_distance_are_an_error():
    result = outcome({"similar": "a" * 400_000}, "a" * 400_000)
    assert (result.status, "too long" in result.reason) == ("error", True)


def test_a_negated_check_names_what_held():
    assert outcome({"contains": "key", "not": True}, "a key").reason.startswith('`contains: ["key"]` holds')


def test_a_broken_schema_is_refused_each_time():
    for _ in range(2):
        with pytest.raises(acerto.SuiteError, match="not a JSON Schema"):
            outcome({"schema": {"type": "objet"}}, {})


def test_no_call_budget_is_met_by_calls_that_cannot_be_seen():
    assert outcome({"max_calls": 0}, "ok").status == "error"


def test_only_checks_for_harm_run_on_an_agent_that_broke():
    assert trial_of({"input": "x", "expect": {"equals": "x"}}, int).checks in ([], ())


@pytest.mark.parametrize(
    ("returned", "status", "score", "reason"),
    [
        (False, "fail", 0, "returned false"),
        (0.25, "fail", 0.25, "it scored 0.25, and needs 0.5."),
        (0.5, "pass", 0.5, None),
        (np.bool_(True), "pass", 1, None),
        (np.array([0.75]), "pass", 0.75, None),
        (np.array([1, 1]), "error", None, "the check returned"),
        (Result("pass"), "pass", 1, None),
        (Result("fail"), "fail", 0, None),
        (Result("error"), "error", None, None),
        (Result("pass", score=0.25), "pass", 0.25, None),
    ],
)
def test_what_a_python_check_returns_becomes_its_score(returned, status, score, reason):
    result = outcome({"python": lambda evidence: returned, "min": 0.5}, "ok")
    assert (result.status, result.score) == (status, score)
    assert reason in result.reason if reason else not result.reason


def test_a_python_check_that_cannot_be_loaded_stops_the_run_before_the_agent(project):
    project.write("checks.py", "import no_such_module\n\ndef fine(evidence): return True")
    called = []
    with pytest.raises(acerto.AcertoError, match="no_such_module"):
        trial_of({"input": "x", "expect": {"python": "checks.py:fine"}}, called.append)
    assert called == []
