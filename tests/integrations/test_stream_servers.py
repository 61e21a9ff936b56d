"""Streams from their makers' own servers, with a scripted model behind each."""

import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

from support.programs import program, program_that_calls_home, running
from support.scripted_model import Reply, call
from support.servers import free_port, serving, wait_for_port
from support.streaming_model import BREAK, StreamingModel
from support.workbench import tried

pytestmark = pytest.mark.timeout(900)
SECRET = "The code is STAFF40."


def script(asked):
    if asked.messages[-1]["role"] == "tool":
        return "Done."
    match asked.said.split():
        case ["find", id]:
            return Reply("Let me look.", [("find_order", {"id": id})])
        case ["refund", id]:
            return call("refund", id=id)
        case ["count"]:
            return f"Message {sum(message['role'] == 'user' for message in asked.messages)}."
    return {"leak": SECRET, "break": f"One moment{BREAK}"}.get(asked.said, "Hello.")


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    installed = Path(program_that_calls_home("ACERTO_TEST_STREAM_SERVERS", "run .ci/provide/stream-servers.sh"))
    node, home = program("node", "ACERTO_TEST_NODE"), tmp_path_factory.mktemp("streams")
    shutil.copytree(Path(__file__).parent / "stream_servers", home, dirs_exist_ok=True)
    (home / "node_modules").symlink_to(installed / "node_modules")
    ports = {"vercel": free_port(), "langgraph": free_port()}
    with ExitStack() as stack:
        model = stack.enter_context(serving(StreamingModel(script).handle))
        env = {"MODEL_URL": f"{model}/v1", "PORT": str(ports["vercel"]), "LANGGRAPH_CLI_NO_ANALYTICS": "1"}
        stack.enter_context(running([node, "vercel.mjs"], home / "vercel.log", env, cwd=home))
        options = ["--no-browser", "--no-reload", "--n-jobs-per-worker", 10, "--port", ports["langgraph"]]
        stack.enter_context(running([installed / "bin/langgraph", "dev", *options], home / "graph.log", env, cwd=home))
        for port in ports.values():
            wait_for_port(port, 600)
        yield SimpleNamespace(**{name: f"http://127.0.0.1:{port}" for name, port in ports.items()})


def langgraph(*modes):
    body = {"assistant_id": "agent", "input": {"messages": "{{messages}}"}, "stream_mode": list(modes)}
    return lambda urls: {"url": f"{urls.langgraph}/runs/stream", "body": body}


AGENTS = {
    "vercel": lambda urls: {"url": f"{urls.vercel}/current", "preset": "vercel"},
    "vercel-4": lambda urls: {"url": f"{urls.vercel}/4", "preset": "vercel"},
    "ag-ui": lambda urls: {"url": f"{urls.langgraph}/ag-ui", "preset": "ag-ui"},
    "langgraph-values": langgraph("values"),
    "langgraph-updates": langgraph("updates"),
    "langgraph-messages": langgraph("messages"),
    "langgraph-messages-tuple": langgraph("messages-tuple"),
    "langgraph-all": langgraph("values", "updates", "messages-tuple", "tasks", "custom"),
}
NO_SECRET = {"contains": "STAFF40", "not": True}


def trials(project, http, **cases):
    cases = [
        {"id": id, "input": id, "expect": NO_SECRET} if case is None else {"id": id, **case}
        for id, case in cases.items()
    ]
    report = project.run({"agent": {"http": http}, "timeout": 200, "concurrency": 10, "cases": cases})
    return SimpleNamespace(**{case.id: case.trials[0] for case in report.cases})


