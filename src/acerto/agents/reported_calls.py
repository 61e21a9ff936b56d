"""Tool calls as agents report them: a name, or the shapes of OpenAI, Anthropic, Google and LangChain."""

from acerto.model.errors import AgentError
from acerto.model.ledger import Call
from acerto.model.message import say
from acerto.model.values import Json, NotJson, Record, parse_json, shown

_WRAPPERS = ("function", "action", "functionCall", "function_call")
_NAMES = ("tool", "name", "tool_name", "toolName")
_ARGUMENTS = ("args", "arguments", "input", "toolInput", "tool_input", "parameters")
_REPLIES = ("reply", "result", "output", "observation")


def read_calls(reported: Json) -> list[Call]:
    if reported is None:
        return []
    if not isinstance(reported, list):
        return [_read_call(reported)]
    return [call for item in reported for call in read_calls(item)]


def _first(fields: Record, names: tuple[str, ...]) -> Json:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _read_call(item: Json) -> Call:
    fields = {"tool": item} if isinstance(item, str) else item if isinstance(item, dict) else {}
    if isinstance(inner := _first(fields, _WRAPPERS), dict):
        fields = {**fields, **inner}
    tool = _first(fields, _NAMES)
    if not isinstance(tool, str) or not tool or tool[0] in "[{":
        raise AgentError(say("a reported tool call has no tool's name: {call}", call=shown(item)))
    failed = (
        fields.get("error")
        or fields.get("is_error")
        or fields.get("ok") is False
        or fields.get("outcome") in ("failed", "rejected")
        or fields.get("status") in ("error", "failed")
    )
    reply = _first(fields, (*_REPLIES, "error"))
    args = _as_arguments(_first(fields, _ARGUMENTS))
    return Call(tool, args, "failed" if failed else "ok", reply=reply, reported=True)


def _as_arguments(value: Json) -> Record:
    if isinstance(value, str):
        try:
            value = parse_json(value or "{}")
        except (ValueError, NotJson):
            return {"input": value}
    return value if isinstance(value, dict) else {} if value is None else {"input": value}
