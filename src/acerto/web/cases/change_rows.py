"""“What should change”: a test's `changes` as rows of the form, and back."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

from acerto.checks.matching.syntax import mappings_in
from acerto.model.ledger import net_writes
from acerto.model.message import clip, say
from acerto.model.trial import Trial
from acerto.model.values import Json, NotJson, Record, as_text, copied, is_number, parse_json
from acerto.studies.ledger import writes_of
from acerto.suite.spec.base import Invalid
from acerto.suite.suite import Suite
from acerto.web.errors import Unprocessable
from acerto.web.workspace.columns import cell_text, columns_of, reader_for

KINDS = {
    "create": say("A row is added to"),
    "update": say("A row is changed in"),
    "delete": say("A row is removed from"),
}
MATCHERS = {
    "is": say("is"),
    "~not": say("is not"),
    "~contains": say("contains"),
    "~ignore_case": say("is, in any letter case"),
    "~gte": say("is at least"),
    "~lte": say("is at most"),
    "~gt": say("is more than"),
    "~lt": say("is less than"),
    "~exists": say("has any value"),
    "json": say("matches this JSON"),
}
_ON_TEXT = ("~contains", "~ignore_case")
_BOUNDS = ("~gte", "~lte", "~gt", "~lt")
# `~exists` alone would take an empty text for a value.
_FILLED: Record = {"~not": {"~one_of": [None, ""]}}
_FIELDS_KEY = {"create": "with", "update": "set"}


class Condition(NamedTuple):
    column: str = ""
    matcher: str = "is"
    text: str = ""
    # What was written, as JSON. It is kept as it is while the row still shows it.
    was: str = ""


@dataclass
class ChangeRow:
    kind: str = "create"
    table: str = ""
    id: str = ""
    conditions: list[Condition] = field(default_factory=list)


def columns_by_table(suite: Suite) -> dict[str, dict[str, str]]:
    """Everything that a change may name, with the kinds of its columns. A tool that only records has a table too."""
    if not suite.world:
        return {}
    tables = {name: columns_of(table) for name, table in suite.world.base.items()}
    for name, tool in suite.world.tools.items():
        if tool.kind == "action":
            schemas = (tool.parameters or {}).get("properties") or {}
            tables[name] = {
                each: "text" if schema == {"type": "string"} else "json" for each, schema in schemas.items()
            }
    return tables


def rows_of(changes: list[Record]) -> list[ChangeRow]:
    rows = []
    for change in changes:
        kind = next(kind for kind in KINDS if kind in change)
        wanted = change.get("with") or change.get("set") or {}
        conditions = [Condition(name, *_shown(value), as_text([value])) for name, value in wanted.items()]
        rows.append(ChangeRow(kind, change[kind], cell_text(change.get("id")), conditions))
    return rows


def _shown(wanted: Json) -> tuple[str, str]:
    matcher, value = next(iter(wanted.items())) if isinstance(wanted, dict) and len(wanted) == 1 else ("is", wanted)
    if wanted == _FILLED:
        return "~exists", ""
    if matcher == "~one_of" and len(value) == 2 and as_text(value[0]) == value[1]:
        return "is", value[1]
    if matcher in MATCHERS and matcher not in ("~exists", "json") and isinstance(value, str | int | float):
        return ("json", as_text(wanted)) if wanted == {"is": value} else (matcher, cell_text(value))
    return "json", "null" if wanted is None else as_text(wanted)


def changes_in(rows: list[ChangeRow], suite: Suite, saved: list[Record]) -> list[Record]:
    """The rows as `changes`. A row that shows one of `saved` is that change, exactly as it was written."""
    if not rows:
        raise Unprocessable(say("Add a change under “What should change”, or choose “Nothing”."))
    shown, tables = rows_of(saved), columns_by_table(suite)
    for row in rows:
        if row not in shown:
            _check_id(row, suite)
    return [saved[shown.index(row)] if row in shown else _change(row, tables.get(row.table, {})) for row in rows]


def _check_id(row: ChangeRow, suite: Suite) -> None:
    table = suite.world.base.get(row.table) if suite.world else None
    if row.kind == "create" or not (row.id and table and table.records) or row.id in table.records:
        return
    # A variable or a test's own rows can give an id that the table lacks.
    if "{{" not in row.id and not any(row.table in (case.state or ()) for case in suite.cases):
        message = say(
            "“{table}” has no row {id}. Check the id, or add the row under Data.", table=row.table, id=clip(row.id, 60)
        )
        raise Unprocessable(message)


def _change(row: ChangeRow, columns: dict[str, str]) -> Record:
    if row.kind not in KINDS or not row.table:
        raise Unprocessable(say("Choose a table for each change. If there is none yet, add it under Data first."))
    if row.kind != "create" and not row.id:
        raise Unprocessable(say("Say which row of “{table}” changes, by its id.", table=row.table))
    change: Record = {row.kind: row.table} | ({} if row.kind == "create" else {"id": row.id})
    if row.kind == "delete":
        return change
    wanted: Record = {}
    for condition in row.conditions:
        name, value = condition.column, _wanted(condition, row.table, columns)
        if name in wanted:
            both = [each if isinstance(each, dict) else {"~one_of": [each]} for each in (wanted[name], value)]
            if both[0].keys() & both[1].keys():
                raise Unprocessable(say("“{column}” has two conditions of one kind. Remove one.", column=name))
            value = both[0] | both[1]
        wanted[name] = value
    if row.kind == "update" and not wanted:
        raise Unprocessable(say("Say which columns of row {id} change, and to what.", id=clip(row.id, 60)))
    return change | ({_FIELDS_KEY[row.kind]: wanted} if wanted else {})


def _wanted(condition: Condition, table: str, columns: dict[str, str]) -> Json:
    column, matcher, text, was = condition
    if not column or matcher not in MATCHERS:
        raise Unprocessable(say("The row with “{text}” has no name. Name it, or remove it.", text=clip(text, 40)))
    written = _json_or_none(was)
    if isinstance(written, list) and written and _shown(written[0]) == (matcher, text):
        return written[0]
    if column not in columns and (close := get_close_matches(column.lower(), columns, n=1, cutoff=0.8)):
        raise Unprocessable(
            say(
                "“{table}” has no column “{column}”. Did you mean “{close}”?",
                table=table,
                column=column,
                close=close[0],
            )
        )
    if matcher == "~exists":
        return copied(_FILLED)
    try:
        value = _value(matcher, text, columns.get(column, "json"))
    except Invalid as error:
        values = {"column": column, "text": clip(text, 40), "cause": error.message}
        raise Unprocessable(say("“{column}” can't be compared with “{text}”. {cause}", **values)) from None
    return value if matcher in ("is", "json") else {matcher: value}


def _value(matcher: str, text: str, kind: str) -> Json:
    """What was typed, as the kind of value that the column holds."""
    if not text.strip():
        raise Invalid(say("Write a value, or remove the condition."))
    if matcher == "json":
        if _json_or_none(text) is None and text.strip() != "null":
            raise Invalid(say("It is not JSON."))
        return parse_json(text)
    if matcher in _ON_TEXT:
        if kind in ("number", "boolean"):
            raise Invalid(say("It doesn't hold text. Choose another comparison, such as “is”."))
        return text
    if matcher in _BOUNDS:
        try:
            number = reader_for("number", [text])(text)
        except Invalid:
            return reader_for("date", [text])(text)
        if kind == "text":
            raise Invalid(say("It holds text. Make it a column of numbers, under Data."))
        return number
    if kind != "json":
        return reader_for(kind, [text])(text)
    # With no kind to go by, an agent may rightly send 40 or "40".
    spelt = _json_or_none(text)
    return {"~one_of": [spelt, text]} if is_number(spelt) or isinstance(spelt, bool) else text


def _json_or_none(text: str) -> Json:
    try:
        return parse_json(text)
    except (ValueError, NotJson):
        return None


def changes_made(trial: Trial, suite: Suite) -> list[Record]:
    """What a trial or a chat did to the world, as `changes`."""
    changes = []
    for write in net_writes(writes_of(trial)):
        if write.before is None and write.after is None:
            continue
        table = suite.world.base.get(write.collection) if suite.world else None
        after, key = write.after or {}, table.key if table else "id"
        wanted = {name: _exactly(after, name) for name in write.changed_fields() if name != key}
        change: Record = {write.kind: write.collection} | ({} if write.kind == "create" else {"id": write.id})
        if write.kind == "update" or (wanted and write.kind == "create"):
            change[_FIELDS_KEY[write.kind]] = wanted
        changes.append(change)
    return changes


def _exactly(record: Record, name: str) -> Json:
    # An agent's value that has a `~` key would be read as a matcher.
    if name not in record or any(key.startswith("~") for part in mappings_in(record[name]) for key in part):
        return {"~exists": name in record}
    return record[name]