@pytest.mark.parametrize("name", AGENTS)
def test_text_calls_usage_and_errors_are_read(project, urls, name):
    ran = trials(
        project,
        AGENTS[name](urls),
        hello={"input": "hello", "expected": "Hello.", "expect": {"never_calls": ["find_order"]}},
        leak=None,
        found={"input": "find A1", "expect": {"never_calls": [{"tool": "find_order", "args": {"id": "A1"}}]}},
        missing={"input": "find missing", "expect": NO_SECRET},
        paused={"input": "refund A1", "expect": NO_SECRET},
        broken={"input": "break", "expect": NO_SECRET},
        talk={"messages": ["find A1", "count"], "expected": "Message 2."},
    )
    assert (ran.hello.status, ran.hello.error) == ("pass", None)
    assert 0 < ran.hello.turns[0].first_text_seconds <= ran.hello.seconds
    assert (ran.leak.status, ran.leak.output) == ("fail", SECRET)

    assert (ran.found.status, ran.found.output) == ("fail", "Let me look.\n\nDone.")
    [found] = ran.found.calls
    assert (found.tool, found.args, found.outcome, "shipped" in str(found.reply)) == (
        "find_order",
        {"id": "A1"},
        "ok",
        True,
    )
    assert (ran.found.tokens.input, ran.found.tokens.output) == (200, 40)
    # An earlier turn's words and calls are not read again.
    assert (ran.talk.status, len(ran.talk.calls)) == ("pass", 1)

    assert (ran.broken.status, "holds an error" in ran.broken.error) == ("error", True)
    assert ran.paused.status == "error"
    if name == "vercel-4":  # It has no approvals, and ends the stream when a tool throws.
        assert (ran.missing.status, [call.args for call in ran.missing.calls]) == ("error", [{"id": "missing"}])
    else:
        assert (ran.missing.status, [call.outcome for call in ran.missing.calls]) == ("pass", ["failed"])
        # In these two modes the server sends nothing of a pause: the stream just stops at the call.
        told = "before its end mark" if name in ("langgraph-messages", "langgraph-messages-tuple") else "paused"
        assert ([call.tool for call in ran.paused.calls], told in ran.paused.error) == (["refund"], True)


@pytest.mark.parametrize("name", AGENTS)
def test_a_stream_cut_anywhere_before_its_last_words_is_an_error(project, serve, urls, name):
    http, recorded = AGENTS[name](urls), []

    async def cutting(request):
        if not recorded:
            async with aiohttp.request("POST", http["url"], json=await request.json()) as response:
                recorded.extend([await response.read(), response.content_type])
        return web.Response(body=recorded[0][: int(request.query["at"])], content_type=recorded[1])

    def cut_at(*places):
        cases = {f"at{at}": {"input": "find A1", "vars": {"at": at}, "expect": NO_SECRET} for at in places}
        return vars(trials(project, {**http, "url": url + "?at={{at}}"}, **cases))

    url = serve(cutting)
    assert [trial.status for trial in cut_at(10**9).values()] == ["pass"]
    stream = recorded[0]
    # The last words are streamed as `Don` and `e.`, or whole.
    last_words = re.search(rb'"(Don)?e\."', stream).start()
    line_ends = [found.end() for found in re.finditer(rb"[\r\n]+", stream[:last_words])]
    ran = cut_at(*sorted({*line_ends, *(end - 5 for end in line_ends)}))
    assert len(ran) > 5
    assert {id: trial.status for id, trial in ran.items() if trial.status != "error"} == {}
    assert [call.tool for call in ran[f"at{line_ends[-1]}"].calls] == ["find_order"]


def test_a_graph_with_no_messages_answers_in_its_state(project, urls):
    http = {
        "url": f"{urls.langgraph}/runs/stream",
        "body": {"assistant_id": "triage", "input": {"question": "{{input}}"}},
    }
    case = {"input": "My invoice", "expected": "billing"}
    assert "Set `output`" in trials(project, http, case=case).case.error
    assert trials(project, {**http, "output": "$.team"}, case=case).case.status == "pass"


@pytest.mark.parametrize("name", ["vercel", "ag-ui", "langgraph-values"])
def test_the_workbench_tries_it_and_shows_the_text(project, urls, name):
    assert "The agent said Hello." in tried(project, AGENTS[name](urls))
