"""Run trials in this process. The agent, its worlds and its resources stay open for all of them."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from acerto.agents.agent import Agent, AgentKind
from acerto.checks.kinds import CHECKS, loaded_check
from acerto.model.case import Case
from acerto.model.errors import AgentError, HarnessError, SuiteError, UsageError
from acerto.model.message import say
from acerto.model.trial import Trial
from acerto.recording.current import current_recorder
from acerto.runner.options import Options
from acerto.runner.trial.customer import customer_for
from acerto.runner.trial.grading import grade_trial
from acerto.runner.trial.protocol import StandIn
from acerto.runner.trial.turns import TurnRunner
from acerto.runtime.resources import Resources
from acerto.store.store import Store
from acerto.suite.sections.agent import NamedAgent
from acerto.suite.suite import Suite

if TYPE_CHECKING:
    from acerto.agents.http.settings import Server
    from acerto.gateway.server import Gateway
    from acerto.gateway.trial_models import TrialModels
    from acerto.world.host import WorldHost
    from acerto.world.services.relay import Relay


class LocalExecutor:
    def __init__(
        self, agent: Agent, worlds: "WorldHost | None", resources: Resources, gateway: "Gateway | None" = None
    ) -> None:
        self.gateway = gateway
        self.agent = agent
        self.worlds = worlds
        self.resources = resources
        self.has_one_server = False

    @property
    def one_at_a_time(self) -> bool:
        return self.has_one_server or bool(self.worlds and self.worlds.one_at_a_time)

    @property
    def slots(self) -> int:
        """How many trials may run at once."""
        return 1 if self.one_at_a_time else self.resources.concurrency

    async def saw_late_write(self) -> bool:
        return bool(self.worlds and self.worlds.late_write.is_set())

    async def trial(self, case: Case, id: str, stand_in: StandIn | None = None) -> Trial:
        """Run a case once in a fresh world, and grade it. The result holds no secret."""
        self.resources.stop_if_halted()
        agent = stand_in(self.resources) if stand_in else self.agent
        if not (case.playback or (self.resources.gateway and not stand_in)):
            return await self._run(agent, case, id, None)
        from acerto.runner.trial.model_calls import add_recording

        models = self.models_for(case, id)
        token = current_recorder.set(models.recorder)
        try:
            trial = await self._run(agent, case, id, models)
        finally:
            current_recorder.reset(token)
            models.end()
        if models.recorder:
            add_recording(trial, models.recorder, self.resources)
        return trial

    def models_for(self, case: Case, id: str) -> "TrialModels":
        """What sees a trial's model calls. It must be ended."""
        from acerto.runner.trial.model_calls import models_for

        models = models_for(case, id, self.resources)
        if self.gateway:
            self.gateway.admit(id, models)
        return models

    async def _run(self, agent: Agent, case: Case, id: str, models: "TrialModels | None") -> Trial:
        trial = Trial(id, "error", answered=False)
        try:
            session = await self.worlds.open(case) if self.worlds else None
        except HarnessError as error:
            trial.error = error.message
            return self.resources.env.secrets.mask(trial)
        turn_runner = TurnRunner(agent, self.resources, case, id, session, models)
        if models:
            from acerto.runner.trial.model_calls import add_model_calls, watch_trial

            watch_trial(case, models, turn_runner, session)
        try:
            try:
                await turn_runner.play()
            finally:
                await turn_runner.end()
            trial.answered, trial.output = True, turn_runner.turns[-1].output
        except (AgentError, HarnessError) as error:
            trial.error = error.message
            # An event that is delivered again is injected trouble, as a fault is.
            troubled = any(call.fault for call in turn_runner.calls) or any(t.delivery for t in turn_runner.turns)
            trial.broke_on_fault = isinstance(error, AgentError) and (troubled or bool(models and models.struck))
        usage = turn_runner.usage
        trial.seconds, trial.cost, trial.tokens = turn_runner.seconds, usage.cost, usage.tokens
        trial.turns, trial.calls, trial.calls_seen = turn_runner.turns, turn_runner.calls, turn_runner.calls_seen
        trial.customer_cost, trial.notes = usage.customer_cost, tuple(usage.notes)
        trial.doubts = tuple(usage.doubts)
        if session:
            trial.world_keeps_ledger = session.sees_calls
            trial.unfired_faults = tuple(session.world.faults.unfired)
            trial.notes += session.notes
            trial.doubts += tuple(dict.fromkeys(session.world.doubts))
            if session.world.broken:
                trial.answered, trial.broke_on_fault, trial.error = False, False, session.world.broken.message
        if models:
            add_model_calls(trial, case, models)
        # Graded first: a check that no secret leaks must see the secret.
        await grade_trial(trial, case, session.world.base if session else None, self.resources)
        return self.resources.env.secrets.mask(session.mask(trial) if session else trial)


