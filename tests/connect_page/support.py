from pydantic_ai import Agent

agent = Agent("openai-chat:scripted")


@agent.tool_plain
def get_order(order_id: str) -> dict:
    return {"id": order_id, "total": 30}


@agent.tool_plain
def refund(order_id: str, amount: int) -> str:
    raise RuntimeError("this would move real money")
