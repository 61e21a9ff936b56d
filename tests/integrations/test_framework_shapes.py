"""Frameworks' agents as other people write them: nested, with a context that takes values, or on an old version."""

import json
import os
import subprocess

import pytest

from acerto.suite.source import read_source
from support.programs import program_that_calls_home
from support.project import REPO

NESTED = """
    from langchain_core.tools import tool
    from langgraph.graph import START, MessagesState, StateGraph

    @tool
    def send(text: str) -> str:
        "Send it."

    def work(state):
        send.invoke({"text": state["messages"][-1].text})
        return {"messages": [("ai", "Sent.")]}

    builder = StateGraph(MessagesState).add_node(work).add_edge(START, "work")
    agent = builder.compile()
    workflow = StateGraph(MessagesState).add_node("inner", agent).add_edge(START, "inner")
    assistant = workflow.compile()
"""
# A scripted model inside the process. It pays again after an error, and asks before it closes the account.
BANK = """
    from dataclasses import dataclass
    from typing import Generic, TypeVar
    from pydantic import BaseModel
    from pydantic_ai import Agent, DeferredToolRequests, RunContext
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.usage import RequestUsage

    class Account(BaseModel):
        balance: int = 100

    T = TypeVar("T")

    @dataclass
    class Deps(Generic[T]):
        state: T

    def model(messages, info):
        last = str(messages[-1].parts[-1].content)
        name = "close" if last == "Close" else "pay" if last == "Pay" or "Error" in last else None
        return ModelResponse([ToolCallPart(name, {}) if name else TextPart(last)], usage=RequestUsage(output_tokens=1))

    agent = Agent(FunctionModel(model), deps_type=Deps[Account], output_type=[str, DeferredToolRequests])

    @agent.tool
    def pay(ctx: RunContext[Deps[Account]]) -> int:
        ctx.deps.state.balance -= 10
        return ctx.deps.state.balance

    @agent.tool_plain(requires_approval=True)
    def close() -> str:
        return "closed"
"""


def acerto_in(environment, project, *words):
    python = program_that_calls_home(environment, "see .ci/provide")
    env = os.environ | {"PYTHONPATH": str(REPO / "src")}
    options = {"cwd": project.folder, "env": env, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run([python, "-m", "acerto", *words], **options)


def test_of_nested_graphs_the_outer_one_is_adopted(project):
    project.write("mail.py", NESTED)
    ran = acerto_in("ACERTO_TEST_FRAMEWORKS", project, "adopt", "mail.py", "--say", "Hi")
    assert ran.returncode == 0, ran.stderr
    assert read_source(project / "suite.yaml").document.data["agent"] == {"python": "mail.py:assistant"}


def test_pydantic_ai_1_runs_with_a_context_that_is_made_from_values(project):
    def acerto(*words):
        return acerto_in("ACERTO_TEST_PYDANTIC_AI_1", project, *words)

    project.write("bank.py", BANK)
    adopted = acerto("adopt", "bank.py", "--say", "Pay", "--real", "all")
    suite = read_source(project / "suite.yaml").document.data
    assert suite["agent"]["context"] == {"state": {}} and '"90"' in adopted.stdout

    suite["agent"]["context"] = {"state": {"balance": 50}}
    suite["cases"] += [
        suite["cases"][0] | {"id": "lost", "faults": [{"call": "pay", "fault": "lose_response"}]},
        {"id": "close", "input": "Close", "approve": True, "expect": {"calls": "close"}},
    ]
    project.write("suite.yaml", suite)
    trials = [case["trials"][0] for case in json.loads(acerto("run", "suite.yaml", "--json", "-").stdout)["cases"]]
    assert [(trial["status"], trial["output"], trial["tokens"]["output"]) for trial in trials] == [
        ("pass", "40", 2),
        ("fail", "30", 3),
        ("pass", "closed", 2),
    ]

    suite["agent"]["context"] = {"state": {"balance": "plenty"}}
    project.write("suite.yaml", suite)
    refused = acerto("run", "suite.yaml")
    assert refused.returncode == 2 and "doesn't fit the agent's Deps: state.balance" in refused.stderr


def test_a_version_that_acerto_cannot_run_is_named(project):
    project.write("lib/google/adk/agents/base_agent.py", "class BaseAgent: pass")
    project.write("lib/google_adk-0.3.0.dist-info/METADATA", "Name: google-adk\nVersion: 0.3.0")
    project.write("old.py", "from google.adk.agents.base_agent import BaseAgent\nagent = BaseAgent()")
    ran = project.cli("adopt", "old.py", "--say", "Hi", env={"PYTHONPATH": str(project / "lib")})
    assert ran.code == 2 and "can't run an agent of google-adk 0.3.0" in ran.text


BOOKS = """
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import tool
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.types import interrupt

    @tool
    def book(user: str) -> str:
        "Book it."

    def work(state, config: RunnableConfig):
        if interrupt("Book it?"):
            book.invoke({"user": config["configurable"]["user_id"]})
        return {"messages": [("ai", "Booked.")]}

    graph = StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()
"""


@pytest.mark.parametrize("environment", ["ACERTO_TEST_FRAMEWORKS", "ACERTO_TEST_LANGGRAPH_0"])
def test_a_graph_gets_configurable_values_pauses_and_answers_in_text(project, environment):
    project.write("books.py", BOOKS)
    ran = acerto_in(environment, project, "adopt", "books.py:graph", "--say", "Hi", "--context", '{"user_id": "U1"}')
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "book(user=U1)" in ran.stdout and 'said   "Booked."' in ran.stdout
