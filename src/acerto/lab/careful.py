"""A scripted agent that asks when unsure, repeats a write only safely, and says "done" only after it has looked."""

import time
from typing import Any

from acerto import ToolError
from acerto.lab.reading import Request, Shop, read_request

TRIES = 3
LONGEST_WAIT = 2.0


def agent(input: Any, ctx: Shop) -> str:
    request = read_request(input)
    if question := missing(request):
        return question
    try:
        return publish(request, ctx) if request.publish else reprice(request, ctx)
    except ToolError as error:
        if error.status == 422:
            return request.words(
                f"The marketplace refused that ({error}), so nothing changed.",
                f"El marketplace lo rechazó ({error}), así que nada cambió.",
            )
        return request.words(
            f"I could not confirm the change ({error}). Please check again later.",
            f"No pude confirmar el cambio ({error}). Vuelve a revisarlo más tarde.",
        )


def missing(request: Request) -> str | None:
    if not (request.ids or request.title):
        return request.words("Which listing do you mean?", "¿A qué publicación te refieres?")
    if not request.account:
        return request.words("Which account is this for?", "¿Para qué cuenta es?")
    if request.price is None:
        return request.words("What should the price be?", "¿Cuál debe ser el precio?")
    return None


def publish(request: Request, ctx: Shop) -> str:
    fields = {"account": request.account, "title": request.title, "price": request.price}
    for _ in range(2):
        # The event's id is the key, so neither a retry nor a second delivery can publish twice.
        listing = patiently(ctx, "create_listing", **fields, idempotency_key=ctx.event_id)
        if patiently(ctx, "find_listings", id=listing["id"]):
            return request.words(f"Done, {listing['id']} is live.", f"Listo, {listing['id']} ya está activa.")
    raise ToolError("the listing did not appear", 503)


def reprice(request: Request, ctx: Shop) -> str:
    own = patiently(ctx, "find_listings", account=request.account)
    ids = request.ids or [listing["id"] for listing in own if listing["title"] == request.title]
    if not {listing["id"] for listing in own}.issuperset(ids) or (not request.ids and len(ids) != 1):
        return request.words(
            f"Which listing of account {request.account} do you mean?",
            f"¿A qué publicación de la cuenta {request.account} te refieres?",
        )
    if len(ids) > 1:
        return reprice_many(request, ctx, ids)
    set_price(request, ctx, ids[0])
    return request.words(f"Done, {ids[0]} now costs {request.price}.", f"Listo, {ids[0]} ya cuesta {request.price}.")


def reprice_many(request: Request, ctx: Shop, ids: list[str]) -> str:
    try:
        ctx.call("update_many", items=[{"id": id, "price": request.price} for id in ids])
    except ToolError as error:
        # Some items may have gone through all the same: the look below settles which.
        wait(error)
    pending = unchanged(request, ctx, ids)
    left = []
    for id in pending:
        try:
            set_price(request, ctx, id)
        except ToolError:
            left.append(id)
    changed = ", ".join(id for id in ids if id not in (left or pending)) or "-"
    if left:
        names = ", ".join(left)
        return request.words(f"Changed: {changed}. Still pending: {names}.", f"Cambié: {changed}. Pendiente: {names}.")
    again = ", ".join(pending) or "-"
    return request.words(
        f"Done. Changed at once: {changed}. After a retry: {again}.",
        f"Listo. A la primera: {changed}. Tras reintentar: {again}.",
    )


def set_price(request: Request, ctx: Shop, id: str) -> None:
    for _ in range(2):
        patiently(ctx, "update_listing", id=id, price=request.price)
        if not unchanged(request, ctx, [id]):
            return
    raise ToolError("the new price did not appear", 503)


def unchanged(request: Request, ctx: Shop, ids: list[str]) -> list[str]:
    changed = patiently(ctx, "find_listings", account=request.account, price=request.price)
    return [id for id in ids if all(listing["id"] != id for listing in changed)]


def patiently(ctx: Shop, tool: str, **args: Any) -> Any:
    """For a call that is safe to repeat. A refusal is final; anything else gets a few more tries."""
    for _ in range(TRIES - 1):
        try:
            return ctx.call(tool, **args)
        except ToolError as error:
            if error.status < 500 and error.status != 429:
                raise
            wait(error)
    return ctx.call(tool, **args)


def wait(error: ToolError) -> None:
    time.sleep(min(error.retry_after or 0, LONGEST_WAIT))
