"""A report's summary as labelled lines, for the terminal and Markdown."""

from collections.abc import Callable, Iterator

from acerto.model.message import Message, joined, listed, say
from acerto.model.report import CaseReport, Group, Report
from acerto.report import evolution, wording

_MOST_LISTED = 8
_SEVERITIES = {"critical": say("critical"), "normal": say("normal"), "minor": say("minor")}


def _failures(groups: dict[str, Group]) -> list[Message]:
    worst = sorted(((name, g) for name, g in groups.items() if g.failed), key=lambda item: -item[1].failed)
    return [say("{name} {n} of {all}", name=name, n=g.failed, all=g.passed + g.failed) for name, g in worst]


def figures(report: Report, title: Callable[[CaseReport], str] = lambda case: case.id) -> Iterator[tuple[str, str]]:
    s = report.summary
    yield say("score"), joined(filter(None, [wording.score_line(s), wording.graded_line(s)]), "; ")
    if s.cases_missing:
        yield say("cases"), say("{cases}; {n} did not run", cases=wording.cases_line(s), n=s.cases_missing)
    if report.baseline:
        yield say("change"), evolution.difference_line(report.difference)
    counts = [
        say("{passed} passed, {failed} failed, {errors} errored", passed=s.passed, failed=s.failed, errors=s.errors)
    ]
    counts += [say("{n} with harm", n=s.harmful)] if s.harmful else []
    counts += [say("{n} guarded", n=s.guarded)] if s.guarded else []
    counts += [say("{n} not run", n=s.missing)] if s.missing else []
    yield say("trials"), joined(counts, ", ")
    k = next((k for k, value in reversed(s.pass_hat_k.items()) if value is not None), "1")
    if k != "1":
        rates = {"every": wording.rate(s.pass_hat_k[k]), "some": wording.rate(s.pass_at_k[k])}
        yield say("repeats"), say("all {k} pass (pass^{k}) {every}, at least one (pass@{k}) {some}", k=k, **rates)
    if s.flaky:
        yield say("flaky"), listed(title(case) for case in report.cases if case.flaky)
    if unsteady := evolution.long_flaky(report.cases):
        lines = listed((f"{title(case)} {evolution.signs(case.history)}" for case in unsteady), 3)
        yield say("history"), say("long flaky: {lines}", lines=lines)
    severities = [joined([_SEVERITIES[name], str(n)]) for name, n in s.by_severity.items()]
    failures = {say("by check"): _failures(s.by_check), say("by tag"): _failures(s.by_tag), say("severity"): severities}
    for label, parts in failures.items():
        if parts:
            rest = f" (+{len(parts) - _MOST_LISTED})" if len(parts) > _MOST_LISTED else ""
            yield label, say("{counts}{rest} failed", counts=joined(parts[:_MOST_LISTED], ", "), rest=rest)
    if s.p50_seconds is not None:
        yield say("latency"), f"p50 {wording.duration(s.p50_seconds)}, p95 {wording.duration(s.p95_seconds)}"
    yield from _costs(report)
    if report.started:
        yield say("run"), f"{report.run}, {wording.duration(report.seconds)}"
    for aside in evolution.asides(report):
        yield say("also"), aside


def _costs(report: Report) -> Iterator[tuple[str, str]]:
    s = report.summary
    costs = (
        (say("in all"), s.cost),
        (say("a pass"), s.cost_per_pass),
        (say("for the judge"), s.judge_cost),
        (say("for the customer"), s.customer_cost),
    )
    if known := [joined([wording.money(amount), what]) for what, amount in costs if amount is not None]:
        replayed = [say("(replayed replies count as recorded, and were not paid again)")] if report.replayed else []
        yield say("cost"), joined([joined(known, ", "), *replayed])
    apart = [say("{n:,.10g} minutes of human review", n=s.review_minutes)] if s.review_minutes is not None else []
    apart += [say("{cost} for the failures", cost=wording.money(s.failure_cost))] if s.failure_cost is not None else []
    if apart:
        yield say("beside"), say("{costs} (your estimates; not in the cost)", costs=joined(apart, ", "))
