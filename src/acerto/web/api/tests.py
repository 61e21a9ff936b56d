"""Reading, changing, generating and importing tests."""

from aiohttp import web
from msgspec.structs import asdict

from acerto.model.case import Case
from acerto.model.message import say
from acerto.model.values import Record
from acerto.web import case_edits, spreadsheet
from acerto.web.api.routing import SUITE
from acerto.web.board import chosen_lines
from acerto.web.case_deleting import delete_case, undo_delete
from acerto.web.case_draft import CaseDraft
from acerto.web.chat_pages import chat_as_case
from acerto.web.exchange import Exchange, json_reply, threaded, threaded_apart
from acerto.web.generating import generate_cases
from acerto.web.paging import Page
from acerto.web.refusals import Invalid
from acerto.web.section import Section
from acerto.web.standing import standing_of

routes = web.RouteTableDef()


def _test(x: Exchange, case: Case) -> Record:
    return {"id": case.id, **asdict(case_edits.draft_of(x.entry, case))}


@routes.get(f"{SUITE}/tests")
@threaded
def list_tests(x: Exchange) -> web.Response:
    standing = standing_of(x.entry)
    lines = chosen_lines(x, standing)
    page = Page(len(lines), x.number("page", 1))
    tests = [
        {name: getattr(line.case, name) for name in ("id", "name", "active", "critical", "regression", "generated")}
        | {"status": line.status, "change": line.change, "position": line.outcome and line.outcome.position}
        for line in lines[page.start : page.end]
    ]
    return json_reply({"tests": tests, "run": standing.run and standing.run.id, "stale": standing.stale} | page.place)


@routes.post(f"{SUITE}/tests")
@threaded
def add_test(x: Exchange) -> web.Response:
    like = chat_as_case(x.entry, x.query["chat"]) if "chat" in x.query else None
    return json_reply(_test(x, case_edits.add_case(x.entry, x.json(CaseDraft), like)), 201)


@routes.get(SUITE + "/tests/{test:[^/]+}")
@threaded
def one_test(x: Exchange) -> web.Response:
    return json_reply(_test(x, case_edits.find_case(x.suite, x.part("test"))))


@routes.patch(SUITE + "/tests/{test:[^/]+}")
@threaded
def change_test(x: Exchange) -> web.Response:
    return json_reply(_test(x, case_edits.update_case(x.entry, x.part("test"), x.json(CaseDraft))))


@routes.delete(SUITE + "/tests/{test:[^/]+}")
@threaded
def delete_test(x: Exchange) -> web.Response:
    return json_reply({"undo": delete_case(x.entry, x.part("test"), x.query.get("revision"))})


@routes.post(SUITE + "/tests/{test:[^/]+}/duplicate")
@threaded
def duplicate_test(x: Exchange) -> web.Response:
    return json_reply(_test(x, case_edits.duplicate_case(x.entry, x.part("test"), x.translate(say("(copy)")))), 201)


@routes.post(SUITE + "/undo/{key}")
@threaded
def undo(x: Exchange) -> web.Response:
    undo_delete(x.entry, x.part("key"))
    return json_reply({})


@routes.post(f"{SUITE}/generate")
@threaded_apart
def generate(x: Exchange) -> web.Response:
    return json_reply({"added": generate_cases(x.entry)}, 201)


@routes.post(f"{SUITE}/import")
@threaded
def import_sheet(x: Exchange) -> web.Response:
    table = spreadsheet.read_upload(x.body, x.query.get("name", "upload.csv"))
    roles = spreadsheet.guess_roles(table)
    for header, _, role in (given.rpartition(":") for given in x.query.getall("column", [])):
        if header not in roles or role not in spreadsheet.ROLES:
            raise Invalid(say("Write a column as HEADER:ROLE. Roles: {roles}.", roles=", ".join(spreadsheet.ROLES)))
        roles[header] = role
    if "preview" in x.query:
        first = [row for _, row in table.rows[:10]]
        return json_reply({"columns": roles, "rows": len(table.rows), "first": first, "notes": table.notes})
    return json_reply({"added": spreadsheet.import_rows(x.entry, table, roles)}, 201)


SECTION = Section(routes)
