"""An agent that is a Python function, or a framework's object."""

import inspect
import re
from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from pydantic import Discriminator, Field, Tag

from acerto.agents.agent import AgentKind, Conversation
from acerto.agents.context import Context
from acerto.agents.frameworks.loading import load_framework, may_be_framework
from acerto.agents.python_function import agent_function, takes_context
from acerto.agents.reply import ReplyPaths, too_large
from acerto.model.errors import AgentError, UsageError
from acerto.model.message import Message, clip, joined, say
from acerto.model.size_limits import REPLY_BYTES
from acerto.model.values import Json, NotJson, clean_text, copied, least_size, to_json
from acerto.runtime.evaluating import in_trial, under_evaluation
from acerto.runtime.resources import Resources
from acerto.runtime.threads import Raised
from acerto.suite.functions import blame, is_object, reference_problem, source_file
from acerto.suite.sections.world_plan import WorldPlan, needs_wrap
from acerto.suite.spec.base import Reference
from acerto.suite.spec.kinds import SuiteContext

if TYPE_CHECKING:
    from acerto.agents.frameworks.framework import Framework
    from acerto.agents.own_tools.scope import AgentScope

_WRONG_THREAD = re.compile("can only be used in that same thread|no current event loop in thread")


class PythonKind(AgentKind, ReplyPaths):
    """A function, sync or async, called once a turn as `fn(input)` or `fn(input, ctx)`. It may yield its reply.

    Or an agent object of the OpenAI Agents SDK, Pydantic AI, LangGraph, LangChain or Google ADK.
    """

    python: Reference = Field(description="`file.py:NAME` or `package.module:NAME`.")
    args: dict[str, Any] = Field(
        {}, description="Arguments by name: for the class in `Class.method`, or for the function that is named."
    )
    takes: Literal["input", "messages"] = Field(
        "input", description="With `messages`, the function gets the conversation as a list of `{role, content}`."
    )
    context: (
        Annotated[
            Annotated[Reference, Tag("str")] | Annotated[dict[str, Any], Tag("dict")],
            Discriminator(lambda value: "dict" if isinstance(value, dict) else "str"),
        ]
        | None
    ) = Field(
        None,
        description="For a framework's object: the values of each conversation's context, or a function that gives it.",
    )
    real: Literal["write"] | None = Field(
        None, description="For a framework's object: the tools that the world doesn't name run as they are."
    )

    @property
    def _references(self) -> list[str]:
        return [self.python, *([self.context] if isinstance(self.context, str) else [])]

    def problems(self, around: SuiteContext) -> list[Message]:
        return list(filter(None, (reference_problem(each, around.folder) for each in self._references)))

    def own_files(self, folder: Path) -> list[Path]:
        return list(filter(None, (source_file(each, folder) for each in self._references)))

    def tools_problem(self, world: WorldPlan | None, folder: Path) -> Message | None:
        """What a run would say of a framework's tools. It imports the agent, but only if that seems to be one."""
        if is_object(self.python) or not may_be_framework(self.python, folder):
            return None
        from acerto.agents.frameworks.agent import tools_problem

        with under_evaluation():
            framework = load_framework(self.python, folder, self.args)
        return tools_problem(framework, world, all_real=bool(self.real)) if framework else None

    def connect(self, resources: Resources) -> "PythonAgent":
        resources.closing.enter_context(under_evaluation())
        if resources.clock is None:
            return self._connect(resources)
        from acerto.agents.clock import importing_at, trial_clocks

        resources.closing.enter_context(trial_clocks)
        with importing_at(resources.clock):
            return self._connect(resources)

    def _connect(self, resources: Resources) -> "PythonAgent":
        if framework := load_framework(self.python, resources.folder, self.args):
            return self._connect_framework(framework, resources)
        function = agent_function(self.python, resources.folder, self.args)
        if self.context is not None or self.real:
            key = "real" if self.context is None else "context"
            raise UsageError(
                say("`{key}` is for a framework's agent object, and `{name}` is not one.", key=key, name=self.python)
            )
        scope = None
        world = resources.world
        for name, tool in world.tools.items() if world else ():
            if tool.real and not tool.wrap:
                raise UsageError(needs_wrap(name))
        has_own_tools = world and (world.service_tools or any(tool.wrap for tool in world.tools.values()))
        if resources.clock or resources.gateway or has_own_tools:
            from acerto.agents.own_tools.scope import AgentScope

            scope = AgentScope(resources, self.python, all_real=False)
        return PythonAgent(self, function, resources, scope)

    def _connect_framework(self, framework: "Framework", resources: Resources) -> "PythonAgent":
        from acerto.agents.frameworks.agent import FrameworkAgent, context_maker, tools_problem
        from acerto.agents.own_tools.scope import AgentScope

        if problem := tools_problem(framework, resources.world, all_real=bool(self.real)):
            raise UsageError(problem)
        if self.takes != "input":
            raise UsageError(say("`takes` is for a function. acerto keeps the history of a framework's agent."))
        context = context_maker(self.context, framework, resources.folder)
        scope = AgentScope(resources, self.python, all_real=bool(self.real))
        return PythonAgent(self, FrameworkAgent(framework, scope, context).reply, resources, scope)


