"""A sheet of an xlsx or ods workbook as rows of text."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from acerto.model.errors import Problem, SuiteError
from acerto.model.message import joined, nearest, say
from acerto.model.size_limits import MB, TABLE_CELLS, UNPACKED_BYTES
from acerto.suite.formats.number_formats import shown_moment, shown_number
from acerto.suite.formats.workbook_xml import OddCell, largest_sheet, odd_cells

_ROWS_SEARCHED = 30
_UNAMBIGUOUS = re.compile(r"-?\d+([.,](\d{1,2}|\d{4,}))?", re.ASCII)


@dataclass
class Sheet:
    name: str | None = None
    rows: list[list[str]] = field(default_factory=list)
    # The sheets to choose from.
    names: list[str] = field(default_factory=list)
    # By row and column, from 0: how a cell may look in the spreadsheet, where that is not the text in `rows`.
    looks: dict[tuple[int, int], str] = field(default_factory=dict)


def read_workbook(
    data: bytes,
    name: str,
    wanted: str | None,
    recognisers: Sequence[Callable[[str], bool]],
    decimal_mark: str | None = None,
) -> Sheet:
    """Read a sheet: by default the first visible one with headers that the `recognisers` know, best first.

    With a `decimal_mark`, every number and date comes as it is shown, since an xlsx file doesn't say which mark its
    author sees. Without one, they come as shown only where a program would still read the same value.
    """
    from python_calamine import CalamineError

    try:
        # The old binary format is no archive.
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if archive:
            _refuse_if_huge(archive, name)
        sheet, values = _chosen_sheet(data, name, wanted, recognisers)
        unsaved = []
        for cell in odd_cells(archive, sheet.name) if archive and sheet.name else ():
            if cell.unsaved:
                message = say(
                    "the formula in {cell} has no saved value. Open the workbook in a spreadsheet and save it.",
                    cell=cell.unsaved,
                )
                unsaved.append(Problem(f"{name}, row {cell.row + 1}", message))
            elif cell.row < len(values) and cell.column < len(values[cell.row]):
                _show(sheet, cell, values[cell.row][cell.column], decimal_mark)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError, OSError) as error:
        message = say("can't be opened as a workbook ({cause}). Save it again, with no password.", cause=str(error))
        raise SuiteError.at(name, message) from None
    if unsaved:
        raise SuiteError(unsaved)
    return sheet


def _shown(cell: OddCell, value: object, decimal_mark: str) -> str:
    """The cell as the spreadsheet shows it, or its plain value under a format that is not understood."""
    shown = cell.error or cell.shown or None
    if cell.format and isinstance(value, float | int):
        shown = shown_number(Decimal(f"{value:.15g}"), cell.format, decimal_mark)
    elif cell.format and isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        shown = shown_moment(value, cell.format, decimal_mark)
    return shown or _as_typed(value)


def _show(sheet: Sheet, cell: OddCell, value: object, decimal_mark: str | None) -> None:
    text = _shown(cell, value, decimal_mark or ".")
    if decimal_mark is None and not cell.error:
        other_marks = _shown(cell, value, ",")
        shown, text = text, _safely_shown(value, text)
        if text != other_marks:
            sheet.looks[cell.row, cell.column] = other_marks if text == shown else shown
    sheet.rows[cell.row][cell.column] = text


def _safely_shown(value: object, shown: str) -> str:
    """The shown text, unless it rounds the value or could be read as another one, as 1,250 and 05/01/2026 can."""
    plain = _as_typed(value)
    if isinstance(value, datetime.time | datetime.timedelta):
        return shown
    if not isinstance(value, float | int):
        return shown if shown.replace(" ", "T") in (plain, plain.removesuffix(":00")) else plain
    number = shown.removesuffix("%").strip()
    exact = Decimal(plain) * (100 if shown.endswith("%") else 1)
    if _UNAMBIGUOUS.fullmatch(number) and Decimal(number.replace(",", ".")) == exact:
        return shown
    return f"{exact.normalize():f}%" if shown.endswith("%") else plain


def _refuse_if_huge(archive: zipfile.ZipFile, name: str) -> None:
    if sum(entry.file_size for entry in archive.infolist()) > UNPACKED_BYTES:
        raise SuiteError.at(name, say("unpacks to over {n} MB. Split it.", n=UNPACKED_BYTES // MB))
    if largest_sheet(archive) > TABLE_CELLS:
        raise SuiteError.at(name, say("has more than {n:,} cells. Split it.", n=TABLE_CELLS))


def _chosen_sheet(
    data: bytes, name: str, wanted: str | None, recognisers: Sequence[Callable[[str], bool]]
) -> tuple[Sheet, Sequence[Sequence[object]]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if wanted is not None and wanted not in book.sheet_names:
        missing = say("has no sheet `{sheet}`.", sheet=wanted)
        raise SuiteError.at(name, joined([missing, nearest(wanted, book.sheet_names)]))
    visible = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
    with_header = {}
    for title in [wanted] if wanted else visible:
        if (sheet := book.get_sheet_by_name(title)).height:
            top = sheet.to_python(nrows=_ROWS_SEARCHED)
            with_header[title] = [
                min(2, max(sum(knows(str(cell)) for cell in row) for row in top)) for knows in recognisers
            ]
    names = [title for title in visible if wanted or title in with_header]
    if not with_header:
        return Sheet(names=names), []
    chosen = max(with_header, key=with_header.__getitem__)
    values = book.get_sheet_by_name(chosen).to_python(skip_empty_area=False)
    return Sheet(chosen, [[_as_typed(cell) for cell in row] for row in values], names), values


def _as_typed(cell: object) -> str:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):
        # Spreadsheets keep 15 digits, and show 0.1 + 0.2 as 0.3.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else f"{Decimal(f'{cell:.15g}'):f}"
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell)
