"""MCP services, `dir` and `acerto mcp`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import acerto
from support.programs import running
from support.servers import free_port, wait_for_port, wait_until
from support.services import calls_of
from support.worlds import mcp_client

# A scripted server that starts at once. It logs on stdout, pages its tools, and leaves a child behind.
SERVER = """
import json, os, pathlib, subprocess, sys

root = pathlib.Path(sys.argv[1])
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
with open("pids", "a") as pids:
    print(os.getpid(), child.pid, file=pids)
print("starting up", flush=True)
SCHEMA = {"type": "object", "properties": {"path": {"type": "string", "maxLength": 400}}, "required": ["path"]}
READ = {"name": "read", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
PAGES = {
    None: {"tools": [READ], "nextCursor": "2"},
    "2": {"tools": [{"name": name, "inputSchema": SCHEMA} for name in ("append", "crash")]},
}

def call(name, path, text="", **_):
    if name == "crash":
        child.kill()
        sys.exit("out of disk")
    if name == "append":
        with (root / path).open("a") as file:
            file.write(text)
    if not (root / path).exists():
        return {"content": [{"type": "text", "text": "no such file"}], "isError": True}
    return {"content": [{"type": "text", "text": text} for text in ((root / path).read_text(), str(root / path))]}

for line in sys.stdin:
    message = json.loads(line)
    params = message.get("params", {})
    if "id" in message:
        result = PAGES[params.get("cursor")] if message["method"] == "tools/list" else {}
        result = call(params["name"], **params["arguments"]) if message["method"] == "tools/call" else result
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""
SDK_SERVER = """
import sys
try:
    from mcp.server.mcpserver import MCPServer
    server, options = MCPServer("shop"), {"port": int(sys.argv[1])}
except ImportError:
    from mcp.server.fastmcp import FastMCP
    server, options = FastMCP("shop", port=int(sys.argv[1])), {}

@server.tool()
def refund(order: int) -> dict[str, int]:
    "Refund an order."
    with open("refunds", "a") as file:
        print(order, file=file)
    return {"refunded": order}

server.run("streamable-http", **options)
"""
APPENDED = [{"changes": [{"update": "files", "id": "notes/a.txt", "set": {"text": "hello!"}}]}]


def run(project, agent, *cases, world=None, **service):
    project.write("server.py", SERVER)
    project.write("fixtures/notes/a.txt", "hello")
    project.write("fixtures/logo.bin", b"\xff\x00")
    files = {"mcp": [sys.executable, "server.py", "{{dir}}"], "dir": "fixtures", "real": "write", **service}
    cases = [{"input": "x", "expect": APPENDED, **case} for case in cases or [{}]]
    agent = agent if isinstance(agent, dict) else {"python": agent}
    report = acerto.run({"agent": agent, "world": {"services": {"files": files}, **(world or {})}, "cases": cases})
    return [case.trials[0] for case in report.cases]


def append_until_it_works(_, ctx):
    try:
        return ctx.call("append", path="notes/a.txt", text="!")
    except acerto.ToolError:
        return ctx.call("append", path="notes/a.txt", text="!")


def test_each_trial_has_its_own_server_and_copy_and_both_end_with_it(project):
    faults = [[], [{"call": "append", "fault": "fail"}], [{"call": "append", "fault": "lose_response"}]]
    found = run(project, append_until_it_works, *({"faults": fault} for fault in faults))
    assert [trial.status for trial in found] == ["pass", "pass", "fail"]
    assert [call.writes[0].after["text"] for call in found[2].calls] == ["hello!", "hello!!"]
    assert (project / "fixtures/notes/a.txt").read_text() == "hello"
    assert found[0].calls[0].reply == "hello!\nnotes/a.txt"
    assert not Path(found[0].output.splitlines()[1]).parents[1].exists()

    pids = [int(pid) for pid in (project / "pids").read_text().split()]
    assert len(pids) == 6
    wait_until(lambda: not any(map(is_alive, pids)), 20, "the servers and their children to end")


def test_a_server_ends_with_a_trial_that_times_out(project):
    project.write("server.py", SERVER)
    world = {"services": {"files": {"mcp": [sys.executable, "server.py", "."], "real": "write"}}}
    os.mkfifo(project / "never")
    agent = {"python": lambda _, ctx: ctx.call("read", path="never")}
    report = acerto.run({"agent": agent, "world": world, "cases": [{"input": "x", "expected": ""}]}, timeout=0.3)
    assert "timeout" in report.cases[0].trials[0].error
    pids = [int(pid) for pid in (project / "pids").read_text().split()]
    wait_until(lambda: not any(map(is_alive, pids)), 20, "the server and its child to end")


def test_a_worker_starts_the_server_and_knows_the_names_that_the_cases_use(project):
    project.write("agent.py", "def agent(_, ctx): return ctx.call('append', path='notes/a.txt', text='!')")
    project.write("server.py", SERVER)
    project.write("fixtures/notes/a.txt", "hello")
    files = {"mcp": [sys.executable, "server.py", "{{dir}}"], "dir": "fixtures", "real": "write"}
    suite = {"agent": {"python": "agent.py:agent"}, "world": {"services": {"files": files}}}
    for check, status in [(APPENDED, "pass"), ([{"never_calls": ["apend"]}], "error")]:
        report = project.run({**suite, "cases": [{"input": "x", "expect": check}]}, workers=1)
        assert report.cases[0].trials[0].status == status


def test_a_link_in_the_folder_is_refused(project):
    project.write("fixtures/a.txt", "").with_name("link").symlink_to(project.write("outside.txt", ""))
    with pytest.raises(acerto.SuiteError, match="`link` is a link"):
        run(project, print)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_agent_gets_the_servers_own_schemas_and_results_over_mcp(project):
    async def agent(_, ctx):
        async with mcp_client(ctx.mcp_url) as client:
            listed = await client.tools()
            results = [await client.call("read", {"path": path}) for path in ("notes/a.txt", "none")]
        return {"tools": listed, "results": results}

    [trial] = run(project, agent, {"expect": [{"changes": []}]})
    assert [tool["name"] for tool in trial.output["tools"]] == ["read", "append", "crash"]
    assert trial.output["tools"][0]["inputSchema"]["properties"]["path"]["maxLength"] == 400
    assert [(r["isError"], r["content"][0]["text"]) for r in trial.output["results"]] == [
        (False, "hello"),
        (True, "no such file"),
    ]
    assert calls_of(trial) == [("read", "ok", None), ("read", "failed", None)]


def test_with_real_read_an_mcp_write_is_only_recorded_and_its_credentials_masked(project):
    def agent(_, ctx):
        ctx.call("append", path="notes/a.txt", text="!", api_key="k-0123456789")
        return ctx.call("read", path="notes/a.txt").splitlines()[0]

    expect = [{"equals": "hello"}, {"changes": [{"create": "append", "with": {"text": "!", "api_key": "***"}}]}]
    assert run(project, agent, {"expect": expect}, real="read")[0].status == "pass"


def test_a_case_can_give_its_own_files_and_a_write_by_another_road_is_seen(project):
    def agent(_, ctx):
        text, path = ctx.call("read", path="b.txt").splitlines()
        Path(path).unlink()
        return text

    case = {"state": {"files": [{"id": "b.txt", "text": "mine"}]}, "expect": [{"changes": []}]}
    [trial] = run(project, agent, case)
    assert (trial.output, trial.harm) == ("mine", True)


@pytest.mark.parametrize(
    ("service", "check", "message"),
    [
        ({}, {"changes": []}, "its server has stopped. out of disk"),
        ({}, {"never_calls": ["apend"]}, "Did you mean `append`?"),
        ({"mcp": ["./missing", "{{dir}}"]}, {"changes": []}, "could not start"),
        ({"mcp": [sys.executable, "-c", "input(); input()", "{{dir}}"], "timeout": 0.2}, {"changes": []}, "timeout"),
    ],
)
def test_an_mcp_server_that_fails_is_an_error_and_no_pass(project, service, check, message):
    def agent(_, ctx):
        with pytest.raises(acerto.ToolError):
            ctx.call("crash", path="x")
        return "done"

    [trial] = run(project, agent, {"expect": [check]}, **service)
    assert trial.status == "error"
    assert message in trial.error


@pytest.mark.parametrize(
    ("world", "case", "message"),
    [
        ({"state": {"files": []}}, {}, "`files` holds the files of"),
        ({}, {"state": {"files": [{"id": "../x", "text": ""}]}}, "a path inside"),
    ],
)
def test_files_that_are_not_the_folders_are_refused(project, world, case, message):
    with pytest.raises(acerto.SuiteError, match=message):
        run(project, print, case, world=world)


def test_an_mcp_service_at_a_url_is_relayed_to_the_sdks_own_server(project):
    async def agent(_, ctx):
        async with mcp_client(os.environ["SHOP_MCP"]) as client:
            [tool] = await client.tools()
            results = [await client.call("refund", {"order": order}) for order in (7, "seven")]
        return [tool["description"], *(result["structuredContent"] for result in results)]

    port = free_port()
    world = {
        "tools": {"other": {"action": True}},
        "services": {"shop": {"mcp": f"http://127.0.0.1:{port}/mcp", "real": "write", "env": "SHOP_MCP"}},
    }
    case = {"input": "x", "expect": [{"changes": [{"create": "refund", "with": {"order": 7}}]}]}
    with running([sys.executable, project.write("server.py", SDK_SERVER), port], project / "log", cwd=project.folder):
        wait_for_port(port)
        trial = acerto.run({"agent": {"python": agent}, "world": world, "cases": [case]}).cases[0].trials[0]
    assert (trial.error, trial.status, trial.output) == (None, "pass", ["Refund an order.", {"refunded": 7}, None])
    assert (project / "refunds").read_text() == "7\n"


def test_acerto_mcp_finds_its_trial_with_only_path_and_tells_of_a_lost_reply(project):
    def agent(_):
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
        call = {"name": "append", "arguments": {"path": "notes/a.txt", "text": "!"}}
        messages = [
            {"id": 1, "method": "initialize", "params": hello},
            {"id": 2, "method": "tools/call", "params": call},
        ]
        lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
        command = ["sh", "-c", 'exec env -i PATH="$PATH" "$0" -m acerto mcp', sys.executable]
        printed = subprocess.run(command, input=lines, capture_output=True, text=True, check=True).stdout
        return sorted(map(json.loads, printed.splitlines()), key=lambda response: response["id"])

    [trial] = run(project, agent, {"faults": [{"call": "append", "fault": "lose_response"}]})
    assert (trial.error, trial.status) == (None, "pass")
    assert (trial.output[0]["result"]["serverInfo"]["name"], trial.output[1]["error"]["code"]) == (
        "acerto-world",
        -32001,
    )


def test_acerto_mcp_outside_a_trial_says_what_it_needs(project):
    ran = project.cli("mcp")
    assert (ran.code, ran.out) == (2, "")
    assert "ACERTO_MCP is not set" in ran.err


def test_an_agent_that_starts_the_services_own_command_gets_the_relay(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    client = """
        import json, os, subprocess
        env = {"PATH": os.environ["PATH"]}
        call = {"name": "append", "arguments": {"path": "a.txt", "text": "!"}}
        asked = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        subprocess.run(["python", os.path.abspath("it's a server.py"), "."], input=asked.encode(), env=env, stdout=-1)
        subprocess.run(["python", "-c", "import sys; print(sys.argv[1])", "any other command runs"], env=env)
    """
    project.write("client.py", client)
    project.write("it's a server.py", SERVER)
    suite = {
        "agent": {"command": [sys.executable, "client.py"]},
        "world": {"services": {"files": {"mcp": ["python", "it's a server.py", "."]}}},
        "cases": [{"input": "x", "expect": {"changes": [{"create": "append"}], "equals": "any other command runs"}}],
    }
    assert project.run(suite).verdict == "pass" and not (project / "a.txt").exists()
