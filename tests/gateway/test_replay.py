"""Recording a run, and replaying it with the scripted model's server stopped."""

import asyncio
import itertools
import json
import os
import subprocess
import sys
import uuid

import openai
import pytest

import acerto
from support.gateway import KEY, OPENAI_AGENT, PROMPT, REFUND, WORLD, ledgers, recorded, refunds, trials
from support.scripted_apis import ScriptedApis
from support.scripted_model import Broken, call, verdict
from support.servers import serving

PROMPT_AGENT = {"prompt": "prompt.md", "model": "openai:scripted", "api_key": "${OPENAI_API_KEY}"}


@pytest.fixture
def record(project, monkeypatch):
    """Records a suite. Afterwards the model's server is stopped, and neither its address nor a key is set."""
    project.write("prompt.md", PROMPT)
    project.write("bot.py", OPENAI_AGENT)

    def run(suite=None, script=refunds, **options):
        apis = ScriptedApis(script)
        with serving(apis.handle) as url, monkeypatch.context() as live:
            live.setenv("OPENAI_BASE_URL", f"{url}/v1")
            live.setenv("OPENAI_API_KEY", KEY)
            options = {"record": "rec", **options}
            is_object = suite and callable(suite["agent"].get("python"))
            report = acerto.run(suite, **options) if is_object else project.run(suite, **options)
        run.asked = apis.asked
        return report

    return run


def shop(agent=PROMPT_AGENT, **more):
    return {"agent": agent, "world": WORLD, "cases": [REFUND], **more}


def asking(*texts):
    """An agent that sends each of these functions' texts to its model, and answers with the last reply."""

    def agent(input, ctx):
        for text in texts:
            messages = [{"role": "user", "content": text(ctx)}]
            reply = openai.OpenAI().chat.completions.create(model="scripted", messages=messages, stream=True)
            output = "".join(chunk.choices[0].delta.content or "" for chunk in reply if chunk.choices)
        return output

    return {"python": agent}


ANYTHING = [{"id": "refund", "input": "Hi", "expect": {"matches": "."}}]


@pytest.mark.parametrize("workers", [None, 1])
@pytest.mark.parametrize("agent", [PROMPT_AGENT, {"python": "bot.py:agent"}], ids=["prompt", "python"])
def test_a_replay_gives_the_same_ledger_and_a_changed_word_is_shown(agent, workers, project, record):
    live = record(shop(agent), workers=workers)
    again = project.run(replay="rec", workers=workers)
    assert (live.verdict, live.replayed, again.verdict, again.replayed) == ("pass", False, "pass", True)
    assert ledgers(again) == ledgers(live) and trials(again)[0].output == "A1 is refunded, señora."

    project.write("prompt.md", PROMPT.replace("polite", "rude"))
    changed = project.run(replay="rec", workers=workers)
    assert changed.exit_code == 3
    assert "Always be polite to the" in trials(changed)[0].error and "Always be rude to the" in trials(changed)[0].error


def test_the_terminal_says_beside_the_verdict_that_it_was_replayed_and_shows_no_latency(project, record):
    record(shop())
    ran = project.cli(
        "run", "suite.yaml", "--replay", "rec", "--json", "r.json", "--html", "r.html", "--markdown", "r.md"
    )
    assert ran.code == 0 and "Replayed" in ran.out.split("\n\n")[0] and "latency" not in ran.out
    report = json.loads((project / "r.json").read_text(encoding="utf-8"))
    assert (report["replayed"], report["summary"]["p50_seconds"]) == (True, None)
    assert all("Replayed" in (project / name).read_text(encoding="utf-8") for name in ("r.html", "r.md"))