class PythonAgent:
    def __init__(
        self, spec: PythonKind, function: Callable[..., Any], resources: Resources, scope: "AgentScope | None" = None
    ) -> None:
        self._spec = spec
        self._scope = scope
        self._function = function
        self._resources = resources
        self._takes_context = takes_context(function, spec.python)
        self._is_async = any(
            inspect.iscoroutinefunction(candidate) or inspect.isasyncgenfunction(candidate)
            for candidate in (function, inspect.unwrap(function), type(function).__call__)
        )
        if not self._is_async:
            resources.reserve_main_thread()

    async def _call(self, args: tuple[Any, ...], conversation: Conversation) -> Any:
        def call_sync() -> Any:
            returned = self._function(*args)
            return _Pieces(conversation).join(returned) if inspect.isgenerator(returned) else returned

        async def finish(returned: Any) -> Any:
            if inspect.isawaitable(returned):
                returned = await returned
            if isinstance(returned, AsyncIterable):
                return await _Pieces(conversation).join_async(returned)
            return _Pieces(conversation).join(returned) if inspect.isgenerator(returned) else returned

        async def call_async() -> Any:
            return await finish(self._function(*args))

        if inspect.iscoroutinefunction(self._function) or inspect.isasyncgenfunction(self._function):
            return await self._resources.call_agent(call_async)
        returned = await self._resources.call_sync_agent(call_sync)
        if inspect.isawaitable(returned) or isinstance(returned, AsyncIterable):
            return await self._resources.call_agent(finish, returned)
        return returned

    async def reply(self, input: Json, conversation: Conversation) -> Json:
        given = copied(conversation.messages if self._spec.takes == "messages" else input)
        args = (given, Context(conversation)) if self._takes_context else (given,)
        outside = in_trial.set(True)
        try:
            if self._scope:
                with self._scope.turn(conversation):
                    returned = await self._call(args, conversation)
            else:
                returned = await self._call(args, conversation)
        except Raised as raised:
            error = raised.error
            if isinstance(error, AgentError):
                raise error from None
            message = say("the agent raised {cause}", cause=clip(blame(error), 1000))
            if self._resources.concurrency > 1 and _WRONG_THREAD.search(message):
                message = joined([message, say("This agent needs a single thread: set `concurrency: 1`.")], ". ")
            raise AgentError(message) from None
        finally:
            in_trial.reset(outside)
        if least_size(returned) > REPLY_BYTES:
            raise too_large()
        try:
            reply = to_json(returned)
        except Exception as error:
            cause = error.message if isinstance(error, NotJson) else blame(error)
            raise AgentError(say("the reply can't be stored: {cause}.", cause=cause)) from None
        if len(msgspec.json.encode(reply)) > REPLY_BYTES:
            raise too_large()
        return self._spec.read(reply, conversation)


class _Pieces:
    """Joins the pieces of text that a generator yields."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._texts: list[str] = []
        self._size = 0

    def join(self, pieces: Iterable[object]) -> str:
        with self._keeping_partial():
            for piece in pieces:
                self._add(piece)
        return self._text()

    async def join_async(self, pieces: AsyncIterable[object]) -> str:
        with self._keeping_partial():
            async for piece in pieces:
                self._add(piece)
        return self._text()

    @contextmanager
    def _keeping_partial(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self._size <= REPLY_BYTES:
                self._conversation.partial_text = clean_text("".join(self._texts)) or None

    def _add(self, piece: object) -> None:
        # The SDKs' streams give None for a chunk that has no text.
        if not isinstance(piece, str | None):
            kind = type(piece).__name__
            raise AgentError(say("the agent yielded a `{kind}`. Yield each piece of its reply as text.", kind=kind))
        if piece:
            self._conversation.text_began()
            self._texts.append(piece)
            self._size += len(piece)
            if self._size > REPLY_BYTES:
                raise too_large()

    def _text(self) -> str:
        self._conversation.no_output = not self._texts
        return "".join(self._texts)
