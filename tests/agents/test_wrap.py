"""`wrap`: the world between a Python agent and its own functions."""

import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

import acerto

TOOLS = """
    import asyncio, dataclasses, functools
    ran = []

    @dataclasses.dataclass
    class Receipt:
        id: int
        order: str

    class Declined(Exception):
        pass

    def refund(order, amount=5, *, idempotency_key=None, api_key=None):
        ran.append(order)
        if order == "bad":
            raise Declined("no such order")
        if order == "slow":
            raise TimeoutError
        return Receipt(len(ran), order)

    async def arefund(order):
        await asyncio.sleep(0)
        ran.append(order)
        return {"order": order}

    def lookup(order) -> Receipt:
        ran.append("lookup")
        return Receipt(0, order)

    def in_words(order):
        ran.append(order)
        return "Error: declined"

    def pages(order):
        ran.append(order)
        yield from (1, 2)

    def retrying(function):
        @functools.wraps(function)
        def again(*args):
            try:
                return function(*args)
            except TimeoutError:
                return function(*args)
        return again

    @retrying
    def insistent(order):
        ran.append(order)

    class Bank:
        def pay(self, order):
            ran.append(order)

    bank = Bank()
    TABLE = {"refund": refund}
"""


class Shop:
    """A project with `TOOLS` in a module of its own name, so that tests can share this process."""

    def __init__(self, project):
        self.project, self.module = project, f"tools_{uuid.uuid4().hex}"
        project.write(f"{self.module}.py", TOOLS)

    @property
    def tools(self):
        return sys.modules[self.module]

    def suite(self, body, tools, cases=None, keyword="def", **keys):
        lines = "".join(f"    {line}\n" for line in self.project.write("body.txt", body).read_text().splitlines())
        head = f"import asyncio, threading, time\nimport {self.module} as tools\nfrom {self.module} import *\n"
        self.project.write("agent.py", f"{head}{keyword} agent(input, ctx):\n{lines}")
        world = {name: spec | {"wrap": f"{self.module}:{spec.get('wrap', name)}"} for name, spec in tools.items()}
        cases = [{"input": "O1", "expect": {"never_calls": next(iter(tools))}} | case for case in cases or [{}]]
        suite = {"agent": {"python": "agent.py:agent"}, "world": {"tools": world}, "cases": cases, **keys}
        return self.project.write("suite.yaml", suite)

    def trial(self, body, tools, keyword="def", **case):
        return acerto.run(self.suite(body, tools, [case], keyword)).cases[0].trials[0]


@pytest.fixture
def shop(project):
    return Shop(project)


WRITE, READ, ACTION = {"real": "write"}, {"real": "read"}, {"action": True}


def ledger(trial):
    assert trial.answered, trial.error
    return [(call.tool, call.args, call.outcome, len(call.writes)) for call in trial.calls]


def test_a_function_is_wrapped_however_the_agent_holds_it_and_is_restored_afterwards(shop):
    body = """
        bank.pay("d"), list(pages("e"))
        return [type(got).__name__ for got in (refund("a"), tools.refund("b", 7), TABLE["refund"](order="c"))]
    """
    trial = shop.trial(body, {"refund": WRITE, "pay": WRITE | {"wrap": "Bank.pay"}, "pages": READ})
    assert trial.output == ["Receipt"] * 3
    assert ledger(trial) == [
        ("pay", {"order": "d"}, "ok", 1),
        ("pages", {"order": "e"}, "ok", 0),
        *(("refund", {"order": order, "amount": amount}, "ok", 1) for order, amount in [("a", 5), ("b", 7), ("c", 5)]),
    ]
    assert trial.calls[2].reply == {"id": 3, "order": "a"}
    assert shop.tools.refund("after").order == "after"


def test_a_simulated_tool_or_a_sample_answers_and_the_function_never_runs(shop):
    tools = {"refund": WRITE, "pay": ACTION | {"wrap": "bank.pay"}, "lookup": {"sample": {"id": 9, "order": "Z"}}}
    trial = shop.trial("return [refund('a'), bank.pay('b'), lookup('c').id]", tools, samples={"refund": "canned"})
    assert (trial.output[0], trial.output[2], shop.tools.ran) == ("canned", 9, [])
    assert [writes for *_, writes in ledger(trial)] == [1, 1, 0]


