"""The agent that every tool calls: POST /MILLISECONDS waits that long, and triages an order by its amount."""

import asyncio
import socket

from aiohttp import web


async def triage(request: web.BaseRequest) -> web.Response:
    order = await request.json()
    if delay := int(request.path[1:]):
        await asyncio.sleep(delay / 1000)
    return web.json_response({"status": "manual_review" if float(order["amount"]) > 50_000 else "approved"})


async def serve() -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    runner = web.ServerRunner(web.Server(triage, access_log=None))
    await runner.setup()
    await web.SockSite(runner, listener, backlog=2048).start()
    print(listener.getsockname()[1], flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve())
