"""The Data tab: tables to edit or import, and the tools that work on them."""

from typing import Any
from urllib.parse import urlencode

from aiohttp import web

from acerto.model.errors import UsageError
from acerto.model.message import Message, joined, plural, say
from acerto.suite.editing.cases import Edit
from acerto.suite.tables.table import Table
from acerto.web.agent.tools import tool_lines
from acerto.web.data import api_file, spreadsheet, tables, tools
from acerto.web.data.tables import Column, Row, TableForm
from acerto.web.data.tools import ToolForm
from acerto.web.errors import Conflict, Refusal, Unprocessable
from acerto.web.http.error_handler import status_of
from acerto.web.http.forms import columns
from acerto.web.http.paging import Page
from acerto.web.http.request import RequestContext, threaded
from acerto.web.http.section import Section, Tab
from acerto.web.recent import RecentItems
from acerto.web.workspace.columns import KINDS, columns_of
from acerto.web.workspace.sheets import Upload, read_sheet, sheet_problem
from acerto.web.workspace.undo import undo_address

routes = web.RouteTableDef()
_uploads: RecentItems[Upload] = RecentItems(5)


def _page(x: RequestContext, template: str, error: UsageError | None = None, **values: Any) -> web.Response:
    status, problem = (status_of(error)[0], error.message) if error else (200, None)
    return x.page(template, status, entry=x.entry, tab="data", suite=x.suite, problem=problem, **values)


def _overview(x: RequestContext, error: UsageError | None = None) -> web.Response:
    found = tables.tables_of(x.suite).values()
    return _page(
        x,
        "data.html",
        error,
        tables=[(table, columns_of(table)) for table in found],
        tools=tool_lines(x.suite),
        editable=tools.editable_tools(x.suite),
        kinds=tools.KINDS,
    )


def _done(x: RequestContext, note: Message, undoable: list[Edit] | None = None) -> web.Response:
    return x.redirect(f"{x.entry.url}/data", note, (undoable and undo_address(x.entry, undoable, "/data")) or None)


@routes.get("/suites/{suite}/data")
@threaded
def overview(x: RequestContext) -> web.Response:
    return _overview(x)


def _table_editor(x: RequestContext, form: TableForm | None = None, error: UsageError | None = None) -> web.Response:
    was = x.query.get("name")
    table = None if was is None else tables.find_table(x.suite, was)
    page = Page(len(table.records) if table else 0, x.number("page", 1))
    blank = TableForm(columns=[Column("")], rows=[Row("", "", [""])])
    form = form or (tables.form_of(table, page.start, page.end) if table else blank)
    if table and isinstance(error, Conflict):
        form.revision = tables.table_revision(table)
    return _page(x, "data_table.html", error, was=was, form=form, page=page, kinds=KINDS)


@routes.get("/suites/{suite}/data/table")
@threaded
def table_form(x: RequestContext) -> web.Response:
    return _table_editor(x)


def _posted_table(x: RequestContext) -> TableForm:
    form = x.form
    heads = [
        Column(name if name == was else name.strip(), kind, was)
        for name, kind, was in columns(form, "column_name", "column_kind", "column_was")
    ]
    ids, cells, width = columns(form, "row_was", "row_id"), form.getall("cell", []), len(heads)
    if len(cells) != len(ids) * width:
        raise Refusal(say("The form could not be read. Load the page again."))
    rows = [
        Row(was, id if id == was else id.strip(), cells[i * width : (i + 1) * width]) for i, (was, id) in enumerate(ids)
    ]
    return TableForm(
        name=form.get("name", "").strip(),
        key=form.get("key", "id"),
        columns=heads,
        rows=rows,
        opened_rows=form.getall("opened_row", []),
        opened_columns=form.getall("opened_column", []),
        revision=form.get("revision", ""),
    )


@routes.post("/suites/{suite}/data/table")
@threaded
def save_table(x: RequestContext) -> web.Response:
    form, was = _posted_table(x), x.query.get("name")
    if was is not None and was not in tables.tables_of(x.suite):
        form.rows = [row._replace(was="") for row in form.rows]
        gone = Conflict(say("Someone deleted this table while you edited it. Save it to add it again."))
        return _page(x, "data_table.html", gone, was=None, form=form, page=Page(0), kinds=KINDS)
    try:
        tables.save_table(x.entry, was, form)
    except UsageError as error:
        return _table_editor(x, form, error)
    if Page(len(tables.find_table(x.suite, form.name).records)).count > 1:
        query = urlencode({"name": form.name, "page": x.number("page", 1)})
        return x.redirect(f"{x.entry.url}/data/table?{query}", say("Table saved."))
    return _done(x, say("Table saved."))


@routes.post("/suites/{suite}/data/table/delete")
@threaded
def delete_table(x: RequestContext) -> web.Response:
    try:
        return _done(x, say("Table deleted."), tables.delete_table(x.entry, x.query.get("name", "")))
    except UsageError as error:
        return _overview(x, error)


