import asyncio
import dataclasses
import datetime
import decimal
import enum
import sys
import threading

import pydantic
import pytest

import acerto
from support.project import trial_of

pytestmark = pytest.mark.usefixtures("project")
CASE = {"input": "a", "expected": "a"}


async def uses_the_loop(text):
    await asyncio.sleep(0)
    return text


def starts_its_own_loop(text):
    return asyncio.run(uses_the_loop(text))


class Callable:
    async def __call__(self, text, ctx):
        return ctx.messages[-1]["content"]


@pytest.mark.parametrize(
    "agent", [uses_the_loop, starts_its_own_loop, Callable(), lambda text, tone="x": text * len(tone)]
)
def test_sync_and_async_agents_answer(agent):
    assert trial_of(CASE, agent).status == "pass"


async def test_run_works_inside_a_running_loop_and_arun_lends_its_own():
    home = asyncio.get_running_loop()

    async def agent(text):
        return asyncio.get_running_loop() is home

    suite = {"agent": {"python": agent}, "cases": [{"input": "a", "expected": True}]}
    assert (await acerto.arun(suite)).verdict == "pass"
    assert acerto.run(suite).cases[0].trials[0].output is False


@dataclasses.dataclass
class Order:
    day: datetime.date
    total: decimal.Decimal


class Reply(pydantic.BaseModel):
    ok: bool


class Team(str, enum.Enum):  # noqa: UP042
    BILLING = "billing"


@pytest.mark.parametrize(
    ("returned", "stored"),
    [
        (Order(datetime.date(2026, 1, 5), decimal.Decimal("1.10")), {"day": "2026-01-05", "total": "1.10"}),
        (Reply(ok=True), {"ok": True}),
        ({1: (b"caf\xc3\xa9", {2})}, {"1": ["café", [2]]}),
        (Team.BILLING, "billing"),
        ("lone \ud800", "lone \ufffd"),
        (None, None),
    ],
)
def test_a_reply_is_stored_as_sensible_json(returned, stored):
    trial = trial_of({"input": "a", "expected": stored}, lambda _: returned)
    assert (trial.status, trial.output) == ("pass", stored)


def holds_itself(_):
    (items := []).append(items)
    return items


async def exits_in_a_coroutine(_):
    sys.exit(0)


async def cancels_itself(_):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("agent", "told"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError: division by zero (test_python_agent.py:"),
        (lambda _: sys.exit(0), "SystemExit"),
        (exits_in_a_coroutine, "SystemExit"),
        (cancels_itself, "CancelledError"),
        (lambda _: next(iter(())), "StopIteration"),
        (lambda _: float("nan"), "nan"),
        (lambda _: b"\xff", "not UTF-8"),
        (lambda _: object(), "no JSON form"),
        (holds_itself, "holds itself"),
        (lambda _: "x" * (17 * 2**20), "over the limit of 16 MB"),
        (lambda _, ctx: ctx.call("tool"), "needs a `world`"),
        (lambda _, ctx: ctx.report(cost=-1), "not an amount"),
    ],
)
def test_an_agent_that_breaks_is_an_error_with_its_cause(agent, told):
    trial = trial_of(CASE, agent)
    assert trial.status == "error"
    assert told in trial.error


def test_changing_the_input_changes_nothing_else():
    def agent(order, ctx):
        order["items"].append("x")
        ctx.vars["seen"] = ctx.vars["seen"] + 1
        return [len(order["items"]), ctx.vars["seen"]]

    case = {"input": {"items": []}, "vars": {"seen": 0}, "expected": [1, 1]}
    report = acerto.run({"agent": {"python": agent}, "cases": [case], "repeat": 4})
    assert (report.summary.passed, report.cases[0].input) == (4, {"items": []})
    assert report.cases[0].trials[0].turns[0].input == {"items": []}


