"""An agent, a workflow or an `App` of Google's Agent Development Kit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool, BaseTool, FunctionTool
from google.genai import types

from acerto.agents.frameworks.framework import (
    Chat,
    FoundTool,
    Framework,
    MethodPatches,
    acall_tool,
    error_for_model,
    subclasses,
    unvisited,
)
from acerto.agents.own_tools.router import AgentTrial, OwnCall
from acerto.model.errors import AgentError, ToolError
from acerto.model.message import listed, say
from acerto.model.trial import Tokens
from acerto.model.values import Json, as_text
from acerto.runtime.patches import SharedPatch
from acerto.world.current import current_trial
from acerto.world.own_function import as_arguments

_CONFIRMATION = "adk_request_confirmation"
# The framework's own tools for steering a run.
_INTERNAL = ("transfer_to_agent", "exit_loop", "set_model_response", "finish_task")
_USER = "customer"

_patches = MethodPatches()


class _AskedToConfirm(Exception):
    """A tool asked for confirmation. ADK has no exception for that, and takes the value that the tool returned."""


def _is_internal(tool: Any) -> bool:
    return isinstance(tool, AgentTool) or tool.name in _INTERNAL


async def _awaits_confirmation(tool: Any, args: dict[str, Any], tool_context: Any) -> bool:
    confirmed = tool_context.tool_confirmation and tool_context.tool_confirmation.confirmed
    return (
        isinstance(tool, FunctionTool) and not confirmed and await tool.check_require_confirmation(args, tool_context)
    )


def _through_world(run_async: Any) -> Any:
    async def routed(tool: Any, *, args: dict[str, Any], tool_context: Any) -> Any:
        if await _awaits_confirmation(tool, args, tool_context):
            # ADK answers by itself, and doesn't run the function.
            return await run_async(tool, args=args, tool_context=tool_context)

        async def run() -> Any:
            value = await run_async(tool, args=args, tool_context=tool_context)
            if tool_context.function_call_id in tool_context.actions.requested_tool_confirmations:
                raise _AskedToConfirm(value)
            return value

        call = OwnCall(
            tool.name,
            as_arguments(args),
            internal=_is_internal(tool),
            is_failure=lambda value: isinstance(value, dict) and bool(value.get("error")),
        )
        try:
            return await acall_tool(call, run, pauses=(_AskedToConfirm,))
        except _AskedToConfirm as asked:
            return asked.args[0]

    return routed


@contextmanager
def _patch() -> Iterator[None]:
    with _patches:
        for cls in subclasses(BaseTool):
            _patches.replace(cls, "run_async", _through_world)
        yield


class _Observer(BasePlugin):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("acerto")

    async def before_tool_callback(self, *, tool: Any, **others: Any) -> None:
        # Its class may have been imported in mid-run.
        for cls in type(tool).__mro__:
            if cls is not BaseTool:
                _patches.replace(cls, "run_async", _through_world)

    async def after_model_callback(self, *, llm_response: Any, **others: Any) -> None:
        trial, used = current_trial(), llm_response.usage_metadata
        if isinstance(trial, AgentTrial) and used and not llm_response.partial:
            thoughts = used.thoughts_token_count or 0
            read = used.prompt_token_count or 0
            written = (used.total_token_count or read) - read
            tokens = Tokens(read, written, used.cached_content_token_count or 0, thoughts)
            trial.conversation.memory["chat"].count(llm_response.model_version, tokens)

    async def on_tool_error_callback(self, *, tool: Any, tool_context: Any, error: Exception, **others: Any) -> Any:
        # Plugins are asked before the agent's own callbacks, which must have the first word.
        own = getattr(tool_context._invocation_context.agent, "on_tool_error_callback", None)
        return {"error": error_for_model(tool.name, error)} if isinstance(error, ToolError) and not own else None


class GoogleADK(Framework):
    patch = SharedPatch(_patch)

    def __init__(self, agent: Any) -> None:
        app = agent if isinstance(agent, App) else App(name="acerto", root_agent=agent)
        super().__init__(app.model_copy(update={"plugins": [*app.plugins, _Observer()]}))

    def parts(self) -> Iterator[Any]:
        waiting, seen = [self.agent.root_agent], set[int]()
        for agent in waiting:
            if not unvisited(agent, seen):
                continue
            yield agent
            waiting += getattr(agent, "sub_agents", ())
            waiting += getattr(getattr(agent, "graph", None), "nodes", ())
            waiting += [tool.agent for tool in getattr(agent, "tools", ()) if isinstance(tool, AgentTool)]

    def tools(self) -> Iterator[FoundTool]:
        for given in (given for agent in self.parts() for given in getattr(agent, "tools", ())):
            tool = FunctionTool(given) if callable(given) else given
            if isinstance(tool, BaseTool) and not _is_internal(tool):
                yield FoundTool(tool.name, hosted=type(tool).run_async is BaseTool.run_async)

    async def reply(self, input: Json, chat: Chat) -> Any:
        session = chat.trial.conversation.session_id
        if chat.history is None:
            chat.history = InMemoryRunner(app=self.agent)
            sessions = chat.history.session_service
            await sessions.create_session(
                app_name=self.agent.name, user_id=_USER, session_id=session, state=chat.context
            )
        parts, output = [types.Part(text=as_text(input))], None
        while parts:
            message, parts = types.Content(role="user", parts=parts), []
            async for event in chat.history.run_async(user_id=_USER, session_id=session, new_message=message):
                if event.error_code:
                    cause = f"{event.error_code} {event.error_message or ''}".strip()
                    raise AgentError(say("the agent's run ended with an error: {cause}", cause=cause))
                parts += [_confirmation(call, chat) for call in event.get_function_calls() if _is_pause(call)]
                said = [
                    part.text for part in getattr(event.content, "parts", None) or () if part.text and not part.thought
                ]
                if said and event.is_final_response():
                    output = "".join(said)
                elif getattr(event, "output", None) is not None:
                    output = event.output
        if output is None:
            raise AgentError(say("the agent ended its turn with no message."))
        return output


def _is_pause(call: Any) -> bool:
    return bool(call.name.startswith("adk_request_"))


def _confirmation(call: Any, chat: Chat) -> Any:
    if call.name != _CONFIRMATION:
        raise AgentError(say("the agent left {names} for its caller to run.", names=listed([call.name])))
    approved = chat.approves([call.args["originalFunctionCall"]["name"]])
    answer = types.FunctionResponse(id=call.id, name=call.name, response={"confirmed": approved})
    return types.Part(function_response=answer)
