"""Uploading a spreadsheet, seeing how it was read, and adding its rows."""

from aiohttp import web

from acerto.model.message import Message, joined, plural, say
from acerto.suite.tables.table import Table
from acerto.web.cases.upload import ROLES, doubts, guess_roles, import_rows, read_upload
from acerto.web.errors import Refusal
from acerto.web.http.forms import columns
from acerto.web.http.request import RequestContext, threaded
from acerto.web.http.section import Section
from acerto.web.recent import RecentItems
from acerto.web.workspace.sheets import Upload, sheet_problem

routes = web.RouteTableDef()
_uploads: RecentItems[Upload] = RecentItems(5)


def _page(x: RequestContext, problem: Message | None = None, status: int = 200, **values: object) -> web.Response:
    return x.page("import.html", status, entry=x.entry, tab="", problem=problem, **{"table": None, **values})


def _preview(
    x: RequestContext, key: str, table: Table, chosen: dict[str, str], error: Refusal | None = None
) -> web.Response:
    unusable = sheet_problem(table)
    return _page(
        x,
        error.message if error else unusable,
        error.status if error else 422 if unusable else 200,
        table=table,
        key=key,
        roles=ROLES,
        chosen=chosen,
        unusable=unusable,
        doubts=doubts(table, chosen),
        decimal_mark=x.form.get("decimal_mark", ""),
    )


@routes.get("/suites/{suite}/import")
@threaded
def form(x: RequestContext) -> web.Response:
    return _page(x)


@routes.post("/suites/{suite}/import")
@threaded
def preview(x: RequestContext) -> web.Response:
    if (field := x.uploads.get("file")) is None:
        return _page(x, say("Choose a file first."), 422)
    upload = Upload(field.file.read(), field.filename)
    try:
        table = read_upload(upload, {})
    except Refusal as error:
        return _page(x, error.message, error.status)
    return _preview(x, _uploads.put(upload), table, guess_roles(table))


@routes.post("/suites/{suite}/import/{key}")
@threaded
def add(x: RequestContext) -> web.Response:
    key = x.part("key")
    if (upload := _uploads.get(key)) is None:
        return _page(x, say("Choose a file first."), 422)
    try:
        table = read_upload(upload, x.form)
    except Refusal as error:
        return _page(x, error.message, error.status)
    picked = {header: role for header, role in columns(x.form, "header", "role") if role in ROLES}
    chosen = {header: picked.get(header, role) for header, role in guess_roles(table).items()}
    roles = x.form.getall("role", [])
    if "reread" in x.form or len(roles) != len(chosen) or not set(roles) <= ROLES.keys():
        return _preview(x, key, table, chosen)
    chosen = dict(zip(table.headers, roles, strict=True))
    try:
        ids = import_rows(x.entry, table, chosen)
    except Refusal as error:
        return _preview(x, key, table, chosen, error)
    _uploads.take(key)
    added = plural(len(ids), "1 test was added.", "{n} tests were added.")
    return x.redirect(x.entry.url, joined([added, *doubts(table, chosen)]))


SECTION = Section(routes)
