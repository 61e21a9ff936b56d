"""Rows, saved as a spreadsheet would save them."""

import csv
import io

import openpyxl
from odf import opendocument, table, text


def delimited(rows, delimiter=",", ending="\n"):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=ending).writerows(rows)
    return out.getvalue()


def xlsx(rows, formats=None, cover=False):
    book = openpyxl.Workbook()
    if cover:
        book.active.append(["Exported on Monday"])
    sheet = book.create_sheet("cases") if cover else book.active
    for row in rows:
        sheet.append(row)
    for cell, code in (formats or {}).items():
        sheet[cell].number_format = code
    book.save(out := io.BytesIO())
    return out.getvalue()


def ods(rows, repeated=1):
    document, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="cases")
    for row in rows:
        sheet.addElement(line := table.TableRow(numberrowsrepeated=repeated))
        for value in row:
            line.addElement(cell := table.TableCell(valuetype="string", numbercolumnsrepeated=min(repeated, 1000)))
            cell.addElement(text.P(text=value))
    document.spreadsheet.addElement(sheet)
    document.write(out := io.BytesIO())
    return out.getvalue()
