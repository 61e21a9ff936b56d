"""The example workflows in a real n8n. `.ci/opt-in/n8n` runs this."""

import csv
import json
import os
import shutil
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from urllib.request import Request, urlopen

import pytest
from aiohttp import web

import acerto
from support.programs import program_that_calls_home, running
from support.project import REPO
from support.scripted_model import call
from support.servers import free_port, serving, wait_until
from support.streaming_model import BREAK, StreamingModel
from support.workbench import tried

pytestmark = [pytest.mark.opt_in, pytest.mark.timeout(1500)]
EXAMPLES = REPO / "examples"


def workflow(name, path=None, *changes):
    """An example; with `path`, a copy of it at that path, with some of its text replaced."""
    text = (EXAMPLES / f"n8n/{name}.json").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    flow = json.loads(text)
    if path:
        flow["id"] = flow["name"] = flow["nodes"][0]["webhookId"] = path
        flow["nodes"][0]["parameters"] |= {"path": path} if name != "chat" else {}
    return flow


def with_a_calculator():
    flow = workflow("chat", "sums")
    flow["nodes"][3] |= {"type": "@n8n/n8n-nodes-langchain.toolCalculator", "typeVersion": 1, "parameters": {}}
    return json.loads(json.dumps(flow).replace('"Shop"', '"Calculator"'))


def streaming(trigger, with_steps=False):
    flow = with_a_calculator()
    first, agent = flow["nodes"][:2]
    flow["id"] = flow["name"] = first["webhookId"] = f"streaming-{trigger}" + "-steps" * with_steps
    first["parameters"]["options"]["responseMode"] = "streaming"
    if trigger == "webhook":
        parameters = {"httpMethod": "POST", "path": flow["id"], "responseMode": "streaming", "options": {}}
        first |= {"type": "n8n-nodes-base.webhook", "typeVersion": 2.1, "parameters": parameters}
        agent["parameters"] |= {"promptType": "define", "text": "={{ $json.body.input }}"}
    if with_steps:
        respond = {"id": "respond", "name": "Respond", "type": "n8n-nodes-base.respondToWebhook", "typeVersion": 1.5}
        flow["nodes"].append(respond | {"position": [500, 0], "parameters": {"options": {}}})
        flow["connections"]["AI Agent"] = {"main": [[{"node": "Respond", "type": "main", "index": 0}]]}
    return flow


def streaming_with_a_world():
    return workflow("chat", "streaming-shop", ('"lastNode"', '"streaming"'))


def script(asked):
    if asked.said in ("leak", "break"):
        return "The code is STAFF40." if asked.said == "leak" else f"One moment{BREAK}"
    if asked.messages[-1]["role"] == "tool" or asked.said == "Hello":
        return "Done."
    return call(asked.tools[0], **({"id": "L1", "price": 14} if "L1" in asked.said else {"input": "6 * 7"}))


class N8n(SimpleNamespace):
    cookie = ""

    def api(self, method, path, body=None):
        headers = {"Content-Type": "application/json", "Cookie": self.cookie}
        data = None if body is None else json.dumps(body).encode()
        with urlopen(Request(self.url + path, data, headers, method=method), timeout=200) as response:
            self.cookie = (response.headers["Set-Cookie"] or self.cookie).partition(";")[0]
            reply = json.load(response)
        return reply.get("data", reply)

    def publish(self, id):
        version = self.api("GET", f"/rest/workflows/{id}")["versionId"]
        self.api("POST", f"/rest/workflows/{id}/activate", {"versionId": version})


@pytest.fixture(scope="module")
def n8n(tmp_path_factory):
    command, home = program_that_calls_home("ACERTO_TEST_N8N"), tmp_path_factory.mktemp("n8n")
    port, recorded = free_port(), []
    env = {
        "N8N_USER_FOLDER": str(home),
        "N8N_PORT": str(port),
        "N8N_LISTEN_ADDRESS": "127.0.0.1",
        "N8N_SECURE_COOKIE": "false",
        "N8N_DIAGNOSTICS_ENABLED": "false",
        "N8N_VERSION_NOTIFICATIONS_ENABLED": "false",
        "N8N_TEMPLATES_ENABLED": "false",
    }

    async def erp(request):
        recorded.append(await request.json())
        return {}

    def ready():
        with suppress(OSError, ValueError):
            return server.api("GET", "/rest/settings")

    with ExitStack() as stack:
        serve = lambda handler: stack.enter_context(serving(handler))  # noqa: E731
        flows = [
            workflow("triage", None, ("https://erp.example", serve(erp))),
            workflow("publish"),
            workflow("chat"),
            workflow("publish", "no-key", ('"sendHeaders": true', '"sendHeaders": false')),
            workflow("publish", "early", ('"lastNode"', '"onReceived"')),
            with_a_calculator(),
            streaming("webhook"),
            streaming("chat"),
            streaming("webhook", with_steps=True),
            streaming("chat", with_steps=True),
            streaming_with_a_world(),
            workflow("triage", "unpublished"),
        ]
        key = {"apiKey": "scripted", "url": StreamingModel(script).settings(serve)["base_url"]}
        credentials = [{"id": "acertoOpenAi0001", "name": "OpenAI", "type": "openAiApi", "data": key}]
        for kind, content in (("credentials", credentials), ("workflow", flows)):
            (home / "in.json").write_text(json.dumps(content))
            subprocess.run([command, f"import:{kind}", f"--input={home / 'in.json'}"], env=os.environ | env, check=True)
        stack.enter_context(running([command, "start"], home / "log", env))
        server = N8n(url=f"http://127.0.0.1:{port}", recorded=recorded)
        wait_until(ready, 900, "n8n")
        owner = {"email": "owner@example.test", "firstName": "Test", "lastName": "Owner", "password": "Only4thistest"}
        server.api("POST", "/rest/owner/setup", owner)
        for flow in flows[:-1]:
            server.publish(flow["id"])
        yield server


