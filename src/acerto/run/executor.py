"""Where a run's trials run: in this process, in workers, or on a cluster."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from acerto.model.case import Case
from acerto.model.trial import Trial
from acerto.run.options import Options
from acerto.run.stage import open_stage, resources_for
from acerto.store.store import Store
from acerto.suite.agent_reader import NamedAgent
from acerto.suite.suite import Suite


class Executor(Protocol):
    @property
    def slots(self) -> int:
        """How many trials may run at once."""

    async def trial(self, case: Case, id: str) -> Trial:
        """Run any case once in a fresh world, and grade it. Raises StopRun where no trial can work."""


def open_executor(
    suite: Suite,
    agent: NamedAgent,
    store: Store | None,
    options: Options,
    cases: Sequence[Case] = (),
    guest_loop: asyncio.AbstractEventLoop | None = None,
) -> AbstractAsyncContextManager[Executor]:
    """Entering it raises where the agent, or a check of `cases`, can't be used at all."""
    if not (options.workers or options.cluster):
        return open_stage(suite, agent, resources_for(suite, store, options, guest_loop), cases)
    from acerto.run.remote.placing import open_remote

    return open_remote(suite, agent, store, options, cases)
