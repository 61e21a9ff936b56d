"""The HTTP door: one server for all live worlds, each behind a path that can't be guessed."""

import asyncio
import math
import secrets
import socket

import msgspec
from aiohttp import web

from acerto.model.ceilings import REPLY_BYTES
from acerto.model.errors import ToolError
from acerto.model.values import NotJson, parse_json
from acerto.world.answer import Answer
from acerto.world.world import World


class HttpDoor:
    def __init__(self) -> None:
        # Bound at once, so that a URL can be handed out from any thread before the server runs.
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self._origin = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self._worlds: dict[str, World] = {}
        self._runner: web.AppRunner | None = None

    async def start(self) -> None:
        app = web.Application(client_max_size=REPLY_BYTES)
        app.router.add_get("/w/{token}/tools", self._list_tools)
        app.router.add_post("/w/{token}/tools/{tool}", self._call_tool)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.SockSite(self._runner, self._socket, backlog=1024).start()

    async def stop(self) -> None:
        if self._runner:
            await self._runner.cleanup()
        self._socket.close()

    def admit(self, world: World) -> str:
        token = secrets.token_urlsafe(16)
        self._worlds[token] = world
        return f"{self._origin}/w/{token}"

    def dismiss(self, url: str) -> None:
        self._worlds.pop(url.rpartition("/")[2], None)

    async def _list_tools(self, request: web.Request) -> web.StreamResponse:
        if (world := self._worlds.get(request.match_info["token"])) is None:
            return await send(request, _ENDED)
        return await send(request, Answer(200, [tool.definition for tool in world.tools.values()]))

    async def _call_tool(self, request: web.Request) -> web.StreamResponse:
        if (world := self._worlds.get(request.match_info["token"])) is None:
            return await send(request, _ENDED)
        try:
            args = parse_json(await request.read() or b"{}")
        except (ValueError, NotJson):
            args = None
        if not isinstance(args, dict):
            refusal = ToolError("the body must be a JSON object of arguments", 400, code="bad_request")
            return await send(request, Answer.refusal(refusal))
        answer = await world.acall(request.match_info["tool"], args, request.headers.get("Idempotency-Key"))
        return await send(request, answer)


_ENDED = Answer.refusal(ToolError("this trial has ended, or never was", 410, code="trial_ended"))


async def send(request: web.Request, answer: Answer) -> web.StreamResponse:
    """Carry out an answer on the wire."""
    if answer.delay:
        await asyncio.sleep(answer.delay)
    if answer.wire == "close":
        # Close rather than answer: clients treat a lost connection differently from a 504.
        if request.transport:
            request.transport.abort()
        return web.Response()
    body = msgspec.json.encode(answer.body)
    if answer.wire == "cut":
        body = body[: len(body) // 2]
    headers = {} if answer.retry_after is None else {"Retry-After": str(math.ceil(answer.retry_after))}
    return web.Response(status=answer.status, body=body, headers=headers, content_type="application/json")
