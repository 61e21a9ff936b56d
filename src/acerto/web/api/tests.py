"""Reading, changing, generating and importing tests."""

from aiohttp import web
from msgspec.structs import asdict

from acerto.model.case import Case
from acerto.model.message import say
from acerto.model.values import Record
from acerto.web.api.routing import SUITE
from acerto.web.cases import edits as case_edits
from acerto.web.cases import upload
from acerto.web.cases.deleting import delete_case, undo_delete
from acerto.web.cases.form import CaseForm
from acerto.web.cases.from_chat import chat_as_case
from acerto.web.cases.generating import generate_cases
from acerto.web.cases.identity import find_case
from acerto.web.errors import Unprocessable
from acerto.web.http.paging import Page
from acerto.web.http.request import RequestContext, json_reply, threaded, threaded_apart
from acerto.web.http.section import Section
from acerto.web.views.case_list import chosen_lines
from acerto.web.workspace.sheets import Upload, sheet_problem
from acerto.web.workspace.status import status_of_suite

routes = web.RouteTableDef()


def _test(x: RequestContext, case: Case) -> Record:
    return {"id": case.id, **asdict(case_edits.draft_of(x.entry, case))}


@routes.get(f"{SUITE}/tests")
@threaded
def list_tests(x: RequestContext) -> web.Response:
    suite_status = status_of_suite(x.entry)
    lines = chosen_lines(x, suite_status)
    page = Page(len(lines), x.number("page", 1))
    tests = [
        {name: getattr(line.case, name) for name in ("id", "name", "active", "critical", "regression", "generated")}
        | {"status": line.status, "change": line.change, "position": line.outcome and line.outcome.position}
        for line in lines[page.start : page.end]
    ]
    return json_reply(
        {"tests": tests, "run": suite_status.run and suite_status.run.id, "stale": suite_status.stale} | page.place
    )


@routes.post(f"{SUITE}/tests")
@threaded
def add_test(x: RequestContext) -> web.Response:
    like = chat_as_case(x.entry, x.query["chat"]) if "chat" in x.query else None
    return json_reply(_test(x, case_edits.add_case(x.entry, x.json(CaseForm), like)), 201)


@routes.get(SUITE + "/tests/{test:[^/]+}")
@threaded
def one_test(x: RequestContext) -> web.Response:
    return json_reply(_test(x, find_case(x.suite, x.part("test"))))


@routes.patch(SUITE + "/tests/{test:[^/]+}")
@threaded
def change_test(x: RequestContext) -> web.Response:
    return json_reply(_test(x, case_edits.update_case(x.entry, x.part("test"), x.json(CaseForm))))


@routes.delete(SUITE + "/tests/{test:[^/]+}")
@threaded
def delete_test(x: RequestContext) -> web.Response:
    return json_reply({"undo": delete_case(x.entry, x.part("test"), x.query.get("revision"))})


@routes.post(SUITE + "/tests/{test:[^/]+}/duplicate")
@threaded
def duplicate_test(x: RequestContext) -> web.Response:
    return json_reply(_test(x, case_edits.duplicate_case(x.entry, x.part("test"), x.translate(say("(copy)")))), 201)


@routes.post(SUITE + "/undo/{key}")
@threaded
def undo(x: RequestContext) -> web.Response:
    undo_delete(x.entry, x.part("key"))
    return json_reply({})


@routes.post(f"{SUITE}/generate")
@threaded_apart
def generate(x: RequestContext) -> web.Response:
    return json_reply({"added": generate_cases(x.entry)}, 201)


@routes.post(f"{SUITE}/import")
@threaded
def import_sheet(x: RequestContext) -> web.Response:
    table = upload.read_upload(Upload(x.body, x.query.get("name", "upload.csv")), x.query)
    if problem := sheet_problem(table):
        raise Unprocessable(problem)
    roles = upload.guess_roles(table)
    for header, _, role in (given.rpartition(":") for given in x.query.getall("column", [])):
        if header not in roles or role not in upload.ROLES:
            raise Unprocessable(say("Write a column as HEADER:ROLE. Roles: {roles}.", roles=", ".join(upload.ROLES)))
        roles[header] = role
    if "preview" in x.query:
        first = [row for _, row in table.rows[:10]]
        notes = [*table.notes, *(look.warning(header) for header, look in table.looks.items())]
        read = {"sheet": table.sheet, "sheets": table.sheets, "header_row": table.header_row}
        notes += upload.doubts(table, roles)
        return json_reply({"columns": roles, "rows": len(table.rows), "first": first, "notes": notes, **read})
    return json_reply({"added": upload.import_rows(x.entry, table, roles)}, 201)


SECTION = Section(routes)
