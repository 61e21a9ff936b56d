from mcp.server.mcpserver import MCPServer

server = MCPServer("shop")


@server.tool(annotations={"readOnlyHint": True})
def get_order(order_id: str) -> dict:
    return {"id": order_id, "total": 30}


@server.tool()
def refund(order_id: str) -> str:
    raise RuntimeError("this would move real money")


server.run()
