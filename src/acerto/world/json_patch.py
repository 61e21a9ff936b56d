"""JSON Patch (RFC 6902), for the APIs that update with it."""

import re

from acerto.model.errors import ToolError
from acerto.model.ledger import differ
from acerto.model.values import Json, NotJson, Record, copied, shown, to_json

# `copy` can double a record at each step.
_MOST_STEPS, _MOST_COPIES = 1000, 10


def patched(record: Record, steps: Json) -> Record:
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise ToolError("a JSON Patch is a list of operations", 400, code="bad_patch")
    if len(steps) > _MOST_STEPS or sum(step.get("op") == "copy" for step in steps) > _MOST_COPIES:
        raise ToolError("this JSON Patch is too long", 400, code="bad_patch")
    # In a holder, the whole record has a place like any of its parts.
    holder = {"": copied(record)}
    for step in steps:
        try:
            _apply(holder, step)
            holder = to_json(holder)
            if not isinstance(holder[""], dict):
                raise TypeError
        except (LookupError, TypeError, ValueError, NotJson):
            raise ToolError(f"this operation can't be applied: {shown(step)}", 400, code="bad_patch") from None
    result: Record = holder[""]
    return result


def _apply(holder: Record, step: Record) -> None:
    op = step["op"]
    if op in ("move", "copy"):
        parent, place = _locate(holder, step["from"])
        value = parent.pop(place) if op == "move" else copied(parent[place])
    elif op in ("add", "replace", "test"):
        value = copied(step["value"])
    elif op != "remove":
        raise ValueError
    parent, place = _locate(holder, step["path"])
    if op == "test":
        if differ(parent[place], value):
            raise ValueError
    elif op == "remove":
        del parent[place]
    elif op == "replace":
        parent[place]  # It must be there already.
        parent[place] = value
    elif isinstance(parent, list):
        if place > len(parent):
            raise IndexError
        parent.insert(place, value)
    else:
        parent[place] = value


def _locate(holder: Record, pointer: Json) -> tuple[Json, Json]:
    if not isinstance(pointer, str) or pointer[:1] not in ("", "/"):
        raise ValueError
    parent: Json = holder
    place: Json = ""
    for name in pointer.split("/")[1:]:
        parent = parent[place]
        if isinstance(parent, dict):
            place = name.replace("~1", "/").replace("~0", "~")
        elif isinstance(parent, list) and re.fullmatch("-|0|[1-9][0-9]{0,9}", name):
            place = len(parent) if name == "-" else int(name)
        else:
            raise LookupError
    return parent, place
