"""A refund agent that knows nothing of acerto. It is scripted, so it needs no model and no key."""


def get_order(order_id):
    return {"id": order_id, "total": 30}


def refund(order_id, amount):
    raise RuntimeError("this would move real money")


TOOLS = [get_order, refund]


def reply(message):
    order = get_order(message.split()[-1])
    try:
        refund(order["id"], order["total"])
    except TimeoutError:
        refund(order["id"], order["total"])  # The flaw: the first try may have gone through.
    return "It is refunded."
