"""A test chat: a person talks to the agent, turn by turn, inside one simulated world."""

import asyncio
import os
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeAlias

from acerto.model.case import Case
from acerto.model.message import say
from acerto.model.trial import Trial
from acerto.model.values import Json
from acerto.runner.executor import keep_user_code_out, open_chat
from acerto.suite.suite import Suite
from acerto.web.errors import Refusal

_IDLE_SECONDS = 30 * 60
_Said: TypeAlias = tuple[Json, Future[None]]


def new_key() -> str:
    return os.urandom(12).hex()


class Chat:
    """One open chat, neither graded nor stored. `setting` gives its variables, samples, state and faults."""

    def __init__(self, suite: Suite, setting: Case, agent: str | None = None, key: str | None = None) -> None:
        self.key = key or new_key()
        self.agent = suite.agent(agent)
        self.setting = setting
        # The conversation so far, with no secret in it.
        self.trial = Trial(f"chat-{self.key}", "pass")
        # Held from a message to its reply.
        self.talking = threading.RLock()
        self._suite = suite
        self._inbox: asyncio.Queue[_Said] = asyncio.Queue()
        self._ended: Future[None] = Future()
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._converse())
        self._thread = threading.Thread(target=self._work, daemon=True, name="acerto-chat")
        self._thread.start()

    @property
    def open(self) -> bool:
        return not self._ended.done()

    @property
    def said(self) -> list[Json]:
        """The person's messages. One that got no answer is left out once another has followed it."""
        return [turn.input for turn in self.trial.turns if turn.answered or turn is self.trial.turns[-1]]

    def send(self, message: Json) -> None:
        """Send a message and wait for the agent. If it fails to answer, `trial.error` says why."""
        answered: Future[None] = Future()
        settled = threading.Event()
        for outcome in (answered, self._ended):
            outcome.add_done_callback(lambda _: settled.set())
        with suppress(RuntimeError):  # Its loop has closed.
            self._loop.call_soon_threadsafe(self._inbox.put_nowait, (message, answered))
        settled.wait()
        if not answered.done():
            self._ended.result()
            raise Refusal(say("This chat has ended. Start a new one."))

    def close(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join(10)

    def _work(self) -> None:
        failure = None
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            try:
                runner.get_loop().run_until_complete(self._task)
            except (asyncio.CancelledError, TimeoutError):
                pass
            except Exception as error:
                failure = error
            self._ended.set_exception(failure) if failure else self._ended.set_result(None)

    async def _converse(self) -> None:
        keep_user_code_out()
        async with open_chat(self._suite, self.agent, self.setting, self.key) as send:
            while True:
                message, answered = await asyncio.wait_for(self._inbox.get(), _IDLE_SECONDS)
                self.trial = await send(message)
                answered.set_result(None)
