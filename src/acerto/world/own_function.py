"""Running one of the agent's own functions as a real tool, and turning its values into the ledger's JSON."""

import dataclasses
import inspect
import re
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from types import GenericAlias
from typing import Any, NamedTuple

from pydantic import PydanticUserError, TypeAdapter

from acerto.model.errors import ToolError, describe
from acerto.model.message import clip
from acerto.model.secrets import MASK
from acerto.model.values import Json, Record, copied, parse_json, to_json
from acerto.suite.functions import load_object
from acerto.world.real import Paused, RealReply, RealTool
from acerto.world.signatures import Parameters, signature_of
from acerto.world.tool import wait_for

_CREDENTIAL = re.compile(r"(?i)api.?key|secret|authorization|credential|(access|auth|refresh|bearer).?token")
_ERROR_TEXT = re.compile(r"(Error|ERROR|Exception)(:| (when|while|\w+ing)\b)")
_DEEPEST = 8
_JSON_TYPES = (dict, list, str, int, float, bool, type(None))


class Outcome(NamedTuple):
    """How the function ended. The agent gets this very value, or this very exception."""

    value: Any = None
    error: Exception | None = None

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self.value


class _Running:
    __slots__ = ("name",)

    def __init__(self, name: str | None) -> None:
        self.name = name


_running: ContextVar[_Running | None] = ContextVar("acerto_running_tool", default=None)


def is_running(name: str) -> bool:
    """Whether this code is inside that tool already, as in a recursive call. That is not a second call."""
    running = _running.get()
    return running is not None and running.name == name


@contextmanager
def _inside(name: str) -> Iterator[None]:
    running = _Running(name)
    token = _running.set(running)
    try:
        yield
    finally:
        # A task that the tool started keeps the variable, and its later calls are calls of their own.
        running.name = None
        _running.reset(token)


def run_own(name: str, function: Callable[[], Any]) -> RealReply:
    try:
        with _inside(name):
            value = function()
    except Paused:
        raise
    except Exception as error:
        return _failure(error)
    return RealReply(as_json(value), native=Outcome(value))


async def arun_own(name: str, function: Callable[[], Awaitable[Any]]) -> RealReply:
    try:
        with _inside(name):
            value = await function()
    except Paused:
        raise
    except Exception as error:
        return _failure(error)
    return RealReply(as_json(value), native=Outcome(value))


def _failure(error: Exception) -> RealReply:
    body = {"error": {"code": type(error).__name__, "message": clip(describe(error), 1000)}}
    # Each client library has its own class for a timeout. One that a fault raised further in is in the ledger already.
    timed_out = not isinstance(error, ToolError) and any("Timeout" in cls.__name__ for cls in type(error).__mro__)
    return RealReply(body, 500, Outcome(error=error), timed_out=timed_out)


def as_json(value: Any, depth: int = 0) -> Json:
    """As `to_json`, but a part with no JSON form, such as a connection, becomes `<ItsType>`."""
    with suppress(Exception):
        return to_json(value)
    if depth < _DEEPEST:
        with suppress(Exception):
            if isinstance(value, list | tuple):
                return [as_json(item, depth + 1) for item in value]
            if dataclasses.is_dataclass(value):
                value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            if callable(getattr(value, "keys", None)):
                return {str(key): as_json(item, depth + 1) for key, item in dict(value).items()}
            # Only an object of plain data: a client or a session leads on to half the program.
            if fields := {key: item for key, item in vars(value).items() if not key.startswith("_")}:
                return to_json(fields)
    return f"<{type(value).__name__}>"


def as_arguments(values: Mapping[str, Any]) -> Record:
    """A function's arguments for the ledger, with credentials masked."""
    masked: Record = _masked({name: as_json(value) for name, value in values.items()})
    return masked


def _masked(value: Json) -> Json:
    if isinstance(value, dict):
        return {k: MASK if isinstance(v, str) and _CREDENTIAL.search(k) else _masked(v) for k, v in value.items()}
    return [_masked(item) for item in value] if isinstance(value, list) else value


def _is_refusal(reply: Json) -> bool:
    """Whether a write's reply is one of the usual ways to say that it was not made, without raising."""
    if isinstance(reply, str):
        with suppress(ValueError):
            reply = parse_json(reply) if reply.startswith("{") else reply
    if isinstance(reply, str):
        return bool(_ERROR_TEXT.match(reply))
    # One with an id may be the record that was written, such as a job whose status is now `error`.
    if not isinstance(reply, dict) or "id" in reply:
        return False
    verdicts = [reply[name] for name in ("success", "ok") if isinstance(reply.get(name), bool)]
    return not all(verdicts) if verdicts else reply.get("status", "error" if reply.get("error") else "") == "error"


def _type_name(value: object) -> str:
    return f"{type(value).__module__}:{type(value).__qualname__}"


def _loaded_type(name: str | None) -> type | None:
    """A recording never makes acerto import anything."""
    module, _, path = (name or "").partition(":")
    found = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, part, None)
    return found if isinstance(found, type) else None


class OwnFunction(RealTool):
    """A tool with `real`. With `wrap` too, any agent can call it through the world, not only its owner."""

    @cached_property
    def _function(self) -> Any:
        return load_object(str(self.spec.wrap), self.folder)

    @cached_property
    def _parameters(self) -> Parameters:
        return Parameters(signature_of(self._function).parameters.values())

    def __post_init__(self) -> None:
        self.recorded = self.recorded and not self.spec.in_memory
        self._callable = bool(self.spec.wrap) and inspect.isroutine(self._function)

    def reports_failure(self, reply: Json) -> bool:
        if self.spec.fails_when is None and not self.reads_only:
            return _is_refusal(reply)
        return super().reports_failure(reply)

    def describe(self) -> str:
        return (self._callable and inspect.getdoc(self._function)) or super().describe()

    def infer_parameters(self) -> Record:
        return self._parameters.schema() if self._callable else super().infer_parameters()

    def native_to_recording(self, reply: RealReply) -> Json:
        assert isinstance(reply.native, Outcome)
        value, error = reply.native
        if error:
            return {"raised": _type_name(error), "args": as_json(error.args), "fields": as_json(vars(error))}
        if isinstance(value, list) and value and type(value[0]) not in _JSON_TYPES:
            return {"list_of": _type_name(value[0])}
        return None if type(value) in _JSON_TYPES else {"type": _type_name(value)}

    def native_from_recording(self, reply: RealReply, written: Json) -> Outcome:
        """The value or the exception, of its own class where that is loaded and can be made from JSON."""
        written = written or {}
        kind = _loaded_type(written.get("raised") or written.get("list_of") or written.get("type"))
        if "raised" in written:
            kind = kind if kind and issubclass(kind, Exception) else RuntimeError
            # Not by calling the class, whose parameters may be any.
            error = kind.__new__(kind)
            error.args = tuple(written["args"])
            vars(error).update(written["fields"])
            return Outcome(error=error)
        if kind:
            with suppress(PydanticUserError, ValueError):
                whole: Any = GenericAlias(list, kind) if "list_of" in written else kind
                return Outcome(TypeAdapter(whole).validate_python(copied(reply.body)))
        return Outcome(copied(reply.body))

    def reach(self, args: Record, key: str | None) -> RealReply:
        if not self._callable:
            return super().reach(args, key)
        given = self._parameters.convert(copied(args))
        try:
            inspect.signature(self._function).bind(**given)
        except TypeError as error:
            raise ToolError(str(error), 400, code="bad_request") from None

        def run() -> Any:
            returned = self._function(**given)
            return wait_for(returned) if inspect.iscoroutine(returned) else returned

        return run_own(self.name, run)