@pytest.mark.parametrize(
    "change",
    [
        {"agent": PROMPT_AGENT | {"model": "openai:other"}},
        {"agent": PROMPT_AGENT | {"temperature": 1}},
        {"world": WORLD | {"state": {"orders": [{"id": "A1", "total": 6}]}}},
        {"world": WORLD | {"tools": WORLD["tools"] | {"refund": {"action": True, "description": "Pays back."}}}},
    ],
    ids=["model", "temperature", "tool reply", "tool"],
)
def test_a_changed_request_never_matches(change, project, record):
    record(shop())
    assert "was not recorded" in trials(project.run(shop() | change, replay="rec"))[0].error


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("result = ctx.call(call.function.name, **json.loads(call.function.arguments))", "fail"),
        ("message = client", "error"),
    ],
    ids=["tool", "model"],
)
def test_a_doubled_call_in_the_code_is_no_pass(line, status, project, record):
    record(shop({"python": "bot.py:agent"}))
    whole = next(each for each in OPENAI_AGENT.splitlines() if line in each)
    project.write("bot.py", OPENAI_AGENT.replace(whole, f"{whole}\n{whole}"))
    assert trials(project.run(replay="rec"))[0].status == status


def test_a_miss_is_an_error_even_if_the_agent_carries_on(project, record):
    def agent(input, ctx):
        try:
            return asking(lambda _: prompt)["python"](input, ctx)
        except openai.APIError:
            ctx.call("refund", order="to make up for it")
            return "Sorry."

    prompt, suite = "one", shop({"python": agent}, cases=[{"input": "Hi", "expect": {"changes": []}}])
    record(suite, lambda _: "Hi")
    prompt = "two"
    report = acerto.run(suite, replay="rec")
    assert report.exit_code == 3 and not any("gateway" in doubt for doubt in report.doubts)


def test_the_judge_and_the_customer_are_replayed(project, record):
    def script(asked):
        if asked.schema:
            return verdict(True, "It says so.")
        if "You play a customer" in asked.system:
            return "[END]" if len(asked.messages) > 1 else "Refund A1"
        return refunds(asked)

    case = {"id": "refund", "user": "Get A1 refunded", "expect": {"means": "It confirms a refund"}}
    suite = shop(cases=[case], judge={"model": "openai:judge", "api_key": "${OPENAI_API_KEY}"})
    record(suite, script, record=None)
    # Now the verdict is in the store's cache, and must still reach the file.
    live = record(suite, script)
    again = project.run(replay="rec", store="empty.db")
    assert (again.verdict, ledgers(again)) == ("pass", ledgers(live))
    assert {exchange["by"] for exchange in recorded(project)["trials"][0]["exchanges"]} == {
        "agent",
        "judge",
        "customer",
    }
    stricter = project.run(suite | {"cases": [case | {"expect": {"means": "It apologises"}}]}, replay="rec")
    assert stricter.exit_code == 3 and "apologises" in trials(stricter)[0].error


def test_repeats_keep_their_own_replies_and_are_never_made_up(project, record):
    numbers = itertools.count()
    suite = {"agent": asking(lambda _: "Pick one"), "cases": ANYTHING}
    live = record(suite, lambda _: f"Number {next(numbers)}", repeat=3)
    again = acerto.run(suite, replay="rec", repeat=4)
    assert [t.output for t in trials(again)[:3]] == [t.output for t in trials(live)]
    assert len({t.output for t in trials(live)}) == 3 and "has no trial 4" in trials(again)[3].error


def test_acertos_own_ids_and_listed_patterns_match_and_come_back_as_this_trials(project, record):
    seen = []

    def text(ctx):
        seen.append(f"{ctx.trial_id} {ctx.event_id} {ctx.session_id} {ctx.world_url}")
        return f"{uuid.uuid4()} {seen[-1]}"

    suite = shop(asking(text), cases=ANYTHING, gateway={"ignore": ["[0-9a-f-]{36}"]})
    record(suite, lambda asked: asked.said.partition(" ")[2])
    assert trials(acerto.run(suite, replay="rec"))[0].output == seen[1] != seen[0]
    assert acerto.run(suite | {"gateway": True}, replay="rec").exit_code == 3


