"""An uploaded spreadsheet, read with the sheet, header row and number style that the person chose.

templates/sheet_picker.html has the fields for that choice.
"""

from collections.abc import Collection, Mapping
from pathlib import PureWindowsPath
from typing import NamedTuple

from acerto.model.errors import SuiteError
from acerto.model.message import Message, clip, say
from acerto.suite.tables.table import Table, parse_table
from acerto.web.errors import Unprocessable

_MOST_ROWS = 20_000


class Upload(NamedTuple):
    data: bytes
    name: str


def read_sheet(upload: Upload, choice: Mapping[str, str], known: Collection[str] = ()) -> Table:
    """Read an upload. `choice` is a form or query, which may have `sheet`, `header_row` and `decimal_mark`.

    A table that another choice could mend is returned, for a preview: ask `sheet_problem` before using its rows.
    """
    sheet, row, mark = choice.get("sheet") or None, choice.get("header_row", ""), choice.get("decimal_mark") or None
    if mark not in (None, ".", ",") or (row and not (row.isascii() and row.isdigit() and len(row) < 8)):
        raise Unprocessable(say("The header's row is a number, and the decimal mark is a point or a comma."))
    # A row that was chosen in one sheet says nothing of another.
    header_row = int(row) if row and choice.get("sheet_shown", sheet or "") == (sheet or "") else None
    name = clip(PureWindowsPath(upload.name).name, 80)
    try:
        table = parse_table(upload.data, name, known, sheet, header_row=header_row, decimal_mark=mark)
    except SuiteError as error:
        raise Unprocessable(error.message) from None
    if header_row not in (None, table.header_row):
        raise Unprocessable(say("Row {n} is empty or too far down to be the header.", n=header_row))
    return table


def sheet_problem(table: Table) -> Message | None:
    """Why the table's rows can't be used as they were read."""
    if table.problems:
        return SuiteError(table.problems).message
    if not table.rows:
        return say("This file has no rows under its header.")
    if len(table.rows) > _MOST_ROWS:
        return say("This file has over {n:,} rows. Split it, and import each part.", n=_MOST_ROWS)
    return None
