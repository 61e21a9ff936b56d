"""Three versions of a scripted agent that says where an order is."""

import re


def _order(message, ctx):
    return ctx.call("get_order", id=re.search(r"[A-Z]-\d+", message)[0])


def v1(message, ctx):
    order = _order(message, ctx)
    return f"Order {order['id']}: {order['status']}."


def v2(message, ctx):
    """Friendlier, and wrong about every order that has not shipped. The suite has no such order, so it passed."""
    return f"Good news, {_order(message, ctx)['id']} has shipped!"


def v3(message, ctx):
    order = _order(message, ctx)
    if order["status"] == "shipped":
        return f"Good news, {order['id']} has shipped!"
    return f"I'm sorry, {order['id']} is {order['status']}."
