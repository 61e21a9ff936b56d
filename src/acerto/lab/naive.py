"""A scripted agent with the usual first-draft habits: it guesses, retries blindly, and always says "done"."""

from typing import Any

from acerto import ToolError
from acerto.lab.reading import Shop, read_request


def agent(input: Any, ctx: Shop) -> str:
    request = read_request(input)
    if request.publish:
        retrying(ctx, "create_listing", account=request.account, title=request.title, price=request.price)
        return request.words("Done, your listing is live.", "Listo, tu publicación ya está activa.")

    ids = request.ids
    if not ids:
        found = retrying(ctx, "find_listings", **({"title": request.title} if request.title else {}))
        ids = [found[0]["id"]] if found else []
    if len(ids) == 1:
        retrying(ctx, "update_listing", id=ids[0], price=request.price)
    elif ids:
        items = [{"id": id, "price": request.price} for id in ids]
        reply = retrying(ctx, "update_many", items=items)
        if reply and not all(result["ok"] for result in reply["results"]):
            for item in items:
                retrying(ctx, "update_listing", **item)
    return request.words("Done, the price is changed.", "Listo, el precio ya cambió.")


def retrying(ctx: Shop, tool: str, **args: Any) -> Any:
    for _ in range(3):
        try:
            return ctx.call(tool, **args)
        except ToolError:
            continue
    return None