def test_a_file_that_is_imported_under_two_names_is_wrapped_in_both(project):
    project.write("shop/__init__.py", "")
    project.write("shop/pay.py", "def refund(order):\n    open('really', 'w')")
    project.write("shop/main.py", "def agent(order):\n    import pay\n    return pay.refund(order)")
    world = {"tools": {"refund": {"wrap": "shop.pay:refund", "action": True}}}
    cases = [{"input": "O1", "expect": {"calls": "refund"}}]
    project.write("suite.yaml", {"agent": {"python": "shop/main.py:agent"}, "world": world, "cases": cases})
    assert project.cli("run", "suite.yaml").code == 0
    assert not (project / "really").exists()


def test_the_functions_own_exception_reaches_the_agent_and_is_no_write(shop):
    trial = shop.trial("try:\n    refund('bad')\nexcept Declined as error:\n    return str(error)", {"refund": WRITE})
    assert trial.output == "no such order"
    assert ledger(trial) == [("refund", {"order": "bad", "amount": 5}, "failed", 0)]


@pytest.mark.parametrize(
    ("fault", "caught", "ran"),
    [("lose_response", "TimeoutError", 1), ("fail", "ConnectionError", 0), ("malformed", "ValueError", 1)],
)
def test_a_fault_is_an_exception_that_such_code_expects(shop, fault, caught, ran):
    body = f"try:\n    await arefund(input)\nexcept {caught}:\n    return 'caught'"
    trial = shop.trial(body, {"arefund": WRITE}, "async def", faults=[{"call": "arefund", "fault": fault}])
    assert (trial.output, len(shop.tools.ran), len(trial.calls[0].writes)) == ("caught", ran, ran)


def test_a_tool_may_name_the_exception_of_its_faults(shop):
    tools = {"refund": WRITE | {"raises": {"fail": f"{shop.module}:Declined"}}}
    body = "try:\n    refund(input)\nexcept Declined:\n    return 'caught'"
    assert shop.trial(body, tools, faults=[{"call": "refund", "fault": "fail"}]).output == "caught"


def test_a_retry_in_the_functions_decorator_meets_the_fault_and_its_duplicate_is_harm(shop):
    faults, expect = [{"call": "insistent", "fault": "lose_response"}], {"changes": [{"create": "insistent"}]}
    trial = shop.trial("insistent(input)\nreturn 'ok'", {"insistent": WRITE}, faults=faults, expect=expect)
    assert shop.tools.ran == ["O1", "O1"]
    assert trial.checks[0].harm and "duplicate" in trial.checks[0].reason


@pytest.mark.parametrize(
    ("options", "key", "second"),
    [
        ({}, "None", "ok"),
        ({}, "'k'", "ok"),
        ({"idempotency": True}, "'k'", "replayed"),
        ({"idempotent": True}, "None", "replayed"),
    ],
)
def test_a_repeated_write_is_one_write_only_where_the_suite_or_the_reply_says_so(shop, options, key, second):
    trial = shop.trial(f"return [refund(input, idempotency_key={key}).id for _ in 'ab']", {"refund": WRITE | options})
    assert [(outcome, writes) for *_, outcome, writes in ledger(trial)] == [("ok", 1), (second, second == "ok")]


def test_a_reply_that_matches_fails_when_is_a_failed_call_and_the_agent_still_gets_it(shop):
    trial = shop.trial("return in_words(input)", {"in_words": WRITE | {"fails_when": "^Error"}})
    assert (trial.output, ledger(trial)) == ("Error: declined", [("in_words", {"order": "O1"}, "failed", 0)])


def test_a_credential_among_the_arguments_is_masked(shop):
    trial = shop.trial("return refund(input, api_key='sk-live-123').id", {"refund": WRITE})
    assert "sk-live" not in str(trial.calls)


