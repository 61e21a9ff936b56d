"""The list of tests, and the form that edits one."""

import json
from typing import Any, NamedTuple

from aiohttp import web
from msgspec import to_builtins
from yarl import URL

from acerto.model.case import Case
from acerto.model.errors import SuiteError, UsageError
from acerto.model.message import Message, plural, say
from acerto.model.trial import Trial
from acerto.model.values import Record
from acerto.web.agent.tools import tool_lines, toolless_notice
from acerto.web.cases import edits as case_edits
from acerto.web.cases.change_rows import changes_made
from acerto.web.cases.deleting import delete_case, deletion_of, undo_delete
from acerto.web.cases.form import CaseForm, message_checks, read_draft, unshown_parts
from acerto.web.cases.from_chat import chat_as_case
from acerto.web.cases.generating import generate_cases
from acerto.web.cases.identity import case_revision, find_case, follow
from acerto.web.cases.limits import limits_of, room_for
from acerto.web.cases.reviewing import find_trial
from acerto.web.errors import Conflict
from acerto.web.http.error_handler import status_of
from acerto.web.http.forms import check_names, columns, names_in, pair_rows, pairs_in, sample_in
from acerto.web.http.paging import Page
from acerto.web.http.request import RequestContext, threaded, threaded_apart
from acerto.web.http.section import Section, Tab
from acerto.web.pages.chat import chat_view
from acerto.web.recent import RecentItems
from acerto.web.views.case_list import back_to_list_if_refused, board, events, view_of
from acerto.web.views.world_rows import choices, fill_draft, posted_rows, rows_of
from acerto.web.workspace.saving import difference
from acerto.web.workspace.scheduling import find_chat

routes = web.RouteTableDef()
routes.get("/suites/{suite}/events")(events)


class _Opened(NamedTuple):
    """A test as its form first showed it, with the keys that the form has no field for."""

    written: Record
    revision: str | None = None


# By a key that the form sends back.
_opened: RecentItems[_Opened] = RecentItems(500)


@routes.get("/suites/{suite}")
@threaded
def tests(x: RequestContext) -> web.Response:
    return x.page("cases.html", tab="", chat_view=chat_view(x) if "test" in x.query else None, **board(x))


@routes.get("/suites/{suite}/board")
@threaded
def refreshed(x: RequestContext) -> web.Response:
    try:
        return x.page("board.html", **board(x))
    except SuiteError:
        # The whole page says what is wrong, so that no result stays on show for a suite that is broken.
        return x.redirect(x.entry.url)


def _to_list(x: RequestContext, id: str, note: Message) -> web.Response:
    """Redirect to the page of the list that holds this test."""
    place = next((place for place, case in enumerate(x.suite.cases) if case.id == id), 0)
    page = place // Page.size + 1
    return x.redirect(x.entry.url + (f"?page={page}" if page > 1 else ""), note)


def _form(
    x: RequestContext, case: Case | None, draft: CaseForm, opened: _Opened, status: int = 200, **values: Any
) -> web.Response:
    written = case_edits.written_of(x.entry, case) if case else opened.written
    texts, checks = draft.messages or [""], message_checks(opened.written)
    origins = (draft.origins or [None] * len(texts)) if x.form else range(len(texts))
    samples = {name: json.dumps(value, indent=2, ensure_ascii=False) for name, value in (draft.samples or {}).items()}
    shown = {
        "action": x.request.rel_url.without_query_params("note"),
        "revision": draft.revision,
        "samples": {name: text for name, text in columns(x.form, "sample_name", "sample_value") if text} or samples,
        "opened": _opened.put(opened),
        "messages": [
            (text, origin, checks[origin] if origin is not None and origin < len(checks) else [])
            for text, origin in zip(texts, origins, strict=True)
        ],
        "unshown": unshown_parts(written if draft.cells is None else {}),
        "tools": tool_lines(x.suite),
        "toolless": toolless_notice(x.suite),
        "limits": limits_of(x.suite),
        "rows": posted_rows(x.form) or rows_of(draft),
        "choices": choices(x.suite),
        "filled": None,
        "problem": None,
        "theirs": None,
    }
    return x.page("case_form.html", status, tab="", suite=x.suite, case=case, draft=draft, **shown | values)


