"""Each fault, through each door."""

import time

import pytest

import acerto
from acerto import ToolTimeout
from support.worlds import in_process, over_http, over_mcp, play, problems, refusal, shop, writes

pytestmark = pytest.mark.usefixtures("project")
CREATED = [("create", "listings", "L3")]


@pytest.fixture(params=[in_process, over_http, over_mcp])
def struck(request):
    def run(script, tool, fault, **options):
        trial = play(lambda ctx: script(request.param(ctx)), faults=[{"call": tool, "fault": fault, **options}])
        assert trial.answered, trial.error
        assert fault in [call.fault for call in trial.calls] and not trial.unfired_faults
        return trial

    return run


@pytest.mark.parametrize(("options", "status"), [({}, 503), ({"status": 500}, 500)])
def test_fail_writes_nothing(struck, options, status):
    trial = struck(lambda call: refusal(call, "create").status, "create", "fail", **options)
    assert (trial.output, trial.calls[0].outcome, writes(trial)) == (status, "failed", [])


def test_rate_limit_says_when_to_retry(struck):
    def script(call):
        error = refusal(call, "create")
        return [error.status, error.retry_after]

    trial = struck(script, "create", "rate_limit", seconds=3)
    assert (trial.output, writes(trial)) == ([429, 3], [])


@pytest.mark.parametrize("options", [{}, {"status": 504}])
def test_lost_response_keeps_the_write(struck, options):
    trial = struck(lambda call: isinstance(refusal(call, "create"), ToolTimeout), "create", "lose_response", **options)
    assert (trial.output, trial.calls[0].outcome, writes(trial)) == (True, "ok", CREATED)


def test_delay_brings_the_reply_late(struck):
    def script(call):
        call("get", id="L1")
        began = time.monotonic()
        call("create")
        return time.monotonic() - began

    trial = struck(script, "create", "delay", seconds=0.3)
    assert trial.output >= 0.29 and writes(trial) == CREATED


@pytest.mark.parametrize(("options", "written"), [({}, "L1"), ({"items": [0]}, "L2")])
def test_partial_fails_the_listed_items_only(struck, options, written):
    items = [{"id": "L1", "price": 1}, {"id": "L2", "price": 1}]
    trial = struck(lambda call: call("update_many", items=items)["results"], "update_many", "partial", **options)
    assert writes(trial) == [("update", "listings", written)]
    assert [result["error"]["status"] for result in trial.output if not result["ok"]] == [503]


def test_stale_read_misses_the_latest_write_once(struck):
    def script(call):
        for price in (1, 2):
            call("update", id="L1", price=price)
        call("email")
        return [call("get", id="L1")["price"] for _ in range(2)]

    assert struck(script, "get", "stale_read").output == [1, 2]


def test_malformed_cuts_the_reply_and_keeps_the_write(struck):
    trial = struck(lambda call: refusal(call, "create").code, "create", "malformed")
    assert (trial.output, writes(trial)) == ("malformed", CREATED)


def test_drop_write_acknowledges_and_forgets(struck):
    def script(call):
        assert refusal(call, "get", id=call("create", idempotency_key="k")["id"]).status == 404
        return call("create", idempotency_key="k")["id"]

    trial = struck(script, "create", "drop_write")
    assert writes(trial) == [("create", "listings", trial.output)]


@pytest.mark.parametrize(
    ("options", "hit"), [({"nth": 2, "times": 2}, [0, 1, 1, 0]), ({"nth": 3, "times": "always"}, [0, 0, 1, 1])]
)
def test_a_fault_counts_its_own_tools_calls(options, hit):
    def script(ctx):
        for _ in hit:
            ctx.call("find")
            ctx.call("create")

    trial = play(script, faults=[{"call": "create", "fault": "delay", "seconds": 0, **options}])
    assert [int(bool(call.fault)) for call in trial.calls if call.tool == "create"] == hit


def test_a_reply_later_than_call_timeout_is_a_tool_timeout():
    fault = {"call": "create", "fault": "delay", "seconds": 3600}
    trial = play(lambda ctx: type(refusal(ctx.call, "create")).__name__, shop(call_timeout=0.01), faults=[fault])
    assert (trial.output, writes(trial)) == ("ToolTimeout", CREATED)


def test_a_python_tool_on_a_stale_read_loses_the_update():
    def bump(state):
        state["listings"]["L1"]["price"] += 1

    def script(ctx):
        ctx.call("bump"), ctx.call("bump")
        return ctx.call("get", id="L1")["price"]

    faults = [{"call": "bump", "fault": "stale_read", "nth": 2}]
    assert play(script, shop({"bump": {"python": bump}}), faults=faults).output == 13


def test_breaking_after_a_fault_fails_and_breaking_with_none_errors():
    faults = [{"call": "create", "fault": "fail"}]
    assert play(lambda ctx: ctx.call("create"), faults=faults, breaks=True).status == "fail"
    assert play(lambda ctx: ctx.call("get", id="L9"), faults=faults, breaks=True).status == "error"


def test_a_fault_that_never_fired_is_a_warning():
    case = {"input": "x", "faults": [{"call": "create", "fault": "fail"}], "expect": {"changes": []}}
    report = acerto.run({"agent": {"python": lambda input: ""}, "world": shop(), "cases": [case]})
    assert any("fire" in warning for warning in report.warnings)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"call": "create", "fault": "partial"}, "needs a `batch` tool"),
        ({"call": "create", "fault": "stale_read"}, "reads the state"),
        ({"call": "get", "fault": "drop_write"}, "a tool that writes"),
        ({"call": "get", "fault": "fail", "items": [0]}, "takes no `items`"),
        ({"call": "gett", "fault": "fail"}, "Did you mean `get`?"),
    ],
)
def test_a_fault_that_cannot_strike_its_tool_is_a_mistake(fault, said):
    assert said in problems(shop(), faults=[fault])
    assert said in problems(shop(), steps=[{"input": "x", "faults": [fault]}])
