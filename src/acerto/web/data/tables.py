"""A world's collections as tables: reading one for the editor, and saving it where the state is written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from acerto.model.message import clip, listed, say
from acerto.model.state import Collection
from acerto.model.values import Json, Record, as_text
from acerto.suite.editing import cases as editing
from acerto.suite.editing.cases import REMOVE, Edit
from acerto.suite.formats.document import read_document
from acerto.suite.formats.yaml import KeyPath
from acerto.suite.spec.base import Invalid
from acerto.suite.suite import Suite
from acerto.web.cases.usage import refuse_if_parts_used, refuse_if_used
from acerto.web.errors import Conflict, NotFound, Unprocessable
from acerto.web.workspace.columns import KINDS, cell_text, columns_of, kind_of, reader_for
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.saving import revision_of, save
from acerto.web.workspace.undo import free_path

_NAME = re.compile(r"\w([\w .-]{0,58}\w)?")


class Column(NamedTuple):
    name: str
    kind: str = "text"
    # Its name in the saved table; empty for a new one.
    was: str = ""


class Row(NamedTuple):
    # Its id in the saved table; empty for a new one.
    was: str
    id: str
    cells: list[str]


@dataclass
class TableForm:
    """The table editor, which shows a page of a long table. Rows and columns that it did not open stay."""

    name: str = ""
    key: str = "id"
    columns: list[Column] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    opened_rows: list[str] = field(default_factory=list)
    opened_columns: list[str] = field(default_factory=list)
    revision: str = ""


def tables_of(suite: Suite) -> dict[str, Collection]:
    """The collections that a person can fill. Those that only record a tool's calls, or hold files, are left out."""
    if not suite.world:
        return {}
    written, tools = _written_state(suite), suite.world.tools.values()
    used = {*written, *(tool.collection for tool in tools), *(suite.world.api.collections if suite.world.api else ())}
    return {name: collection for name, collection in suite.world.base.items() if name in used}


def find_table(suite: Suite, name: str) -> Collection:
    table = tables_of(suite).get(name)
    if table is None:
        raise NotFound(say("There is no table “{name}”. Someone may have deleted it.", name=clip(name, 60)))
    return table


def table_revision(table: Collection) -> str:
    return revision_of([table.records, dict(table.columns)])


def form_of(table: Collection, start: int, end: int) -> TableForm:
    kinds, shown = columns_of(table), list(table.records.items())[start:end]
    return TableForm(
        name=table.name,
        key=table.key,
        columns=[Column(name, kind, name) for name, kind in kinds.items()],
        rows=[Row(id, id, [cell_text(record.get(name)) for name in kinds]) for id, record in shown],
        opened_rows=[id for id, _ in shown],
        opened_columns=list(kinds),
        revision=table_revision(table),
    )


def save_table(entry: ServedSuite, was: str | None, form: TableForm) -> list[Edit]:
    """Save a new table, or the one that had the name `was`."""
    with entry.editing:
        digest, suite = editing.file_digest(entry.path), entry.suite()
        table = Collection(form.name, {}) if was is None else find_table(suite, was)
        if was is not None and form.revision != table_revision(table):
            raise Conflict(say("Someone else changed this table after you opened it. Save again to put yours over it."))
        if form.name != was:
            _check_new_name(suite, was, form.name)
        _check_columns(form, table)
        written = _written_state(suite).get(table.name)
        records = _records(table, form, keyed=isinstance(written, dict))
        refuse_if_parts_used(suite, table.name, _lost_columns(form, table), table.records.keys() - records.keys())
        filled = {name for record in records.values() for name, value in record.items() if value is not None}
        unfilled = {name: kind for name, kind in table.columns.items() if name not in form.opened_columns}
        unfilled |= {c.name: c.kind for c in form.columns if c.name not in filled or c.was in table.columns}
        state = records if isinstance(written, dict) else list(records.values())
        keys: dict[KeyPath, Json] = {}
        if was not in (None, form.name):
            keys |= {("world", "tools", name, kind): form.name for name, kind in _tools_on(suite, table.name)}
        edits = _edits(entry, suite, digest, {table.name: None, form.name: (state, unfilled)}, keys)
        save(entry.folder, entry.path, edits)
    entry.close_chats()
    return edits


def delete_table(entry: ServedSuite, name: str) -> list[Edit]:
    with entry.editing:
        digest, suite = editing.file_digest(entry.path), entry.suite()
        find_table(suite, name)
        if tools := [
            tool for tool, spec in (suite.world.tools if suite.world else {}).items() if spec.collection == name
        ]:
            raise Unprocessable(say("These tools use the table, so remove them first: {names}.", names=listed(tools)))
        refuse_if_used(suite, name, "table")
        edits = _edits(entry, suite, digest, {name: None}, {})
        save(entry.folder, entry.path, edits)
    return edits


