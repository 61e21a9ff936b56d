"""Starting an HTTP agent's own server for a run, so that its model calls and its backends' requests reach acerto."""

import asyncio
import subprocess
import sys
import tempfile
from contextlib import suppress

import aiohttp
from yarl import URL

from acerto.agents.http.settings import Server
from acerto.agents.programs import find_program
from acerto.model.errors import UsageError
from acerto.model.message import Message, joined, say
from acerto.runtime.process_tree import end_tree
from acerto.runtime.resources import Resources

_LOG_SHOWN = 1000


async def start_server(spec: Server, url: str, env: dict[str, str], resources: Resources) -> None:
    """Returns once it is ready at `url`'s host. It is ended when the run closes."""
    origin = URL(url).origin()
    if await _accepts_connections(origin):
        # That one would answer the cases, with its real tools.
        raise UsageError(
            say("Something already listens at {url}. Stop it, so that acerto can start `server`.", url=str(origin))
        )
    log = resources.closing.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
    process = await asyncio.create_subprocess_exec(
        find_program(spec.command[0], resources.folder),
        *spec.command[1:],
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        cwd=resources.folder,
        env=env,
        start_new_session=sys.platform != "win32",
    )

    async def stop() -> None:
        end_tree(process.pid, running=process.returncode is None)
        await process.wait()

    def failure(cause: Message) -> UsageError:
        log.seek(max(log.tell() - _LOG_SHOWN, 0))
        return UsageError(joined([cause, resources.env.secrets.mask_text(log.read().decode(errors="replace"))], "\n"))

    resources.closing.push_async_callback(stop)
    try:
        async with asyncio.timeout(spec.timeout), aiohttp.ClientSession() as client:
            while not await _is_ready(origin, spec.ready, client):
                if process.returncode is not None:
                    raise failure(say("The agent's server exited with {code} as it started.", code=process.returncode))
                await asyncio.sleep(0.1)
    except TimeoutError:
        where = f"{origin}{spec.ready or ''}"
        raise failure(say("The agent's server was not ready at {url} in {n:g} s.", url=where, n=spec.timeout)) from None


async def _accepts_connections(origin: URL) -> bool:
    with suppress(OSError):
        (await asyncio.open_connection(origin.host, origin.port))[1].close()
        return True
    return False


async def _is_ready(origin: URL, path: str | None, client: aiohttp.ClientSession) -> bool:
    if path is None:
        return await _accepts_connections(origin)
    with suppress(aiohttp.ClientError):
        async with client.get(f"{origin}{path}", allow_redirects=False) as response:
            return response.status < 300
    return False
