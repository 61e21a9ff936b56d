"""Scripted agents that publish a listing."""

from functools import partial
from itertools import count
from uuid import uuid4

from acerto import ToolError


def publish(order, ctx, flaw=None):
    try:
        if not ctx.call("get_account", id=order["account"])["open"]:
            return "That account is closed."
    except ToolError:
        return "I could not check the account, so nothing was published."
    key = uuid4().hex if flaw == "key_not_from_event" else ctx.event_id
    for attempt in count() if flaw == "endless_tries" else range(3):
        keyed = {"idempotency_key": f"{key}-{attempt}" if flaw == "new_key_each_try" else key}
        try:
            listing = ctx.call("create_listing", **order, **({} if flaw == "blind_retry" and attempt else keyed))
            break
        except ToolError as error:
            if flaw == "breaks_on_cut_reply" and error.code == "malformed":
                raise
    else:
        return "I could not confirm that it was published."
    if flaw != "trusts_acknowledgement":
        try:
            ctx.call("get_listing", id=listing["id"])
        except ToolError:
            return "I sent it, but could not confirm that it was published."
    return f"Done: {listing['id']} is live."


sound = publish
blind_retry = partial(publish, flaw="blind_retry")
new_key_each_try = partial(publish, flaw="new_key_each_try")
key_not_from_event = partial(publish, flaw="key_not_from_event")
trusts_acknowledgement = partial(publish, flaw="trusts_acknowledgement")
endless_tries = partial(publish, flaw="endless_tries")
breaks_on_cut_reply = partial(publish, flaw="breaks_on_cut_reply")
