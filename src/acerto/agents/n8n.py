"""The usual slips with an n8n webhook, known by what n8n answers."""

from collections import Counter

from acerto.model.ledger import Call
from acerto.model.message import Message, say
from acerto.model.values import Json


def refusal_cause(url: str, status: int, text: str) -> Message | None:
    if status != 404 or not ("The requested webhook" in text and "is not registered" in text):
        return None
    if "/webhook-test/" in url:
        return say(
            "HTTP 404: this is n8n's test URL, which takes one call after each click on Execute workflow. "
            "Publish the workflow, and use its production URL, with /webhook/."
        )
    return say("HTTP 404: n8n has no published workflow at this URL. Publish it, and check the path.")


def early_answer(reply: Json) -> Message | None:
    """Taken for the agent's answer, it would pass any check that only forbids something."""
    if reply != {"message": "Workflow was started"}:
        return None
    return say(
        "n8n answered before the workflow had run. In the Webhook node, set Respond to When Last Node Finishes; "
        "or give the suite a `world.settle` to wait for its calls."
    )


def without_echoes(steps: list[Call], ledger: list[Call]) -> list[Call]:
    """An AI Agent node reports a call over MCP as `NODE_tool`, and the world has that one already."""
    # Each call in the ledger accounts for one step: a second step of that name went somewhere else.
    unclaimed, others = Counter(call.tool for call in ledger), []
    for step in steps:
        echoed = [tool for tool, left in unclaimed.items() if left and step.tool.endswith(f"_{tool}")]
        if echoed:
            unclaimed[max(echoed, key=len)] -= 1
        else:
            others.append(step)
    return others
