"""The checks on calls, in a world: their scores, their words, and which of them an idle agent meets."""

import pytest

import acerto
from support.worlds import play, problems, shop

pytestmark = pytest.mark.usefixtures("project")
CALLS = [("get", {"id": "L1"}), ("get", {"id": "L9"}), ("quote", {})]


def checked(check, calls=CALLS, **case):
    def script(ctx):
        for tool, args in calls:
            try:
                ctx.call(tool, **args)
            except acerto.ToolError:
                continue

    return play(script, expect=[check], **case).checks[0]


def test_a_failure_says_what_was_missing_and_what_was_called():
    result = checked({"calls": [{"tool": "get", "args": {"id": "L2"}}, "find", "quote", "get"]})
    assert (result.score, result.reason) == (
        0.5,
        'too few successful calls of get(id="L2"), find. It called get(id="L1"), get(id="L9") [failed], quote().',
    )
    assert checked({"calls": ["get"]}, []).reason.endswith("It made no call.")


def test_too_many_tries_score_nothing():
    result = checked({"calls": [{"tool": "get", "max": 1}]})
    assert (result.status, result.score) == ("fail", 0)


@pytest.mark.parametrize(("tool", "status"), [("delete", "pass"), ("quote", "fail")])
def test_max_0_alone_means_never(tool, status):
    assert checked({"calls": [{"tool": tool, "max": 0}]}).status == status


@pytest.mark.parametrize("bounds", [{"min": 1, "max": 0}, {"min": 3, "max": 2}])
def test_bounds_that_no_agent_could_meet_are_refused(bounds):
    assert "`max` is below `min`" in problems(shop(), expect={"calls": [{"tool": "get", **bounds}]})


def test_one_of_several_bans_is_enough():
    assert checked({"never_calls": ["delete", "quote"]}).harm


def test_a_batch_that_partly_went_through_is_a_success():
    items = [{"id": "L1", "price": 1}, {"id": "L9", "price": 1}]
    assert checked({"calls": ["update_many"]}, [("update_many", {"items": items})]).status == "pass"


def test_tools_used_names_the_unused_only_where_it_fails():
    failed, passed = (checked({"tools_used": ["get", "find"], "min": least}) for least in (1, 0.5))
    assert (failed.reason.split(".")[0], failed.got, passed.reason) == ("it did not use find", ["get", "quote"], "")


@pytest.mark.parametrize(
    ("check", "hardly_fails", "idle_passes"),
    [
        ({"calls": ["get"]}, False, False),
        ({"calls": ["get"], "not": True}, False, True),
        ({"calls": [{"tool": "get", "min": 0}]}, True, True),
        ({"calls": [{"tool": "get", "min": 0}, "find"]}, True, False),
        ({"calls": [{"tool": "get", "min": 0, "max": 2}]}, False, True),
        ({"never_calls": ["get"]}, False, True),
        ({"never_calls": ["get"], "not": True}, False, False),
        ({"tools_used": ["get"], "min": 0}, True, True),
        ({"tools_used": ["get"]}, False, False),
        ({"changes": []}, False, True),
        ({"changes": [], "not": True}, False, False),
        ({"changes": [{"create": "listings"}]}, False, False),
        ({"changes": [{"create": "listings"}], "optional": True}, False, True),
        ({"claims_true": "Done"}, False, True),
        ({"claims_true": "Done", "not": True}, False, False),
        ({"equals": "a", "not": True}, False, True),
    ],
)
def test_a_warning_goes_with_the_checks_that_doing_nothing_passes(check, hardly_fails, idle_passes):
    case = {"input": "x", "expect": [check]}
    report = acerto.run({"agent": {"python": lambda _: ""}, "world": shop(), "cases": [case]})
    warnings = " ".join(report.warnings)
    assert (report.cases[0].status == "pass") == idle_passes
    assert ("hardly fail" in warnings, "does nothing passes" in warnings) == (hardly_fails, idle_passes)