def test_a_conversation_is_called_once_a_turn_with_its_history_and_its_cost_adds_up():
    def agent(text, ctx):
        ctx.report(cost=0.25)
        return f"{text}:{len(ctx.messages)}"

    messages = [{"say": "a", "expect": {"equals": "a:1"}}, {"say": "b", "expect": {"equals": "no"}}, "c"]
    trial = trial_of({"messages": messages, "expected": "c:5"}, agent)
    assert [(result.turn, result.status) for result in trial.checks] == [(1, "pass"), (2, "fail"), (None, "pass")]
    assert (trial.status, trial.cost) == ("fail", 0.75)


def test_evaluating_is_true_in_the_agent_and_its_threads_and_false_outside():
    def agent(_):
        seen = [acerto.evaluating()]
        thread = threading.Thread(target=lambda: seen.append(acerto.evaluating()))
        thread.start()
        thread.join()
        return seen

    assert trial_of(CASE, agent).output == [True, True]
    assert not acerto.evaluating()


def test_an_edit_to_the_agent_or_its_neighbour_is_seen_by_the_next_run(project):
    project.write("bot/agent.py", "import wording\ndef reply(_):\n    return wording.WORD\n")
    for word in ("a", "b"):
        project.write("bot/wording.py", f"WORD = {word!r}\n")
        report = project.run({"agent": {"python": "bot/agent.py:reply"}, "cases": [CASE]})
        assert report.cases[0].trials[0].output == word


def test_a_module_is_found_beside_the_suite(project):
    project.write("shop/__init__.py", "")
    project.write("shop/bot.py", "def reply(text):\n    return text\n")
    assert project.run({"agent": {"python": "shop.bot:reply"}, "cases": [CASE]}).verdict == "pass"


@pytest.mark.parametrize(
    "source",
    ["import absent_package\ndef f(x): ...", "def f(x) ...", "raise SystemExit\ndef f(x): ...", "def f(): ..."],
)
def test_an_agent_that_cannot_be_loaded_is_bad_usage(project, source):
    project.write("agent.py", source)
    with pytest.raises(acerto.UsageError, match=r"agent\.py"):
        project.run({"agent": {"python": "agent.py:f"}, "cases": [CASE]})


UNRULY = """
import os, subprocess, time
from concurrent.futures import ThreadPoolExecutor

print("printed on import")

def sync(text):
    print("printed by the agent")
    if text == "hang":
        ThreadPoolExecutor().submit(time.sleep, 3600).result()
    if text == "exit":
        os._exit(0)
    subprocess.run(["echo", "printed by a child"])
    return text

async def blocking(text):
    return sync(text)
"""


@pytest.mark.parametrize("function", ["sync", "blocking"])
def test_a_hung_exiting_or_printing_agent_costs_one_trial_and_spoils_nothing(project, function):
    project.write("agent.py", UNRULY)
    cases = [{"input": text, "expected": text} for text in ("hang", "exit", "fine")]
    project.write(
        "suite.yaml", {"agent": {"python": f"agent.py:{function}"}, "cases": cases, "concurrency": 1, "timeout": 3}
    )
    ran = project.cli("run", "suite.yaml", "--json", "-")
    assert ran.code == 3
    assert [case["status"] for case in ran.json["cases"]] == ["error", "error", "pass"]
    assert "timeout" in ran.json["cases"][0]["trials"][0]["error"]
    assert "printed by a child" in ran.err


def test_a_recorded_answer_is_graded_with_no_call(project):
    project.write("log.csv", "input,answer,expected\nq1,7,7\nq2,no,yes\n")
    report = project.run({"agent": {"recorded": "answer"}, "cases": "log.csv"})
    assert [case.status for case in report.cases] == ["pass", "fail"]
    with pytest.raises(acerto.SuiteError, match="Did you mean `answer`"):
        project.run({"agent": {"recorded": "anwser"}, "cases": "log.csv"})


def test_a_recorded_answer_may_stand_beside_the_input_in_a_log(project):
    project.write("log.jsonl", '{"input": "q", "answer": "a", "expected": "a"}')
    assert project.run({"agent": {"recorded": "answer"}, "cases": "log.jsonl"}).verdict == "pass"
