"""The JSON API: the workbench's actions, for programs."""

from typing import Any

from aiohttp import web
from msgspec import Struct
from msgspec.structs import asdict, replace

from acerto.model.case import Case
from acerto.model.errors import AcertoError
from acerto.model.message import say
from acerto.model.run import Run
from acerto.model.values import Record
from acerto.web import agent_edits, case_edits, results, reviewing, spreadsheet
from acerto.web.agent_draft import AgentDraft
from acerto.web.board import chosen_lines, events
from acerto.web.case_draft import CaseDraft
from acerto.web.chat import Chat
from acerto.web.chat_pages import chat_as_case
from acerto.web.exchange import Exchange, json_reply, threaded
from acerto.web.folder import Entry
from acerto.web.generating import generate_cases
from acerto.web.new_suite import SuiteDraft, create_suite
from acerto.web.paging import Page
from acerto.web.refusals import Invalid
from acerto.web.running import cancel_run, find_chat, start_chat, start_run
from acerto.web.section import Section
from acerto.web.standing import standing_of
from acerto.web.tools import tool_lines

routes = web.RouteTableDef()
_SUITE = "/api/suites/{suite}"
routes.get(f"{_SUITE}/events")(events)
routes.get(_SUITE + "/runs/{run}/report/{format}")(threaded(results.download))


class _Body(Struct, forbid_unknown_fields=True):
    pass


class _Start(_Body):
    agent: str | None = None
    resume: bool = False


class _Label(_Body):
    check: int
    agree: bool


class _NewChat(_Body):
    test: str | None = None


class _Message(_Body):
    message: str | dict[str, Any]


def _part(x: Exchange, name: str) -> str:
    return x.request.match_info[name]


def _paged(page: Page) -> Record:
    return {"total": page.total, "page": page.number, "pages": page.count}


def _suite(entry: Entry) -> Record:
    about: Record = {"name": entry.name, "key": entry.key, "file": entry.file}
    try:
        standing = standing_of(entry)
    except AcertoError as error:
        return about | {"problem": error.message}
    report, job = standing.report, standing.job
    return about | {
        "problem": None,
        "tests": len(standing.lines),
        "running": {"run": job.run.id, "done": job.done, "total": job.total} if job and job.run else None,
        "run": report and report.run,
        # An old pass must not be read as today's.
        "verdict": report.verdict if report and not standing.stale else None,
        "stale": standing.stale,
        "score": report and report.summary.score,
        "trend": standing.scores,
        "alerts": standing.alerts,
        "tools": [tool._asdict() for tool in tool_lines(standing.suite)],
    }


@routes.get("/api/suites")
@threaded
def list_suites(x: Exchange) -> web.Response:
    return json_reply({"suites": [_suite(entry) for entry in x.folder.entries()]})


@routes.post("/api/suites")
@threaded
def create(x: Exchange) -> web.Response:
    return json_reply(_suite(create_suite(x.folder, x.json(SuiteDraft))), 201)


@routes.get(_SUITE)
@threaded
def one_suite(x: Exchange) -> web.Response:
    return json_reply(_suite(x.entry))


def _test(x: Exchange, case: Case) -> Record:
    return {"id": case.id, **asdict(case_edits.draft_of(x.entry, case))}


@routes.get(f"{_SUITE}/tests")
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
    return json_reply({"tests": tests, "run": standing.run and standing.run.id, "stale": standing.stale} | _paged(page))


@routes.post(f"{_SUITE}/tests")
@threaded
def add_test(x: Exchange) -> web.Response:
    like = chat_as_case(x.entry, x.query["chat"]) if "chat" in x.query else None
    return json_reply(_test(x, case_edits.add_case(x.entry, x.json(CaseDraft), like)), 201)


@routes.get(_SUITE + "/tests/{test:[^/]+}")
@threaded
def one_test(x: Exchange) -> web.Response:
    return json_reply(_test(x, case_edits.find_case(x.suite, _part(x, "test"))))


@routes.patch(_SUITE + "/tests/{test:[^/]+}")
@threaded
def change_test(x: Exchange) -> web.Response:
    return json_reply(_test(x, case_edits.update_case(x.entry, _part(x, "test"), x.json(CaseDraft))))


@routes.delete(_SUITE + "/tests/{test:[^/]+}")
@threaded
def delete_test(x: Exchange) -> web.Response:
    return json_reply({"undo": case_edits.delete_case(x.entry, _part(x, "test"), x.query.get("revision"))})