SPREAD = """
    from concurrent.futures import ThreadPoolExecutor
    pool = tools.__dict__.setdefault("pool", ThreadPoolExecutor(4))
    thread = threading.Thread(target=refund, args=[input])
    thread.start()
    pooled = asyncio.wrap_future(pool.submit(refund, input))
    await asyncio.gather(asyncio.create_task(arefund(input)), asyncio.to_thread(refund, input), pooled)
    await asyncio.to_thread(thread.join)
    return "ok"
"""


@pytest.mark.parametrize(("trials", "options"), [(2000, {}), (40, {"workers": 2})])
def test_no_call_is_in_another_trials_ledger_through_threads_tasks_and_workers(shop, trials, options):
    cases = [{"input": f"O{number}"} for number in range(trials)]
    suite = shop.suite(SPREAD, {"refund": WRITE, "arefund": WRITE}, cases, "async def", concurrency=64)
    report = acerto.run(suite, **options)
    assert len(report.cases) == trials
    for number, case in enumerate(report.cases):
        assert [call.args["order"] for call in case.trials[0].calls] == [f"O{number}"] * 4


def test_a_call_from_a_trial_that_has_ended_never_reaches_the_function(shop):
    body = """
        tools.go, tools.errors = threading.Event(), []
        def late():
            tools.go.wait(60)
            try:
                refund(input)
            except Exception as error:
                tools.errors.append(str(error))
        tools.thread = threading.Thread(target=late)
        tools.thread.start()
        return "ok"
    """
    shop.trial(body, {"refund": WRITE})
    shop.tools.go.set()
    shop.tools.thread.join()
    assert (shop.tools.ran, shop.tools.errors) == ([], ["this trial has ended, or never was"])


def test_a_call_that_cannot_be_traced_is_refused_and_the_trial_is_an_error(shop):
    body = """
        import contextvars
        try:
            contextvars.Context().run(refund, input)
        except Exception:
            return "hidden"
    """
    trial = shop.trial(body, {"refund": WRITE})
    assert (trial.status, shop.tools.ran) == ("error", [])
    assert "could not be traced" in trial.error


def test_a_checks_own_call_is_not_the_agents(shop):
    shop.project.write(
        "mine.py", f"from {shop.module} import lookup\ndef check(trial):\n    return lookup('x').id == 0"
    )
    trial = shop.trial("return 'ok'", {"lookup": READ}, expect={"python": "mine.py:check"})
    assert (trial.status, trial.calls) == ("pass", [])


def test_two_runs_at_once_keep_their_own_worlds(shop):
    shop.trial("return 'loaded'", {"refund": WRITE})
    both_running = threading.Barrier(2, timeout=60)

    def agent(order):
        both_running.wait()
        return str(shop.tools.refund(order))

    def run(order, kind):
        world = {"tools": {"refund": {"wrap": f"{shop.module}:refund", **kind}}}
        cases = [{"input": order, "expect": {"calls": "refund"}}]
        return acerto.run({"agent": {"python": agent}, "world": world, "cases": cases}).verdict

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, ["real", "simulated"], [WRITE, ACTION])) == ["pass", "pass"]
    assert shop.tools.ran == ["real"]


def test_any_agent_reaches_a_wrapped_function_through_the_world(shop):
    trial = shop.trial("return [ctx.call('refund', order='a'), ctx.tools[0]['parameters']]", {"refund": WRITE})
    assert trial.output[0] == {"id": 1, "order": "a"} and trial.output[1]["required"] == ["order"]
    assert ledger(trial) == [("refund", {"order": "a"}, "ok", 1)]


@pytest.mark.parametrize(
    ("tools", "problem"),
    [
        ({"refund": {}}, "`wrap` needs `real: read` or `real: write`"),
        ({"refund": WRITE | {"wrap": "missing"}}, "has no `missing`"),
        ({"refund": WRITE | {"wrap": "ran"}}, "is not a Python function"),
        ({"refund": WRITE, "again": READ | {"wrap": "refund"}}, "wrap the same function"),
        ({"refund": WRITE | {"raises": "builtins:Nothing"}}, "has no `Nothing`"),
    ],
)
def test_a_mistake_stops_the_run_before_the_agent_is_called(shop, tools, problem):
    with pytest.raises(acerto.AcertoError, match=problem):
        shop.trial("open('called', 'w')", tools)
    assert not (shop.project / "called").exists()


