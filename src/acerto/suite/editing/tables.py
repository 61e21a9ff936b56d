"""Editing, adding and deleting the rows of a table of cases."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.suite.editing.delimited import edited_delimited
from acerto.suite.editing.files import Edit, EditConflict, EditRefused, encoded_like, read_expected
from acerto.suite.formats.delimited import read_delimited
from acerto.suite.formats.text import decode_text
from acerto.suite.formats.workbook import read_workbook
from acerto.suite.tables.cases import ROLES
from acerto.suite.tables.table import fold, parse_table

# An empty cell means no, so a row that says nothing of `active` has to say yes.
_DEFAULTS = {"active": "yes"}


def edit_table(
    path: Path,
    sheet: str | None = None,
    known: Collection[str] = (),
    *,
    changed: Mapping[int, Mapping[str, str]] | None = None,
    added: Sequence[Mapping[str, str]] = (),
    deleted: Collection[int] = (),
    expected: str | None = None,
    encoding: str | None = None,
) -> Edit:
    """Build the edit that changes, adds or deletes rows of a table.

    Rows go by the numbers that a spreadsheet shows. An unknown header is a new column.
    """
    changed, name = changed or {}, path.name
    before = read_expected(path, expected)
    data = before or b""
    known = [*ROLES, *known, *(header for row in [*changed.values(), *added] for header in row)]
    folded = {fold(header) for header in known}
    table = parse_table(data, name, known, sheet, encoding)
    rows = {number: {fold(header): cell for header, cell in row.items()} for number, row in table.rows}
    if any(number not in rows for number in [*changed, *deleted]):
        raise EditConflict.over(path)
    text = None if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) else decode_text(data, name, encoding)
    if text is None:
        read = read_workbook(data, name, table.sheet or sheet, ())
        sheet, grid = read.name, read.rows
    else:
        grid = read_delimited(text, name, lambda cell: fold(cell) in folded)
    top = table.header_row - 1 if table.headers else len(grid)
    columns = {fold(header): index for index, header in enumerate(grid[top] if table.headers else ()) if fold(header)}
    cells: dict[int, dict[int, str]] = {}

    def put(number: int, header: str, value: str) -> None:
        value = value.replace("\r\n", "\n") if text is None else value
        if rows[number].get(header) != value:
            rows[number][header] = cells.setdefault(number - 1, {})[columns[header]] = value

    for header in (header for row in [*changed.values(), *added] for header in row):
        if fold(header) not in columns:
            columns[fold(header)] = max(columns.values(), default=-1) + 1
            cells.setdefault(top, {})[columns[fold(header)]] = header
            for number in rows.keys() - set(deleted):
                put(number, fold(header), _DEFAULTS.get(fold(header), ""))
    for number, row in changed.items():
        for header, value in row.items():
            put(number, fold(header), value)
    for number, row in enumerate(added, max(len(grid), top + 1) + 1):
        rows[number], given = {}, {fold(header): value for header, value in row.items()}
        for header in columns:
            put(number, header, given.get(header, _DEFAULTS.get(header, "")))
    wanted = [row for number, row in rows.items() if number not in deleted]
    if not all("".join(row.values()).strip() for row in wanted):
        raise UsageError(say("A row can't be empty. Fill in a cell, or delete the row."))
    gone = [number - 1 for number in deleted]
    if not cells and not gone:
        return Edit(path, before, before)
    if text is None:
        from acerto.suite.editing.workbook import edited_workbook

        after = edited_workbook(data, name, sheet, cells, gone)
    else:
        after = encoded_like(edited_delimited(text, name, grid, cells, gone), data, name, encoding)
    again = parse_table(after, name, known, sheet, encoding)
    if [{fold(header): cell for header, cell in row.items()} for _, row in again.rows] != wanted:
        raise EditRefused.of(name)
    return Edit(path, before, after)