def _typed(x: RequestContext, saved: CaseForm) -> CaseForm:
    """Read the posted form, except for the parts that may be refused."""
    form = x.form
    if "cell_name" in form:
        return CaseForm(cells=dict(columns(form, "cell_name", "cell_value")), revision=form.get("revision"))  # type: ignore[arg-type]
    rows = [(text, origin) for text, origin in columns(form, "message", "origin") if text.strip()]
    texts = [text for text in form.getall("message", []) if text.strip()]
    origins = [int(origin) if origin.isdecimal() and len(origin) < 9 else None for _, origin in rows]
    return CaseForm(
        name=form.get("name", ""),
        messages=texts if "message" in form else None,
        origins=origins if texts and len(origins) == len(texts) else None,
        input=pairs_in(form, "input", saved.input or {}) if "has_input" in form else None,
        should_happen=_unless_blank(form.get("should_happen", "")),
        contains=_unless_blank(form.get("contains", "")),
        expected=_unless_blank(form.get("expected", "")),
        must_run=names_in(form, "must_run"),
        must_not_run=names_in(form, "must_not_run"),
        vars=pairs_in(form, "vars", saved.vars or {}),
        critical="critical" in form,
        active="active" in form,
        revision=form.get("revision"),
    )


def _unless_blank(text: str) -> str:
    return text if text.strip() else ""


def _add_checked(x: RequestContext, draft: CaseForm, saved: CaseForm, opened: _Opened) -> None:
    check_names(pair_rows(x.form, "vars"))
    check_names(pair_rows(x.form, "input"))
    if draft.cells is None:
        if rows := posted_rows(x.form):
            fill_draft(draft, rows, read_draft(opened.written), x.suite)
        given = columns(x.form, "sample_name", "sample_value")
        samples = {name: sample_in(text, name) for name, text in given if text.strip()}
        # In the saved order, so that an untouched set reads as unchanged.
        draft.samples = {name: samples[name] for name in [*(saved.samples or ()), *samples] if name in samples}


def _starting_point(x: RequestContext) -> Record:
    return chat_as_case(x.entry, x.query["chat"]) if x.query.get("chat") in x.entry.chats else {}


def _with_changes_made(x: RequestContext, draft: CaseForm) -> Trial | None:
    """For “Expect these changes”: fill the draft from the trial or the chat that the address names, and return it."""
    if x.query.get("expect") != "changes" or draft.cells is not None:
        return None
    id = x.query.get("trial")
    trial = find_trial(x.entry, id)[1] if id else find_chat(x.entry, x.query.get("chat", "")).trial
    draft.changes = changes_made(trial, x.suite)
    return trial


@routes.get("/suites/{suite}/tests/new")
@threaded
@back_to_list_if_refused
def new_form(x: RequestContext) -> web.Response:
    room_for(x.suite, 1)
    start = _starting_point(x)
    draft = read_draft(start) if start else case_edits.blank_draft(x.suite)
    return _form(x, None, draft, _Opened(start), filled=_with_changes_made(x, draft))


@routes.post("/suites/{suite}/tests/new")
@threaded
def add(x: RequestContext) -> web.Response:
    opened = _opened.get(x.form.get("opened", "")) or _Opened(_starting_point(x))
    start = {} if "cell_name" in x.form else opened.written
    saved = read_draft(start or {"input": x.suite.cases[-1].input if x.suite.cases else None})
    draft = _typed(x, saved)
    try:
        _add_checked(x, draft, saved, opened)
        return _to_list(x, _add_or_put_back(x, draft, opened).id, say("Test added."))
    except UsageError as error:
        return _form(x, None, draft, opened, status_of(error)[0], problem=error.message)


def _add_or_put_back(x: RequestContext, draft: CaseForm, opened: _Opened) -> Case:
    """Add the form's test. One that was deleted here comes back with its comments, and with any later changes."""
    with x.entry.editing:
        undo = opened.revision and deletion_of(x.entry, opened.revision)
        case = undo_delete(x.entry, undo) if undo else None
        if case is None:
            taken = {each.id for each in x.suite.cases}
            like = {key: value for key, value in opened.written.items() if key != "id" or str(value) not in taken}
            return case_edits.add_case(x.entry, draft, like)
        draft.revision = case_revision(case)
        try:
            return case_edits.update_case(x.entry, case.id, draft, opened=opened.written)
        except UsageError:
            delete_case(x.entry, case.id, draft.revision)
            raise