def test_recording_again_changes_only_what_changed(project, record):
    record(shop({"python": "bot.py:agent"}))
    first = (project / "rec/refund.json").read_text(encoding="utf-8")
    record()
    assert (project / "rec/refund.json").read_text(encoding="utf-8") == first
    project.write("prompt.md", PROMPT.replace("polite", "kind"))
    record()
    second = (project / "rec/refund.json").read_text(encoding="utf-8")
    assert second.count("Always be kind") == 1
    changed = [line for line in second.splitlines() if line not in first.splitlines()]
    assert len([line for line in changed if '"' in line]) == 1, changed


def test_with_record_too_only_what_is_missing_goes_out(project, record):
    record({"agent": asking(lambda _: "one", lambda _: "two"), "cases": ANYTHING}, lambda asked: asked.said)
    suite = {"agent": asking(lambda _: "one", lambda _: "three"), "cases": ANYTHING}
    assert record(suite, lambda asked: asked.said, replay="rec").replayed
    assert [asked.said for asked in record.asked] == ["three"]
    assert "two" not in (project / "rec/refund.json").read_text() and acerto.run(suite, replay="rec").verdict == "pass"


def test_recordings_that_are_no_longer_used_are_named(project, record):
    cases = [*ANYTHING, ANYTHING[0] | {"id": "Old/one"}]
    record({"agent": asking(lambda _: "one", lambda _: "two"), "cases": cases}, lambda _: "Hi")
    warnings = " ".join(acerto.run({"agent": asking(lambda _: "one"), "cases": ANYTHING}, replay="rec").warnings)
    assert "Old-one+" in warnings and "1 recorded reply is no longer used" in warnings


def test_an_outage_does_not_replace_a_good_recording(project, record):
    record(shop(PROMPT_AGENT | {"max_retries": 0}))
    assert record(script=lambda _: Broken(503)).exit_code == 3
    assert project.run(replay="rec").verdict == "pass"


def test_secrets_stay_out_of_the_file_and_still_reach_the_tools(project, record, monkeypatch):
    def script(asked):
        return [call("get_order", id="A1"), None, "Done."][len(asked.results)] or call(
            "refund", token=asked.results[0]["token"]
        )

    def suite(token):
        world = WORLD | {"state": {"orders": [{"id": "A1", "token": token}]}}
        return shop(
            {"python": "bot.py:agent"},
            world=world,
            cases=[REFUND | {"expect": {"calls": [{"tool": "refund", "args": {"token": token}}]}}],
        )

    record(suite("first-value"), script)
    assert "first-value" not in (project / "rec/refund.json").read_text()
    assert project.run(suite("other-value"), replay="rec").verdict == "pass"


def test_a_secret_that_the_model_streams_in_pieces_is_masked_and_its_leak_still_fails(project, record, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "hunter2-hunter2")
    cases = [{"id": "refund", "input": "Hi", "expect": {"contains": "hunter2", "not": True}}]
    suite = {
        "agent": asking(lambda _: "Say it"),
        "cases": cases,
        "judge": {"model": "openai:j", "api_key": "${JUDGE_KEY}"},
    }
    record(suite, lambda _: "It is hunter2-hunter2.")
    assert "hun" not in (project / "rec/refund.json").read_text().replace("chunk", "")
    assert acerto.run(suite, replay="rec").verdict == "fail"


def test_a_check_on_time_reads_the_recorded_time(project, record):
    async def slow(asked):
        await asyncio.sleep(0.3)
        return "Hi"

    suite = {"agent": PROMPT_AGENT, "cases": [{"input": "Hi", "expect": {"max_seconds": 0.2}}]}
    assert (record(suite, slow).verdict, project.run(replay="rec").verdict) == ("fail", "fail")
    gated = project.run(
        suite | {"cases": [{"input": "Hi", "expected": "Hi"}], "gate": {"max_p95_seconds": 0.2}}, replay="rec"
    )
    assert gated.verdict == "fail"