@routes.post(_SUITE + "/tests/{test:[^/]+}/duplicate")
@threaded
def duplicate_test(x: Exchange) -> web.Response:
    return json_reply(_test(x, case_edits.duplicate_case(x.entry, _part(x, "test"), x.translate(say("(copy)")))), 201)


@routes.post(_SUITE + "/undo/{key}")
@threaded
def undo(x: Exchange) -> web.Response:
    case_edits.undo_delete(x.entry, _part(x, "key"))
    return json_reply({})


@routes.post(f"{_SUITE}/generate")
@threaded
def generate(x: Exchange) -> web.Response:
    return json_reply({"added": generate_cases(x.entry)}, 201)


@routes.post(f"{_SUITE}/import")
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


def _agent(x: Exchange) -> Record:
    name = x.query.get("agent")
    version = x.query.get("restore")
    if version == "previous":
        version = agent_edits.previous_version(x.entry, x.suite.agent(name)) or version
    return asdict(
        agent_edits.restored_draft(x.entry, name, version) if version else agent_edits.draft_of(x.entry, name)
    )


@routes.get(f"{_SUITE}/agent")
@threaded
def one_agent(x: Exchange) -> web.Response:
    return json_reply(_agent(x))


@routes.patch(f"{_SUITE}/agent")
@threaded
def change_agent(x: Exchange) -> web.Response:
    saved = agent_edits.save_agent(x.entry, x.query.get("agent"), x.json(AgentDraft))
    return json_reply({"agent": agent_edits.draft_of(x.entry, x.query.get("agent")), **saved._asdict()})


def _run(run: Run) -> Record:
    about = {name: getattr(run, name) for name in ("id", "started", "state", "version", "agent", "label", "filters")}
    return about | {"verdict": run.report and run.report.verdict, "score": run.report and run.report.summary.score}


@routes.get(f"{_SUITE}/runs")
@threaded
def list_runs(x: Exchange) -> web.Response:
    runs = x.store.runs.latest(x.entry.name)
    page = Page(len(runs), x.number("page", 1))
    return json_reply({"runs": [_run(run) for run in runs[page.start : page.end]]} | _paged(page))


@routes.post(f"{_SUITE}/runs")
@threaded
def start(x: Exchange) -> web.Response:
    asked = x.json(_Start)
    job = start_run(x.entry, asked.agent, asked.resume)
    return json_reply({"run": job.run and job.run.id, "total": job.total}, 202)


@routes.post(f"{_SUITE}/cancel")
@threaded
def cancel(x: Exchange) -> web.Response:
    cancel_run(x.entry)
    return json_reply({})


@routes.get(_SUITE + "/runs/{run}")
@threaded
def one_run(x: Exchange) -> web.Response:
    run = results.run_named(x)
    report, page = results.paged_report(x, run)
    cases = [replace(case, trials=()) for case in report.cases]
    return json_reply({"state": run.state, "report": replace(report, cases=cases)} | _paged(page))


@routes.get(_SUITE + "/runs/{run}/cases/{position}")
@threaded
def one_result(x: Exchange) -> web.Response:
    return json_reply(results.case_named(x, results.run_named(x)))


@routes.get(f"{_SUITE}/compare")
@threaded
def compare(x: Exchange) -> web.Response:
    return json_reply(results.comparison_of(x, x.query.get("a", ""), x.query.get("b", "latest"))[1])


@routes.post(_SUITE + "/trials/{trial}/label")
@threaded
def label(x: Exchange) -> web.Response:
    given = x.json(_Label)
    reviewing.give_label(x.entry, _part(x, "trial"), given.check, given.agree)
    return json_reply({})


@routes.post(_SUITE + "/trials/{trial}/promote")
@threaded
def promote(x: Exchange) -> web.Response:
    return json_reply({"test": reviewing.make_regression(x.entry, _part(x, "trial"))})


def _chat(chat: Chat) -> Record:
    return {"chat": chat.key, "turns": chat.trial.turns, "calls": chat.trial.calls, "error": chat.trial.error}


@routes.post(f"{_SUITE}/chats")
@threaded
def new_chat(x: Exchange) -> web.Response:
    test = x.json(_NewChat).test
    return json_reply(_chat(start_chat(x.entry, case_edits.find_case(x.suite, test) if test else None)), 201)


@routes.post(_SUITE + "/chats/{chat}")
@threaded
def send(x: Exchange) -> web.Response:
    chat = find_chat(x.entry, _part(x, "chat"))
    chat.send(x.json(_Message).message)
    return json_reply(_chat(chat))


SECTION = Section(routes)