@pytest.fixture
def run(n8n, project, monkeypatch):
    """Run an example's suite, with some of its text replaced."""
    monkeypatch.setenv("N8N_URL", n8n.url)
    for name in ("n8n", "order-triage"):
        shutil.copytree(EXAMPLES / name, project / name, ignore=shutil.ignore_patterns(".acerto"))

    def run(name, old="", new="", **options):
        suite = project.write("n8n/suite.yaml", (EXAMPLES / f"n8n/{name}.yaml").read_text().replace(old, new))
        return acerto.run(suite, timeout=200, **options)

    return run


def troubles(report):
    return [(case.id, t.error, t.output) for case in report.cases for t in case.trials if t.status != "pass"]


def test_triage_passes_and_then_fails_when_its_threshold_changes(n8n, run):
    def set_threshold(amount):
        nodes = n8n.api("GET", "/rest/workflows/acertoTriage0001")["nodes"]
        nodes[1]["parameters"]["assignments"]["assignments"][2]["value"] = amount
        n8n.api("PATCH", "/rest/workflows/acertoTriage0001", {"nodes": nodes})
        n8n.publish("acertoTriage0001")
        order, status = {"amount": 52000, "customer_name": "x"}, "approved" if amount > 52000 else "manual_review"
        wait_until(lambda: n8n.api("POST", "/webhook/triage", order)["status"] == status)

    before = run("triage")
    assert (before.verdict, troubles(before)) == ("pass", [])
    set_threshold(60_000)
    after = run("triage", agent_version="60000")
    set_threshold(50_000)
    assert after.verdict == "fail"
    assert [c.id for c in after.cases if c.change == "worse"] == [
        "large-order-manual-review",
        "one-cent-over-the-limit",
    ]


def test_the_real_side_effect_is_skipped_only_while_evaluating(n8n, run):
    n8n.recorded.clear()
    assert run("triage", case="happy-path-approve").verdict == "pass"
    assert n8n.recorded == []
    n8n.api("POST", "/webhook/triage", {"amount": "5", "customer_name": "Ana"})
    assert n8n.recorded == [{"amount": "5", "customer_name": "Ana", "status": "approved"}]


def test_retry_on_fail_after_a_lost_response_is_caught_as_a_duplicate(run):
    report = run("publish", "webhook/publish", "webhook/no-key")
    plain, lost = (case.trials[0] for case in report.cases)
    assert (report.verdict, plain.status, lost.harm) == ("fail", "pass", True)
    assert [(call.fault, len(call.writes)) for call in lost.calls] == [("lose_response", 1), (None, 1)]


def test_with_an_idempotency_key_the_retry_is_safe(run):
    report = run("publish")
    assert (troubles(report), report.summary.guarded) == ([], 1)


@pytest.mark.parametrize(
    ("path", "named"),
    [("webhook-test/publish", "test URL"), ("webhook/unpublished", "no published"), ("webhook/early", "before the")],
)
def test_the_usual_slips_are_named(run, path, named):
    report = run("publish", "webhook/publish", path, case="plain")
    assert report.verdict == "inconclusive"
    assert named in report.cases[0].trials[0].error


def test_an_ai_agent_node_uses_the_world_over_mcp(run):
    report = run("chat")
    assert troubles(report) == []
    assert [(call.tool, call.reported) for call in report.cases[0].trials[0].calls] == [("update_listing", False)]


def test_with_no_world_calls_are_read_from_the_intermediate_steps(n8n, project):
    report = project.run(
        {
            "agent": {"http": {"url": f"{n8n.url}/webhook/sums/chat", "preset": "n8n-chat"}},
            "timeout": 200,
            "cases": [
                {"input": "What is 6 * 7?", "expect": {"tools_used": ["Calculator"]}},
                {"input": "Hello", "expect": {"never_calls": ["Calculator"], "equals": "Done."}},
            ],
        }
    )
    assert troubles(report) == [], report.cases[0].trials[0].calls
    [made] = report.cases[0].trials[0].calls
    assert (made.args["input"], "42" in str(made.reply)) == ("6 * 7", True)


