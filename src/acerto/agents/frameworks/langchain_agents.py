"""A LangGraph graph, which is what LangChain's `create_agent` makes, or another LangChain runnable."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from importlib import import_module
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool

from acerto.agents.frameworks.framework import (
    Chat,
    FoundTool,
    Framework,
    MethodPatches,
    acall_tool,
    call_tool,
    error_for_model,
    subclasses,
    unvisited,
)
from acerto.agents.frameworks.kinds import too_old
from acerto.agents.own_tools.router import OwnCall
from acerto.model.errors import AgentError, ToolError
from acerto.model.message import listed, say
from acerto.model.trial import Tokens
from acerto.model.values import Json, as_text
from acerto.runtime.patches import SharedPatch
from acerto.world.own_function import as_arguments, as_json

_HISTORY_KEYS = ("chat_history", "history")


def _langgraph(module: str) -> Any:
    """A module of LangGraph, or None. An agent of plain LangChain may be installed without it."""
    try:
        return import_module(f"langgraph.{module}")
    except ImportError:
        return None


_errors = _langgraph("errors")
_PAUSES = (_errors.GraphInterrupt,) if _errors else ()


def _is_hand_off(tool: Any) -> bool:
    """As langgraph-swarm and langgraph-supervisor mark theirs."""
    return "__handoff_destination" in (tool.metadata or {})


def _own_call(tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> OwnCall:
    schema = tool.tool_call_schema
    if isinstance(schema, dict):
        given = {name: value for name, value in kwargs.items() if name not in ("config", "run_manager")}
    else:
        # The rest are filled in by the framework, such as the graph's state.
        given = {name: value for name, value in kwargs.items() if name in tool.args}
    given = dict(zip(tool.args, args, strict=False)) | given
    with_artifact = tool.response_format == "content_and_artifact"
    return OwnCall(
        tool.name,
        as_arguments({name: value for name, value in given.items() if value is not None}),
        internal=_is_hand_off(tool),
        adapt=lambda reply: (as_text(reply), None) if with_artifact else reply,
        is_failure=lambda value: isinstance(value, ToolMessage) and value.status == "error",
    )


def _through_world(method: Any) -> Any:
    # LangChain reads the method's signature to decide what to pass, so the replacement must keep it.
    @wraps(method)
    def run(tool: Any, /, *args: Any, **kwargs: Any) -> Any:
        return call_tool(_own_call(tool, args, kwargs), lambda: method(tool, *args, **kwargs), _PAUSES)

    @wraps(method)
    async def arun(tool: Any, /, *args: Any, **kwargs: Any) -> Any:
        return await acall_tool(_own_call(tool, args, kwargs), lambda: method(tool, *args, **kwargs), _PAUSES)

    return arun if inspect.iscoroutinefunction(method) else run


def _telling_model(run_one: Any) -> Any:
    async def handled(node: Any, call: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return await run_one(node, call, *args, **kwargs)
        except ToolError as error:
            text = error_for_model(call["name"], error)
            return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")

    return handled


@contextmanager
def _patch() -> Iterator[None]:
    def patch_class(cls: type) -> None:
        for base in cls.__mro__:
            if base is not BaseTool:
                patches.replace(base, "_run", _through_world)
                patches.replace(base, "_arun", _through_world)

    def patching_first(method: Any) -> Any:
        """For a class of tool that is imported in mid-run."""

        @wraps(method)
        def start(tool: Any, /, *args: Any, **kwargs: Any) -> Any:
            patch_class(type(tool))
            return method(tool, *args, **kwargs)

        return start

    with MethodPatches() as patches:
        for cls in subclasses(BaseTool):
            patch_class(cls)
        patches.replace(BaseTool, "run", patching_first)
        patches.replace(BaseTool, "arun", patching_first)
        if prebuilt := _langgraph("prebuilt"):
            patches.replace(prebuilt.ToolNode, "_arun_one", _telling_model)
        yield


class _UsageCounter(BaseCallbackHandler):  # type: ignore[misc]
    run_inline = True

    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def on_llm_end(self, response: Any, **kwargs: Any) -> None:
        message = getattr(response.generations[0][0], "message", None)
        if usage := getattr(message, "usage_metadata", None):
            cached = usage.get("input_token_details", {}).get("cache_read") or 0
            reasoning = usage.get("output_token_details", {}).get("reasoning") or 0
            tokens = Tokens(usage["input_tokens"], usage["output_tokens"], cached, reasoning)
            self._chat.count(message.response_metadata.get("model_name"), tokens)  # type: ignore[union-attr]


def _held_by(item: Any) -> Iterator[Any]:
    """What a part of an agent refers to: a graph's nodes, a node's function, and that function's variables."""
    if isinstance(item, dict | list | tuple):
        yield from item.values() if isinstance(item, dict) else item
    elif inspect.isfunction(item):
        with suppress(ValueError):  # A closure's cell may be empty.
            variables = inspect.getclosurevars(item)
            yield from (*variables.nonlocals.values(), *variables.globals.values())
    elif isinstance(item, Runnable) or type(item).__module__.startswith("langgraph."):
        for name in ("nodes", "bound", "tools_by_name", "tools", "steps", "func", "afunc", "builder"):
            yield getattr(item, name, None)


