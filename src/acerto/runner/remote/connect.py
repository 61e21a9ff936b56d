"""From a run's options to its workers or its cluster."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from acerto.model.case import Case
from acerto.model.errors import MissingExtra, UsageError
from acerto.model.message import say
from acerto.model.trial import Trial
from acerto.model.values import Json
from acerto.runner.options import Options
from acerto.runner.remote.coordinator import Coordinator
from acerto.runner.remote.job import job_for
from acerto.runner.remote.pool import open_pool
from acerto.runner.remote.process import Died, WorkerProcess
from acerto.runner.trial.chat import SendMessage
from acerto.runner.trial.protocol import Executor
from acerto.store.store import Store
from acerto.suite.sections.agent import NamedAgent
from acerto.suite.suite import Suite


def open_remote(
    suite: Suite, agent: NamedAgent, store: Store | None, options: Options, cases: Sequence[Case]
) -> AbstractAsyncContextManager[Executor]:
    if options.workers and options.cluster:
        raise UsageError(say("Give --workers or --cluster, not both. A cluster has its own workers."))
    cache = store.cache if store and not options.no_cache else None
    job, home = job_for(suite, agent, options, cases, cached=cache is not None), Coordinator(cache)
    if not options.cluster:
        return open_pool(job, home.answer, options.workers or 1)
    try:
        from acerto.runner.remote.cluster import open_cluster
    except ImportError:
        raise MissingExtra.named("cluster") from None
    from acerto.runner.remote.bundle import pack

    return open_cluster(options.cluster, pack(job, suite, agent, cases), home.answer)


@asynccontextmanager
async def open_remote_chat(suite: Suite, agent: NamedAgent, setting: Case, key: str) -> AsyncIterator[SendMessage]:
    worker = WorkerProcess(job_for(suite, agent, Options(), (), cached=False), Coordinator(None).answer)

    async def send(message: Json) -> Trial:
        try:
            return await worker.chat(setting, key, message)
        except Died as death:
            raise UsageError(say("The agent's process ended: {cause}. Start a new chat.", cause=death.cause)) from None

    try:
        await worker.open()
        yield send
    finally:
        await worker.close()
