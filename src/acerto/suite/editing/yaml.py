"""Values as YAML that a person would write, and that acerto's reader gives back unchanged."""

import json
import re

from acerto.model.values import Json
from acerto.suite.formats.yaml import scalar

_GROWING = ("world", "tools", "columns")
_SHORT = 80
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_PLAIN = re.compile(r"[\w$/(¿¡][^\n\t#]*(?<![\s:])")
# Text to acerto, but something else to a YAML 1.1 reader, such as the user's editor may have.
_AMBIGUOUS = re.compile(r"(?i)y|n|yes|no|on|off|[-+.\d_:]+|0[xo]\w+")


def flow(value: Json, in_brackets: bool = True) -> str:
    """Write a value as YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, str) and _may_be_plain(value, in_brackets):
        return value
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _may_be_plain(text: str, in_brackets: bool) -> bool:
    if not _PLAIN.fullmatch(text) or ": " in text or _UNSAFE.search(text) or _AMBIGUOUS.fullmatch(text):
        return False
    return isinstance(scalar(text), str) and not (in_brackets and re.search(r"[,:?\[\]{}]", text))


def block(value: Json, indent: int = 0) -> str:
    """Write a non-empty list or mapping in block style, with its first line already at column `indent`."""
    pairs = value.items() if isinstance(value, dict) else ((None, item) for item in value)
    return ("\n" + " " * indent).join(entry(key, item, indent) for key, item in pairs)


def entry(key: str | None, value: Json, indent: int, spread: bool = False) -> str:
    """`key: value`, or `- value` for no key. `spread` gives even a short mapping a line for each key."""
    # What starts on one line stays there, however much is added to it later.
    spread |= key in _GROWING and isinstance(value, dict)
    spread |= indent == 0 and key is not None and isinstance(value, list) and all(isinstance(v, dict) for v in value)
    return ("-" if key is None else f"{flow(key)}:") + after_head(value, indent, key is None, spread)


def after_head(value: Json, indent: int, dash: bool, spread: bool = False) -> str:
    """What follows the colon or the dash of an entry at column `indent`."""
    inner, line = " " * (indent + 2), flow(value, in_brackets=False)
    if isinstance(value, str) and _may_be_literal(value):
        lines = value.removesuffix("\n").split("\n")
        return (" |" if value.endswith("\n") else " |-") + "".join(f"\n{inner}{x}" if x else "\n" for x in lines)
    if isinstance(value, dict | list) and value and (spread or len(line) > _SHORT or "\\n" in line):
        return (" " if dash else f"\n{inner}") + block(value, indent + 2)
    return f" {line}"


def _may_be_literal(text: str) -> bool:
    body = text.removesuffix("\n")
    return "\n" in body and body == body.strip() and not _UNSAFE.search(body)