def resources_for(
    suite: Suite, store: Store | None, options: Options, user_loop: asyncio.AbstractEventLoop | None = None
) -> Resources:
    resources = Resources(suite, store.cache if store and not options.no_cache else None, user_loop)
    resources.timeout = options.timeout or resources.timeout
    resources.concurrency = options.concurrency or resources.concurrency
    resources.model_options = options.for_models(suite)
    return resources


def prepare_checks(suite: Suite, cases: Iterable[Case], resources: Resources) -> None:
    """Stop now, and not after paying the agent, where a check could never be graded."""
    needed = () if resources.model_options.offline else ("judge",)
    for case in cases:
        if case.user:
            suite.require(*needed)
            customer_for(case, resources)
        for data in case.all_checks():
            if CHECKS[next(iter(data))].needs_preparing():
                check = loaded_check(data, resources)
                if check.asks_judge:
                    suite.require(*needed)
                check.prepare(resources)


def _redirect(agent: NamedAgent, relay: "Relay", resources: Resources) -> None:
    """Send a Python agent's requests to its services. A command is told by its environment."""
    if agent.kind == "python":
        from acerto.world.hosts.in_process import redirecting

        resources.closing.enter_context(redirecting(relay))
    elif agent.kind == "http" and relay.spec.hosts and not _server_of(agent):
        raise UsageError(
            say(
                "`hosts` needs an agent that acerto starts. Give this one `server`, the command that starts it, "
                "or point it at its world's /services/NAME."
            )
        )


def _server_of(agent: NamedAgent) -> "Server | None":
    return getattr(agent.spec, "server", None)


async def _start_server(agent: NamedAgent, executor: LocalExecutor) -> None:
    """Start an HTTP agent's server. It can't say which trial a request is for, so there is only ever one."""
    from acerto.agents.http.kind import HttpKind
    from acerto.agents.http.server import start_server
    from acerto.world.mcp_address import address_variables

    assert isinstance(agent.spec, HttpKind) and agent.spec.server
    worlds, gateway = executor.worlds, executor.gateway
    executor.has_one_server, executor.resources.concurrency = True, 1
    env = {**os.environ, "ACERTO_EVALUATING": "true"}
    if worlds:
        url = worlds.use_one_address()
        env |= {"ACERTO_WORLD": url} | address_variables(f"{url}/mcp", env)
        env |= worlds.relay.server_variables(env) if worlds.relay else {}
    if gateway:
        env |= {"ACERTO_MODEL": gateway.url} | gateway.variables(gateway.url)
    await start_server(agent.spec.server, agent.spec.http.url, env, executor.resources)


async def _open_gateway(suite: Suite, agent: NamedAgent, resources: Resources) -> "Gateway | None":
    if suite.gateway is None or agent.kind in ("prompt", "recorded"):
        return None
    from acerto.gateway.server import Gateway

    if not resources.model_options.offline:
        suite.require("gateway")
    gateway = Gateway(suite.gateway, resources)
    await gateway.start()
    if agent.kind == "python":
        from acerto.gateway.in_process import sending_through

        resources.closing.enter_context(sending_through(gateway))
    return gateway


@asynccontextmanager
async def open_local_executor(
    suite: Suite, agent: NamedAgent, resources: Resources, cases: Iterable[Case] = ()
) -> AsyncIterator[LocalExecutor]:
    """It closes `resources` when it ends. `cases` are those whose checks are to be made ready first."""
    try:
        # A replay needs no key or address of a model, a real tool or a service.
        offline = resources.model_options.offline
        lacks_only_keys = agent.kind == "python" and all("API_KEY`" in each.message for each in agent.unset)
        if agent.unset and not (offline and (agent.kind == "prompt" or lacks_only_keys)):
            raise SuiteError(agent.unset)
        if not offline or (suite.world and suite.world.spec.external):
            suite.require("world")
        prepare_checks(suite, cases, resources)
        worlds = None
        if suite.world:
            from acerto.world.open_host import open_host

            worlds = await open_host(suite.world, resources)
        if worlds and worlds.relay:
            _redirect(agent, worlds.relay, resources)
        assert isinstance(agent.spec, AgentKind)
        gateway = await _open_gateway(suite, agent, resources)
        executor = LocalExecutor(agent.spec.connect(resources), worlds, resources, gateway)
        if _server_of(agent):
            await _start_server(agent, executor)
        yield executor
    finally:
        await resources.close()
