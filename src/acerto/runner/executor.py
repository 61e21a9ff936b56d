"""Where a run's trials run: in this process, in workers, or on a cluster."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar

from acerto.model.case import Case
from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.runner.options import Options
from acerto.runner.trial.chat import SendMessage, chat_on
from acerto.runner.trial.local_executor import open_local_executor, resources_for
from acerto.runner.trial.protocol import Executor
from acerto.runner.versions.loaded import ProjectCode
from acerto.store.store import Store
from acerto.suite.sections.agent import NamedAgent
from acerto.suite.suite import Suite

_long_lived = ContextVar("long_lived", default=False)


def open_executor(
    suite: Suite,
    agent: NamedAgent,
    store: Store | None,
    options: Options,
    cases: Sequence[Case] = (),
    user_loop: asyncio.AbstractEventLoop | None = None,
) -> AbstractAsyncContextManager[Executor]:
    """Entering it raises where the agent, or a check of `cases`, can't be used at all."""
    if not (options.workers or options.cluster or needs_new_process(suite, agent, cases)):
        return open_local_executor(suite, agent, resources_for(suite, store, options, user_loop), cases)
    from acerto.runner.remote.connect import open_remote

    return open_remote(suite, agent, store, options, cases)


@asynccontextmanager
async def open_chat(suite: Suite, agent: NamedAgent, setting: Case, key: str) -> AsyncIterator[SendMessage]:
    """A chat with one of the suite's agents, as its files are now."""
    if needs_new_process(suite, agent, ()):
        from acerto.runner.remote.connect import open_remote_chat

        async with open_remote_chat(suite, agent, setting, key) as send:
            yield send
    else:
        async with (
            open_local_executor(suite, agent, resources_for(suite, None, Options())) as executor,
            chat_on(executor, setting, key) as send,
        ):
            yield send


def needs_new_process(suite: Suite, agent: NamedAgent, cases: Sequence[Case]) -> bool:
    """Whether this process would run other code than is on disk. If not, it is taken to load that code now."""
    code = ProjectCode(suite, agent, cases)
    stale = code.stale_file()
    if code and not code.has_objects and (_long_lived.get() or stale or code.data_has_changed()):
        return True
    if stale:
        raise UsageError(
            say(
                "This process has already loaded another version of {path}, and function objects can't go to a new "
                "one. Restart it, or name each function as `file.py:function`.",
                path=str(stale),
            )
        )
    code.note_loaded()
    return False


def keep_user_code_out() -> None:
    """From now on, runs and chats that this thread starts load the user's Python in a new process. For a server."""
    _long_lived.set(True)
