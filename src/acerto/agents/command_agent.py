"""Running an agent that is a program: JSON on its stdin, the answer on its stdout."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import msgspec

from acerto.agents.agent import Conversation
from acerto.agents.body import Body, BodyPaths
from acerto.agents.reply import too_large
from acerto.model.errors import AgentError
from acerto.model.message import say
from acerto.model.size_limits import REPLY_BYTES
from acerto.model.values import Json
from acerto.runtime.process_tree import end_tree
from acerto.runtime.resources import Resources

_STDERR_KEPT = 2000
# After the program exits, how long to wait for a child of its own that still holds stdout.
_LINGER_SECONDS = 0.5
_SECONDS_TO_DIE = 5


class Pipes(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.stdout = Body()
        self.stderr = b""
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        # Set by more output, and by the program's end.
        self.changed = asyncio.Event()
        self.on_exit: Callable[[], object] | None = None

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.changed.set()
        if fd == 2:
            self.stderr = (self.stderr + data)[-_STDERR_KEPT:]
        elif len(self.stdout.data) <= REPLY_BYTES:
            self.stdout.add(data)
        else:
            self.exited.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.changed.set()
        if self.on_exit:
            self.on_exit()

    @property
    def last_errors(self) -> str:
        return " ".join(self.stderr.decode(errors="replace").strip().splitlines()[-3:])

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


class CommandAgent:
    def __init__(self, spec: BodyPaths, argv: list[str], resources: Resources) -> None:
        self._spec = spec
        self._argv = argv
        self._folder = resources.folder
        self._env = {"PYTHONUTF8": "1", **os.environ}
        self._dying: dict[asyncio.SubprocessTransport, asyncio.Future[None]] = {}
        resources.closing.push_async_callback(self._wait_for_killed)

    async def _wait_for_killed(self) -> None:
        """asyncio logs a warning for a process that ends after its loop has closed."""
        if self._dying:
            await asyncio.wait(self._dying.values(), timeout=_SECONDS_TO_DIE)

    async def _start(self, conversation: Conversation) -> tuple[asyncio.SubprocessTransport, Pipes]:
        told = {f"ACERTO_{name.upper()}": value for name, value in conversation.addresses().items()}
        if conversation.session:
            told |= conversation.session.variables(self._env)
        if conversation.usage.models:
            told |= conversation.usage.models.variables
        try:
            process, pipes = await asyncio.get_running_loop().subprocess_exec(
                Pipes,
                *self._argv,
                stdin=subprocess.PIPE,
                cwd=self._folder,
                env=self._env | told,
                start_new_session=sys.platform != "win32",
            )
        except (OSError, ValueError) as error:
            raise AgentError(say("the command could not start: {cause}", cause=str(error))) from None

        def kill() -> None:
            end_tree(process.get_pid(), running=process.get_returncode() is None)

        def end() -> None:
            kill()
            if process.get_returncode() is not None:
                process.close()
                return
            # Closing it any sooner would race with asyncio for its exit status.
            self._dying[process], pipes.on_exit = asyncio.get_running_loop().create_future(), close

        def close() -> None:
            process.close()
            self._dying.pop(process).set_result(None)

        # Not before the trial ends: a child may still be at work while the world settles.
        conversation.usage.clean_ups.append(end)
        if conversation.session:
            conversation.session.world.on_interrupt = kill
        return process, pipes

    async def reply(self, input: Json, conversation: Conversation) -> Json:
        process, pipes = await self._start(conversation)
        stdin: Any = process.get_pipe_transport(0)
        stdin.write(msgspec.json.encode(conversation.body(input)) + b"\n")
        stdin.close()
        try:
            await run_to_end(process, pipes)
        except (AgentError, asyncio.CancelledError):
            self._spec.salvage(pipes.stdout, conversation)
            raise
        reply = self._spec.decode(pipes.stdout, conversation)
        output = self._spec.answer(reply.rstrip("\r\n") if isinstance(reply, str) else reply, conversation)
        conversation.no_output |= pipes.stdout.is_empty
        return output


async def run_to_end(process: asyncio.SubprocessTransport, pipes: Pipes) -> None:
    await pipes.exited.wait()
    if not pipes.drained.is_set():
        asyncio.get_running_loop().call_later(_LINGER_SECONDS, pipes.drained.set)
        await pipes.drained.wait()
    if len(pipes.stdout.data) > REPLY_BYTES:
        raise too_large()
    code = process.get_returncode()
    if code:
        raise AgentError(say("the command exited with {code}. {stderr}", code=code, stderr=pipes.last_errors))