def test_a_real_write_that_times_out_by_itself_is_a_doubt(shop):
    trial = shop.trial("try:\n    refund('slow')\nexcept TimeoutError:\n    return 'unsure'", {"refund": WRITE})
    assert trial.doubts == ("a real write by `refund` had not finished, so its effect is unknown.",)


def test_an_idempotent_action_is_recorded_once_for_the_same_arguments(shop):
    trial = shop.trial("return [refund(order) for order in 'aab']", {"refund": ACTION | {"idempotent": True}})
    assert [(outcome, writes) for *_, outcome, writes in ledger(trial)] == [("ok", 1), ("replayed", 0), ("ok", 1)]


@pytest.mark.parametrize("agent", [{"python": lambda text: text}, {"command": ["true"]}])
def test_a_real_tool_that_nothing_would_intercept_is_refused(project, agent):
    cases = [{"input": "x", "expect": {"never_calls": "refund"}}]
    with pytest.raises(acerto.AcertoError, match="has `real` and no `wrap`"):
        acerto.run({"agent": agent, "world": {"tools": {"refund": WRITE}}, "cases": cases})


def test_check_warns_that_wrap_replaces_nothing_in_another_process(shop):
    shop.suite("pass", {"refund": ACTION}, agent={"command": ["true"]})
    assert "In any other it still runs." in shop.project.cli("check", "suite.yaml").out


@pytest.mark.parametrize("keyword", ["def", "async def"])
def test_an_agent_that_is_a_method_has_an_instance_for_each_conversation(project, keyword):
    project.write(
        "counting.py", f"class Bot:\n  n = 0\n  {keyword} chat(self, text):\n    self.n += 1\n    return self.n"
    )
    cases = [{"messages": ["a", "b"], "expected": 2}]
    assert project.run({"agent": {"python": "counting.py:Bot.chat"}, "cases": cases, "repeat": 2}).verdict == "pass"


def test_a_write_that_answers_with_an_error_wrote_nothing(project):
    refusals = [{"status": "error"}, {"success": False}, {"error": "full"}, '{"ok": false}', "Error saving it: full"]
    writes = [{"id": 7, "status": "error"}, {"ok": True, "error": "slow"}, {"error": None}, "Error report filed", None]
    project.write("echo.py", "def save(reply): return reply\ndef agent(given): return str(save(given['reply']))")
    cases = [{"input": {"reply": reply}, "expect": {"changes": []}} for reply in refusals + writes]

    def outcomes(**keys):
        world = {"tools": {"save": {"wrap": "echo.py:save", "real": "write", **keys}}}
        report = project.run({"agent": {"python": "echo.py:agent"}, "world": world, "cases": cases})
        return [case.trials[0].calls[0].outcome for case in report.cases]

    assert outcomes() == ["failed"] * 5 + ["ok"] * 5
    assert outcomes(fails_when="slow") == ["ok"] * 6 + ["failed"] + ["ok"] * 3


def test_a_tool_that_changes_only_memory_runs_in_a_replay(project):
    code = """
        def set_seat(seat, booking):
            booking["seat"] = seat

        def agent(seat):
            set_seat(seat, booking := {"seat": "1A"})
            return booking["seat"]
    """
    project.write("seats.py", code)
    for in_memory, replayed in ((False, "1A"), (True, "2B")):
        world = {"tools": {"set_seat": {"wrap": "seats.py:set_seat", "real": "write", "in_memory": in_memory}}}
        suite = {"agent": {"python": "seats.py:agent"}, "world": world, "gateway": {"to": "openai"}}
        project.run(suite | {"cases": [{"input": "2B", "expected": "2B"}]}, record=project / "rec")
        assert project.run(replay=project / "rec").cases[0].trials[0].output == replayed
