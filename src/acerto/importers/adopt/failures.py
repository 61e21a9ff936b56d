"""Reading what a tool returns when anything in it goes wrong, from its source."""

import ast
import inspect
import json
import textwrap
from contextlib import suppress
from typing import Any

from acerto.model.values import Json


class _NotPlain(Exception):
    """The value takes more than constants and text to make."""


def returned_on_error(function: Any) -> Json:
    """Its `fails_with`, for a function that is all one `try` and returns a plain value for any exception. Else None.

    No fault could raise out of such a function, so one that did would show a crash that can't happen.
    """
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        return None
    # Before the `try`, a docstring or a default can't fail.
    working = (step for step in getattr(definition, "body", ()) if any(isinstance(n, ast.Call) for n in ast.walk(step)))
    match list(working):
        case [ast.Try(handlers=[*_, ast.ExceptHandler(body=[*_, ast.Return(value=ast.expr() as value)]) as handler])]:
            if handler.type is None or ast.unparse(handler.type) in ("Exception", "BaseException"):
                with suppress(_NotPlain):
                    return _template(value)
    return None


def _template(node: ast.expr) -> Json:
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.Dict(keys=keys, values=values) if all(keys):
            return {str(_template(key)): _template(value) for key, value in zip(keys, values, strict=True) if key}
        case ast.List(elts=items):
            return [_template(item) for item in items]
        case ast.JoinedStr(values=parts):
            return "".join(_piece(part) for part in parts)
        case ast.Call(func=ast.Name(id="str" | "repr")):
            return "{{error}}"
        case ast.Call(func=ast.Attribute(value=ast.Name(id="json"), attr="dumps"), args=[value]):
            return json.dumps(_template(value), ensure_ascii=False)
    raise _NotPlain


def _piece(part: ast.expr) -> str:
    """Of an f-string. What it fills in is nearly always the exception, and otherwise an argument."""
    return str(part.value) if isinstance(part, ast.Constant) else "{{error}}"
