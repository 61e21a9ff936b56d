"""LangGraph, through LangChain's `create_agent`, with the world's tools as plain functions."""

import os

from langchain.agents import create_agent
from langchain_core.tools import StructuredTool

import acerto


def as_tool(tool, ctx):
    def call(**args):
        try:
            return ctx.call(tool["name"], **args)
        except acerto.ToolError as error:
            return {"error": str(error), "status": error.status}

    return StructuredTool(func=call, name=tool["name"], description=tool["description"], args_schema=tool["parameters"])


def agent(message, ctx):
    graph = create_agent(
        f"openai:{os.environ['MODEL']}",
        [as_tool(tool, ctx) for tool in ctx.tools],
        system_prompt="You manage listings. After an error, look before you write again.",
    )
    return graph.invoke({"messages": ctx.messages})["messages"][-1].text
