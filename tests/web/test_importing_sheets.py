import datetime
import io

import openpyxl
import pytest
from odf import opendocument, table, text

from acerto.runner.open_suite import REGISTRY
from acerto.suite.load import load_suite
from acerto.suite.source import read_source
from support.forms import form_in, words_of
from support.tables import delimited, xlsx

API = "/api/suites/shop"
HEADERS = ["Mensaje del cliente", "La respuesta esperada"]


def upload(workbench, data, name="pruebas.xlsx"):
    head = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'.encode()
    headers = {"Content-Type": "multipart/form-data; boundary=cut"}
    return workbench.post("/suites/shop/import", body=head + data + b"\r\n--cut--\r\n", headers=headers)


def previewed(workbench, data, query=""):
    reply = workbench.post(f"{API}/import?preview&name=t.xlsx{query}", body=data)
    assert reply.status == 200, reply.text
    return reply.json


def loaded(suite):
    return load_suite(read_source(suite), REGISTRY)


def added(shop, before):
    return loaded(shop).cases[before:]


# A value and its format; how it is read; how it is shown with a comma, and with a point.
CELLS = [
    (19.9, "0.00", "19.90", "19,90", "19.90"),
    (1234.5, '#,##0.00\\ "€"', "1234.5", "1.234,50 €", "1,234.50 €"),
    (-52000, "[$$-340A]#,##0;[Red]\\-[$$-340A]#,##0", "-52000", "-$52.000", "-$52,000"),
    (2.675, "0.00", "2.675", "2,68", "2.68"),
    (1.25, "0.000", "1.25", "1,250", "1.250"),
    (0.155, "0%", "15.5%", "16%", "16%"),
    (7, "000", "007", "007", "007"),
    (0.5, "# ?/?", "0.5", "0.5", "0.5"),
    (datetime.time(9, 30), "hh:mm", "09:30", "09:30", "09:30"),
    (datetime.time(21, 5), "h:mm AM/PM", "9:05 PM", "9:05 PM", "9:05 PM"),
    (datetime.timedelta(hours=48, minutes=5), "[h]:mm", "48:05", "48:05", "48:05"),
    (datetime.date(2026, 1, 5), "dd/mm/yy", "2026-01-05", "05/01/26", "05/01/26"),
    (datetime.date(2026, 1, 5), "mm-dd-yy", "2026-01-05", "05/01/2026", "1/5/2026"),
    (datetime.datetime(2026, 1, 5, 9, 30), "yyyy-mm-dd hh:mm", *["2026-01-05 09:30"] * 3),
]
FORMATTED = xlsx(
    [["input", "expected"], *([f"q{n}", cell[0]] for n, cell in enumerate(CELLS))],
    {f"B{n}": cell[1] for n, cell in enumerate(CELLS, 2)},
)


@pytest.mark.parametrize(("mark", "column"), [("", 2), (",", 3), (".", 4)])
def test_a_cell_is_imported_as_it_is_shown_or_with_a_warning(shop, workbench, mark, column):
    before, page = len(loaded(shop).cases), upload(workbench, FORMATTED)
    assert "was read as 19.90, and the spreadsheet may show 19,90" in words_of(page)
    page = form_in(page, "/import/").fill("decimal_mark", mark).add(reread="1").send(workbench)
    assert ("may show" in page.text) == (not mark)
    assert not added(shop, before)
    form_in(page, "/import/").send(workbench)
    assert [case.expected for case in added(shop, before)] == [cell[column] for cell in CELLS]


def test_a_sheet_under_cases_is_read_as_an_import_is(project):
    project.write("t.xlsx", FORMATTED)
    report = project.run({"agent": {"command": ["cat"]}, "cases": "t.xlsx"})
    assert [case.expected for case in loaded(project / "suite.yaml").cases] == [cell[2] for cell in CELLS]
    assert any("row 2" in warning and "may show 19,90" in warning for warning in report.warnings)


