"""An in-process agent that makes three calls: a read, a write whose reply is lost, and the same write again."""

import acerto


def publish(order: dict[str, str], ctx: acerto.Context) -> str:
    account = ctx.call("get_account", id="A1")
    listing = {"account": account["id"], "title": order["title"], "idempotency_key": ctx.event_id}
    try:
        ctx.call("create_listing", **listing)
    except acerto.ToolTimeout:
        ctx.call("create_listing", **listing)
    return "Published."
