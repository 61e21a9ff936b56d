"""A stored run, a page or a case at a time, and as a file."""

import io
from typing import NamedTuple

from aiohttp import web

from acerto.model.comparison import Comparison
from acerto.model.message import clip, say
from acerto.model.report import CaseReport, Report
from acerto.model.run import Run
from acerto.report.formats import FORMATS
from acerto.report.html_report import write_html
from acerto.run.reporting import stored_case, stored_page, stored_report
from acerto.web.exchange import Exchange
from acerto.web.paging import Page
from acerto.web.refusals import NotFound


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


def run_named(x: Exchange, id: str | None = None) -> Run:
    """By default the run in the route. It must be this suite's: several suites may share a store."""
    id = x.part("run") if id is None else id
    runs = x.store.runs.latest(x.entry.name, 1) if id == "latest" else [x.store.runs.get(id)]
    if not runs or not runs[0] or runs[0].suite != x.entry.name:
        raise NotFound(say("There is no run {id}. It may have made way for newer ones.", id=clip(id, 40)))
    return runs[0]


def paged_runs(x: Exchange) -> tuple[list[Run], Page]:
    page = Page(x.store.runs.count(x.entry.name), x.number("page", 1))
    return x.store.runs.latest(x.entry.name, page.size, page.start), page


def paged_report(x: Exchange, run: Run) -> tuple[Report, Page]:
    """With one page of its cases. No trial is read until it is asked for."""
    only = x.query.get("only") or None
    total = x.store.runs.count_outcomes(run.id, only) if run.report else stored_page(x.store, run, 0, 0, only)[1]
    page = Page(total, x.number("page", 1))
    return stored_page(x.store, run, page.size, page.start, only)[0], page


def case_named(x: Exchange, run: Run) -> CaseReport:
    position = x.part("position")
    if (
        position.isascii()
        and position.isdigit()
        and len(position) < 10
        and (case := stored_case(x.store, run, int(position)))
    ):
        return case
    raise NotFound(say("This run has no result for that test."))


def comparison_of(x: Exchange, *ids: str, oldest_first: bool = False) -> tuple[list[Run], Comparison]:
    from acerto.history.comparing import compare

    runs = [run_named(x, id) for id in ids]
    if oldest_first:
        runs.sort(key=lambda run: run.started)
    return runs, compare(x.store, x.entry.name, runs[0].id, runs[1].id)


def download(x: Exchange) -> web.Response:
    run, name = run_named(x), x.part("format")
    if name not in DOWNLOADS:
        raise web.HTTPNotFound
    report, out = stored_report(x.store, run), io.BytesIO()
    if name == "html":
        write_html(report, out, x.language)
    else:
        FORMATS[name](report, out)
    disposition = f'attachment; filename="acerto-{run.id}.{DOWNLOADS[name].suffix}"'
    return web.Response(body=out.getvalue(), headers={"Content-Disposition": disposition})
