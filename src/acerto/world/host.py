"""Gives each trial its world, and runs the servers that they share."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from acerto.model.case import Case
from acerto.model.errors import ToolTimeout
from acerto.model.ledger import Write
from acerto.model.message import Message
from acerto.model.state import Base, Collection, UnkeptBase
from acerto.model.trial import LATE_WRITE, Trial
from acerto.model.values import Json, Record, copied, to_json
from acerto.suite.sections.world import WorldPlan
from acerto.suite.spec.world import split_address
from acerto.suite.validation import Findings
from acerto.world.answer import Answer
from acerto.world.kinds import build_tools
from acerto.world.mcp_address import address_variables
from acerto.world.world import World

if TYPE_CHECKING:
    from acerto.world.http_server import HttpServer
    from acerto.world.services.relay import Relay, TrialServices

T = TypeVar("T")


def simulated_base(plan: WorldPlan, case: Case) -> Base:
    return plan.base | plan.case_state(case, (), Findings(str)) if case.state else plan.base


def base_for(plan: WorldPlan, case: Case, trial: Trial | None = None) -> Base:
    """The state that a case starts from. For a real backend, only a trial can tell."""
    base = simulated_base(plan, case)
    if not plan.spec.external:
        return base
    if trial is None or not trial.turns or (kept := trial.turns[0].initial_state) is None:
        return UnkeptBase(base)
    return {**base, **{name: Collection(name, records) for name, records in kept.items()}}


class WorldHost:
    def __init__(self, plan: WorldPlan, folder: Path) -> None:
        self.plan = plan
        self.folder = folder
        self.tools = build_tools(plan, folder)
        # Set for a world with services or hosts.
        self.relay: Relay | None = None
        # Set once a call that may be a write has come after its trial ended.
        self.late_write = threading.Event()
        self._loop = asyncio.get_running_loop()
        self._server: HttpServer | None = None
        self._starting: Future[None] | None = None
        self._lock = threading.Lock()
        self._occupied = asyncio.Lock() if plan.one_at_a_time else None
        self._has_one_address = bool(plan.spec.listen)

    def use_one_address(self) -> str:
        """From now on trials run one at a time, each at the URL that this returns."""
        self._occupied, self._has_one_address = self._occupied or asyncio.Lock(), True
        return self.server().origin

    @property
    def one_at_a_time(self) -> bool:
        return self._occupied is not None

    async def open(self, case: Case) -> "WorldSession":
        """Every session must be ended: where trials run one at a time, the next waits for that."""
        if self._occupied is None:
            return await self._start(case)
        await self._occupied.acquire()
        try:
            session = await self._start(case)
            if self._has_one_address:
                self.server().at_root = session.world
        except BaseException:
            self._occupied.release()
            raise
        session.on_end = self._occupied.release
        return session

    async def _start(self, case: Case) -> "WorldSession":
        return await (self.relay.open_trial(case, self._session) if self.relay else self._session(case))

    async def _session(self, case: Case) -> "WorldSession":
        return WorldSession(self, World(self.tools, simulated_base(self.plan, case), case))

    def server(self, address: tuple[str, int] | None = None) -> "HttpServer":
        """Started by the first trial that asks for a URL, from whichever thread."""
        with self._lock:
            if self._server is None:
                from acerto.world.http_server import HttpServer

                listen = self.plan.spec.listen
                self._server = HttpServer(
                    *(address or (split_address(listen) if listen else ("127.0.0.1", 0))), self.plan.api
                )
                self._server.on_late_write = self.late_write.set
                self._starting = asyncio.run_coroutine_threadsafe(self._server.start(), self._loop)
            return self._server

    async def close(self) -> None:
        if self._server and self._starting:
            await asyncio.wrap_future(self._starting)
            await self._server.stop()


class WorldSession:
    """One trial's handle on its world, used by the agent and the runner."""

    def __init__(self, host: WorldHost, world: World) -> None:
        self.world = world
        world.on_late_write = host.late_write.set
        # False where the agent reaches its backend without going through the world.
        self.sees_calls = True
        self.quiet_seconds = host.plan.spec.settle
        self.call_timeout = host.plan.spec.call_timeout
        # What the report should say of this kind of world.
        self.notes: tuple[Message, ...] = ()
        # What a real backend held at the start, where that is small enough to keep.
        self.initial_state: dict[str, dict[str, Record]] | None = None
        self.on_end: Callable[[], None] | None = None
        self.services: TrialServices | None = None
        self._host = host
        self._url: str | None = None

    @property
    def tools(self) -> list[Record]:
        return [copied(tool.definition) for tool in self.world.tools.values() if tool.offered]

    @property
    def url(self) -> str:
        if self._url is None:
            self._url = self._host.server().admit(self.world)
        return self._url

    @property
    def mcp_url(self) -> str:
        return f"{self.url}/mcp"

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """What a process of the agent's needs in its environment, to reach this trial's MCP tools and services."""
        told = address_variables(self.mcp_url, inherited)
        return told | self.services.variables({**inherited, **told}) if self.services else told

    def mask(self, record: T) -> T:
        """Without the credentials that passed through its services."""
        return self.services.credentials.secrets.mask(record) if self.services else record

    def call(self, tool: str, args: Record) -> Json:
        answer = self.world.call(tool, to_json(args))
        if answer.delay:
            time.sleep(min(answer.delay, self.call_timeout))
            self._give_up_on(answer)
        return answer.result()

    async def acall(self, tool: str, args: Record) -> Json:
        answer = await self.world.acall(tool, to_json(args))
        if answer.delay:
            await asyncio.sleep(min(answer.delay, self.call_timeout))
            self._give_up_on(answer)
        return answer.result()

    def times_out(self, answer: Answer) -> bool:
        """Whether a Python agent gives up on this reply, which the ledger then says."""
        too_late = answer.delay > self.call_timeout
        if too_late and answer.line:
            answer.line.timed_out = True
        return too_late

    def _give_up_on(self, answer: Answer) -> None:
        if self.times_out(answer):
            raise ToolTimeout("the reply came too late")

    async def settle(self) -> None:
        await self.world.settle(self.quiet_seconds)

    async def outside_writes(self) -> tuple[Write, ...]:
        """Writes since the last asking that no call explains. A simulated world has none."""
        return await self.services.outside_writes() if self.services else ()

    async def end(self) -> None:
        self.world.end()
        # The trial that made the late call is graded already, so a later one reports it.
        if self._host.late_write.is_set():
            self.notes += (LATE_WRITE,)
        if self._url:
            self._host.server().dismiss(self._url)
        try:
            if self.services:
                await self.services.end()
        finally:
            if self.on_end:
                on_end, self.on_end = self.on_end, None
                on_end()
