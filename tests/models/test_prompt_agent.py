import asyncio
import shutil
import time

import pytest

import acerto
from support.project import REPO
from support.scripted_model import Broken, Reply, ScriptedModel, call
from support.scripted_providers import ScriptedOllama
from support.scripted_support import follow_the_prompt

WORLD = {"tools": {"refund": {"action": True}, "notes.add": {"action": True}}}
HI = {"contains": "Hi"}


def test_the_shortened_support_prompt_is_blocked_by_its_regression_case(project, serve, monkeypatch):
    shutil.copytree(REPO / "examples/support", project.folder, dirs_exist_ok=True, ignore=lambda *_: [".acerto"])
    monkeypatch.setenv("OLLAMA_HOST", serve(ScriptedOllama(follow_the_prompt).handle).removeprefix("http://"))
    full, short = project.run(), project.run(agent="shortened")
    assert (full.verdict, full.summary.score, full.summary.cost) == ("pass", 1, 0)
    assert short.verdict == "fail" and short.summary.score >= 0.9
    assert [case.id for case in short.cases if case.status != "pass"] == ["late-refund"]
    assert "late-refund" in " ".join(short.reasons)


def test_vars_fill_the_prompt_once_and_a_case_overrides_the_default(prompted):
    model = ScriptedModel(["Hi"])
    cases = [{"input": "{{shop}}", "vars": {"name": "{{shop}} ${HOME}", "plan": "pro"}, "expect": HI}]
    prompted(model, cases, {"vars": {"shop": "Olla", "plan": "free"}}, "{{name}} {{ shop }} {{plan}}").run()
    assert (model.asked[0].system, model.asked[0].said) == ("{{shop}} ${HOME} Olla pro", "{{shop}}")


def test_a_missing_variable_or_prompt_is_refused_before_any_call(prompted):
    model = ScriptedModel(["Hi"])
    project = prompted(model, prompt="You work for {{shop}}.")
    with pytest.raises(acerto.SuiteError, match="`shop`"):
        project.run()
    (project / "prompt.md").unlink()
    with pytest.raises(acerto.SuiteError, match="no such file"):
        project.run()
    assert not model.asked


def test_a_missing_key_is_refused_before_the_agent_is_called(project):
    project.write("agent.py", "def run(text):\n    open('called', 'w').close()")
    for case in ({"input": "a", "expect": {"means": "It greets"}}, {"user": "Buy a pan", "expect": HI}):
        with pytest.raises(acerto.UsageError, match="ANTHROPIC_API_KEY"):
            project.run({"agent": {"python": "agent.py:run"}, "judge": "anthropic:any", "cases": [case]})
    assert not (project / "called").exists()


def test_a_401_names_the_variable_that_the_suite_uses(prompted):
    project = prompted(ScriptedModel([Broken(401)]), agent={"api_key": "${TEAM_KEY}"})
    project.write(".env", "TEAM_KEY=not-a-real-key")
    assert "set TEAM_KEY" in " ".join(project.run().reasons)


def test_each_repeat_has_its_own_history_and_is_never_cached(prompted):
    model = ScriptedModel(["Hi"])
    project = prompted(model, [{"messages": ["one", "two"], "expect": HI}])
    project.run(repeat=2, concurrency=1)
    project.run()
    assert [[m["content"] for m in asked.messages] for asked in model.asked] == [["one"], ["one", "Hi", "two"]] * 3


def test_an_edited_prompt_is_a_new_version(prompted):
    project = prompted(ScriptedModel(["Hi"]))
    before = project.run().version
    project.write("prompt.md", "Be long.")
    assert project.run().version != before


@pytest.mark.parametrize("arguments", ['{"order": ', "[1]", '"A1"'])
def test_bad_arguments_go_back_to_the_model_and_still_count_as_a_try(prompted, arguments):
    model = ScriptedModel([Reply(calls=[("refund", arguments)]), "Hi"])
    trial = (
        prompted(model, [{"input": "a", "expect": {"never_calls": ["refund"]}}], world=WORLD).run().cases[0].trials[0]
    )
    assert model.asked[1].results[0]["error"]["code"] == "invalid_arguments"
    assert (trial.status, trial.output) == ("fail", "Hi")


@pytest.mark.parametrize("suite", [{}, {"world": WORLD}])
def test_an_invented_tool_goes_back_as_an_error(prompted, suite):
    model = ScriptedModel([call("teleport"), "Hi"])
    trial = prompted(model, **suite).run().cases[0].trials[0]
    assert "error" in model.asked[1].results[0]
    assert [(c.tool, c.outcome) for c in trial.calls] == [("teleport", "failed")]


