"""Read a stored run for display: by page, by case, or as a file to download."""

import io
import os
from typing import NamedTuple

from aiohttp import web
from msgspec import convert
from msgspec.structs import replace

from acerto.model.case import Case
from acerto.model.comparison import Comparison
from acerto.model.message import Message, clip, joined, say
from acerto.model.report import CaseReport, Outcome, Report
from acerto.model.run import Run
from acerto.model.trial import TrialKey
from acerto.report.audience import Audience
from acerto.report.formats import FORMATS
from acerto.report.html_report import write_html
from acerto.report.markdown import write_markdown
from acerto.report.sheets import write_csv, write_xlsx
from acerto.runner.results.baseline import Outline, outline_of, outline_with
from acerto.runner.results.build import stored_case, stored_page, stored_report
from acerto.web.cases.advice import for_people
from acerto.web.cases.labels import PlainTrials, ban_title, check_title, result_title, title
from acerto.web.cases.rewording import CaseNamer
from acerto.web.errors import NotFound
from acerto.web.http.paging import Page
from acerto.web.http.request import RequestContext
from acerto.web.workspace.status import stale_reason


class Download(NamedTuple):
    label: str
    suffix: str


DOWNLOADS = {
    "html": Download("HTML", "html"),
    "xlsx": Download("Excel", "xlsx"),
    "csv": Download("CSV", "csv"),
    "markdown": Download("Markdown", "md"),
    "json": Download("JSON", "json"),
    "junit": Download("JUnit", "xml"),
}


_CAUSES_LISTED = 50
_FOR_PEOPLE = {"html": write_html, "markdown": write_markdown, "csv": write_csv, "xlsx": write_xlsx}


def run_named(x: RequestContext, id: str | None = None) -> Run:
    """Find a run, by default the route's. It must be this suite's: several suites may share a store."""
    id = x.part("run") if id is None else id
    runs = x.store.runs.latest(x.entry.name, 1) if id == "latest" else [x.store.runs.get(id)]
    if not runs or not runs[0] or runs[0].suite != x.entry.name:
        raise NotFound(say("There is no run {id}. It may have made way for newer ones.", id=clip(id, 40)))
    return runs[0]


def paged_runs(x: RequestContext) -> tuple[list[Run], Page]:
    page = Page(x.store.runs.count(x.entry.name), x.number("page", 1))
    return x.store.runs.latest(x.entry.name, page.size, page.start), page


def paged_report(x: RequestContext, run: Run) -> tuple[Report, Page]:
    """A run's report with one page of its cases. No trial is read until it is asked for."""
    only = x.query.get("only") or None
    total = x.store.runs.count_outcomes(run.id, only) if run.report else stored_page(x.store, run, 0, 0, only)[1]
    page = Page(total, x.number("page", 1))
    return stored_page(x.store, run, page.size, page.start, only)[0], page


def case_named(x: RequestContext, run: Run) -> CaseReport:
    position = x.part("position")
    if (
        position.isascii()
        and position.isdigit()
        and len(position) < 10
        and (case := stored_case(x.store, run, int(position)))
    ):
        return case
    raise NotFound(say("This run has no result for that test."))


def comparison_of(x: RequestContext, *ids: str, oldest_first: bool = False) -> tuple[list[Run], Comparison]:
    from acerto.history.comparing import side_by_side

    runs = [run_named(x, id) for id in ids]
    if oldest_first:
        runs.sort(key=lambda run: run.started)
    return runs, side_by_side(x.store, x.entry.name, [_outline(x, run) for run in runs])


def _outline(x: RequestContext, run: Run) -> Outline:
    """Also of a run that was killed, as far as it got."""
    if run.report:
        return outline_of(x.store, run)
    report = stored_report(x.store, run)
    return outline_with(run, report, convert(report.cases, list[Outcome], from_attributes=True))


def outcomes_named(x: RequestContext, run: Run, ids: list[str]) -> dict[str, CaseReport]:
    if run.report:
        return x.store.runs.outcomes_named(run.id, ids)
    return {case.id: case for case in stored_report(x.store, run).cases}


def namer_of(x: RequestContext, *runs: Run) -> CaseNamer:
    """A `CaseNamer` that looks each test up, when asked, in the first of these runs that has it."""
    unfinished = {case.id: case for run in runs if not run.report for case in x.store.runs.cases(run.id)}

    def find(id: str) -> Case | CaseReport | None:
        found = (x.store.runs.outcomes_named(run.id, [id]).get(id) for run in runs)
        return next(filter(None, found), unfinished.get(id))

    return CaseNamer(find)


def with_titled_causes(x: RequestContext, report: Report) -> Report:
    """The causes that a page lists, with each check named as the form names it."""
    causes = list(report.causes)
    for index, cause in enumerate(causes[:_CAUSES_LISTED]):
        if cause.cause.code and (name := cause.cause.values.get("check")):
            key = TrialKey.parse(cause.example)
            trial = x.store.trials.get(key) if key else None
            failed = (each for each in (trial.checks if trial else ()) if each.name == name and each.status == "fail")
            titled = next(map(result_title, failed), check_title(name))
            causes[index] = replace(cause, cause=Message.of(cause.cause.code, cause.cause.values | {"check": titled}))
    return replace(report, causes=causes)


def _as_the_pages_tell_it(x: RequestContext, report: Report, outdated: Message | None) -> Report:
    report = with_titled_causes(x, CaseNamer.of(report.cases).report(report))
    if outdated:
        (report.reasons if report.verdict == "pass" else report.warnings).insert(0, outdated)
    for case in report.cases:
        case.trials = PlainTrials(case.trials)
    checks = [check for case in x.store.runs.cases(report.run) for check in case.all_checks()]
    wishes = {next(iter(check)) for check in checks if not check.get("not")}
    bans = {next(iter(check)) for check in checks} - wishes
    titles = {name: ban_title(name) if name in bans else check_title(name) for name in report.summary.by_check}
    if len(set(titles.values())) < len(titles):
        titles = {name: joined([title, f"({name})"]) for name, title in titles.items()}
    by_check = {titles[name]: group for name, group in report.summary.by_check.items()}
    return replace(report, summary=replace(report.summary, by_check=by_check))


def download(x: RequestContext) -> web.Response:
    run, name = run_named(x), x.part("format")
    if name not in DOWNLOADS:
        raise web.HTTPNotFound
    report, out = stored_report(x.store, run), io.BytesIO()
    report.path = report.path and report.path.removeprefix(f"{x.folder.root}{os.sep}")
    if name == "html" or (name in _FOR_PEOPLE and not x.for_program):
        outdated = stale_reason(x.entry, run)
        audience = Audience(x.language, for_people, title, result_title, outdated, f"{x.folder.root}{os.sep}")
        # A sheet keeps the checks' own names in its headers.
        _FOR_PEOPLE[name](
            report if name in ("csv", "xlsx") else _as_the_pages_tell_it(x, report, outdated), out, audience
        )
    else:
        FORMATS[name](report, out)
    disposition = f'attachment; filename="acerto-{run.id}.{DOWNLOADS[name].suffix}"'
    return web.Response(body=out.getvalue(), headers={"Content-Disposition": disposition})
