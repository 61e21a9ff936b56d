"""The test form: its fields, and how they map to a case's keys.

Only a field that was changed is written, so whatever else the case holds, in whichever style, stays.
"""

from typing import Any, TypeAlias

from msgspec import Struct

from acerto.checks.kinds import CHECKS
from acerto.model.message import say
from acerto.model.values import Json, Record, as_text, copied
from acerto.suite.editing.cases import REMOVE
from acerto.web.errors import Unprocessable

_SHOWN_KEYS = frozenset(
    {"id", "name", "input", "messages", "vars", "samples", "expected", "expect", "critical", "active", "generated"}
    | {"faults", "deliver", "overlap"}
)
_TEXT_CHECKS = {"should_happen": "means", "contains": "contains"}
_TOOL_CHECKS = {"must_run": "calls", "must_not_run": "never_calls"}
_LIST_CHECKS = ("changes", "requires")
# With one of these a check means something other than the form's field would say.
_TWISTS = frozenset({"not", "at"})

_Entries: TypeAlias = list[Record]


class CaseForm(Struct, forbid_unknown_fields=True):
    """The fields of the test editor. None leaves a field as it is."""

    name: str | None = None
    messages: list[str] | None = None
    # For each message, its index among the test's messages when the form was opened, or None for a new one.
    origins: list[int | None] | None = None
    # In place of messages, for an agent that takes an object.
    input: dict[str, Any] | None = None
    should_happen: str | None = None
    contains: str | None = None
    expected: str | None = None
    must_run: list[str] | None = None
    must_not_run: list[str] | None = None
    vars: dict[str, Any] | None = None
    samples: dict[str, Any] | None = None
    critical: bool | None = None
    active: bool | None = None
    # In place of all the above, for a row of a table.
    cells: dict[str, str] | None = None
    revision: str | None = None
    # As in a suite. `changes` is false where they are not checked, and [] where nothing may change.
    changes: list[dict[str, Any]] | bool | None = None
    optional: bool | None = None
    requires: list[dict[str, Any]] | None = None
    faults: list[dict[str, Any]] | None = None
    deliver: int | None = None
    overlap: bool | None = None


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _holder(entries: _Entries, key: str) -> Record | None:
    """Find the entry of `expect` that a form field edits."""
    plain = [entry for entry in entries if key in entry and _TWISTS.isdisjoint(entry)]
    return next((entry for entry in plain if key not in _TEXT_CHECKS.values() or isinstance(entry[key], str)), None)


def _text_of(message: Json) -> str:
    return as_text(message["say"] if isinstance(message, dict) else message)


def read_draft(written: Record) -> CaseForm:
    draft = CaseForm(
        name=as_text(written.get("name") or ""),
        expected=as_text(written["expected"]) if "expected" in written else "",
        vars=written.get("vars") or {},
        samples=written.get("samples") or {},
        critical=written.get("critical", False),
        active=written.get("active", True),
        faults=_listed(written.get("faults")),
        deliver=written.get("deliver", 1),
        overlap=written.get("overlap", False),
    )
    opening = written.get("input")
    if isinstance(opening, dict):
        draft.input = opening
    elif isinstance(opening, str | None) and not (written.get("user") or written.get("steps")):
        draft.messages = [_text_of(message) for message in _listed(written.get("messages") or opening)]
    entries = _listed(written.get("expect"))
    for field, key in _TEXT_CHECKS.items():
        setattr(draft, field, (_holder(entries, key) or {}).get(key, ""))
    for field, key in _TOOL_CHECKS.items():
        setattr(draft, field, [n for n in _listed((_holder(entries, key) or {}).get(key)) if isinstance(n, str)])
    changes = _holder(entries, "changes")
    draft.changes = _listed(changes["changes"]) if changes else False
    draft.optional = bool(changes and changes.get("optional"))
    draft.requires = rules_in_expect(entries)
    return draft


def rules_in_expect(expect: Json) -> list[Record]:
    return _listed((_holder(_listed(expect), "requires") or {}).get("requires"))


def unshown_parts(written: Record) -> tuple[Record, _Entries]:
    """The keys and the checks of a test that the form has no field for."""
    entries, shown = _listed(written.get("expect")), [*_TEXT_CHECKS.values(), *_TOOL_CHECKS.values()]
    checks = []
    for entry in entries:
        rest = dict(entry)
        for key in (key for key in shown if entry is _holder(entries, key)):
            rest[key] = [item for item in _listed(entry[key]) if not isinstance(item, str)]
        for key in (key for key in _LIST_CHECKS if entry is _holder(entries, key)):
            rest = {name: value for name, value in rest.items() if name not in (key, "optional")}
        checks.append({key: value for key, value in rest.items() if value != [] or key not in shown})
    keys = {key: value for key, value in written.items() if key not in _SHOWN_KEYS}
    return keys, [check for check in checks if check]


def message_checks(written: Record) -> list[_Entries]:
    """The checks that each message has of its own."""
    return [_listed(each.get("expect")) if isinstance(each, dict) else [] for each in _listed(written.get("messages"))]


