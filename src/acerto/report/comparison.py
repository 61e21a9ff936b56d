"""A comparison as text: its figures side by side, and its cases."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from acerto.model.comparison import Cell, Comparison, Row, Side
from acerto.model.message import Message, clip, say
from acerto.model.report import Summary
from acerto.report import wording
from acerto.report.evolution import difference_line, print_diffs
from acerto.report.screen import Screen, Span
from acerto.report.terminal import STYLES

_ROWS_PRINTED = 40
_Figure: TypeAlias = tuple[Message, Callable[[Summary], float | None], Callable[[float | None], str]]


def _minutes(value: float | None) -> str:
    return "–" if value is None else f"{value:,.1f}"


def _span(interval: list[float] | None) -> str:
    return "{:.0%} – {:.0%}".format(*wording.outward(interval)) if interval else "–"


def figure_rows(comparison: Comparison) -> Iterator[tuple[Message, list[str]]]:
    """The table's rows, one for each figure that at least one run has."""
    summaries = [side.summary for side in comparison.sides]
    yield say("score"), [wording.rate(s.score) for s in summaries]
    yield say("95% interval"), [_span(s.interval) for s in summaries]
    yield say("cases that pass"), [f"{s.cases_passed}/{s.cases_planned}" for s in summaries]
    shared = [k for k in summaries[0].pass_hat_k if all(s.pass_hat_k.get(k) is not None for s in summaries)]
    if len(shared) > 1:
        yield say("pass^{k}", k=shared[-1]), [wording.rate(s.pass_hat_k[shared[-1]]) for s in summaries]
    counts = [
        (say("trials with harm"), [s.harmful for s in summaries]),
        (say("critical failures"), [s.by_severity.get("critical", 0) for s in summaries]),
        (say("normal failures"), [s.by_severity.get("normal", 0) for s in summaries]),
        (say("minor failures"), [s.by_severity.get("minor", 0) for s in summaries]),
        (say("errored trials"), [s.errors for s in summaries]),
        (say("guarded passes"), [s.guarded for s in summaries]),
    ]
    yield from ((label, [str(n) for n in values]) for label, values in counts if any(values))
    figures: list[_Figure] = [
        (say("cost"), lambda s: s.cost, wording.money),
        (say("cost per pass"), lambda s: s.cost_per_pass, wording.money),
        (say("judge's cost"), lambda s: s.judge_cost, wording.money),
        (say("review minutes per pass"), lambda s: s.review_minutes_per_pass, _minutes),
        (say("cost of failures"), lambda s: s.failure_cost, wording.money),
        (say("latency p50"), lambda s: s.p50_seconds, wording.duration),
        (say("latency p95"), lambda s: s.p95_seconds, wording.duration),
    ]
    for label, figure, worded in figures:
        if any(figure(s) is not None for s in summaries):
            yield label, [worded(figure(s)) for s in summaries]


def findings(comparison: Comparison) -> Iterator[Message]:
    first, *others = comparison.sides
    for side in others:
        yield say(
            "{name} against {first}: {finding}.",
            name=side.name,
            first=first.name,
            finding=difference_line(side.difference),
        )
        if line := _cost_line(first, side):
            yield line


def _cost_line(one: Side, other: Side) -> Message | None:
    if one.summary.cost_per_pass is None or other.summary.cost_per_pass is None:
        return None
    cheap, dear = sorted((one, other), key=lambda side: side.summary.cost_per_pass or 0)
    each, against = wording.money(cheap.summary.cost_per_pass), wording.money(dear.summary.cost_per_pass)
    if each == against:
        return None
    if (cheap.summary.cost or 0) > (dear.summary.cost or 0):
        return say(
            "{name} costs more in all, but is cheaper for each pass: {each} against {other}.",
            name=cheap.name,
            each=each,
            other=against,
        )
    return say("{name} is cheaper for each pass: {each} against {other}.", name=cheap.name, each=each, other=against)


def cell_text(cell: Cell | None) -> str:
    if cell is None:
        return "–"
    change = f", {cell.change}" if cell.change not in (None, "same") else ""
    return cell.status + (f" {cell.passed}/{cell.trials}" if cell.trials > 1 else "") + change


def _is_plain(row: Row) -> bool:
    return all(cell and cell.status == "pass" and cell.change in (None, "same") for cell in row.cells)


def print_comparison(screen: Screen, comparison: Comparison, everything: bool = False) -> None:
    names = [side.name for side in comparison.sides]
    verdict = comparison.verdict
    head: list[Span] = [(f"{verdict.upper()}  ", f"bold {STYLES[verdict]}")] if verdict else []
    screen.line(*head, (comparison.suite, "bold"))
    for finding in findings(comparison):
        screen.line("  ", finding, hang=4)
    screen.line()
    rows: list[list[Span]] = [
        ["verdict", *((side.verdict.upper(), STYLES[side.verdict]) for side in comparison.sides)],
    ]
    for label, values in figure_rows(comparison):
        rows.append([label, *values])
    rows.append(["version", *(side.version[:6] for side in comparison.sides)])
    rows.append(["run", *((side.run, "dim") for side in comparison.sides)])
    screen.table(["", *names], rows, indent=2)
    cases = comparison.cases
    if not everything and len(cases) > _ROWS_PRINTED:
        cases = [row for row in cases if not _is_plain(row)][:_ROWS_PRINTED]
    if cases:
        screen.line()
        rows = [[clip(r.id, 50), *((cell_text(c), STYLES[c.status] if c else "dim") for c in r.cells)] for r in cases]
        screen.table(["case", *names], rows, indent=2)
    if rest := len(comparison.cases) - len(cases):
        screen.line((f"  … and {rest} more cases; `acerto compare --all` lists them.", "dim"))
    # Agents that were run together are meant to differ.
    for side in () if verdict else comparison.sides:
        print_diffs(screen, side.diffs)
    if comparison.warnings:
        screen.line()
    for warning in comparison.warnings:
        screen.line(("  note     ", "yellow"), warning, hang=11)