def _check_new_name(suite: Suite, was: str | None, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise Unprocessable(say("Give the table a name of up to 60 letters, digits and spaces."))
    if suite.world and name in suite.world.base:
        raise Unprocessable(say("There is already a table named “{name}”. Choose another name.", name=name))
    if was is not None and suite.world and suite.world.api and was in suite.world.api.collections:
        raise Unprocessable(say("This table has its name from the OpenAPI file, so it can't be renamed."))
    if was is not None:
        refuse_if_used(suite, was, "table")


def _check_columns(form: TableForm, table: Collection) -> None:
    names = [table.key, *(name for name in columns_of(table) if name not in form.opened_columns)]
    for column in form.columns:
        if not column.name or column.kind not in KINDS:
            raise Unprocessable(say("Give each column a name, or remove it."))
        if column.name in names:
            raise Unprocessable(say("Two columns are named “{name}”. Rename one.", name=clip(column.name, 60)))
        names.append(column.name)


def _lost_columns(form: TableForm, table: Collection) -> list[str]:
    """The columns that the form removes, renames or gives a kind that their values don't have."""
    kinds = {column.name: column.kind for column in form.columns}
    opened = {name: kind for name, kind in columns_of(table).items() if name in form.opened_columns}
    return [name for name, kind in opened.items() if kinds.get(name) not in (kind, "json")]


def _all_rows(table: Collection, form: TableForm) -> list[Row]:
    """The form's rows in their places among those of the other pages."""
    posted, opened = {row.was: row for row in form.rows if row.was in table.records}, set(form.opened_rows)
    rows = [
        posted.get(id) or Row(id, id, [cell_text(record.get(c.was)) if c.was else "" for c in form.columns])
        for id, record in table.records.items()
        if id in posted or id not in opened
    ]
    return rows + [row for row in form.rows if row.was not in posted and "".join([row.id, *row.cells]).strip()]


def _records(table: Collection, form: TableForm, keyed: bool) -> dict[str, Record]:
    """The edited records by id. A cell that was not touched keeps its very value."""
    rows, kinds = _all_rows(table, form), columns_of(table)
    readers = [reader_for(c.kind, [row.cells[i] for row in rows]) for i, c in enumerate(form.columns)]
    renamed = {column.was: column.name for column in form.columns if column.was}
    records: dict[str, Record] = {}
    for row, id in zip(rows, _ids(table, rows), strict=True):
        old = table.records.get(row.was, {})
        record = {renamed.get(n, n): value for n, value in old.items() if n in renamed or n not in form.opened_columns}
        if (not keyed or table.key in old) and (as_text(id) != row.was or not old):
            record = {table.key: id} | {name: value for name, value in record.items() if name != table.key}
        for column, read, cell in zip(form.columns, readers, row.cells, strict=True):
            if column.was and cell == cell_text(old.get(column.was)) and kinds.get(column.was) == column.kind:
                continue
            try:
                record[column.name] = read(cell) if cell.strip() else REMOVE
            except Invalid as error:
                values = {"id": as_text(id), "column": column.name, "cell": clip(cell, 40), "cause": error.message}
                raise Unprocessable(say("In row {id}, “{column}” is “{cell}”. {cause}", **values)) from None
        if as_text(id) in records:
            raise Unprocessable(say("Two rows have the id {id}. Change one.", id=clip(as_text(id), 60)))
        records[as_text(id)] = {name: value for name, value in record.items() if value is not REMOVE}
    return records


def _ids(table: Collection, rows: list[Row]) -> Iterator[str | int]:
    """Each row's id. One that was left empty follows the others, as a new record's does."""
    numbered = kind_of(record.get(table.key) for record in table.records.values()) == "number"
    numbered |= table.numbered and not table.records

    def typed(text: str) -> str | int:
        return int(text) if numbered and re.fullmatch(r"0|[1-9]\d{0,17}", text, re.ASCII) else text

    given = {row.id: {table.key: typed(row.id)} for row in rows if row.id}
    pattern, made = Collection(table.name, given, table.key, numbered), 0
    for row in rows:
        made += not row.id
        yield typed(row.id) if row.id else pattern.new_id(made)


def _tools_on(suite: Suite, table: str) -> list[tuple[str, str]]:
    tools = suite.world.spec.tools if suite.world else {}
    return [(name, tool.kind) for name, tool in tools.items() if tool.collection == table]


def _written_state(suite: Suite) -> Record:
    state = (suite.settings.world or {}).get("state")
    written: Record | None = read_document(suite.folder / state, state).data if isinstance(state, str) else state
    return written or {}


def _edits(
    entry: ServedSuite,
    suite: Suite,
    digest: str,
    tables: dict[str, tuple[Json, Record] | None],
    keys: dict[KeyPath, Json],
) -> list[Edit]:
    """The edits that give each table these records and unfilled columns, or with None remove it."""
    world = suite.settings.world or {}
    old = world.get("columns") or {}
    columns = {name: each for name, each in (old | {n: t and t[1] for n, t in tables.items()}).items() if each}
    if columns != old:
        keys["world", "columns"] = columns or REMOVE
    state = {name: REMOVE if table is None else table[0] for name, table in tables.items()}
    if isinstance(world.get("state"), dict):
        keys |= {("world", "state", name): records for name, records in state.items()}
        return [editing.set_keys(entry.path, keys, digest)]
    # A file of its own keeps the suite short, however many rows are imported.
    file = entry.folder.confine(
        suite.folder / world["state"] if world.get("state") else free_path(suite.folder, "data.yaml")
    )
    if not world.get("state"):
        keys = {("world", "state"): file.name, **keys}
    in_file = editing.set_keys(file, {(name,): records for name, records in state.items()})
    return [in_file, editing.set_keys(entry.path, keys, digest)]