@routes.get("/suites/{suite}/tests/edit")
@threaded
def edit_form(x: RequestContext) -> web.Response:
    with x.entry.editing:
        case = find_case(x.suite, x.query.get("id", ""))
        opened = _Opened(case_edits.written_of(x.entry, case), case_revision(case))
        draft = case_edits.draft_of(x.entry, case)
        return _form(x, case, draft, opened, filled=_with_changes_made(x, draft))


@routes.post("/suites/{suite}/tests/edit")
@threaded
def edit(x: RequestContext) -> web.Response:
    with x.entry.editing:
        opened = _opened.get(x.form.get("opened", ""))
        case = follow(x.entry, x.query.get("id", ""), x.form.get("revision"))
        return _save_over(x, case, opened) if case else _offer_as_new(x, opened)


def _offer_as_new(x: RequestContext, opened: _Opened | None) -> web.Response:
    if opened and opened.revision and deletion_of(x.entry, opened.revision):
        gone = say("Someone deleted this test while you edited it. Save it to add it again.")
    elif opened:
        gone = say("This test was changed or deleted in its file while you edited it. Save to add yours as a new test.")
    else:
        gone = say("This test is no longer as you opened it. Save to add a new test, with only what this form shows.")
    opened = opened or _Opened({})
    draft = _typed(x, CaseForm() if "cell_name" in x.form else read_draft(opened.written))
    return _form(x, None, draft, opened, 409, problem=gone, action=f"{x.entry.url}/tests/new")


def _save_over(x: RequestContext, case: Case, opened: _Opened | None) -> web.Response:
    saved = case_edits.draft_of(x.entry, case)
    draft = _typed(x, saved)
    if opened is None and draft.revision != saved.revision:
        # The server has restarted, so what these refer to is not known.
        draft.origins = None
    opened = opened or _Opened(case_edits.written_of(x.entry, case), saved.revision)
    action = URL(f"{x.entry.url}/tests/edit", encoded=True).with_query(id=case.id)
    try:
        _add_checked(x, draft, saved, opened)
        case = case_edits.update_case(x.entry, case.id, draft, opened=opened.written)
    except Conflict as error:
        draft.revision = saved.revision
        mine = {name: value for name, value in to_builtins(draft).items() if value is not None and name != "origins"}
        theirs = difference(to_builtins(saved), mine)
        return _form(x, case, draft, opened, 409, problem=error.message, theirs=theirs, action=action)
    except UsageError as error:
        return _form(x, case, draft, opened, status_of(error)[0], problem=error.message, action=action)
    return _to_list(x, case.id, say("Test saved."))


@routes.post("/suites/{suite}/tests/switch")
@threaded
def switch(x: RequestContext) -> web.Response:
    active, critical = (x.form[name] == "yes" if name in x.form else None for name in ("active", "critical"))
    draft = CaseForm(active=active, critical=critical, revision=x.query.get("revision"))
    case_edits.update_case(x.entry, x.query.get("id", ""), draft, reviewed="reviewed" in x.form)
    return x.page("board.html", **board(x)) if x.from_htmx else x.redirect(str(view_of(x)))


@routes.post("/suites/{suite}/tests/duplicate")
@threaded
@back_to_list_if_refused
def duplicate(x: RequestContext) -> web.Response:
    copy = case_edits.duplicate_case(
        x.entry, x.query.get("id", ""), x.translate(say("(copy)")), x.query.get("revision")
    )
    return _to_list(x, copy.id, say("Test duplicated."))


@routes.post("/suites/{suite}/tests/delete")
@threaded
@back_to_list_if_refused
def delete(x: RequestContext) -> web.Response:
    key = delete_case(x.entry, x.query.get("id", ""), x.query.get("revision"))
    return x.redirect(str(view_of(x)), say("Test deleted."), undo=f"{x.entry.url}/undo/{key}")


@routes.post("/suites/{suite}/undo/{key}")
@threaded
@back_to_list_if_refused
def undo(x: RequestContext) -> web.Response:
    undo_delete(x.entry, x.part("key"))
    return x.redirect(x.entry.url, say("The test is back."))


@routes.post("/suites/{suite}/generate")
@threaded_apart
@back_to_list_if_refused
def generate(x: RequestContext) -> web.Response:
    ids = generate_cases(x.entry)
    return _to_list(
        x, ids[0], plural(len(ids), "1 test was added for you to review.", "{n} tests were added for you to review.")
    )


SECTION = Section(routes, tabs=(Tab("", say("Tests")),))
