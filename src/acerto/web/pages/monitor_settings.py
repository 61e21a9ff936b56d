"""Turning the monitor on and off, its settings, and measuring the judge."""

from aiohttp import web

from acerto.model.errors import AcertoError
from acerto.model.message import say
from acerto.suite.editing.cases import Edit
from acerto.web.agent.monitor_form import MonitorForm, other_checks, read_monitor, save_monitor, turn_off
from acerto.web.agent.tools import tool_lines
from acerto.web.api.monitor import monitors_of
from acerto.web.cases.judge_agreement import judge_agreement, measure_judge
from acerto.web.cases.rewording import CaseNamer
from acerto.web.errors import Conflict, NotFound, Unprocessable
from acerto.web.http.error_handler import status_of
from acerto.web.http.forms import names_in, number_in
from acerto.web.http.request import RequestContext, threaded, threaded_apart
from acerto.web.http.section import Section
from acerto.web.recent import RecentItems
from acerto.web.workspace.saving import save

routes = web.RouteTableDef()
_turned_off: RecentItems[Edit] = RecentItems(20)
_PERCENTAGES = ("limit_below", "stop_below", "limited_share", "sample")


def judge_values(x: RequestContext) -> dict[str, object]:
    """The template variables for monitor_judge.html."""
    return {"judge": x.suite.judge and judge_agreement(x.entry), "plain": CaseNamer.of(x.suite.cases)}


def settings_page(
    x: RequestContext, draft: MonitorForm | None = None, error: AcertoError | None = None
) -> web.Response:
    suite, draft = x.suite, draft or read_monitor(x.suite)
    numbers = {name: f"{round(getattr(draft, name) * 100, 8):g}" for name in _PERCENTAGES} | {"window": draft.window}
    return x.page(
        "monitor_settings.html",
        status_of(error)[0] if error else 200,
        entry=x.entry,
        tab="monitor",
        suite=suite,
        draft=draft,
        numbers={name: x.form.get(name, number) for name, number in numbers.items()},
        tools=tool_lines(suite),
        other_checks=other_checks(suite),
        problem=error and error.message,
        **judge_values(x),
    )


routes.get("/suites/{suite}/monitor/settings")(threaded(settings_page))


def _add_numbers(x: RequestContext, draft: MonitorForm) -> None:
    advice = say("A percentage is a number from 0 to 100.")
    for name in _PERCENTAGES:
        percent = number_in(x.form, name, advice)
        if percent is None:
            continue
        if not 0 <= percent <= 100:
            raise Unprocessable(advice)
        setattr(draft, name, round(percent / 100, 10))
    advice = say("“Conversations counted” is a whole number from 1 to 10,000.")
    window = number_in(x.form, "window", advice)
    if window is None or not (1 <= window <= 10_000 and window.is_integer()):
        raise Unprocessable(advice)
    draft.window = int(window)


@routes.post("/suites/{suite}/monitor/settings")
@threaded
def save_settings(x: RequestContext) -> web.Response:
    draft, was_on = read_monitor(x.suite), x.suite.monitor is not None
    draft.must_not_run, draft.hidden_fields = names_in(x.form, "must_not_run"), names_in(x.form, "hidden_fields")
    draft.must_not_say = [line.strip() for line in x.form.get("must_not_say", "").split("\n") if line.strip()]
    draft.notifies = "notifies" in x.form
    for name in ("should_happen", "notify", "revision"):
        setattr(draft, name, x.form.get(name, "").strip())
    try:
        _add_numbers(x, draft)
        save_monitor(x.entry, draft)
    except AcertoError as error:
        if isinstance(error, Conflict):
            draft.revision = read_monitor(x.suite).revision
        return settings_page(x, draft, error)
    monitors_of(x.folder).scan()
    return x.redirect(f"{x.entry.url}/monitor", say("Saved.") if was_on else say("The monitor is on."))


@routes.post("/suites/{suite}/monitor/off")
@threaded
def off(x: RequestContext) -> web.Response:
    # The switch outlives the settings, so it has to be known by its store first.
    monitors_of(x.folder).scan()
    undo = f"{x.entry.url}/monitor/undo/{_turned_off.put(turn_off(x.entry))}"
    return x.redirect(f"{x.entry.url}/monitor", say("The monitor is off."), undo)


@routes.post("/suites/{suite}/monitor/undo/{key}")
@threaded
def back_on(x: RequestContext) -> web.Response:
    edit = _turned_off.take(x.part("key"))
    if edit is None or edit.path != x.entry.path:
        raise NotFound(say("This can no longer be undone."))
    with x.entry.editing:
        save(x.folder, x.entry.path, [edit], may_add_code=True)
    return x.redirect(f"{x.entry.url}/monitor", say("The monitor is on."))


@routes.post("/suites/{suite}/monitor/judge")
@threaded_apart
def measure(x: RequestContext) -> web.Response:
    try:
        measure_judge(x.entry)
    except AcertoError as error:
        return x.redirect(f"{x.entry.url}/monitor", error.message, refused=True)
    return x.redirect(f"{x.entry.url}/monitor#judge", say("The judge was measured."))


SECTION = Section(routes)
