"""The Monitor tab: the switch, live charts, failing traces, and making one into a regression case."""

from typing import Any
from urllib.parse import quote

from aiohttp import web

from acerto.history.promotion import save_case
from acerto.model.message import Message, joined, say
from acerto.monitor.production import moment
from acerto.monitor.promotion import case_from_trace, case_id
from acerto.monitor.status import status_of
from acerto.monitor.switch import POSITIONS
from acerto.monitor.trace import Grade, as_trial
from acerto.monitor.watch import Watch
from acerto.web.api.monitor import Wanted, find_trace, keep_watch, monitors_of, move_switch, routes
from acerto.web.cases.labels import result_title
from acerto.web.cases.rewording import CaseNamer
from acerto.web.errors import NotFound, Refusal
from acerto.web.http.request import RequestContext, threaded
from acerto.web.http.section import Section, Tab
from acerto.web.http.security import GUARD
from acerto.web.pages.monitor_settings import judge_values, settings_page

_PAGE = 20
_PERIODS = {"hour": 60, "day": 1440, "week": 10_080}
_STATUSES = ("fail", "error", "pass", "skipped")


def _watch(x: RequestContext) -> Watch:
    return monitors_of(x.folder).watch(x.entry)


def _trace_url(x: RequestContext, id: str) -> str:
    return f"{x.entry.url}/monitor/trace?id={quote(id, safe='')}"


def _choice(x: RequestContext, name: str, choices: tuple[str, ...]) -> str:
    return x.query[name] if x.query.get(name) in choices else choices[0]


def _reason(grade: Grade) -> Message | None:
    """Why a trace did not pass, with the check named as the form names it."""
    parts = list(grade.reason.values.values()) if grade.reason and grade.reason.code else []
    result = next((result for result in grade.results if [result.name, result.reason] == parts), None)
    return joined([result_title(result), result.reason], ": ") if result else grade.reason


def _page(x: RequestContext, template: str, **values: Any) -> web.Response:
    return x.page(template, tab="monitor", when=moment, trace_url=lambda id: _trace_url(x, id), **values)


@routes.get("/suites/{suite}/monitor")
@threaded
def monitor_page(x: RequestContext) -> web.Response:
    origin = f"{x.request.scheme}://{x.request.host}"
    try:
        switch = monitors_of(x.folder).switches.find(x.part("suite"))
    except NotFound:
        return x.redirect(f"{x.entry.url}/monitor") if x.from_htmx else settings_page(x)
    if switch.problem and x.from_htmx:
        return x.redirect(f"{x.entry.url}/monitor")
    if switch.problem:
        if switch.off and switch.current().state == "open":
            return settings_page(x)
        return _page(x, "monitor_ungraded.html", move=switch.current(), problem=x.tell(switch.problem), off=switch.off)
    watch = _watch(x)
    production = watch.production
    period, shown, offset = _choice(x, "period", tuple(_PERIODS)), _choice(x, "show", _STATUSES), x.number("offset", 0)
    traces = production.latest(shown, _PAGE + 1, offset)
    return _page(
        x,
        "monitor_live.html" if x.from_htmx else "monitor.html",
        monitor_status=status_of(production, watch.trouble, switch.current()),
        spec=production.spec,
        traffic=production.traffic(_PERIODS[period]),
        moves=production.switch.log(10),
        reason_of=_reason,
        period=period,
        shown=shown,
        traces=traces[:_PAGE],
        newer=max(offset - _PAGE, 0) if offset else None,
        older=offset + _PAGE if len(traces) > _PAGE else None,
        origin=origin,
        api=f"{origin}/api{x.entry.url}",
        token=x.request.app[GUARD].token,
        # While the suite's file has a mistake, the monitor goes on with its last sound settings.
        **({"judge": None} if x.from_htmx or "suite" in watch.troubles else judge_values(x)),
    )


@routes.post("/suites/{suite}/monitor/switch")
@threaded
def move(x: RequestContext) -> web.Response:
    to = next((position for position in POSITIONS if position == x.form.get("state")), None)
    if to is None:
        raise Refusal(say("The form could not be read. Load the page again."))
    move_switch(x, Wanted(to, x.form.get("reason", ""), x.form.get("by", "").strip() or "workbench"))
    return x.redirect(f"{x.entry.url}/monitor")


@routes.get("/suites/{suite}/monitor/trace")
@threaded
def trace_page(x: RequestContext) -> web.Response:
    production = _watch(x).production
    trace, received, grade = find_trace(production, x.query.get("id", ""))
    promoted = any(case.id == case_id(trace.id) for case in production.suite.cases)
    values = {"trace": trace, "received": received, "grade": grade, "trial": as_trial(trace, grade)}
    made = (
        case_from_trace(production.suite, x.store, trace.id) if promoted and production.suite.monitor_checks else None
    )
    return _page(x, "monitor_trace.html", promoted=promoted, replay_notes=made.notes if made else [], **values)


@routes.post("/suites/{suite}/monitor/trace")
@threaded
def promote(x: RequestContext) -> web.Response:
    id = find_trace(_watch(x).production, x.query.get("id", "")).trace.id
    with x.entry.editing:
        suite = x.entry.fresh_suite()
        if (made := case_from_trace(suite, x.store, id)) is None:
            raise NotFound(say("There is no trace `{id}`. It may have been pruned.", id=id))
        saved = save_case(suite, made.case)
    note = say(
        "The regression case {id} was added. Every run now has to pass it.",
        id=CaseNamer.of(x.suite.cases).name(saved.id),
    )
    return x.redirect(_trace_url(x, id), note)


SECTION = Section(routes, tabs=(Tab("monitor", say("Monitor")),), background=keep_watch)
