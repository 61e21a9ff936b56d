"""Turn an uploaded spreadsheet into a table of the world."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from acerto.model.equality import FALSE_WORDS, TRUE_WORDS, normal
from acerto.model.message import say
from acerto.suite.editing.cases import Edit
from acerto.suite.spec.base import Invalid
from acerto.suite.tables.table import Table, fold
from acerto.web.data.tables import Column, Row, TableForm, save_table, table_revision, tables_of
from acerto.web.errors import Unprocessable
from acerto.web.workspace.columns import KINDS, columns_of, reader_for
from acerto.web.workspace.folder import ServedSuite

ROLES = {"id": say("The row's id"), **KINDS, "ignore": say("Leave out")}
# A code such as 007, a phone number or a card's number is text, though it is all digits.
_CODE = re.compile(r"\s*(0\d|\+|\d{10})")


def name_for(sheet: Table) -> str:
    return " ".join(re.findall(r"\w+", PurePath(sheet.name).stem))[:60].strip()


def guess_roles(sheet: Table) -> list[str]:
    return [
        "id" if fold(header) == "id" else _guess_kind([row[header] for _, row in sheet.rows])
        for header in sheet.headers
    ]


def _guess_kind(cells: list[str]) -> str:
    filled = {cell for cell in cells if cell.strip()}
    if not filled or any(map(_CODE.match, filled)):
        return "text"
    if {normal(cell.strip(), ignore_case=True) for cell in filled} <= TRUE_WORDS | FALSE_WORDS:
        return "boolean"
    read = reader_for("number", filled)
    try:
        for cell in filled:
            read(cell)
    except Invalid:
        return "text"
    return "number"


def import_table(entry: ServedSuite, sheet: Table, name: str, roles: Sequence[str], replace: bool) -> list[Edit]:
    """Save the rows as a new table, or with `replace` in place of all that the table of this name holds."""
    if roles.count("id") > 1:
        raise Unprocessable(say("Only one column can be “{role}”.", role=ROLES["id"]))
    chosen = dict(zip(sheet.headers, roles, strict=True))
    id_header = next((header for header, role in chosen.items() if role == "id"), None)
    columns = [Column(header, role) for header, role in chosen.items() if role in KINDS]
    rows = [
        Row("", row[id_header].strip() if id_header else "", [row[column.name].strip() for column in columns])
        for _, row in sheet.rows
    ]
    form = TableForm(name, columns=columns, rows=rows)
    with entry.editing:
        old = tables_of(entry.suite()).get(name) if replace else None
        if old:
            form.opened_rows, form.opened_columns = list(old.records), list(columns_of(old))
            form.revision = table_revision(old)
        return save_table(entry, name if old else None, form)
