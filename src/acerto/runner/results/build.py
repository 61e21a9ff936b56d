"""A stored run as a Report. The verdict is made from what the store holds, never from memory."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from acerto.model.case import Case
from acerto.model.message import Message, say
from acerto.model.report import CaseReport, NotRun, Report, Summary
from acerto.model.run import Run
from acerto.model.size_limits import CASES
from acerto.model.trial import Trial, TrialFigures, TrialKey
from acerto.runner.results.baseline import Baseline
from acerto.runner.results.divergence import add_divergences
from acerto.runner.results.limits import prune_runs
from acerto.runner.results.trends import add_past, looks_at, note_look, trend_of
from acerto.runner.versions.diff import setup_warnings, stored_diffs
from acerto.runner.versions.identity import digest_of
from acerto.store.store import Store
from acerto.verdict.causes import causes_of
from acerto.verdict.change import change_of, is_still_worse
from acerto.verdict.decide import decide
from acerto.verdict.doubts import doubts_of
from acerto.verdict.paired import paired_difference
from acerto.verdict.summary import cases_needed, summarise
from acerto.verdict.tally import Tally
from acerto.verdict.warnings import warnings_for


class StoredTrials(Sequence[Trial]):
    """A case's trials, read from the store each time they are asked for."""

    __slots__ = ("_count", "_hidden", "_position", "_run", "_store")

    def __init__(self, store: Store, run: str, case: CaseReport) -> None:
        self._store, self._run, self._position, self._hidden = store, run, case.position, case.hidden
        self._count = case.passed + case.failed + case.errors

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Trial]:
        trials = self._store.trials.of_case(self._run, self._position)
        return (
            (Trial(t.id, t.status, harm=t.harm, seconds=t.seconds, cost=t.cost, replayed=t.replayed) for t in trials)
            if self._hidden
            else trials
        )

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]


def case_line(case: Case, position: int) -> CaseReport:
    """A case's line in a report, before any trial is counted."""
    return CaseReport(
        case.id,
        "error",
        name=case.name,
        why=case.why,
        tags=case.tags,
        critical=case.critical,
        regression=case.regression,
        pass_rate=case.pass_rate,
        split=case.split,
        position=position,
        fingerprint=case.fingerprint(),
        input=case.input if case.input is not None else _opening(case),
        expected=None if case.expected is UNSET else case.expected,
        row=case.row,
    )


def _opening(case: Case) -> Any:
    if case.user:
        return case.user.goal
    first = case.steps[0] if case.steps else case
    return first.messages[0].say if first.messages else first.input


def _hide(case: CaseReport) -> None:
    case.hidden = True
    case.name = case.why = case.input = case.expected = case.row = case.divergence = None


def tally_of(store: Store, run: Run, cases: Sequence[Case]) -> Tally:
    tally = Tally([case_line(case, position) for position, case in enumerate(cases)], run.repeat)

    def count(position: int, repeat: int, attempt: int, figures: TrialFigures) -> None:
        tally.add(
            position, figures, str(TrialKey(run.id, position, repeat, attempt)) if figures.status == "fail" else ""
        )

    held = None
    for line in store.trials.figures(run.id):
        if held and held[:2] == line[:2]:
            # Two processes that resumed it at once may both have run it again; the first graded result stands.
            if held[3].status != "error":
                tally.add_replaced(line[3])
                continue
            tally.add_replaced(held[3])
        elif held:
            count(*held)
        held = line
    if held:
        count(*held)
    return tally


def report_of(run: Run, tally: Tally, baseline: Baseline | None = None) -> Report:
    """The report of a tally, with its cases and without their trials. Holdout cases are marked, not yet blanked."""
    ran = [case for case in tally.cases if case.passed or case.failed or case.errors]
    for case in ran:
        case.hidden = case.split == "holdout" and not run.reveal
        if baseline:
            case.change = change_of(case, baseline.cases.get(case.id))
            case.still_worse = is_still_worse(case, baseline.cases.get(case.id))
    summary = summarise(tally, run.setup.costs if run.setup else None)
    summary.cases_needed = cases_needed(tally, run.gate.pass_rate)
    doubts = _doubts(run, tally, run.reveal)
    verdict, reasons = decide(tally, summary, run.gate, run.stopped, doubts)
    warnings = [*run.warnings, *warnings_for(tally, summary, run.gate)]
    if baseline:
        warnings += _baseline_warnings(run, baseline, summary)
    if run.stopped and verdict == "fail":
        warnings.insert(0, run.stopped)
    return Report(
        run=run.id,
        suite=run.suite,
        version=run.version,
        baseline=baseline.run if baseline else None,
        baseline_version=baseline.version if baseline else None,
        verdict=verdict,
        reasons=reasons,
        warnings=warnings,
        doubts=doubts,
        replayed=tally.replayed,
        replayed_from=run.replayed_from,
        summary=summary,
        agent=run.agent,
        label=run.label,
        path=run.path,
        started=run.started,
        seconds=run.seconds,
        repeat=run.repeat,
        gate=run.gate,
        filters=run.filters,
        stopped=run.stopped,
        setup=run.setup,
        regrade_of=run.regrade_of,
        difference=baseline and paired_difference(ran, baseline.cases, baseline.version == run.version),
        hints=run.hints,
        shard=run.shard,
        causes=causes_of(tally, run.reveal),
        cases=ran,
    )


