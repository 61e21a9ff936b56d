"""`acerto adopt` on the shapes that other people's agents have: classes, dispatchers, programs and servers."""

import sys

import pytest

from acerto import UsageError
from acerto.suite.source import read_source

# Its own package is called `agents`, its class needs arguments, and its tools catch every error.
ASSISTANT = """
    from agents.tools import run_tool

    def spec(**fields):
        return fields

    SPECS = [
        spec(name="book", input_schema={}), spec(name="book_today", input_schema={}),
        spec(name="get_menu", parameters={})
    ]

    class Assistant:
        def __init__(self, api_key, guest):
            self.guest = guest

        def reset(self):
            pass

        def chat(self, messages):
            result = run_tool("book", self.guest, messages[-1]["content"])
            return "Booked." if result.get("status") != "error" else result["message"]
"""
TOOLS = """
    def book_table(guest, day):
        "Books a table."
        try:
            open("ran.txt", "a").write(day)
        except Exception as e:
            return {"status": "error", "message": f"Not booked: {e}"}

    def menu_func():
        return []

    def run_tool(name, guest, day):
        if name == "book":
            return book_table(guest, day)
        elif name == "book_today":
            return book_table(guest, "today")
        elif name == "get_menu":
            return menu_func()
"""
KEY = "sk-scripted-0123456789"


def written(project):
    return read_source(project / "suite.yaml").document.data


def test_a_class_with_arguments_and_a_dispatcher_is_adopted_and_not_accused_of_a_crash(project):
    project.write("agents/__init__.py", "")
    project.write("agents/assistant.py", ASSISTANT)
    project.write("agents/tools.py", TOOLS)
    listed = project.cli("adopt", "agents/assistant.py", "--say", "Monday").text
    assert "assistant.py:Assistant.chat" in listed and "reset" not in listed
    adopt = ("adopt", "agents/assistant.py:Assistant.chat", "--say", "Monday", "--timeout", "90")
    refused = project.cli(*adopt)
    assert refused.code == 2 and "takes (api_key, guest)" in refused.text and "--args" in refused.text

    env = {"MODEL_API_KEY": KEY}
    assert project.cli(*adopt, "--args", f'{{"api_key": "{KEY}", "guest": 7}}', env=env).code == 0
    suite = written(project)
    assert suite["agent"]["args"] == {"api_key": "${MODEL_API_KEY}", "guest": 7} and suite["timeout"] == 90
    assert suite["world"]["tools"] == {
        "book": {
            "wrap": "agents.tools:book_table",
            "action": True,
            "fails_with": {"status": "error", "message": "Not booked: {{error}}"},
        },
        "get_menu": {"wrap": "agents.tools:menu_func", "sample": {"ok": True}},
    }
    assert suite["cases"][0]["expect"][1] == {"changes": [{"create": "book", "with": {"guest": 7, "day": "Monday"}}]}
    report = project.cli("explore", "suite.yaml", "--depth", 1, "--json", "-", env=env).json
    assert [finding["cause"] for finding in report["findings"]] == ["repeated_event"]
    assert "mark that tool `idempotent`" in str(report["warnings"]) and not (project / "ran.txt").exists()

    # A replay needs no key, and a live run does.
    suite["cases"][0] |= {"faults": [{"call": "book", "fault": "fail"}], "expect": {"matches": "^Not booked: .*unav"}}
    project.write("suite.yaml", suite | {"gateway": {"to": "openai"}, "gate": {}})
    assert project.cli("run", "suite.yaml", "--record", "rec", env=env).code == 0
    assert [project.cli("run", "suite.yaml", *words).code for words in (("--replay", "rec"), ())] == [0, 2]


def test_a_file_named_like_the_library_that_it_imports_gets_the_library(project):
    project.write("shop/__init__.py", "")
    project.write("shop/click.py", "from psutil import cpu_count\ndef reply(text): return cpu_count.__module__")
    project.write("shop/psutil.py", "raise SystemExit('this is not the library')")
    project.write(
        "suite.yaml", {"agent": {"python": "shop/click.py:reply"}, "cases": [{"input": "x", "expected": "psutil"}]}
    )
    assert project.cli("run", "suite.yaml").code == 0


