"""An `Agent` of Pydantic AI."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from pydantic_ai import DeferredToolRequests, DeferredToolResults, exceptions
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, PrefixedToolset, RenamedToolset, WrapperToolset
from pydantic_ai.usage import RunUsage

from acerto.agents.frameworks.framework import (
    Chat,
    FoundTool,
    Framework,
    MethodPatches,
    acall_tool,
    error_for_model,
    subclasses,
)
from acerto.agents.own_tools.router import OwnCall
from acerto.model.errors import AgentError, ToolError
from acerto.model.message import listed, say
from acerto.model.trial import Tokens
from acerto.model.values import Json, as_text
from acerto.runtime.patches import SharedPatch
from acerto.world.own_function import as_arguments

_patches = MethodPatches()
# Version 1 has no way for a tool to fail that neither ends the run nor uses up a retry.
_IS_VERSION_1 = not hasattr(exceptions, "ToolFailed")


def _through_world(call_tool: Any) -> Any:
    async def routed(toolset: Any, name: str, tool_args: dict[str, Any], ctx: Any, tool: Any) -> Any:
        # The name that the model knows, with any prefix.
        known_as = getattr(ctx, "_dispatched_tool_name", None) or name
        args = as_arguments(tool_args)
        # The fields of a function's only parameter are what the model sends.
        if len(args) == 1 and not args.keys() & tool.tool_def.parameters_json_schema.get("properties", {}).keys():
            (only,) = args.values()
            args = only if isinstance(only, dict) else args
        try:
            return await acall_tool(
                OwnCall(known_as, args),
                lambda: call_tool(toolset, name, tool_args, ctx, tool),
                pauses=(ApprovalRequired, CallDeferred),
            )
        except ToolError as error:
            if _IS_VERSION_1:
                return error_for_model(known_as, error)
            raise

    return routed


def _patch_toolsets() -> None:
    """Patch the toolsets that run tools, and not those that only pass calls on or belong to the framework."""
    for cls in subclasses(AbstractToolset):
        users = not cls.__module__.startswith("pydantic_ai.") and not issubclass(cls, WrapperToolset)
        if users or cls is FunctionToolset or cls.__module__ == "pydantic_ai.mcp":
            _patches.replace(cls, "call_tool", _through_world)


@contextmanager
def _patch() -> Iterator[None]:
    with _patches:
        _patch_toolsets()
        yield


def _tokens(usage: Any) -> Tokens:
    reasoning = usage.details.get("reasoning_tokens", 0)
    return Tokens(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, reasoning)


def _observe(chat: Chat, response: Any) -> None:
    """Called with each reply of the model, before its tools run."""
    # A toolset that is made in mid-run may be of a class that has only now been imported.
    _patch_toolsets()
    chat.count(response.model_name, _tokens(response.usage))
    for part in response.parts:
        if part.part_kind == "builtin-tool-call":
            chat.report_hosted(part.tool_name, part.args_as_dict())


def _names_in(toolset: Any) -> list[str]:
    if isinstance(toolset, FunctionToolset):
        return list(toolset.tools)
    if not isinstance(toolset, WrapperToolset):
        return [name for inner in getattr(toolset, "toolsets", ()) for name in _names_in(inner)]
    names = _names_in(toolset.wrapped)
    if isinstance(toolset, PrefixedToolset):
        return [f"{toolset.prefix}_{name}" for name in names]
    renamed = {old: new for new, old in toolset.name_map.items()} if isinstance(toolset, RenamedToolset) else {}
    return [renamed.get(name, name) for name in names]


class PydanticAI(Framework):
    patch = SharedPatch(_patch)

    def tools(self) -> Iterator[FoundTool]:
        return (FoundTool(name) for toolset in self.agent.toolsets for name in _names_in(toolset))

    def context_type(self) -> object:
        return self.agent.deps_type

    async def reply(self, input: Json, chat: Chat) -> Any:
        usage = RunUsage()
        options = {"deps": chat.context, "usage": usage, "infer_name": False}
        with chat.counting_up_to(lambda: _tokens(usage)):
            result = await self._run(chat, user_prompt=as_text(input), message_history=chat.history, **options)
            while isinstance(paused := result.output, DeferredToolRequests):
                if paused.calls:
                    names = listed([call.tool_name for call in paused.calls])
                    raise AgentError(say("the agent left {names} for its caller to run.", names=names))
                approved = chat.approves([call.tool_name for call in paused.approvals])
                answers = DeferredToolResults(approvals={call.tool_call_id: approved for call in paused.approvals})
                history = result.all_messages()
                result = await self._run(chat, message_history=history, deferred_tool_results=answers, **options)
        chat.history = result.all_messages()
        return result.output

    async def _run(self, chat: Chat, **options: Any) -> Any:
        if not _IS_VERSION_1:
            from acerto.agents.frameworks.pydantic_observer import Observer

            return await self.agent.run(capabilities=[Observer(partial(_observe, chat))], **options)
        async with self.agent.iter(**options) as run:
            # A run that resumes after a pause starts from a reply that is counted already.
            asked = False
            async for node in run:
                asked |= self.agent.is_model_request_node(node)
                if asked and self.agent.is_call_tools_node(node):
                    _observe(chat, node.model_response)
        return run.result
