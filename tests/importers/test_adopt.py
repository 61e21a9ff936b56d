"""`acerto adopt` on plain functions and URLs. Frameworks are in tests/integrations/test_framework_objects.py."""

import os
import pty

import pytest
from aiohttp import web

from acerto.suite.source import read_source

BILLING = """
    def get_order(order):
        open("ran.txt", "a").write("get_order\\n")
        return {"total": 5}

    def refund(order, amount):
        open("ran.txt", "a").write("refund\\n")
"""
BOT = """
    from {module} import get_order, refund
    {declared}

    def reply(order):
        try:
            refund(order, get_order(order).get("total", 0))
        except OSError:
            refund(order, 0)
        return "It is refunded, and you will see it soon."
"""
SCHEMAS = "SPEC = [{'name': 'refund', 'parameters': {}}, {'name': 'get_order', 'input_schema': {}}]"


def bot(project, declared="TOOLS = [get_order, refund]", module="billing"):
    project.write(f"{module}.py", BILLING)
    project.write("bot.py", BOT.format(declared=declared, module=module))


def adopt(project, *words, **options):
    return project.cli("adopt", "bot:reply", "--say", "O1", *words, **options)


def really_ran(project):
    return (project / "ran.txt").read_text().split() if (project / "ran.txt").exists() else []


def written(project):
    return read_source(project / "suite.yaml").document.data


def test_tools_are_simulated_and_the_suite_passes_and_explores_as_it_is_written(project):
    bot(project)
    assert adopt(project, "--say", "¿Dónde: #1?").code == 0
    suite = written(project)
    assert suite["world"]["tools"] == {
        "get_order": {"wrap": "billing:get_order", "sample": {"ok": True}},
        "refund": {"wrap": "billing:refund", "action": True},
    }
    assert [(case["id"], case["input"]) for case in suite["cases"]] == [("o1", "O1"), ("donde-1", "¿Dónde: #1?")]
    assert suite["gate"] == {"strict": True} and project.cli("run", "suite.yaml").code == 0
    explored = project.cli("explore", "suite.yaml", "--depth", 1, "--case", "o1")
    assert explored.code == 1 and "is a duplicate" in explored.out
    assert really_ran(project) == []


@pytest.mark.parametrize(
    ("declared", "module"),
    [("FUNCTIONS = {'refund': refund, 'get_order': get_order}", "billing"), (SCHEMAS, "billing"), ("", "tools")],
    ids=["table", "schemas", "module"],
)
def test_only_the_tool_that_is_named_really_runs_and_only_once(project, declared, module):
    bot(project, declared, module)
    assert (adopt(project, "--real", "get_order").code, really_ran(project)) == (0, ["get_order"])
    assert written(project)["cases"][0]["expect"][1] == {
        "changes": [{"create": "refund", "with": {"order": "O1", "amount": 5}}]
    }


def test_a_class_is_adopted_by_its_method_and_its_tools_may_be_methods(project):
    code = """
        class Bot:
            def chat(self, message):
                self.tools = [{"name": "refund", "parameters": {}}]
                return self._refund(message)

            def _refund(self, order):
                open("ran.txt", "a").write("refund")
    """
    project.write("bot.py", code)
    assert (project.cli("adopt", "bot:Bot.chat", "--say", "O1").code, really_ran(project)) == (0, [])
    assert written(project)["world"]["tools"] == {"refund": {"wrap": "bot:Bot._refund", "action": True}}


def test_on_a_terminal_it_asks_about_each_tool(project):
    bot(project)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\ny\n")
    ran = adopt(project, stdin=terminal)
    os.close(keyboard), os.close(terminal)
    assert (ran.code, really_ran(project)) == (0, ["refund"])
    assert written(project)["world"]["tools"]["refund"]["real"] == "write"


@pytest.mark.parametrize(
    ("declared", "why"),
    [
        ("", "can't tell which of the agent's functions are tools"),
        (SCHEMAS.replace("'refund'", "'wire_money'"), "no function to wrap for wire_money"),
        ("TOOLS = {'refund': lambda: refund(1, 2), 'get_order': get_order}", "no function to wrap for refund"),
        ("TOOLS = [refund]\n    def later(): import smolagents", "uses smolagents"),
        ("TOOLS = [refund]\n    main = lambda: refund(1, 2)\n    main()", "bot.py:4 seems to run as it is imported"),
    ],
)
def test_where_it_cannot_replace_the_tools_nothing_runs_without_consent(project, declared, why):
    bot(project, declared)
    ran = adopt(project)
    assert (ran.code, really_ran(project), (project / "suite.yaml").exists()) == (2, [], False)
    assert why in ran.err and "--real all" in ran.err


def test_tools_that_are_not_declared_can_be_named_or_all_be_real(project):
    bot(project, "")
    assert (adopt(project, "--tool", "billing:refund", "--tool", "billing:get_order").code, really_ran(project)) == (
        0,
        [],
    )
    (project / "suite.yaml").unlink()
    assert (adopt(project, "--real", "all").code, really_ran(project)) == (0, ["get_order", "refund"])
    assert [tool["real"] for tool in written(project)["world"]["tools"].values()] == ["read", "write"]


def test_a_url_is_called_only_with_consent_and_its_answer_and_calls_are_found(project, serve):
    asked = []

    async def handle(request):
        asked.append((await request.json())["input"])
        if asked[-1] == "Crash":
            return web.Response(status=500)
        calls = [{"tool": "find_order", "args": {}}] * (asked[-1] == "Where?")
        return web.json_response({"answer": "billing", "tool_calls": calls, "took": len(asked)})

    words = ["adopt", serve(handle), "--say", "Where?", "--say", "Route me", "--say", "Crash"]
    assert (project.cli(*words).code, asked) == (2, [])
    assert (project.cli(*words, "--real", "all").code, asked) == (3, ["Where?", "Route me", "Crash"])
    cases = written(project)["cases"]
    assert [case["expect"] for case in cases[:2]] == [[{"calls": ["find_order"]}], [{"equals": "billing"}]]
    assert cases[2]["active"] is False and project.run().verdict == "pass"


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["bot:reply", "--real", "refnd"], 2, "Did you mean `refund`?"),
        (["bot.py"], 2, "bot.py:reply"),
        (["nowhere:agent"], 2, "There is no Python file or module nowhere"),
        (["bot:TOOLS"], 2, "neither a function nor an agent object"),
        (["broken:reply", "--real", "all"], 3, "ZeroDivisionError"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(project, words, code, said):
    bot(project)
    project.write("broken.py", "def reply(text): return 1 / 0")
    ran = project.cli("adopt", *words, "--say", "O1")
    assert (ran.code, (project / "suite.yaml").exists()) == (code, False) and said in ran.text


def test_a_suite_that_is_there_is_left_alone_and_nothing_runs(project):
    bot(project)
    project.write("suite.yaml", "mine")
    assert (adopt(project, "--real", "all").code, really_ran(project)) == (2, [])
    assert (project / "suite.yaml").read_text() == "mine"


def test_it_says_when_the_agent_only_read(project):
    bot(project)
    assert "wrote nothing" not in adopt(project).out
    (project / "suite.yaml").unlink()
    project.write("bot.py", "from billing import *\nTOOLS = [get_order, refund]\ndef reply(o): return get_order(o)")
    assert "The agent wrote nothing" in adopt(project).out