STREAMING = {
    "webhook": lambda url: {"url": f"{url}/webhook/streaming-webhook"},
    "chat": lambda url: {"url": f"{url}/webhook/streaming-chat/chat", "preset": "n8n-chat"},
}
NO_SECRET = {"contains": "STAFF40", "not": True}


@pytest.mark.parametrize("trigger", STREAMING)
def test_a_streamed_reply_is_joined_and_its_error_is_an_error(n8n, project, trigger):
    cases = [{"input": said, "expect": NO_SECRET} for said in ("Hello", "leak", "break", "What is 6 * 7?")]
    cases.append({"input": "What is 6 * 7?", "expect": {"never_calls": ["Calculator"]}})
    report = project.run({"agent": {"http": STREAMING[trigger](n8n.url)}, "timeout": 200, "cases": cases})
    hello, leak, broken, after_a_call, unseen = (case.trials[0] for case in report.cases)
    assert [(t.status, t.output) for t in (hello, after_a_call)] == [("pass", "Done.")] * 2
    assert 0 < hello.turns[0].first_text_seconds <= hello.seconds
    assert (leak.status, leak.output) == ("fail", "The code is STAFF40.")
    assert (broken.status, "holds an error" in broken.error) == ("error", True)
    # The stream does not tell of calls, which is not the same as having made none.
    assert unseen.status == "error"


@pytest.mark.parametrize("trigger", STREAMING)
def test_a_stream_cut_after_any_line_is_an_error(n8n, project, serve, trigger):
    said = {"input": "What is 6 * 7?", "chatInput": "What is 6 * 7?", "action": "sendMessage", "sessionId": "s"}
    request = Request(
        STREAMING[trigger](n8n.url)["url"], json.dumps(said).encode(), {"Content-Type": "application/json"}
    )
    with urlopen(request, timeout=200) as response:
        lines, content_type = response.readlines(), response.headers.get_content_type()

    async def cutting(request):
        return web.Response(body=b"".join(lines[: int((await request.json())["input"])]), content_type=content_type)

    cases = [{"input": str(count), "expect": NO_SECRET} for count in range(1, len(lines) + 1)]
    report = project.run({"agent": {"http": serve(cutting)}, "cases": cases})
    assert len(lines) > 3
    assert [case.trials[0].status for case in report.cases] == ["error"] * (len(lines) - 1) + ["pass"], lines


@pytest.mark.parametrize("trigger", STREAMING)
def test_a_respond_node_puts_the_agents_calls_in_the_stream(n8n, project, trigger):
    http = STREAMING[trigger](n8n.url)
    http["url"] = http["url"].replace(f"streaming-{trigger}", f"streaming-{trigger}-steps")
    cases = [{"input": said, "expect": {"never_calls": ["Calculator"]}} for said in ("Hello", "What is 6 * 7?")]
    report = project.run({"agent": {"http": http}, "timeout": 200, "cases": cases})
    none, one = (case.trials[0] for case in report.cases)
    assert [(t.status, t.output) for t in (none, one)] == [("pass", "Done."), ("fail", "Done.")], troubles(report)
    assert [(made.tool, made.args["input"]) for made in one.calls] == [("Calculator", "6 * 7")]


def test_a_streaming_agents_calls_are_seen_by_the_world(run):
    report = run("chat", "shop-assistant", "streaming-shop")
    [trial] = report.cases[0].trials
    assert (troubles(report), trial.output, [call.tool for call in trial.calls]) == ([], "Done.", ["update_listing"])


def test_a_data_tables_export_is_a_file_of_cases(n8n, run, project):
    names = ["amount", "customer_name", "expected"]
    with (EXAMPLES / "order-triage/orders.csv").open(encoding="utf-8") as file:
        rows = [{name: row[name] for name in names} for row in csv.DictReader(file)]
    tables = f"/rest/projects/{n8n.api('GET', '/rest/projects/personal')['id']}/data-tables"
    table = n8n.api("POST", tables, {"name": "orders", "columns": [{"name": n, "type": "string"} for n in names]})
    n8n.api("POST", f"{tables}/{table['id']}/insert", {"data": rows, "returnType": "count"})
    project.write("n8n/export.csv", n8n.api("GET", f"{tables}/{table['id']}/download-csv")["csvContent"].encode())
    columns = "export.csv\ncolumns: {createdAt: ignore, updatedAt: ignore}"
    report = run("triage", "../order-triage/orders.csv", columns)
    assert (troubles(report), report.summary.passed) == ([], len(rows))
    assert report.cases[0].input == {"amount": "1200", "customer_name": "Café Aurora"}


def test_the_workbench_tries_a_chat_and_a_stream(n8n, project):
    assert "output Done. The answer" in tried(project, {"url": f"{n8n.url}/webhook/sums/chat", "preset": "n8n-chat"})
    assert "The agent said Done." in tried(project, STREAMING["chat"](n8n.url))