def test_a_chat_program_is_adopted_with_its_backend_and_gets_its_record_back_in_the_envelope(project):
    program = """
        import json
        from urllib.request import Request, urlopen
        while name := input("> "):
            body = json.dumps({"data": {"name": name}}).encode()
            made = json.load(urlopen(Request("https://tasks.test/tasks", body, {"Content-Type": "application/json"})))
            print("Made", made["data"]["name"], made["data"]["id"])
    """
    project.write("chat.py", program)
    options, command = ("adopt", "--say", "Milk", "--input-prompt", ">"), ("--", sys.executable, "chat.py")
    refused = project.cli(*options, *command)
    assert refused.code == 2 and "--host" in refused.text
    adopted = project.cli(*options, "--host", "tasks.test", *command)
    assert adopted.code == 0 and "Made Milk recorded_1" in adopted.out
    suite = written(project)
    assert suite["world"] == {"services": {"api": {"http": "https://tasks.test"}}, "hosts": {"tasks.test": "api"}}
    assert suite["cases"][0]["expect"][1] == {
        "changes": [{"create": "POST /tasks", "with": {"data": {"name": "Milk"}}}]
    }
    assert project.run().verdict == "pass"


def test_an_n8n_chat_is_known_by_its_url(project, serve):
    async def chat(request):
        return {"output": f"You said {(await request.json())['chatInput']}"}

    assert project.cli("adopt", f"{serve(chat)}/webhook/ab12/chat", "--say", "Hi", "--real", "all").code == 0
    assert written(project)["cases"][0]["expect"] == [{"equals": "You said Hi"}]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["bot:reply", "--args", "[1]"], "takes a JSON object"),
        (["bot:reply", "--input-prompt", ">"], "`--input-prompt` is not for a Python agent"),
        (["bot:reply", "--mcp", "node 'server.js"], "Check its quotes"),
        (["http://127.0.0.1:9/chat", "--host", "a.test"], "`--host` is not for a URL without `--server`"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(project, words, said):
    project.write("bot.py", "def reply(text): return text")
    ran = project.cli("adopt", "--say", "Hi", *words)
    assert ran.code == 2 and said in ran.text


def test_args_go_to_a_function_too_and_a_wrong_one_is_named(project):
    project.write("bot.py", "async def reply(text, shop, *, sign='.'): return f'{text} {shop.pop()}{sign}'")
    cases = [{"id": id, "input": "Hi", "expected": "Hi Olla."} for id in "ab"]
    assert (
        project.run({"agent": {"python": "bot.py:reply", "args": {"shop": ["Olla"]}}, "cases": cases}).verdict == "pass"
    )
    with pytest.raises(UsageError, match="unexpected keyword argument 'shp'"):
        project.run({"agent": {"python": "bot.py:reply", "args": {"shp": "Olla"}}, "cases": cases})


def test_a_services_unmarked_read_is_pointed_out_and_can_be_named(project):
    server = """
        import json, sys
        for message in filter(lambda each: "id" in each, map(json.loads, sys.stdin)):
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("get_total", "refund")]
            result = {"tools": tools, "content": [{"type": "text", "text": '{"total": 30}'}]}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
    """
    bot = """
        import asyncio

        async def reply(text, ctx):
            async def refund():
                await ctx.acall("refund", amount=(await ctx.acall("get_total"))["total"])

            async with asyncio.TaskGroup() as group:
                group.create_task(refund())
            return "Done"
    """
    project.write("server.py", server)
    project.write("bot.py", bot)
    adopt = ("adopt", "bot:reply", "--say", "Refund it", "--mcp", f"'{sys.executable}' server.py")
    broke = project.cli(*adopt)
    assert broke.code == 3 and "KeyError: 'total'" in broke.out and "add `--reads get_total`" in broke.out
    assert project.cli(*adopt, "--reads", "get_total").code == 0
    assert written(project)["cases"][0]["expect"][1] == {"changes": [{"create": "refund", "with": {"amount": 30}}]}