def _doubts(run: Run, tally: Tally, reveal: bool) -> list[Message]:
    return list(dict.fromkeys([*run.doubts, *run.incidents, *doubts_of(tally, reveal)]))


def _with_holdout(report: Report, run: Run, tally: Tally, reveal: bool) -> Report:
    """The report, with the doubts and causes of its holdout cases shown or hidden."""
    return replace(report, doubts=_doubts(run, tally, reveal), causes=causes_of(tally, reveal))


def _baseline_warnings(run: Run, baseline: Baseline, summary: Summary) -> Iterator[Message]:
    if baseline.version == run.version:
        yield say(
            "The baseline is a run of this same version: what changed is noise, or a change that acerto can't see."
        )
    if summary.changes.keys() & {"worse", "improved"}:
        yield from setup_warnings(baseline.setup, run.setup)


def conclude(store: Store, run: Run, cases: Sequence[Case], baseline: Baseline | None) -> Report:
    """End a run whose trials are all stored: decide, save the verdict, and give the report."""
    tally = tally_of(store, run, cases)
    if run.setup:
        run.setup.cases = digest_of(sorted(case.fingerprint for case in tally.cases))
    report = report_of(run, tally, baseline)
    add_past(store, run, report, baseline)
    if baseline:
        report.diffs = stored_diffs(store, run.suite, baseline.version, run.version)
    run.replayed = tally.replayed
    run.state = "stopped" if run.stopped else "finished"
    add_divergences(store, run.id, report.cases, baseline)
    # Whoever opens the run later has not asked for --reveal.
    run.report = replace(_with_holdout(report, run, tally, False) if run.reveal else report, cases=[])
    store.runs.save(run, report.cases)
    if run.keep_runs and not run.regrade_of:
        prune_runs(store, run, run.keep_runs)
    return _whole(store, report, run.reveal)


def stored_report(store: Store, run: Run, reveal: bool = False) -> Report:
    if run.report:
        report = replace(run.report, cases=store.runs.outcomes(run.id))
        if reveal and any(case.split == "holdout" for case in report.cases):
            report = _with_holdout(report, run, tally_of(store, run, store.runs.cases(run.id)), True)
        return _whole(store, report, reveal)
    unfinished = replace(
        run, reveal=reveal, stopped=say("This run has not finished. If it was killed, `--resume` finishes it.")
    )
    return _whole(store, report_of(unfinished, tally_of(store, run, store.runs.cases(run.id))), reveal)


def stored_page(store: Store, run: Run, limit: int, offset: int, only: str | None = None) -> tuple[Report, int]:
    """A report with some of its cases, and how many there are. `only` is a status or a change."""
    if run.report:
        cases, total = store.runs.outcomes(run.id, limit, offset, only), store.runs.count_outcomes(run.id, only)
        return with_trials(store, replace(run.report, cases=cases)), total
    report = stored_report(store, run)
    cases = [case for case in report.cases if not only or only in (case.status, case.change)]
    return replace(report, cases=cases[offset : offset + limit]), len(cases)


def stored_case(store: Store, run: Run, position: int) -> CaseReport | None:
    if not run.report:
        return next((case for case in stored_report(store, run).cases if case.position == position), None)
    case = store.runs.outcome(run.id, position) if 0 <= position < CASES else None
    return with_trials(store, replace(run.report, cases=[case])).cases[0] if case else None


def _whole(store: Store, report: Report, reveal: bool) -> Report:
    """Complete a report that has all of its cases, also with those that the run did not reach."""
    if report.summary.cases_missing:
        reached = {case.position for case in report.cases}
        planned = enumerate(store.runs.cases(report.run))
        report.not_run = [
            NotRun(case.id, case.position, hidden=True)
            if case.split == "holdout" and not reveal
            else NotRun(case.id, case.position, False, case.name, case.input, case.expected, case.row)
            for case in (case_line(case, position) for position, case in planned if position not in reached)
        ]
    return with_trials(store, report, reveal)


def with_trials(store: Store, report: Report, reveal: bool = False) -> Report:
    """Complete a report with what stays in the store: its trials, its trend and the looks at the holdout."""
    report.trend = trend_of(store, report.suite, report.agent, report.started)
    if any(case.split == "holdout" for case in report.cases):
        note_look(store, report.suite, report.run, reveal)
        report.holdout_looks = looks_at(store, report.suite)
    for case in report.cases:
        case.hidden = False
        if case.split == "holdout" and not reveal:
            _hide(case)
        case.trials = StoredTrials(store, report.run, case)
    return report


def detached(report: Report) -> Report:
    """The report with all its trials read, so that it outlives its store."""
    for case in report.cases:
        case.trials = list(case.trials)
    return report