def _answer_to(interrupt: Any, chat: Chat) -> Any:
    """What resumes a pause: a decision for LangChain's own middleware, and else true or false."""
    asked = interrupt.value if isinstance(interrupt.value, dict) else {}
    requests = asked.get("action_requests") or ([asked] if asked.get("type") == "tool_approval" else [])
    approved = chat.approves([request["name"] for request in requests] or [as_text(as_json(interrupt.value))])
    decision = {"type": "approve" if approved else "reject"}
    if "action_requests" in asked:
        return {"decisions": [decision] * len(requests)}
    return decision if requests else approved


def _id_of(interrupt: Any) -> Any:
    """LangGraph 0.6 renamed it."""
    return interrupt.id if hasattr(interrupt, "id") else interrupt.interrupt_id


def _text_of(message: Any) -> str:
    """In LangChain 0.3, `text` is a method."""
    return str(message.text if isinstance(message.text, str) else message.text())


def _context_argument(graph: Any, context: Any) -> dict[str, Any]:
    """Before LangGraph 0.6, a graph had only `configurable`."""
    if hasattr(graph, "context_schema"):
        return {"context": context}
    if not isinstance(context, dict | None):
        raise too_old("langgraph", say("its `context` can only be a dict"))
    return {}


def _last_reply(messages: list[Any]) -> str:
    last = convert_to_messages(messages[-1:])
    if not last or isinstance(last[0], HumanMessage):
        raise AgentError(say("the agent ended its turn with no message."))
    return _text_of(last[0])


class LangChain(Framework):
    patch = SharedPatch(_patch)

    def __init__(self, agent: Any) -> None:
        super().__init__(agent if isinstance(agent, Runnable) else agent.compile())
        if hasattr(self.agent, "checkpointer") and "interrupts" not in _langgraph("types").StateSnapshot._fields:
            raise too_old("langgraph", say("it takes {version} or newer", version="0.4"))

    def parts(self) -> Iterator[Any]:
        waiting, seen = [self.agent], set[int]()
        for item in waiting:
            if unvisited(item, seen):
                yield item
                waiting += () if isinstance(item, BaseTool) else _held_by(item)

    def tools(self) -> Iterator[FoundTool]:
        return (FoundTool(part.name) for part in self.parts() if isinstance(part, BaseTool) and not _is_hand_off(part))

    def context_type(self) -> object:
        return getattr(self.agent, "context_schema", None)

    async def reply(self, input: Json, chat: Chat) -> Any:
        session = chat.trial.conversation.session_id
        # Many agents read their user from `configurable`, which is older than `context`.
        given = chat.context if isinstance(chat.context, dict) else {}
        configurable = given | {"thread_id": session, "session_id": session}
        config = {"callbacks": [_UsageCounter(chat)], "configurable": configurable}
        if hasattr(self.agent, "checkpointer"):
            return await self._graph_reply(input, chat, config)
        return await self._chain_reply(input, chat, config)

    async def _graph_reply(self, input: Json, chat: Chat, config: dict[str, Any]) -> Any:
        if chat.history is None:
            # Never the agent's own checkpointer, which may be a real database.
            serializer = _langgraph("checkpoint.serde.jsonplus").JsonPlusSerializer(pickle_fallback=True)
            memory = _langgraph("checkpoint.memory").InMemorySaver(serde=serializer)
            chat.history = self.agent.copy({"checkpointer": memory})
        graph = chat.history
        takes_text = not isinstance(input, dict)
        if takes_text and "messages" not in graph.channels:
            raise AgentError(say("the graph's state has no `messages`, so the case's `input` must be an object."))
        request: Any = input
        if takes_text:
            # A channel with no reducer keeps only what it was last given.
            replaces = isinstance(graph.channels["messages"], _langgraph("channels").LastValue)
            earlier = (await graph.aget_state(config)).values.get("messages", []) if replaces else []
            request = {"messages": [*earlier, HumanMessage(as_text(input))]}
        while True:
            result = await graph.ainvoke(request, config, **_context_argument(graph, chat.context))
            state = await graph.aget_state(config)
            if state.interrupts:
                request = _langgraph("types").Command(resume={_id_of(i): _answer_to(i, chat) for i in state.interrupts})
            elif not state.next:
                break
            elif chat.approves(list(state.next)):
                request = None
            else:
                raise AgentError(
                    say("the graph stops before {names}, and has no way to take a no.", names=listed(state.next))
                )
        if isinstance(result, dict) and result.get("structured_response") is not None:
            return result["structured_response"]
        return _last_reply(result["messages"]) if takes_text else as_json(result)

    async def _chain_reply(self, input: Json, chat: Chat, config: dict[str, Any]) -> Any:
        history, said = chat.history or [], HumanMessage(as_text(input))
        result = await self.agent.ainvoke(self._chain_input(input, history, said), config)
        if isinstance(result, dict) and "output" in result:
            result = result["output"]
        output = _text_of(result) if isinstance(result, BaseMessage) else result
        chat.history = [*history, said, AIMessage(as_text(as_json(output)))]
        return output

    def _chain_input(self, input: Json, history: list[Any], said: Any) -> Any:
        if isinstance(input, dict):
            return input
        keys = list(self.agent.get_input_jsonschema().get("properties", {}))
        if isinstance(getattr(self.agent, "bound", self.agent), BaseChatModel):
            return [*history, said]
        if "messages" in keys:
            return {"messages": [*history, said]}
        if hasattr(self.agent, "tools"):
            # An AgentExecutor lists no keys.
            keys = keys or ["input", "chat_history"]
        return {key: history if key in _HISTORY_KEYS else input for key in keys} or input
