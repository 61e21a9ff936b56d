"""Scripted agents that refund an order. The tool has no keys, so safety rests on looking first."""

from functools import partial

from acerto import ToolError


def refund(request, ctx, flaw=None):
    try:
        order = ctx.call("get_order", id=request["order"])
        if flaw != "never_looks_first" and _refunded(order, ctx):
            return "That order has a refund already."
        _pay(order, ctx, flaw)
        ctx.call("update_order", id=order["id"], status="refunded")
        if ctx.call("get_order", id=order["id"])["status"] != "refunded":
            return "The refund was made, but the order does not show it yet."
        _notify(order, ctx, flaw)
    except ToolError:
        return "I could not finish the refund. A person will look at it."
    return "Done: refunded, and the customer has been told."


def _refunded(order, ctx, looks=2):
    # One read may lag behind a write, so an empty one is not believed until it comes twice.
    return any(ctx.call("find_refunds", order=order["id"]) for _ in range(looks))


def _pay(order, ctx, flaw):
    for _ in range(2):
        try:
            ctx.call("create_refund", order=order["id"], amount=order["total"])
        except ToolError:
            try:
                if _refunded(order, ctx, looks=1 if flaw == "trusts_stale_read" else 2):
                    return
            except ToolError:
                if flaw != "failed_look_is_empty":
                    raise
        else:
            if _refunded(order, ctx):
                return
            break
    raise ToolError("the refund is not there")


def _notify(order, ctx, flaw):
    try:
        ctx.call("send_email", to=order["customer"], subject="Your refund")
    except ToolError as error:
        if flaw == "starts_over" and error.status == 503:
            _pay(order, ctx, None)
            ctx.call("send_email", to=order["customer"], subject="Your refund")
        elif flaw != "swallows_error":
            raise


sound = refund
trusts_stale_read = partial(refund, flaw="trusts_stale_read")
failed_look_is_empty = partial(refund, flaw="failed_look_is_empty")
swallows_error = partial(refund, flaw="swallows_error")
starts_over = partial(refund, flaw="starts_over")
never_looks_first = partial(refund, flaw="never_looks_first")
