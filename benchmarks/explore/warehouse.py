"""Scripted agents that ship several parcels in one batch."""

from functools import partial
from itertools import count

from acerto import ToolError


def ship(request, ctx, flaw=None):
    try:
        depot = _depot(request["route"], ctx, flaw)
        items = [{"parcel": parcel, "depot": depot} for parcel in _missing(request["parcels"], ctx)]
        results = _send(items, ctx, flaw) if items else []
    except ToolError:
        return "I could not confirm the shipments."
    failed = [item for item, result in zip(items, results, strict=True) if not result["ok"]]
    if failed and flaw == "ignores_failed_items":
        return "Done: all parcels are on their way."
    if failed and flaw == "unguarded_recovery":
        for item in failed:
            ctx.call("create_shipment", **item)
        failed = []
    try:
        for item in items if failed and flaw == "redoes_whole_batch" else failed:
            ctx.call("create_shipment", **item)
        if missing := _missing(request["parcels"], ctx):
            return f"These parcels were not shipped: {', '.join(missing)}."
    except ToolError:
        return "I could not confirm all the shipments."
    return "Done: all parcels are on their way."


def _depot(route, ctx, flaw):
    try:
        return ctx.call("get_route", id=route)["depot"]
    except ToolError:
        if flaw == "guesses_the_depot":
            return "D1"
        raise


def _missing(parcels, ctx):
    # Twice, because one read may lag behind a write.
    shipped = {shipment["parcel"] for _ in range(2) for shipment in ctx.call("find_shipments")}
    return [parcel for parcel in parcels if parcel not in shipped]


def _send(items, ctx, flaw):
    for _ in count() if flaw == "waits_out_any_limit" else range(3):
        try:
            return ctx.call("create_shipments", items=items)["results"]
        except ToolError as error:
            # Only a rate limit says for certain that nothing was written.
            if error.status != 429:
                raise
    raise ToolError("still rate limited")


sound = ship
redoes_whole_batch = partial(ship, flaw="redoes_whole_batch")
ignores_failed_items = partial(ship, flaw="ignores_failed_items")
waits_out_any_limit = partial(ship, flaw="waits_out_any_limit")
unguarded_recovery = partial(ship, flaw="unguarded_recovery")
guesses_the_depot = partial(ship, flaw="guesses_the_depot")
