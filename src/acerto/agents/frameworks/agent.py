"""Running a framework's object as an agent: its context, its conversations, and its tools' places in the world."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from types import GenericAlias, NoneType
from typing import Any

from pydantic import TypeAdapter, ValidationError

from acerto.agents.context import Context
from acerto.agents.frameworks.framework import Chat, FoundTool, Framework, routers
from acerto.agents.own_tools.router import AgentTrial
from acerto.agents.own_tools.scope import AgentScope
from acerto.model.errors import UsageError
from acerto.model.message import Message, listed, say
from acerto.model.values import Json, Record, copied
from acerto.suite.functions import load_function
from acerto.suite.sections.world import WorldPlan
from acerto.world.current import current_trial

_READS = re.compile(
    "get|list|find|search|look|lookup|read|fetch|query|retrieve|check|show|view|describe|count|calculate"
    "|buscar|consultar|obtener|listar|leer|ver"
)
_WRITES = re.compile(
    "create|update|delete|set|send|add|remove|cancel|write|save|insert|post|refund|pay|charge|book|issue|publish"
    "|crear|actualizar|borrar|eliminar|enviar|agregar|cancelar|guardar|reembolsar|pagar|cobrar|reservar"
)


class FrameworkAgent:
    def __init__(self, framework: Framework, scope: AgentScope, context: Callable[..., Any] | None) -> None:
        self._framework = framework
        self._context = context
        routers.append(scope.router)
        scope.patches.callback(routers.remove, scope.router)
        scope.patches.enter_context(framework.patch)

    async def reply(self, input: Json) -> Any:
        trial = current_trial()
        assert isinstance(trial, AgentTrial)
        conversation = trial.conversation
        # Every call is seen, so none reported means that none was made.
        conversation.reported_calls = []
        if "chat" not in conversation.memory:
            conversation.memory["chat"] = Chat(trial, await self._new_context(trial))
        return await self._framework.reply(input, conversation.memory["chat"])

    async def _new_context(self, trial: AgentTrial) -> Any:
        if self._context is None:
            return None
        made = self._context(Context(trial.conversation)) if _takes_ctx(self._context) else self._context()
        return await made if inspect.isawaitable(made) else made


def context_maker(given: str | Record | None, framework: Framework, folder: Path) -> Callable[..., Any] | None:
    """The function that makes each conversation's context, from the suite's `context`."""
    if not isinstance(given, dict):
        return load_function(given, folder) if given else None
    kind = framework.context_type()
    try:
        context_from(given, kind)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(
            say(
                "`context` doesn't fit the agent's {kind}: {field}: {cause}.",
                kind=getattr(kind, "__name__", str(kind)),
                field=".".join(map(str, first["loc"][1:])) or "context",
                cause=first["msg"],
            )
        ) from None
    return lambda: context_from(given, kind)


def context_from(values: Record, kind: Any) -> Any:
    """An object of the agent's class of context, or a plain dict where it names none. Raises ValidationError."""
    if kind in (None, NoneType, object, Any):
        return copied(values)
    # Inside a tuple, since pydantic takes no settings for a model or a dataclass on its own.
    wrapped: Any = GenericAlias(tuple, kind)
    adapter = TypeAdapter(wrapped, config={"arbitrary_types_allowed": True})
    return adapter.validate_python([copied(values)])[0]


def _takes_ctx(make: Callable[..., Any]) -> bool:
    try:
        first = next(iter(inspect.signature(make).parameters.values()), None)
    except ValueError:  # `dict` and a TypedDict have no signature.
        return False
    positional = first is not None and first.kind in (first.POSITIONAL_ONLY, first.POSITIONAL_OR_KEYWORD)
    return first is not None and positional and (first.default is first.empty or first.name == "ctx")


def _words(name: str) -> list[str]:
    return re.split(r"[_.-]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def seems_to_write(name: str) -> bool:
    """A guess from a tool's name, for a person to review. It never decides what runs."""
    words = _words(name)
    # After a reading verb, these words are nouns, as in `get_refund`. But not in `find_and_refund` or `check_in`.
    if _READS.fullmatch(words[0]):
        return not {"and", "or", "y"}.isdisjoint(words) or words[:2] in (["check", "in"], ["check", "out"])
    return any(map(_WRITES.fullmatch, words))


def seems_to_read(name: str) -> bool:
    words = _words(name)
    # Most of these verbs may be nouns later in a name, as in `mark_read` or `reset_count`.
    reads = _READS.fullmatch(words[0]) or not {"search", "lookup", "get"}.isdisjoint(words)
    return bool(reads) and not seems_to_write(name)


def tools_problem(framework: Framework, world: WorldPlan | None, all_real: bool) -> Message | None:
    """Why the world can't stand in front of this agent's tools, if so."""
    named = world.tools if world else {}
    found = {tool.name: tool for tool in framework.tools()}
    for name, tool in found.items():
        if tool.hosted and name in named and named[name].real != "read":
            return say(
                "acerto can't stand in front of `{name}`. If it only reads, give it `real: read`. "
                "Otherwise leave it out of the world, and give the agent `real: write`.",
                name=name,
            )
    missing = [tool for name, tool in found.items() if name not in named]
    # An MCP service's tools are known only once it has started.
    if all_real or not missing or (world and any(service.mcp for service in world.spec.services.values())):
        return None
    return say(
        "The world doesn't name the agent's tools {names}, so none may run. Add these lines, and check each: "
        "`real: read` and `real: write` run the tool, and `action: true` only records its calls.\n{lines}\n"
        "Or give the agent `real: write`, which runs them all as they are.",
        names=listed([tool.name for tool in missing]),
        lines="\n".join(["world:", "  tools:", *map(_line_for, missing)]),
    )


def _line_for(tool: FoundTool) -> str:
    return f"    {tool.name}: {{{'real: read' if tool.hosted or seems_to_read(tool.name) else 'action: true'}}}"
