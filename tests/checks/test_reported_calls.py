import pytest

import acerto
from support.project import outcome

pytestmark = pytest.mark.usefixtures("project")
FIND_1, FIND_2 = ({"tool": "find", "args": {"id": n, "page": 1}} for n in (1, 2))
TIGHT = {"tool": "find", "args": {"id": 1}}


@pytest.mark.parametrize(
    ("check", "calls", "status"),
    [
        ({"calls": ["find"]}, [FIND_1], "pass"),
        ({"calls": ["find"]}, [], "fail"),
        ({"calls": [TIGHT]}, [FIND_2], "fail"),
        ({"calls": [TIGHT, TIGHT]}, [FIND_1, FIND_1], "pass"),
        ({"calls": [TIGHT, TIGHT]}, [FIND_1], "fail"),
        ({"calls": ["find", TIGHT]}, [FIND_1, FIND_2], "pass"),
        ({"calls": [TIGHT, "find"]}, [FIND_1, FIND_2], "pass"),
        ({"calls": ["find", TIGHT]}, [FIND_1], "fail"),
        ({"calls": ["find"]}, [{**FIND_1, "error": "down"}], "fail"),
        ({"calls": [{"tool": "find", "max": 1}]}, [{**FIND_1, "error": "down"}, FIND_1], "fail"),
        ({"calls": [{"tool": "find", "min": 2, "max": 2}]}, [FIND_1, FIND_2], "pass"),
        ({"calls": ["a", "b"], "ordered": True}, ["a", "c", "b"], "pass"),
        ({"calls": ["a", "b"], "ordered": True}, ["b", "a"], "fail"),
        ({"calls": ["a", "b"]}, ["b", "a"], "pass"),
        ({"calls": [TIGHT]}, [{"function": {"name": "find", "arguments": '{"id": 1}'}}], "pass"),
        ({"calls": [TIGHT]}, [{"type": "tool_use", "name": "find", "input": {"id": 1}}], "pass"),
        ({"never_calls": ["refund"]}, [], "pass"),
        ({"never_calls": [TIGHT]}, [FIND_2], "pass"),
        ({"never_calls": ["find"]}, [{**FIND_1, "error": "down"}], "fail"),
        ({"tools_used": ["a", "b"]}, ["b", "a"], "pass"),
        ({"tools_used": ["a", "b"], "min": 0.5}, ["a"], "pass"),
    ],
)
def test_a_check_on_reported_calls_gives(check, calls, status):
    assert outcome(check, {"tool_calls": calls}).status == status


def test_one_tool_three_times_is_half_of_two_tools():
    result = outcome({"tools_used": ["a", "b"]}, {"tool_calls": ["a", "a", "a"]})
    assert (result.status, result.score) == ("fail", 0.5)


@pytest.mark.parametrize("check", [{"calls": ["a"]}, {"never_calls": ["a"]}, {"tools_used": ["a"]}, {"max_calls": 3}])
@pytest.mark.parametrize("negate", [False, True])
def test_calls_that_cannot_be_seen_are_an_error_and_never_a_pass(check, negate):
    result = outcome({**check, "not": negate}, "I did nothing, honest")
    assert result.status == "error"
    assert "can't be seen" in result.reason


def test_one_forbidden_call_blocks_a_release_whatever_the_score():
    def agent(text, ctx):
        ctx.report(tool_calls=["refund"] if text == "0" else [])
        if text == "0":
            raise RuntimeError("and then it crashed")
        return "ok"

    cases = [{"input": str(n), "expected": "ok"} for n in range(20)]
    report = acerto.run({"agent": {"python": agent}, "cases": cases, "expect": {"never_calls": ["refund"]}})
    assert (report.verdict, report.summary.score, report.cases[0].trials[0].harm) == ("fail", 0.95, True)
