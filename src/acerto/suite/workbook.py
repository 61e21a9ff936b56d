"""A sheet of an xlsx or ods workbook as rows of text."""

import datetime
import io
import zipfile
from decimal import Decimal

from acerto.model.ceilings import MB, UNPACKED_BYTES
from acerto.model.errors import SuiteError
from acerto.model.message import Message, joined, listed, nearest, say


def read_workbook(data: bytes, name: str, sheet: str | None, notes: list[Message]) -> list[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > UNPACKED_BYTES:
                    raise SuiteError.at(name, say("unpacks to over {n} MB. Split it.", n=UNPACKED_BYTES // MB))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise SuiteError.at(
                name, joined([say("has no sheet `{sheet}`.", sheet=sheet), nearest(sheet, book.sheet_names)])
            )
        visible = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
        filled = [s for title in ([sheet] if sheet else visible) if (s := book.get_sheet_by_name(title)).height]
        if len(filled) > 1:
            others = listed(other.name for other in filled[1:])
            notes.append(
                say(
                    "read the sheet `{sheet}`, and not {others}. Choose one with `{file}#SHEET`.",
                    sheet=filled[0].name,
                    others=others,
                    file=name,
                )
            )
        rows = filled[0].to_python(skip_empty_area=False) if filled else []
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SuiteError.at(
            name, say("can't be opened as a workbook ({cause}). Save it again, with no password.", cause=str(error))
        ) from None
    return [[_as_typed(cell) for cell in row] for row in rows]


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