def test_an_ods_cell_is_read_as_the_text_that_it_saved(shop, workbench):
    document, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="casos")
    shown = {"19,90": {"value": 19.9}, "09:30": {"timevalue": "PT09H30M00S"}, "52.000 $": {"value": 52000}}
    for row in [dict.fromkeys("abc", None), shown]:
        sheet.addElement(line := table.TableRow())
        for words, value in row.items():
            kind = "string" if not value else "float" if "value" in value else "time"
            line.addElement(cell := table.TableCell(valuetype=kind, **(value or {})))
            cell.addElement(text.P(text=words))
    document.spreadsheet.addElement(sheet)
    document.write(out := io.BytesIO())
    plain = previewed(workbench, out.getvalue())
    assert plain["first"] == [{"a": "19,90", "b": "09:30", "c": "52000"}]
    assert plain["notes"] == ["“c” was read as 52000, and the spreadsheet may show 52.000 $."]
    assert previewed(workbench, out.getvalue(), "&decimal_mark=,")["first"][0]["c"] == "52.000 $"


def test_the_sheet_and_the_header_row_are_picked_in_the_preview(shop, workbench):
    book, before = openpyxl.Workbook(), len(loaded(shop).cases)
    for row in [HEADERS, ["vieja", "no"]]:
        book.active.append(row)
    second = book.create_sheet("Marzo")
    for row in [["Informe", "2026"], ["col 1", "col 2", "col 3"], ["hola", "buenas", "n"]]:
        second.append(row)
    book.save(out := io.BytesIO())
    page = form_in(upload(workbench, out.getvalue()), "/import/").fill("sheet", "Marzo").add(reread="1").send(workbench)
    assert "has more cells than headers" in page.text
    assert form_in(page, "/import/").send(workbench).status == 422
    page = form_in(page, "/import/").fill("header_row", "2").add(reread="1").send(workbench)
    form_in(page, "/import/").fill("role", "message").fill("role", "expected", 1).send(workbench)
    assert [(case.expected, case.vars) for case in added(shop, before)] == [("buenas", {"col 3": "n"})]


@pytest.mark.parametrize("headers", [[*HEADERS, "Notas"], ["Texto", "Salida", "Notas"]])
def test_a_title_of_two_cells_is_skipped(shop, workbench, headers):
    found = previewed(workbench, xlsx([["Pruebas", "marzo 2026"], headers, ["hola", "buenas", "x"]]))
    assert (found["header_row"], list(found["columns"])) == (2, headers)


def test_headers_are_known_in_the_words_of_either_language(shop, workbench):
    roles = {
        "Nombre de la prueba": "name",
        "Mensaje del cliente": "message",
        "Mensaje 2": "message",
        "Customer’s message": "message",
        "¿Qué debería pasar?": "should_happen",
        "No debe ejecutar": "must_not_run",
        "Resultado esperado": "expected",
        "Crítica": "critical",
        "ACTIVA": "active",
        "Nombre del cliente": "data",
        "Customer": "data",
    }
    assert previewed(workbench, xlsx([list(roles), ["x"] * len(roles)]))["columns"] == roles


@pytest.mark.parametrize(
    ("marks", "active"), [(["", "", ""], [1, 1, 1]), (["", "no", "sí"], [1, 0, 1]), (["x", "", "x"], [1, 0, 1])]
)
def test_an_empty_active_cell_means_what_it_does_under_cases(project, shop, workbench, marks, active):
    rows = delimited([[*HEADERS, "Activa"], *([f"q{n}", "a", mark] for n, mark in enumerate(marks))])
    before, page = len(loaded(shop).cases), upload(workbench, rows.encode(), "t.csv")
    assert ("1 row has no tick" in page.text) == ("x" in marks)
    form_in(page, "/import/").send(workbench)
    project.write("t.csv", rows)
    columns = {"Activa": "active", HEADERS[0]: "input", HEADERS[1]: "expected"}
    named = loaded({"agent": {"command": ["cat"]}, "cases": "t.csv", "columns": columns}).cases
    assert [case.active for case in added(shop, before)] == [case.active for case in named] == active


def test_under_cases_a_header_of_the_workbench_is_not_taken_for_data_in_silence(project):
    project.write("t.csv", "Mensaje del cliente,Activa,expected\nhola,sí,x\nadiós,no,x\n")
    warnings = " ".join(project.run({"agent": {"command": ["cat"]}, "cases": "t.csv"}).warnings)
    assert '{"Mensaje del cliente": input}' in warnings
    assert '{"Activa": active}' in warnings