def test_a_tool_name_that_providers_refuse_gets_an_alias(prompted):
    model = ScriptedModel([call("notes_add"), "Hi"])
    assert prompted(model, [{"input": "a", "expect": {"calls": ["notes.add"]}}], world=WORLD).run().verdict == "pass"
    assert model.asked[0].tools == ["refund", "notes_add"]


def test_a_model_that_never_stops_calling_meets_the_cap(prompted):
    model = ScriptedModel([call("refund")])
    trial = prompted(model, agent={"max_steps": 3}, world=WORLD).run().cases[0].trials[0]
    assert (trial.status, len(model.asked), len(trial.calls)) == ("error", 3, 3)


def test_a_provider_that_breaks_after_a_fault_is_not_the_agents_failure(prompted):
    case = {"input": "a", "faults": [{"call": "refund", "fault": "fail"}], "expect": HI}
    assert prompted(ScriptedModel([call("refund"), Broken(500)]), [case], world=WORLD).run().cases[0].status == "error"


def test_a_model_without_tools_gets_a_plain_notice(prompted):
    report = prompted(ScriptedModel([Broken(400, "library/tiny does not support tools")]), world=WORLD).run()
    assert "can't call tools" in " ".join(report.reasons)
    report = prompted(ScriptedModel(['Hi {"name": "refund", "arguments": {}}']), world=WORLD).run()
    assert "wrote a tool call as text" in " ".join(report.warnings)


def test_no_credit_stops_the_run_with_no_retry(prompted):
    model = ScriptedModel([Broken(429, "insufficient_quota")])
    assert "no credit" in " ".join(prompted(model).run(repeat=5, concurrency=1).reasons)
    assert len(model.asked) == 1


@pytest.mark.parametrize("reply", ["<think>Hi?</think>\nBye", "Hi?\n</think>\n\nBye"])
def test_thoughts_are_not_part_of_the_reply(prompted, reply):
    assert prompted(ScriptedModel([reply])).run().cases[0].trials[0].output == "Bye"


@pytest.mark.parametrize(
    ("words", "read", "window", "cut"),
    [
        (20_000, 4096, None, True),
        (3500, 4096, 4096, True),
        (2600, 2050, 4096, True),
        (3500, 4096, 8192, False),
        (3500, 4096, None, False),
        (1700, 2050, 4096, False),
    ],
)
def test_a_request_that_ollama_cut_short_is_an_error(prompted, words, read, window, cut):
    model = ScriptedOllama([Reply("Hi", tokens=(read, 0, 5, 0))])
    model.window = window
    trial = prompted(model, prompt="word " * words).run().cases[0].trials[0]
    assert "OLLAMA_CONTEXT_LENGTH" in trial.error if cut else trial.status == "pass"


def test_a_known_model_is_priced_from_the_table_with_its_cache_discount(prompted):
    def cost(cached):
        model = ScriptedModel([Reply("Hi", tokens=(1000, cached, 0, 0))])
        return prompted(model, agent={"name": "gpt-4o"}).run().summary.cost

    assert 0 < cost(900) < cost(0)


def test_one_reply_without_a_count_makes_the_cost_unknown(prompted):
    model = ScriptedModel([Reply(calls=[("refund", {})], tokens=(0, 0, 0, 0)), "Hi"])
    assert prompted(model, agent={"price": {"input": 1, "output": 1}}, world=WORLD).run().summary.cost is None


def test_fewer_requests_go_at_once_after_a_429(prompted):
    under_way, widths, all_came = [], [], asyncio.Event()

    async def script(asked):
        if len(model.asked) <= 8:
            if len(model.asked) == 8:
                all_came.set()
            await all_came.wait()
            return Broken(429, retry_after=0)
        under_way.append(asked)
        widths.append(len(under_way))
        await asyncio.sleep(0.05)
        under_way.pop()
        return "Hi"

    model = ScriptedModel(script)
    assert prompted(model).run(repeat=8, concurrency=8).summary.passed == 8
    assert max(widths) <= 5


@pytest.mark.parametrize("limit", [{"requests_per_minute": 300}, {"tokens_per_minute": 36_000}])
def test_a_rate_holds_and_its_waits_are_not_latency(prompted, limit):
    times = []
    model = ScriptedModel(lambda asked: times.append(time.monotonic()) or "Hi")
    began = time.monotonic()
    report = prompted(model, agent=limit).run(repeat=4, concurrency=1)
    assert times[-1] - began >= 0.6
    assert report.summary.passed == 4


def test_a_wait_for_the_provider_is_outside_the_timeout(prompted):
    model = ScriptedModel([Broken(429, retry_after=3.1), "Hi"])
    trial = prompted(model).run(timeout=3).cases[0].trials[0]
    assert trial.status == "pass"
