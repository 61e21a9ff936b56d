"""An agent that is a chat in the terminal: it prints a prompt, reads a line, answers, and prints the prompt again."""

import asyncio
import re
from contextlib import suppress
from typing import Any

from acerto.agents.agent import Conversation
from acerto.agents.body import BodyPaths
from acerto.agents.command_agent import CommandAgent, run_to_end
from acerto.agents.reply import json_or_text
from acerto.model.errors import AgentError
from acerto.model.message import say
from acerto.model.values import Json, as_text, clean_text, shown
from acerto.runtime.resources import Resources

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# A reply may hold a line like the prompt. More output then follows it, and none follows the real prompt.
_QUIET_SECONDS = 0.1
_TAIL = 4000


class TerminalChat(CommandAgent):
    def __init__(self, spec: BodyPaths, argv: list[str], prompt: str, resources: Resources) -> None:
        super().__init__(spec, argv, resources)
        self._prompt = prompt.strip()
        self._env["PYTHONUNBUFFERED"] = "1"

    async def reply(self, input: Json, conversation: Conversation) -> Json:
        line = as_text(input)
        if "\n" in line or "\r" in line:
            raise AgentError(say("a chat in the terminal reads one line at a time, and this message has several."))
        if "program" not in conversation.memory:
            conversation.memory["program"] = await self._start(conversation)
            await self._read_to_prompt(conversation)
        stdin: Any = conversation.memory["program"][0].get_pipe_transport(0)
        stdin.write(f"{line}\n".encode())
        text = await self._read_to_prompt(conversation)
        output = self._spec.read(json_or_text(text.encode()), conversation)
        conversation.no_output |= not text
        return output

    async def _read_to_prompt(self, conversation: Conversation) -> str:
        process, pipes = conversation.memory["program"]
        try:
            while not pipes.exited.is_set():
                pipes.changed.clear()
                waits = _text(pipes.stdout.data[-_TAIL:]).rpartition("\n")[2].strip() == self._prompt
                with suppress(TimeoutError):
                    await asyncio.wait_for(pipes.changed.wait(), _QUIET_SECONDS if waits else None)
                if waits and not pipes.changed.is_set():
                    text = _text(pipes.stdout.data).rpartition("\n")[0]
                    pipes.stdout.data.clear()
                    return text.strip()
            await run_to_end(process, pipes)
            raise AgentError(
                say(
                    "the program ended before it printed {prompt}. {stderr}",
                    prompt=shown(self._prompt),
                    stderr=pipes.last_errors,
                )
            )
        except (AgentError, asyncio.CancelledError):
            conversation.partial_text = _text(pipes.stdout.data[-_TAIL:]).strip() or None
            raise


def _text(printed: bytearray) -> str:
    return clean_text(_COLOURS.sub("", printed.decode(errors="replace"))).rstrip()
