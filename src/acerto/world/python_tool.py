"""A tool that is the user's function: `fn(state, **args)`."""

import inspect
from collections.abc import ItemsView, KeysView, ValuesView
from types import GeneratorType, NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from acerto.model.errors import ToolError, UsageError
from acerto.model.message import say
from acerto.model.values import Json, Record, copied, to_json
from acerto.runtime.evaluating import in_trial
from acerto.suite.functions import load_function
from acerto.world.state_view import StateView
from acerto.world.tool import JSON_TYPES, Rejected, Tool, Transaction, wait_for

_LAZY = (ValuesView, KeysView, ItemsView, GeneratorType)
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class PythonTool(Tool):
    blocking = True
    may_read = True
    reaches_out = True

    def __post_init__(self) -> None:
        self._function = load_function(str(self.spec.python), self.folder)
        try:
            self._signature = inspect.signature(self._function, eval_str=True)
        except Exception:  # An annotation may name something that exists only for a type checker.
            self._signature = inspect.signature(self._function)
        try:
            self._signature.bind_partial(None)
        except TypeError:
            raise UsageError(say("`{name}` must take `(state, **args)`.", name=self.spec.python)) from None

    def describe(self) -> str:
        return inspect.getdoc(self._function) or super().describe()

    def infer_parameters(self) -> Record:
        named = [p for p in list(self._signature.parameters.values())[1:] if p.kind in _NAMED]
        return {
            "properties": {p.name: _schema_of(p.annotation) for p in named},
            "required": [p.name for p in named if p.default is p.empty],
        }

    def run(self, transaction: Transaction, args: Record) -> Json:
        try:
            self._signature.bind(None, **args)
        except TypeError as error:
            raise ToolError(str(error), 400, code="bad_request") from None
        self.enforce_rules(args)
        state, outside = StateView(transaction), in_trial.set(True)
        try:
            returned = self._function(state, **copied(args))
            returned = wait_for(returned) if inspect.iscoroutine(returned) else returned
        except ToolError as error:
            if error.status == 422:
                raise Rejected(str(error), error.code) from None
            raise
        finally:
            in_trial.reset(outside)
        reply = to_json(list(returned) if isinstance(returned, _LAZY) else returned)
        earlier = len(transaction.writes)
        state.commit()
        self.enforce_rules_on(transaction.writes[earlier:])
        return reply


def _schema_of(annotation: Any) -> Record:
    origin, parts = get_origin(annotation), [part for part in get_args(annotation) if part is not NoneType]
    if origin in (Union, UnionType):
        return _schema_of(parts[0]) if len(parts) == 1 else {}
    if origin is Literal:
        return {"enum": to_json(parts)}
    if list in (origin, annotation):
        return {"type": "array", "items": _schema_of(parts[0]) if parts else {}}
    name = (
        "integer"
        if annotation is int
        else next((n for t, n in JSON_TYPES.items() if t is (origin or annotation)), None)
    )
    return {"type": name} if name else {}
