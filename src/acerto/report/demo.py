"""The demo in a terminal: two agents side by side, one failure as a story, and what exploring finds."""

from pathlib import Path

from msgspec.structs import replace

from acerto.model.report import CaseReport, Report
from acerto.report import story
from acerto.report.screen import Screen, Span
from acerto.report.terminal import STYLES, print_case
from acerto.studies.explore.results import Exploration

_TOLD = "lost-response"


def print_demo(screen: Screen, naive: Report, careful: Report, exploration: Exploration, folder: Path) -> None:
    screen.line(("Two scripted agents work on a marketplace whose backend fails as real ones do.", "bold"))
    screen.line()
    rows: list[list[Span]] = [[a.id, _cell(a), _cell(b)] for a, b in zip(naive.cases, careful.cases, strict=True)]
    rows.append([("verdict", "bold"), _verdict(naive), _verdict(careful)])
    screen.table(["case", "naive agent", "careful agent"], rows, 2)

    for report, title in (
        (naive, "The naive agent says it is done. The world holds two listings:"),
        (careful, "The careful agent meets the same fault, keeps its idempotency key, and looks:"),
    ):
        case = next(case for case in report.cases if case.id == _TOLD)
        if trial := story.telling_trial(case):
            _heading(screen, title)
            print_case(screen, replace(report, path=None), replace(case, change=None), trial)

    _heading(screen, "You need not think of that case. From valid-request alone, `explore` finds of the naive agent:")
    for finding in exploration.findings:
        kind = finding.kind.replace("_", " ")
        screen.line(
            "  ", (f"{kind:<13}", "bold red"), "when ", (finding.trigger, "yellow"), f": {finding.what}", hang=15
        )

    _heading(screen, "Next")
    suite = (folder / "suite.yaml").as_posix()
    for label, text in (
        ("open", str(folder / "report.html")),
        ("mend", f"{folder / 'naive.py'}, then: acerto run {suite}"),
        ("start", "acerto init my-agent"),
    ):
        screen.line((f"  {label:<7}", "dim"), text)


def _heading(screen: Screen, text: str) -> None:
    screen.line()
    screen.line((text, "bold"), hang=0)


def _cell(case: CaseReport) -> Span:
    trials = case.passed + case.failed + case.errors
    return f"{case.status} {case.passed}/{trials}" + ", harm" * bool(case.harmful), STYLES[case.status]


def _verdict(report: Report) -> Span:
    meaning = {"pass": "ship", "fail": "blocked" + " for harm" * bool(report.summary.harmful)}.get(report.verdict)
    return report.verdict.upper() + (f": {meaning}" if meaning else ""), f"bold {STYLES[report.verdict]}"
