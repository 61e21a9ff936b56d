"""A suite's runs, their trends, and two of them side by side."""

from contextlib import suppress

from aiohttp import web

from acerto.model.errors import AcertoError
from acerto.model.message import say
from acerto.model.run import Run
from acerto.runner.results.build import stored_report
from acerto.runner.versions.identity import version_of
from acerto.web.http.paging import Page
from acerto.web.http.request import RequestContext, threaded
from acerto.web.http.section import Section, Tab
from acerto.web.views.results import comparison_of, namer_of, outcomes_named, paged_runs
from acerto.web.workspace.status import latest_whole_runs, stale_reason

routes = web.RouteTableDef()
_TREND = 60


def _tone(run: Run, stands: bool) -> str:
    verdict = run.report.verdict if run.report else "neutral"
    if verdict == "pass" and run.report and run.report.summary.errors:
        return "warn"
    return verdict if stands or verdict != "pass" else "neutral"


def _history(x: RequestContext, status: int = 200, problem: str | None = None) -> web.Response:
    runs, page = paged_runs(x)
    trend = x.store.runs.latest(x.entry.name, _TREND, whole=True)[::-1]
    current, kept = set(), None
    with suppress(AcertoError):
        current = {version_of(x.suite, agent)[0].id for agent in x.suite.agents}
        kept = x.suite.settings.limits and x.suite.settings.limits.keep_runs
    stale_reasons = {run.id: stale_reason(x.entry, run) for run in latest_whole_runs(x.entry).values()}
    up_to_date = {id for id, reason in stale_reasons.items() if not reason}
    return x.page(
        "history.html",
        status,
        tab="history",
        runs=runs,
        summaries_by_run={run.id: (run.report or stored_report(x.store, run)).summary for run in runs},
        page=page,
        trend=trend,
        marks={i: run.version[:6] for i, run in enumerate(trend) if i and run.version != trend[i - 1].version},
        current=current,
        up_to_date=up_to_date,
        stale=None if up_to_date else next(iter(stale_reasons.values()), None),
        tones=[_tone(run, run.id in up_to_date) for run in trend],
        kept=kept,
        picked=x.query.get("picked"),
        problem=problem,
    )


@routes.get("/suites/{suite}/history")
@threaded
def history(x: RequestContext) -> web.Response:
    return _history(x)


@routes.get("/suites/{suite}/compare")
@threaded
def compare(x: RequestContext) -> web.Response:
    ids = x.query.getall("run", [])
    if len(ids) != 2:
        return _history(x, 400, say("Tick exactly two runs to compare."))
    runs, comparison = comparison_of(x, *ids, oldest_first=True)
    page = Page(len(comparison.cases), x.number("page", 1))
    shown = [row.id for row in comparison.cases[page.start : page.end]]
    outcomes = [outcomes_named(x, run, shown) for run in runs]
    return x.page(
        "compare.html",
        tab="history",
        runs=runs,
        comparison=comparison,
        page=page,
        outcomes=outcomes,
        stale_reasons=[stale_reason(x.entry, run) for run in runs],
        warnings=[*map(namer_of(x, *reversed(runs)), comparison.warnings)],
    )


SECTION = Section(routes, tabs=(Tab("history", say("History")),))
