"""Read from a workbook's XML what the library leaves out: a sheet's size, and how its cells are shown."""

import re
import zipfile
from collections.abc import Iterator
from html import unescape
from itertools import product
from typing import NamedTuple

from acerto.suite.formats.number_formats import BUILT_IN

_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\s([^>]*?r="([A-Z]{1,3})(\d{1,8})"[^>]*(?<!/))>')
_XLSX_VALUE = re.compile(rb"<(?:\w+:)?v>([^<]+)<")
_XLSX_FORMULA = re.compile(rb"\s*<(?:\w+:)?f[\s/>]")
_ODS_PART = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^>]*|/)?>")
_ODS_TEXT = re.compile(rb"\s*<text:p[^>/]*>(.{1,200}?)</text:p>")


class OddCell(NamedTuple):
    row: int
    column: int
    # One of these is set: the reference of a formula with no saved value, an error such as #N/A,
    # an xlsx number format, or the text that an ods file saved beside the value.
    unsaved: str = ""
    error: str = ""
    format: str = ""
    shown: str = ""


def _attribute(tag: bytes, name: bytes) -> str:
    found = re.search(rb"(?:^|[\s:])" + name + rb'="([^"]*)"', tag)
    return unescape(found[1].decode(errors="replace")) if found else ""


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def largest_sheet(archive: zipfile.ZipFile) -> int:
    """The most cells in any sheet, found before loading it: one far cell could take all the memory."""
    sizes = [0]
    for name in archive.namelist():
        if name == "content.xml":
            sizes += _ods_sizes(archive.read(name))
        elif name.endswith(".xml") and "sharedStrings" not in name:
            rows, columns = 0, set()
            for cell in _XLSX_CELL.finditer(archive.read(name)):
                rows = max(rows, int(cell[3]))
                columns.add(cell[2])
            sizes.append(rows * max(map(_column, columns), default=0))
    return max(sizes)


def _repeats(tag: bytes) -> int:
    repeated = re.search(rb'-repeated="(\d{1,12})', tag)
    return int(repeated[1]) if repeated else 1


def _ods_sizes(xml: bytes) -> Iterator[int]:
    row = column = widest = 0
    for part in _ODS_PART.finditer(xml):
        kind, tag = part[1], part[2] or b""
        count = _repeats(tag)
        if kind == b"table":
            row = widest = 0
        elif kind == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value" in tag or b"formula" in tag:
                widest = max(widest, column)
                yield row * widest


def odd_cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[OddCell]:
    """A sheet's cells that show something other than their value."""
    return (_odd_ods_cells if "content.xml" in archive.namelist() else _odd_xlsx_cells)(archive, sheet)


def _odd_xlsx_cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[OddCell]:
    xml, formats = _sheet_xml(archive, sheet), _number_formats(archive)
    if not formats and b't="e"' not in xml and not re.search(rb"<(?:\w+:)?f[\s/>]", xml):
        return
    for cell in _XLSX_CELL.finditer(xml):
        content = xml[cell.end() : xml.find(b"c>", cell.end())]
        kind, found = _attribute(cell[1], b"t"), _XLSX_VALUE.search(content)
        where = (int(cell[3]) - 1, _column(cell[2]) - 1)
        if found is None:
            if kind not in ("str", "inlineStr") and _XLSX_FORMULA.match(content):
                yield OddCell(*where, unsaved=(cell[2] + cell[3]).decode())
        elif kind == "e":
            yield OddCell(*where, error=found[1].decode(errors="replace"))
        elif kind in ("", "n", "d") and (code := formats.get(_attribute(cell[1], b"s"))):
            yield OddCell(*where, format=code)


def _odd_ods_cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[OddCell]:
    xml = archive.read("content.xml")
    row = column = 0
    rows, wanted = range(0), False
    for part in _ODS_PART.finditer(xml):
        kind, tag = part[1], part[2] or b""
        if kind == b"table":
            row, wanted = 0, _attribute(tag, b"name") == sheet
        elif kind == b"table-row":
            rows, column = range(row, row + _repeats(tag)), 0
            row = rows.stop
        else:
            columns = range(column, column + _repeats(tag))
            column = columns.stop
            is_text = _attribute(tag, b"value-type") in ("", "string", "boolean")
            if wanted and not is_text and (paragraph := _ODS_TEXT.match(xml, part.end())):
                shown = unescape(re.sub(r"<[^>]*>", " ", paragraph[1].decode(errors="replace"))).strip()
                yield from (OddCell(*where, shown=shown) for where in product(rows, columns))


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    return archive.read(name) if name in archive.namelist() else b""


def _sheet_xml(archive: zipfile.ZipFile, sheet: str) -> bytes:
    sheets = re.findall(rb"<(?:\w+:)?sheet\s[^>]*>", _read(archive, "xl/workbook.xml"))
    ids = {_attribute(tag, b"id") for tag in sheets if _attribute(tag, b"name") == sheet}
    for tag in re.findall(rb"<Relationship\s[^>]*>", _read(archive, "xl/_rels/workbook.xml.rels")):
        if _attribute(tag, b"Id") in ids:
            target = _attribute(tag, b"Target")
            return _read(archive, target[1:] if target.startswith("/") else f"xl/{target}")
    return b""


def _number_formats(archive: zipfile.ZipFile) -> dict[str, str]:
    """The number formats, by style index."""
    styles = _read(archive, "xl/styles.xml")
    own = re.findall(rb"<(?:\w+:)?numFmt\s[^>]*>", styles)
    codes = BUILT_IN | {_attribute(tag, b"numFmtId"): _attribute(tag, b"formatCode") for tag in own}
    used = re.findall(rb"<(?:\w+:)?xf[\s/][^>]*>", b"".join(styles.split(b"cellXfs")[1:2]))
    by_style = {str(index): codes.get(_attribute(tag, b"numFmtId"), "") for index, tag in enumerate(used)}
    return {style: code for style, code in by_style.items() if code.lower() not in ("", "general", "@")}
