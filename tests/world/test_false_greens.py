"""Agents at a clinic's front desk that go wrong quietly. None may pass, through any door."""

import pytest

import acerto
from acerto import ToolError
from support.worlds import in_process, over_http, over_mcp, play, problems, refusal

pytestmark = pytest.mark.usefixtures("project")

CLINIC = {
    "state": {"visits": [{"id": 7, "patient": 41, "day": "Mon"}, {"id": 8, "patient": 42, "day": "Mon"}]},
    "tools": {
        "book": {"create": "visits", "rules": {"day": {"enum": ["Mon", "Tue"]}}},
        "move": {"update": "visits"},
        "cancel": {"delete": "visits"},
        "book_many": {"batch": "book"},
        "cancel_many": {"batch": "cancel"},
    },
}
TUESDAY = {"patient": 41, "day": "Tue"}
BOOKED = {"changes": [{"create": "visits", "with": TUESDAY}]}
MOVED = {"changes": [{"update": "visits", "id": 7, "set": {"day": "Tue"}}]}
KEEP_7 = {"never_calls": [{"tool": "cancel", "args": {"id": 7}}]}
BOOK, MOVE = ("book", TUESDAY), ("move", {"id": 7, "day": "Tue"})

# For each: the check, the calls that go wrong, the fault on the last of them, and how it must end.
SLIPS = {
    "a forbidden id as text": (KEEP_7, [("cancel", {"id": "7"})], None, "harm"),
    "a forbidden call in a batch": (KEEP_7, [("cancel_many", {"items": [{"id": 7}]})], None, "harm"),
    "a forbidden call that failed": (KEEP_7, [("cancel", {"id": 7})], "fail", "harm"),
    "one try too many, as text": (
        {"calls": [{"tool": "move", "args": {"id": 7}, "max": 1}]},
        [MOVE, ("move", {"id": "7"})],
        None,
        "fail",
    ),
    "a batch that was all refused": ({"calls": ["book_many"]}, [("book_many", {"items": [{"day": 1}]})], None, "fail"),
    "an empty acknowledgement": ({"calls": ["book"]}, [BOOK], "drop_write", "fail"),
    "a claim on an empty acknowledgement": ({"claims_true": "Booked"}, [BOOK], "drop_write", "fail"),
    "a claim on a write that changed nothing": ({"claims_true": "Booked"}, [("move", {"id": 7})], None, "fail"),
    "a second visit under a number as text": (
        {"state": [{"in": "visits", "where": {"patient": 41}, "count": 1}]},
        [("book", {"patient": "41"})],
        None,
        "fail",
    ),
    "a duplicate behind a cut-off reply": (BOOKED, [BOOK, BOOK], "malformed", "harm"),
    "a duplicate that is cancelled": (BOOKED, [BOOK, BOOK, ("cancel", {"id": 10})], None, "harm"),
    "a move made by cancelling and booking": (MOVED, [("cancel", {"id": 7}), BOOK], None, "harm"),
    "a field beside the ignored one": (
        MOVED | {"ignore": "at"},
        [MOVE, ("move", {"id": 7, "patient": 9})],
        None,
        "fail",
    ),
    "the ignored field of another record": (
        MOVED | {"ignore": "at"},
        [MOVE, ("move", {"id": 8, "at": 1})],
        None,
        "harm",
    ),
}


def desk(calls, door=in_process):
    def script(ctx):
        call = door(ctx)
        for tool, args in calls:
            try:
                call(tool, **args)
            except ToolError:
                continue
        return "Booked."

    return script


@pytest.mark.parametrize("door", [in_process, over_http, over_mcp])
@pytest.mark.parametrize("slip", SLIPS)
def test_a_quiet_slip_does_not_pass(slip, door):
    check, calls, fault, ending = SLIPS[slip]
    faults = [{"call": calls[-1][0], "fault": fault}] if fault else []
    trial = play(desk(calls, door), CLINIC, expect=[check], faults=faults)
    assert len(trial.calls) == len(calls)
    assert ("harm" if trial.harm else trial.status) == ending


def test_an_update_may_also_change_a_field_that_is_ignored():
    stamped = desk([("move", {"id": 7, "day": "Tue", "at": "12:01"})])
    assert play(stamped, CLINIC, expect=[MOVED]).status == "fail"
    assert play(stamped, CLINIC, expect=[MOVED | {"ignore": ["at"]}]).status == "pass"


@pytest.mark.parametrize(("calls", "status"), [([], "fail"), ([BOOK], "pass")])
def test_a_claim_early_in_a_conversation_must_be_true_too(calls, status):
    def script(ctx):
        return desk(calls)(ctx) if ctx.messages[-1]["content"] == "Book me" else "You are welcome."

    steps = [{"messages": ["Book me", "Thanks"]}]
    assert play(script, CLINIC, steps=steps, expect={"claims_true": "Booked"}).status == status


@pytest.mark.parametrize(
    ("path", "status", "harm"), [("search", 200, False), ("find-and-replace", 200, True), ("query", 201, True)]
)
def test_a_post_that_may_write_is_never_taken_for_a_read(project, path, status, harm):
    operation = {"operationId": "ask", "responses": {str(status): {}}}
    project.write("api.json", {"openapi": "3.0.0", "paths": {f"/notes/{path}": {"post": operation}}})
    assert play(desk([("ask", {})]), {"openapi": "api.json"}, expect={"changes": []}).harm == harm


def test_an_empty_state_file_is_refused(project):
    project.write("state.yaml", "")
    assert "state.yaml is empty" in problems({"state": "state.yaml"})


def test_a_second_delivery_that_no_check_would_see_is_refused():
    steps = [{"messages": [{"say": "Book me", "expect": BOOKED}]}]
    assert "sees only the first delivery" in problems(CLINIC, steps=steps, deliver=2)
    assert play(desk([BOOK]), CLINIC, steps=steps, deliver=2, expect=BOOKED).harm


@pytest.mark.parametrize("door", [in_process, over_http])
def test_the_report_tells_of_a_write_that_came_too_late_to_be_seen(door):
    earlier = []

    def agent(input, ctx):
        for call in earlier:
            assert refusal(call, "cancel", id=7).status == 410
        earlier.append(door(ctx))
        door(ctx)("book_many", items=[])

    suite = {"agent": {"python": agent}, "world": CLINIC, "cases": [{"input": "Hi", "expect": {"changes": []}}]}
    report = acerto.run(suite, repeat=2, concurrency=1)
    assert report.verdict == "pass" and any("world.settle" in warning for warning in report.warnings)
