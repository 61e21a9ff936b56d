"""A table: its header found, and its rows checked against it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from acerto.model.equality import normal
from acerto.model.errors import Problem, SuiteError
from acerto.model.message import Message, clip, listed, say
from acerto.suite.formats.delimited import DELIMITERS, read_delimited
from acerto.suite.formats.text import decode, read_bytes
from acerto.suite.tables.headers import meaning_of

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TITLE_ROWS = 25


class Look(NamedTuple):
    """A cell of a workbook whose text, as it was read, may not be what its author sees."""

    row: int
    read: str
    shown: str

    def warning(self, header: str) -> Message:
        return say(
            "“{header}” was read as {read}, and the spreadsheet may show {shown}.",
            header=header,
            read=self.read,
            shown=self.shown,
        )


@dataclass
class Table:
    name: str
    headers: list[str] = field(default_factory=list)
    header_row: int = 1
    # The sheet that was read, for a workbook.
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    # The rows that could be the header, by number, each as a short text.
    top: dict[int, str] = field(default_factory=dict)
    # The first such cell of each column, by header.
    looks: dict[str, Look] = field(default_factory=dict)
    # Each row's number as a spreadsheet shows it, and its cells by header.
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    encoding_note: Message | None = None
    # Rows that could not be read, and are not in `rows`.
    problems: list[Problem] = field(default_factory=list)

    def place(self, row: int) -> str:
        return f"{self.name}, row {row}"


def fold(header: str) -> str:
    """Normalise a header for matching: letter case and surrounding spaces don't count."""
    return normal(header.strip().strip("\ufeff\u200b"), ignore_case=True)


def read_table(path: Path, known: Collection[str], sheet: str | None = None) -> Table:
    """Read a CSV, TSV, xlsx or ods file. `known` are headers that it probably has."""
    table = parse_table(read_bytes(path, path.name), path.name, known, sheet)
    if table.problems:
        raise SuiteError(table.problems)
    table.notes += [] if sheet else unread_sheets(table)
    return table


def unread_sheets(table: Table) -> list[Message]:
    """A note that the workbook has other sheets, for a reader who chose none."""
    others = [title for title in table.sheets if title != table.sheet]
    if not others:
        return []
    return [
        say(
            "read the sheet `{sheet}`, and not {others}. Choose one with `{file}#SHEET`.",
            sheet=table.sheet,
            others=listed(others),
            file=table.name,
        )
    ]


def parse_table(
    data: bytes,
    name: str,
    known: Collection[str],
    sheet: str | None = None,
    encoding: str | None = None,
    *,
    header_row: int | None = None,
    decimal_mark: str | None = None,
) -> Table:
    """Read a table, guessing the sheet and the header's row where they are not given."""
    folded = {fold(header) for header in known}

    def is_known(cell: str) -> bool:
        return len(cell) < 200 and fold(cell) in folded

    def is_header(cell: str) -> bool:
        return is_known(cell) or meaning_of(cell) is not None

    table, looks = Table(name), {}
    if data.startswith(_WORKBOOK_MARKS):
        from acerto.suite.formats.workbook import read_workbook

        read = read_workbook(data, name, sheet, (is_known, is_header), decimal_mark)
        table.sheet, table.sheets, grid, looks = read.name, read.names, read.rows, read.looks
    else:
        text, _, table.encoding_note = decode(data, name, encoding)
        grid = read_delimited(text, name, is_header)
    filled = [(number, row) for number, row in enumerate(grid, 1) if "".join(row).strip()]
    if not filled:
        return table
    table.top = {number: clip(" ".join(filter(str.strip, row)), 60) for number, row in filled[:_TITLE_ROWS]}
    if header_row in table.top:
        start = list(table.top).index(header_row)
    else:
        start = _header_index([row for _, row in filled[:_TITLE_ROWS]], (is_known, is_header))
    for number, _ in filled[:start]:
        table.notes.append(say('skipped row {n}, above the header: "{title}".', n=number, title=table.top[number]))
    table.header_row, header = filled[start]
    header = [cell.strip().strip("\ufeff\u200b") for cell in header]
    _fill(table, header, filled[start + 1 :])
    for (row, column), look in looks.items():
        if row >= table.header_row and header[column]:
            table.looks.setdefault(header[column], Look(row + 1, grid[row][column], look))
    return table


def _width(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _header_index(rows: list[list[str]], recognisers: Sequence[Callable[[str], bool]]) -> int:
    for is_known in recognisers:
        known = [len({fold(cell) for cell in row if is_known(cell)}) for row in rows]
        best = known.index(max(known))
        if known[best] > 1 or (known[best] and all(_width(row) < _width(rows[best]) for row in rows[:best])):
            return best
    first = next((index for index, row in enumerate(rows) if _width(row) > 1), 0)
    # A title of several cells: the next row names every column, and has no figures as data would.
    below = rows[first + 1 :]
    widest = max(map(_width, below), default=0)
    if len(below) > 1 and _width(rows[first]) < _width(below[0]) == widest and not re.search(r"\d", "".join(below[0])):
        return first + 1
    return first


def _holds_a_row(cell: str, width: int) -> bool:
    """Whether a cell seems to have swallowed other rows, as happens between two stray quotes."""
    lines = cell.split("\n")
    # Prose has a space after its commas.
    bare = [[len(re.findall(f"[{mark}](?! )(?!$)", line)) for line in lines] for mark in DELIMITERS]
    return any(counts[0] + counts[-1] == width - 1 and set(counts[1:-1]) <= {width - 1} for counts in bare)


def _fill(table: Table, header: list[str], rows: list[tuple[int, list[str]]]) -> None:
    seen: dict[str, str] = {}
    for name in filter(None, header):
        if fold(name) in seen:
            message = say("the headers `{a}` and `{b}` are the same. Rename one.", a=seen[fold(name)], b=name)
            table.problems.append(Problem(table.place(table.header_row), message))
            return
        seen[fold(name)] = name
    table.headers = list(seen.values())
    width, all_named = len(header), all(header)
    short = []
    for number, row in rows:
        if width > 2 and (cell := next((cell for cell in row if "\n" in cell and _holds_a_row(cell, width)), None)):
            message = say(
                'a cell of row {n} seems to hold whole rows, which will not run. Look for a stray quote: "{cell}".',
                n=number,
                cell=clip(cell, 60),
            )
            table.notes.append(message)
        if row == header:
            table.problems.append(Problem(table.place(number), say("repeats the header. Delete it.")))
            continue
        if len(row) != width or not all_named:
            strays = [i for i, cell in enumerate(row) if cell.strip() and (i >= width or not header[i])]
            if strays:
                message = say(
                    'has more cells than headers: "{cell}" in column {n} has none. Name the column, or put '
                    "quotes around text that holds the delimiter.",
                    cell=clip(row[strays[0]], 40),
                    n=strays[0] + 1,
                )
                table.problems.append(Problem(table.place(number), message))
                continue
            if any(header[len(row) :]):
                short.append(number)
            row = [cell for name, cell in zip(header, row + [""] * width, strict=False) if name]
        table.rows.append((number, dict(zip(table.headers, row, strict=True))))
    if short:
        table.notes.append(say("row {n} has fewer cells than headers; the rest were read as empty.", n=short[0]))
