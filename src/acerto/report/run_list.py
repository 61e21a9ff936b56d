"""A suite's runs in a terminal, with the trend of its figures and the history of its unsteady cases."""

from collections.abc import Callable, Sequence

from acerto.model.evolution import TrendPoint
from acerto.model.message import clip
from acerto.model.report import Outcome
from acerto.model.run import Run
from acerto.model.values import Record
from acerto.report import evolution, wording
from acerto.report.screen import Screen, Span
from acerto.report.terminal import STYLES
from acerto.verdict.change import wavering


def run_record(run: Run) -> Record:
    """A run as `runs --json` gives it."""
    names = ("version", "label", "agent", "started", "state", "filters", "setup", "regrade_of")
    ended = {name: run.report and getattr(run.report, name) for name in ("verdict", "baseline", "summary")}
    return {"run": run.id, **{name: getattr(run, name) for name in names}, **ended}


def _remarks(run: Run) -> str:
    changes = run.report.summary.changes if run.report else {}
    remarks = [f"{changes[change]} {change}" for change in ("worse", "improved") if change in changes]
    remarks += [f"regrade of {run.regrade_of}"] * bool(run.regrade_of) + ["stopped"] * (run.state == "stopped")
    return ", ".join(remarks + [f"--{name}" for name in run.filters])


def _cells(run: Run) -> dict[str, Span]:
    cells: dict[str, Span] = {"run": run.id, "agent": run.agent or ""}
    cells["version"] = run.version[:6] + (f" ({clip(run.label, 20)})" if run.label else "")
    cells["commit"] = ((run.setup and run.setup.commit) or "")[:7]
    if run.report is None:
        return cells | {"verdict": ("unfinished", "dim")}
    s = run.report.summary
    return cells | {
        "verdict": (run.report.verdict.upper(), STYLES[run.report.verdict]),
        "score": wording.rate(s.score),
        "cases": f"{s.cases_passed}/{s.cases_planned}",
        "per pass": "" if s.cost_per_pass is None else wording.money(s.cost_per_pass),
        "p95": wording.duration(s.p95_seconds),
        "notes": _remarks(run),
    }


def print_runs(screen: Screen, runs: Sequence[Run]) -> None:
    rows = [_cells(run) for run in runs]
    columns = [column for column in max(rows, key=len) if any(row.get(column) for row in rows)]
    screen.table(columns, [[row.get(column, "") for column in columns] for row in rows])


def print_trend(screen: Screen, trend: Sequence[TrendPoint], agent: str | None) -> None:
    series: list[tuple[str, list[float | None], Callable[[float | None], str], float | None]] = [
        ("score", [point.score for point in trend], wording.rate, 1),
        *((f"check {clip(name, 30)}", values, wording.metric, 1) for name, values in evolution.metric_series(trend)),
        ("cost per pass", [point.cost_per_pass for point in trend], wording.money, None),
        ("latency p50", [point.p50_seconds for point in trend], wording.duration, None),
    ]
    rows = [
        [name, evolution.sparkline(values, trend, top), worded(values[0]), worded(values[-1])]
        for name, values, worded, top in series
        if any(value is not None for value in values)
    ]
    screen.line()
    screen.table([f"trend of {agent}" if agent else "trend", "| is a new version", "first", "last"], rows)


def print_histories(screen: Screen, cases: Sequence[Outcome]) -> None:
    rows: list[list[Span]] = [
        [clip(case.id, 50), evolution.signs(case.history), ("long flaky" * (wavering(case.history) > 1), "yellow")]
        for case in cases
    ]
    screen.line()
    screen.table(["case", "✓ pass  ✕ fail  ~ both  ! error", ""], rows)
