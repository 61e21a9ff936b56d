"""A run's services and hosts: what each trial starts and ends, and which service a request is for."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from functools import partial
from urllib.parse import urlsplit

from aiohttp import web
from msgspec.structs import replace
from yarl import URL

from acerto.model.case import Case
from acerto.model.errors import HarnessError, ToolError, describe
from acerto.model.ledger import Call, Write
from acerto.model.message import Message, clip, joined, nearest, say
from acerto.model.values import Json, Record
from acerto.runtime.resources import Resources
from acerto.suite.sections.services import FILES, WORLD, ServiceTools
from acerto.suite.spec.services import DIR, ServiceSpec
from acerto.world.answer import ENDED, Answer
from acerto.world.hooks import Caller
from acerto.world.host import WorldHost, WorldSession
from acerto.world.hosts.processes import ProcessSetup
from acerto.world.hosts.proxy import TrialProxy
from acerto.world.hosts.python_clients import ORIGIN_HEADER, matching_host
from acerto.world.services.credentials import Credentials, secret_variables
from acerto.world.services.folder import TrialFolder
from acerto.world.services.forwarding import forwarding_client
from acerto.world.services.http_service import HttpService, Incoming, not_relayed
from acerto.world.services.launchers import launchers_for
from acerto.world.services.mcp_client import HttpTransport, McpClient, StdioTransport, Transport
from acerto.world.services.mcp_service import McpService, McpTool
from acerto.world.tool import Tool
from acerto.world.wire import send
from acerto.world.world import World

_PREFIX = "/services/"


class Relay:
    def __init__(self, host: WorldHost, known: ServiceTools, resources: Resources) -> None:
        self.host = host
        self.known = known
        self.spec = host.plan.spec
        self.loop = asyncio.get_running_loop()
        # As they were before a Python agent's `env` variables were set.
        self.environment = dict(os.environ)
        self.client = forwarding_client()
        resources.closing.push_async_callback(self.client.close)
        self._closing = resources.closing
        self._secret_variables = secret_variables(resources.env.dotenv | self.environment)
        self._http = {
            name: HttpService(name, host, known, self.client) for name, s in self.spec.services.items() if s.http
        }
        reached = [] if resources.model_options.offline else self.spec.services.values()
        self._resets = [Caller("reset", spec.reset, resources, spec.timeout) for spec in reached if spec.reset]
        for reset in self._resets:
            resources.closing.push_async_callback(reset.close)
        self._trials: dict[World, TrialServices] = {}
        commands = {name: spec.command for name, spec in self.spec.services.items() if spec.command}
        self._launchers = resources.closing.enter_context(launchers_for(commands, host.folder)) if commands else None
        self._process_setup: ProcessSetup | None = None
        self._lock = threading.Lock()
        host.server().relay = self

    async def open_trial(self, case: Case, new_session: Callable[[Case], Awaitable[WorldSession]]) -> WorldSession:
        # First, since a session may take a snapshot of the backend.
        for reset in self._resets:
            await reset(case.state or {})
        session = await new_session(case)
        session.services = self._trials[session.world] = trial = TrialServices(self, session, case)
        trial.closing.callback(self._trials.pop, session.world)
        session.world.find_tool = self._find_http_tool
        try:
            await trial.start(case)
        except BaseException:
            await session.end()
            raise
        return session

    def _find_http_tool(self, name: str) -> Tool | None:
        """For `audit`, which replays calls by name."""
        found = self.known.find_http(name)
        return self._http[found[0]].tool(name, found[1]) if found else None

    def process_setup(self) -> ProcessSetup:
        """Made when the first process needs it, since a Python agent seldom starts one."""
        with self._lock:
            if self._process_setup is None:
                self._process_setup = ProcessSetup(self.spec.hosts)
                self._closing.callback(self._process_setup.delete)
            return self._process_setup

    def variables(self, world_url: str) -> dict[str, str]:
        return {spec.env: f"{world_url}{_PREFIX}{name}" for name, spec in self.spec.services.items() if spec.env}

    def path_variable(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """A PATH by which an agent that starts an MCP service's own command gets the relay to it instead."""
        return {"PATH": f"{self._launchers}{os.pathsep}{inherited.get('PATH', os.defpath)}"} if self._launchers else {}

    def server_variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """For a process that lasts the whole run. Its requests belong to the trial at the world's one address."""
        server = self.host.server()
        told = self.variables(server.origin) | self.path_variable(inherited)
        if not self.spec.hosts:
            return told

        async def answer(request: web.Request, origin: URL) -> web.StreamResponse:
            world = server.at_root
            return await (self.answer_host(world, request, origin) if world else send(request, ENDED))

        setup = self.process_setup()
        proxy = TrialProxy(self.spec.hosts, answer, setup.authority.server_context, self.client, self.loop)
        self._closing.push_async_callback(proxy.stop)
        return told | setup.variables(inherited, server.origin, proxy.port)

    def fail_open_trials(self, message: Message) -> None:
        """For a request that belongs to no known trial. Any of those under way may have made it."""
        for world in list(self._trials):
            world.fail(message)

    async def handle(self, request: web.Request, world: World | None, path: str) -> web.StreamResponse | None:
        """None for a request that is for no service or host."""
        origin = request.headers.get(ORIGIN_HEADER)
        name, slash, rest = path.removeprefix(_PREFIX).partition("/")
        by_name = path.startswith(_PREFIX) and name in self.spec.services
        if not (origin or by_name):
            if world and path.startswith(_PREFIX) and not self.spec.openapi:
                world.doubts.append(say("the agent called `{name}`, a service that the world lacks.", name=clip(name)))
            return None
        if world is None:
            self.fail_open_trials(untraced(origin or name))
            return await send(request, Answer.refusal(ToolError(untraced(origin or name), 400, code="untraced")))
        if origin and origin.startswith("unsupported:"):
            world.fail(unsupported_client(origin.rpartition("/")[2]))
            return web.Response(status=204)
        if origin and (asked := urlsplit(origin)) and matching_host(self.spec.hosts, asked.hostname or "", asked.port):
            return await self.answer_host(world, request, URL(origin), path)
        if not by_name:
            return None
        # A patched client asked for the address without its trial's part, and must get links of that form.
        base = origin or f"{request.scheme}://{request.host}{request.rel_url.raw_path.partition(_PREFIX)[0]}"
        return await self._answer(name, world, request, slash + rest, f"{base}{_PREFIX}{name}", own_host=False)

    async def answer_host(
        self, world: World, request: web.Request, origin: URL, path: str | None = None
    ) -> web.StreamResponse:
        """Answer a request that the agent sent to one of `hosts`."""
        path = path or request.rel_url.raw_path
        name = self.spec.hosts[matching_host(self.spec.hosts, origin.host or "", origin.explicit_port) or ""]
        if name == WORLD:
            return await self.host.server().route(request, world, path)
        return await self._answer(name, world, request, path, str(origin).rstrip("/"), own_host=True)

    async def _answer(
        self, name: str, world: World, request: web.Request, path: str, base: str, own_host: bool
    ) -> web.StreamResponse:
        trial = self._trials.get(world)
        if trial is None or world.ended:
            return await self.host.server().refuse_late(request)
        if name not in self._http:
            return await (await self.host.server().mcp()).handle(request, world, trial.mcp_tools[name])
        for value in self._secret_variables:
            if value in request.path:
                trial.credentials.learn(value)
        incoming = Incoming(request, world, trial.credentials, trial.samples, path, base, own_host)
        try:
            return await self._http[name].handle(incoming)
        except ConnectionError:
            raise
        except Exception as error:
            # The server would answer 500 and go on, with no trace of the request in the ledger.
            world.fail(not_relayed(name, clip(describe(error))))
            return web.Response(status=500)


