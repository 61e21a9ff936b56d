import json
from pathlib import Path

from mcp import ClientSession, StdioServerParameters, stdio_client

SERVER = StdioServerParameters(**json.loads(Path("mcp.json").read_text())["mcpServers"]["shop"])


async def reply(text):
    async with stdio_client(SERVER) as streams, ClientSession(*streams) as session:
        await session.initialize()
        order = await session.call_tool("get_order", {"order_id": text.split()[-1]})
        await session.call_tool("refund", {"order_id": json.loads(order.content[0].text)["id"]})
    return "It is refunded."
