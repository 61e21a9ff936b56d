"""Pydantic AI, with the world's tools over MCP."""

import os

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset

seller = Agent(
    f"openai-chat:{os.environ['MODEL']}",
    instructions="You manage listings. After an error, look before you write again.",
)


async def agent(message, ctx):
    return (await seller.run(message, toolsets=[MCPToolset(ctx.mcp_url)])).output