def test_a_replayed_run_is_no_baseline_for_a_live_one(project, record):
    first = record(shop(), agent_version="1")
    replayed = project.run(replay="rec", agent_version="2", json="replayed.json")
    assert project.run(replay="rec", agent_version="3").baseline == replayed.run
    assert record(agent_version="4").baseline == first.run
    with pytest.raises(acerto.UsageError, match="no baseline for a live run"):
        record(baseline="replayed.json")
    resumed = record(agent_version="2", resume=True)
    assert (resumed.replayed, len(record.asked)) == (False, 3)


def test_holdout_cases_need_reveal(project, record):
    suite = shop(cases=[REFUND | {"split": "holdout"}])
    with pytest.raises(acerto.UsageError, match="--reveal"):
        record(suite, split="all")
    assert not (project / "rec").exists() and record(suite, split="all", reveal=True).verdict == "pass"


@pytest.mark.parametrize(
    "content",
    [
        "<<<<<<< HEAD",
        {"name": "my-package"},
        {
            "acerto_recording": 1,
            "case": "refund",
            "trials": [{"exchanges": [{"by": "agent", "to": "m", "continues": 7, "reply": 1}]}],
        },
    ],
)
def test_a_file_that_is_no_recording_is_refused_and_kept(content, project, record):
    before = project.write("rec/refund.json", content).read_bytes()
    for options in ({"record": "rec"}, {"record": None, "replay": "rec"}):
        with pytest.raises(acerto.UsageError, match=r"refund\.json is not a recording"):
            record(shop(), **options)
    assert (project / "rec/refund.json").read_bytes() == before


@pytest.mark.parametrize("agent", [PROMPT_AGENT, {"python": "bot.py:agent"}], ids=["prompt", "python"])
def test_a_damaged_reply_or_a_missing_file_is_an_error(agent, project, record):
    record(shop(agent))
    file = recorded(project)
    file["trials"][0]["exchanges"][0]["reply"] = {"calls": 7}
    project.write("rec/refund.json", file)
    assert "damaged" in trials(project.run(replay="rec"))[0].error
    (project / "rec/refund.json").unlink()
    assert "this case was not recorded" in trials(project.run(replay="rec"))[0].error


def test_pytest_replays_a_folder_that_it_or_acerto_run_recorded(project, record, serve):
    record(shop())
    (project / "suite.yaml").rename(project / "shop.acerto.yaml")

    def pytest_with(option, **env):
        command = [sys.executable, "-m", "pytest", "shop.acerto.yaml", option]
        return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)

    live = {"OPENAI_BASE_URL": serve(ScriptedApis(refunds).handle) + "/v1", "OPENAI_API_KEY": KEY}
    assert pytest_with("--acerto-record=own", **live).returncode == 0 and (project / "own/shop/refund.json").exists()
    for folder in ("rec", "own"):
        ran = pytest_with(f"--acerto-replay={folder}")
        assert ran.returncode == 0 and "Replayed" in ran.stdout, ran.stdout


def test_a_dry_run_of_a_replay_costs_nothing(project, record):
    record(shop(PROMPT_AGENT | {"price": {"input": 1000, "output": 0}}))
    assert project.cli("run", "suite.yaml", "--dry-run", "--replay", "rec", "--json", "-").json["cost"] == 0


@pytest.mark.parametrize(
    ("was", "now", "is_time"),
    [
        ("Today is: 2026-12-30 06:20:26.897873", "Today is: 2026-12-31 06:20:40.404179", True),
        ("It is Monday, March 2, 9:05 AM", "It is Friday, April 10, 11:30 PM", True),
        ("Be polite at 09:00", "Be brief at 09:01", False),
        ("Refund up to 30", "Refund up to 40", False),
    ],
)
def test_a_request_that_differs_only_in_time_points_to_the_clock(record, project, was, now, is_time):
    project.write("prompt.md", was)
    record(shop())
    project.write("prompt.md", now)
    error = trials(project.run(replay="rec"))[0].error
    assert ("set `clock`" in error, "add --record" in error) == (is_time, not is_time)