def _preview(x: RequestContext, key: str, sheet: Table, error: UsageError | None = None) -> web.Response:
    unusable = sheet_problem(sheet)
    picked = {row[0]: row[1] for row in columns(x.form, "header", "role")}
    guessed = zip(sheet.headers, spreadsheet.guess_roles(sheet), strict=True)
    return _page(
        x,
        "data_import.html",
        error or (Unprocessable(unusable) if unusable else None),
        key=key,
        sheet=sheet,
        unusable=unusable,
        decimal_mark=x.form.get("decimal_mark", ""),
        name=x.form.get("name", spreadsheet.name_for(sheet)),
        chosen=[picked.get(header, role) for header, role in guessed],
        roles=spreadsheet.ROLES,
        has_tables=bool(tables.tables_of(x.suite)),
        replace="replace" in x.form,
    )


def _upload(x: RequestContext) -> Upload:
    if "file" not in x.uploads:
        raise Unprocessable(say("Choose a file first."))
    return Upload(x.uploads["file"].file.read(), x.uploads["file"].filename)


@routes.post("/suites/{suite}/data/import")
@threaded
def preview(x: RequestContext) -> web.Response:
    try:
        upload = _upload(x)
        sheet = read_sheet(upload, {})
    except UsageError as error:
        return _overview(x, error)
    return _preview(x, _uploads.put(upload), sheet)


@routes.post("/suites/{suite}/data/import/{key}")
@threaded
def import_rows(x: RequestContext) -> web.Response:
    key, roles = x.part("key"), x.form.getall("role", [])
    upload = _uploads.get(key)
    if upload is None:
        return _overview(x, Unprocessable(say("Choose a file first.")))
    sheet = read_sheet(upload, x.form)
    chosen = len(roles) == len(sheet.headers) and set(roles) <= spreadsheet.ROLES.keys()
    if "reread" in x.form or not chosen or sheet_problem(sheet):
        return _preview(x, key, sheet)
    try:
        edits = spreadsheet.import_table(x.entry, sheet, x.form.get("name", "").strip(), roles, "replace" in x.form)
    except UsageError as error:
        return _preview(x, key, sheet, error)
    _uploads.take(key)
    return _done(x, plural(len(sheet.rows), "1 row was imported.", "{n} rows were imported."), edits)


def _tool_editor(x: RequestContext, was: str | None, form: ToolForm, error: UsageError | None = None) -> web.Response:
    return _page(x, "data_tool.html", error, was=was, form=form, kinds=tools.KINDS, tables=tables.tables_of(x.suite))


@routes.get("/suites/{suite}/data/tool")
@threaded
def tool_form(x: RequestContext) -> web.Response:
    was = x.query.get("name")
    blank = ToolForm(kind="get" if tables.tables_of(x.suite) else "action")
    return _tool_editor(x, was, blank if was is None else tools.form_of(x.suite, was))


@routes.post("/suites/{suite}/data/tool")
@threaded
def save_tool(x: RequestContext) -> web.Response:
    name, kind, table, arguments = (x.form.get(field, "").strip() for field in ("name", "kind", "table", "arguments"))
    description, revision = x.form.get("description", ""), x.form.get("revision", "")
    form, was = (
        ToolForm(name, kind, table, description, arguments, "idempotency" in x.form, revision),
        x.query.get("name"),
    )
    if was not in tools.editable_tools(x.suite):
        # It is new, or was deleted meanwhile and is added again.
        was, form.revision = None, ""
    try:
        tools.save_tool(x.entry, was, form)
    except UsageError as error:
        if was is not None and isinstance(error, Conflict):
            form.revision = tools.form_of(x.suite, was).revision
        return _tool_editor(x, was, form, error)
    return _done(x, say("Tool saved."))


@routes.post("/suites/{suite}/data/tool/delete")
@threaded
def delete_tool(x: RequestContext) -> web.Response:
    try:
        return _done(x, say("Tool removed."), tools.delete_tool(x.entry, x.query.get("name", "")))
    except UsageError as error:
        return _overview(x, error)


@routes.post("/suites/{suite}/data/openapi")
@threaded
def add_api(x: RequestContext) -> web.Response:
    had_api = bool(x.suite.world and x.suite.world.api)
    try:
        edits = api_file.add_api(x.entry, *_upload(x))
    except UsageError as error:
        return _overview(x, error)
    world = x.suite.world
    count = len(world.api.operations) if world and world.api else 0
    made = plural(count, "1 tool was made from the file.", "{n} tools were made from the file.")
    return _done(x, joined([made, say("It replaces the earlier OpenAPI file.")]) if had_api else made, edits)


@routes.post("/suites/{suite}/data/openapi/delete")
@threaded
def remove_api(x: RequestContext) -> web.Response:
    try:
        return _done(x, say("The file's tools were removed."), api_file.remove_api(x.entry))
    except UsageError as error:
        return _overview(x, error)


SECTION = Section(routes, tabs=(Tab("data", say("Data")),))
