"""An `Agent` of the OpenAI Agents SDK."""

import copy
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, get_args

from agents import FunctionTool, Handoff, RunConfig, RunHooks, Runner
from agents.agent import AgentBase
from agents.models import get_default_model

from acerto.agents.frameworks.framework import (
    Chat,
    FoundTool,
    Framework,
    MethodPatches,
    acall_tool,
    error_for_model,
    trial_for,
    unvisited,
)
from acerto.agents.own_tools.router import OwnCall
from acerto.model.errors import AgentError, ToolError
from acerto.model.message import say
from acerto.model.trial import Tokens
from acerto.model.values import Json, Record, as_text, parse_json
from acerto.runtime.patches import SharedPatch
from acerto.world.own_function import as_arguments, as_json

Invoke = Callable[[Any, str], Awaitable[Any]]


def _arguments(text: str) -> Record:
    try:
        args = parse_json(text or "{}")
    except ValueError:
        args = None
    if not isinstance(args, dict):
        raise ToolError("the arguments are not a JSON object", 400, code="bad_request")
    return as_arguments(args)


def _routed(tool: Any) -> Any:
    """A copy of a tool whose calls go through the world."""
    if not isinstance(tool, FunctionTool):
        trial = trial_for(tool.name)
        if trial and not trial.router.all_real and tool.name not in trial.router.tools:
            raise AgentError(say("the agent's tool `{name}` is not in the world, so it was refused.", name=tool.name))
        return tool
    tool = copy.copy(tool)
    tool.routed_by_acerto = True
    is_agent = getattr(tool, "_is_agent_tool", False)

    def through_world(invoke: Invoke) -> Invoke:
        @wraps(invoke)
        async def routed(ctx: Any, input: str) -> Any:
            call = OwnCall(tool.name, _arguments(input), internal=is_agent, adapt=as_text)
            return await acall_tool(call, lambda: invoke(ctx, input))

        return routed

    invoker = tool.on_invoke_tool
    if hasattr(invoker, "_invoke_tool_impl"):
        # Inside the tool's own `failure_error_function`, which turns an exception into text for the model.
        invoker._invoke_tool_impl = through_world(invoker._invoke_tool_impl)
        return tool
    routed = through_world(invoker)

    @wraps(invoker)
    async def handled(ctx: Any, input: str) -> Any:
        try:
            return await routed(ctx, input)
        except ToolError as error:
            return error_for_model(tool.name, error)

    tool.on_invoke_tool = handled
    return tool


@contextmanager
def _patch() -> Iterator[None]:
    def with_routed_tools(get_all_tools: Any) -> Any:
        async def routed_tools(agent: Any, *args: Any, **kwargs: Any) -> list[Any]:
            return [_routed(tool) for tool in await get_all_tools(agent, *args, **kwargs)]

        return routed_tools

    with MethodPatches() as patches:
        patches.replace(AgentBase, "get_all_tools", with_routed_tools)
        yield


def _tokens(usage: Any) -> Tokens:
    cached, reasoning = usage.input_tokens_details.cached_tokens, usage.output_tokens_details.reasoning_tokens
    return Tokens(usage.input_tokens, usage.output_tokens, cached or 0, reasoning or 0)


class _Hooks(RunHooks):  # type: ignore[misc]
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._usage: Any = None

    def total(self) -> Tokens:
        return _tokens(self._usage) if self._usage else Tokens()

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        self._usage = context.usage
        model = agent.model or get_default_model()
        self._chat.count(model if isinstance(model, str) else getattr(model, "model", None), _tokens(response.usage))
        for item in response.output:
            if item.type.endswith("_call") and item.type != "function_call":
                details = as_json(getattr(item, "action", None) or getattr(item, "arguments", None) or {})
                name = getattr(item, "name", None) or item.type.removesuffix("_call")
                self._chat.report_hosted(name, details if isinstance(details, dict) else {"input": details})

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        # The patch relies on the SDK's inner workings. If those change, a tool must not run unseen.
        if isinstance(tool, FunctionTool) and not hasattr(tool, "routed_by_acerto"):
            raise AgentError(say("acerto can't stand in front of `{name}` in this version of the SDK.", name=tool.name))

    async def on_handoff(self, context: Any, from_agent: Any, to_agent: Any) -> None:
        self._usage = context.usage
        own = (h.tool_name for h in from_agent.handoffs if isinstance(h, Handoff) and h.agent_name == to_agent.name)

        async def handed_off() -> Record:
            return {"assistant": to_agent.name}

        await acall_tool(OwnCall(next(own, Handoff.default_tool_name(to_agent)), {}, internal=True), handed_off)


class OpenAIAgents(Framework):
    patch = SharedPatch(_patch)

    def parts(self) -> Iterator[Any]:
        waiting, seen = [self.agent], set[int]()
        for agent in waiting:
            if agent is None or not unvisited(agent, seen):
                continue
            yield agent
            waiting += [getattr(tool, "_agent_instance", None) for tool in agent.tools]
            for handoff in getattr(agent, "handoffs", ()):
                reference = getattr(handoff, "_agent_ref", None)
                waiting.append(handoff if isinstance(handoff, AgentBase) else reference and reference())

    def tools(self) -> Iterator[FoundTool]:
        for tool in (tool for agent in self.parts() for tool in agent.tools):
            if not getattr(tool, "_is_agent_tool", False):
                yield FoundTool(tool.name, hosted=not isinstance(tool, FunctionTool))

    def context_type(self) -> object:
        return next(iter(get_args(getattr(self.agent, "__orig_class__", None))), None)

    async def reply(self, input: Json, chat: Chat) -> Any:
        # After a hand-off, the agent that took over has the next turn.
        agent, history = chat.history or (self.agent, [])
        hooks = _Hooks(chat)
        # The SDK would send every trial's trace to OpenAI.
        options = {"hooks": hooks, "run_config": RunConfig(tracing_disabled=True)}
        with chat.counting_up_to(hooks.total):
            messages = [*history, {"role": "user", "content": as_text(input)}]
            result = await Runner.run(agent, messages, context=chat.context, **options)
            while result.interruptions:
                approved = chat.approves([item.name for item in result.interruptions])
                state = result.to_state()
                for item in result.interruptions:
                    (state.approve if approved else state.reject)(item)
                result = await Runner.run(agent, state, **options)
        chat.history = result.last_agent, result.to_input_list()
        return result.final_output
