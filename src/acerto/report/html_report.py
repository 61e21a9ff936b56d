"""The report as one HTML page that needs no other file."""

from typing import IO

from acerto.model.report import Report
from acerto.report.audience import PLAIN, Audience
from acerto.report.pages import write_page
from acerto.report.story import worst_first

# Beyond these a browser crawls. The page says what it left out, and the JSON report has it all.
_CASES_LISTED = 5000
_CASES_TOLD = 500
_TRIALS_TOLD = 10


def write_html(report: Report, out: IO[bytes], audience: Audience = PLAIN) -> None:
    cases = worst_first(report.cases) + [case for case in report.cases if case.status == "pass"]
    write_page(
        "report.html",
        out,
        audience.language,
        audience.reword,
        audience=audience,
        by_id={case.id: case for case in report.cases},
        report=report,
        cases=cases[:_CASES_LISTED],
        not_run=report.not_run[:_CASES_LISTED],
        cases_told=_CASES_TOLD,
        trials_told=_TRIALS_TOLD,
    )