def changed_keys(written: Record, draft: CaseForm, opened: Record | None = None) -> Record:
    """The keys of the case that the draft changes. `REMOVE` removes one. `opened` is what `origins` refers to."""
    saved = read_draft(written)

    def differs(field: str) -> bool:
        new, old = getattr(draft, field), getattr(saved, field)
        if field in _TOOL_CHECKS and new is not None:
            return set(new) != set(old)
        # A browser gives every line break back as \n.
        return new is not None and as_text(new) != as_text(old) and new != _as_typed(old)

    keys: Record = {"name": draft.name or REMOVE} if differs("name") else {}
    if differs("messages") or (draft.origins and "messages" in written):
        keys |= _opening(written, draft, opened or written)
    elif differs("input"):
        keys |= {"input": draft.input, "messages": REMOVE}
    keys |= {f: getattr(draft, f) or REMOVE for f in ("vars", "samples", "expected", "critical") if differs(f)}
    keys |= {f: getattr(draft, f) or REMOVE for f in ("faults", "overlap") if differs(f)}
    if differs("deliver"):
        keys["deliver"] = REMOVE if draft.deliver == 1 else draft.deliver
    if differs("active"):
        keys["active"] = REMOVE if draft.active else False
    if checks := [field for field in (*_TEXT_CHECKS, *_TOOL_CHECKS, *_LIST_CHECKS, "optional") if differs(field)]:
        keys["expect"] = with_checks(written.get("expect"), {field: getattr(draft, field) for field in checks})
    return keys


def _as_typed(value: Json) -> Json:
    if isinstance(value, list):
        return [_as_typed(item) for item in value]
    return value.replace("\r\n", "\n") if isinstance(value, str) else value


def _opening(written: Record, draft: CaseForm, opened: Record) -> Record:
    """The test's messages after the edit, each with the checks that it had."""
    texts, old = draft.messages or [], _listed(written.get("messages"))
    if len(texts) == 1 and "messages" not in written:
        return {"input": texts[0]}
    if draft.origins is None:
        origins = _guess_origins(old, texts)
        if None in origins and any(isinstance(each, dict) for index, each in enumerate(old) if index not in origins):
            raise Unprocessable(
                say("A message has its own checks, and it is not clear which. Remove or edit one message at a time.")
            )
    else:
        # Where someone else has saved since, a message that is still there has the checks that it has now.
        shown = _listed(opened.get("messages"))
        now = _guess_origins(old, [_as_typed(_text_of(each)) for each in shown])
        old = [each if index is None else old[index] for each, index in zip(shown, now, strict=True)]
        origins = [index if index in range(len(old)) else None for index in draft.origins]
    if len(origins) != len(texts):
        raise Unprocessable(say("`origins` needs one entry for each message."))
    messages = []
    for text, index in zip(texts, origins, strict=True):
        source = text if index is None else old[index]
        if text in (_text_of(source), _as_typed(_text_of(source))):
            messages.append(source)
        else:
            messages.append({**source, "say": text} if isinstance(source, dict) else text)
    return {"input": REMOVE, "messages": messages or REMOVE}


def _guess_origins(old: list[Json], texts: list[str]) -> list[int | None]:
    """Match texts with messages: by the same words, or by their place if no message was added or removed."""
    unused = list(range(len(old)))
    origins: list[int | None] = []
    for text in texts:
        origins.append(next((i for i in unused if _as_typed(_text_of(old[i])) == _as_typed(text)), None))
        unused = [index for index in unused if index != origins[-1]]
    if len(old) != len(texts):
        return origins
    return [place if index is None and place in unused else index for place, index in enumerate(origins)]


def with_checks(written: Json, fields: Record) -> Json:
    """An `expect` with these fields of the form put in. `REMOVE` if no check is left."""
    entries: _Entries = copied(_listed(written))
    as_mapping = not isinstance(written, list)
    for field, value in fields.items():
        key = (_TEXT_CHECKS | _TOOL_CHECKS).get(field, field)
        holder = _holder(entries, "changes" if field == "optional" else key)
        if field == "optional" and not holder:
            continue
        if holder and field in _TOOL_CHECKS:
            # A call with arguments is not among the form's picks, and stays.
            kept = [item for item in _listed(holder[key]) if not isinstance(item, str) or item in value]
            value = kept + [name for name in value if name not in kept]
        # For `changes`, an empty list is a check too.
        given = value is not False if field == "changes" else bool(value)
        if holder and given:
            # A lone change or rule that was not in a list stays so.
            holder[key] = value[0] if isinstance(holder.get(key), dict) and len(value) == 1 else value
        elif holder:
            for name in (key, "optional", "ignore") if key == "changes" and "same_effect" not in holder else (key,):
                holder.pop(name, None)
        elif given and as_mapping and len(entries) == 1 and key not in entries[0] and set(entries[0]) <= set(CHECKS):
            entries[0][key] = value
        elif given:
            # On its own, so that another check's options don't come to apply to it.
            entries.append({key: value})
    entries = [entry for entry in entries if not set(entry).isdisjoint(CHECKS)]
    return (entries[0] if as_mapping and len(entries) == 1 else entries) or REMOVE