def untraced(target: str) -> Message:
    return say(
        "a request for `{name}` could not be traced to its trial, so it was not sent. "
        "Make it from the agent's own call, with httpx, requests, urllib, aiohttp or botocore.",
        name=clip(target, 80),
    )


def unsupported_client(host: str) -> Message:
    return say(
        "the agent connected to `{name}` with a client that acerto can't redirect, so it was stopped. "
        "Give that client the service's address with `env`.",
        name=clip(host, 80),
    )


class TrialServices:
    """What one trial has of its own: its MCP servers, its copy of `dir`, its proxy and its credentials."""

    def __init__(self, relay: Relay, session: WorldSession, case: Case) -> None:
        self.relay = relay
        self.credentials = Credentials()
        self.samples = case.samples or {}
        self.closing = AsyncExitStack()
        # The names of each MCP service's tools.
        self.mcp_tools: dict[str, set[str]] = {}
        self.world_url = session.url
        self.world = session.world
        self._folder: TrialFolder | None = None
        self._proxy: TrialProxy | None = None
        self._lock = threading.Lock()

    async def start(self, case: Case) -> None:
        """Raises HarnessError where a server can't be started, or lacks a tool that the suite names."""
        host = self.relay.host
        for name, spec in self.relay.spec.services.items():
            if spec.mcp is None:
                continue
            if spec.dir is not None and self._folder is None:
                self._folder = TrialFolder()
                self.closing.callback(self._folder.delete)
                own_files = self.world.base[FILES].records if FILES in (case.state or {}) else None
                await asyncio.to_thread(self._folder.fill, host.folder / spec.dir, own_files)
            self._add_tools(name, await self._mcp_tools(name, spec))
            self.world.redact = self._redact
        self._confirm_names()

    async def _mcp_tools(self, name: str, spec: ServiceSpec) -> list[McpTool]:
        """Start the server, and list its tools. A replay has the list, and starts nothing."""
        recorder, folder = self.world.real.recorder, None if spec.dir is None else self._folder
        if recorder and folder:
            recorder.placeholders.add("folder", str(folder.path))
        asked = recorder.ask("tool", f"{name}: tools/list", {}) if recorder else None
        if recorder and asked and recorder.mode == "replay":
            return McpService(name, spec, None, folder).tools(asked.reply_as(list[Record]), self.relay.host)
        transport = await self._connect(name, spec)
        self.closing.push_async_callback(transport.close)
        service = McpService(name, spec, McpClient(transport, spec.timeout), folder)
        listed = await service.list_tools()
        if asked:
            asked.keep(listed)
        return service.tools(listed, self.relay.host)

    def adopt_names(self, names: list[str]) -> None:
        """Take note of tools that checks name only after the trial began, as in a pytest test."""
        for name in names:
            self.relay.known.accept(name)
        self._confirm_names()

    def _confirm_names(self) -> None:
        for name in sorted(self.relay.known.unconfirmed - self.world.tools.keys()):
            missing = say("the suite names the tool `{name}`, which no service has.", name=name)
            raise HarnessError(joined([missing, nearest(name, list(self.world.tools))]))

    async def _connect(self, name: str, spec: ServiceSpec) -> Transport:
        if isinstance(spec.mcp, str):
            return HttpTransport(self.relay.client, spec.mcp, spec.headers)
        command = [word.replace(DIR, str(self._folder.path)) if self._folder else word for word in spec.command]
        return await StdioTransport.start(command, self.relay.host.folder, self.relay.environment)

    def _add_tools(self, service: str, tools: list[McpTool]) -> None:
        for tool in tools:
            if any(tool.name in names for names in self.mcp_tools.values()):
                raise HarnessError(say("two services have a tool `{name}`.", name=tool.name))
            # A tool of the same name under `world.tools` answers in its place.
            if tool.name not in self.world.tools:
                self.world.add_tool(tool)
        self.mcp_tools[service] = {tool.name for tool in tools}

    def _redact(self, line: Call) -> None:
        """An MCP server needs the arguments as they are, so they are masked only on their way to the ledger."""
        if not isinstance(self.world.tools.get(line.tool), McpTool):
            return

        def hide(value: Json) -> Json:
            return self.credentials.hide_fields(self._folder.relative(value) if self._folder else value)

        line.args, line.reply = hide(line.args), self.credentials.secrets.mask(hide(line.reply))
        line.writes = tuple(replace(w, after=hide(w.after)) if w.collection == line.tool else w for w in line.writes)

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """For a process of the agent's, from any thread."""
        told = self.relay.variables(self.world_url) | self.relay.path_variable(inherited)
        if not self.relay.spec.hosts:
            return told
        setup = self.relay.process_setup()
        with self._lock:
            if self._proxy is None:
                answer, tls = partial(self.relay.answer_host, self.world), setup.authority.server_context
                self._proxy = TrialProxy(self.relay.spec.hosts, answer, tls, self.relay.client, self.relay.loop)
                self.closing.push_async_callback(self._proxy.stop)
        return told | setup.variables(inherited, self.world_url, self._proxy.port)

    async def outside_writes(self) -> tuple[Write, ...]:
        return await self._folder.new_writes() if self._folder else ()

    async def end(self) -> None:
        await self.closing.aclose()
