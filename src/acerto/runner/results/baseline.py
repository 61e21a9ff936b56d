"""Finding the run that another is compared with."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from acerto.model.case import Case
from acerto.model.codec import decode
from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.model.report import REPORT_FORMAT, Outcome, Report, Summary, Verdict
from acerto.model.run import Run
from acerto.model.setup import Setup
from acerto.model.trial import Trial
from acerto.store.store import Store

# How far back a case's latest graded result is looked for.
_RUNS_SEARCHED = 200
_IDS_IN_A_QUERY = 500


class Baseline(NamedTuple):
    run: str
    version: str
    cases: dict[str, Outcome]
    setup: Setup | None = None
    # The JSON report that it came from, if it did.
    file: Path | None = None
    # For each case whose result is not the one stored under `run`, the run that gave it.
    other_runs: Mapping[str, str] = {}
    replayed: bool = False

    @property
    def is_one_stored_run(self) -> bool:
        return not (self.file or self.other_runs)


class Outline(Struct, kw_only=True):
    """As much of a report as a comparison needs. Reading a JSON report as this skips its evidence."""

    format: int = REPORT_FORMAT
    run: str
    suite: str
    version: str
    verdict: Verdict
    replayed: bool = False
    agent: str | None = None
    label: str | None = None
    summary: Summary = field(default_factory=Summary)
    setup: Setup | None = None
    cases: list[Outcome]


class _UnreadTrials(Struct):
    id: str
    trials: list[Raw] = []


class _UnreadEvidence(Struct, kw_only=True):
    format: int = REPORT_FORMAT
    cases: list[_UnreadTrials]


R = TypeVar("R", Report, Outline, _UnreadEvidence)


def _read(path: Path, kind: type[R]) -> R:
    try:
        data = path.read_bytes()
        # PowerShell's `>` writes UTF-16.
        encoding = json.detect_encoding(data)
        report = decode(data if encoding == "utf-8" else data.decode(encoding), kind)
    except (OSError, msgspec.DecodeError, ValueError, LookupError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise UsageError(
            say("{path} is not a JSON report of acerto's: {cause}.", path=str(path), cause=cause)
        ) from None
    if report.format > REPORT_FORMAT:
        raise UsageError(say("{path} is from a newer release. Upgrade acerto.", path=str(path)))
    return report


def read_report(path: Path) -> Report:
    return _read(path, Report)


def names_a_file(name: str) -> bool:
    try:
        return name.lower().endswith(".json") or Path(name).is_file()
    except (OSError, ValueError):
        return False


def outline_of(store: Store, run: Run) -> Outline:
    if run.report is None:
        raise UsageError(say("Run {run} has not ended, so there is nothing to compare with yet.", run=run.id))
    return outline_with(run, run.report, store.runs.brief_outcomes(run.id))


def outline_with(run: Run, report: Report, cases: list[Outcome]) -> Outline:
    return Outline(
        run=run.id,
        suite=run.suite,
        version=run.version,
        verdict=report.verdict,
        replayed=report.replayed,
        agent=run.agent,
        label=run.label,
        summary=report.summary,
        setup=run.setup,
        cases=cases,
    )


def find_outline(store: Store, suite: str, name: str) -> Outline:
    """Of a JSON report, or of the run that `Runs.find` gives for the name."""
    return _read(Path(name), Outline) if names_a_file(name) else outline_of(store, store.runs.find(suite, name))


def named_baseline(found: Outline, file: Path | None = None) -> Baseline:
    """A run that the user names is compared by itself: what got worse before it does not count."""
    cases = {case.id: replace(case, still_worse=False) for case in found.cases}
    return Baseline(found.run, found.version, cases, found.setup, file, replayed=found.replayed)


def baseline_in_file(path: Path, suite: str, cases: Sequence[Case]) -> Baseline:
    found = _read(path, Outline)
    # Every case would be `new`, and `no_worse` would hold whatever the agent did. A renamed suite keeps its cases.
    if cases and found.suite != suite and {case.id for case in cases}.isdisjoint(case.id for case in found.cases):
        raise UsageError(
            say(
                "{path} is a report of the suite {other}, and has no case of {suite}. Name one of this suite's.",
                path=str(path),
                other=found.suite,
                suite=suite,
            )
        )
    return named_baseline(found, path)


def require_comparable(baseline: Baseline, name: str, replayed: bool) -> None:
    if baseline.replayed and not replayed:
        raise UsageError(say("{name} was replayed, so it is no baseline for a live run. Name a live one.", name=name))


def find_baseline(store: Store, run: Run, named: str | None, cases: Sequence[Case] = ()) -> Baseline | None:
    """`cases` are all of the suite's, and not only those that this run takes."""
    if named:
        if names_a_file(named):
            baseline = baseline_in_file(Path(named), run.suite, cases)
        else:
            baseline = named_baseline(outline_of(store, store.runs.find(run.suite, named)))
        require_comparable(baseline, named, run.replayed)
        return baseline
    ids = [case.id for case in cases if case.active and run.split in ("all", case.split)]
    return _latest_graded(store, run.suite, run.version, ids, run.replayed)


def runs_to_compare_with(store: Store, suite: str, version: str, replayed_too: bool = False) -> Iterator[Run]:
    """The whole runs of other versions, latest first. One in which nothing was graded is used only if all are so."""
    ungraded = []
    # Usually the first is all that is needed.
    for start, limit in ((0, 1), (1, _RUNS_SEARCHED)):
        for run in store.runs.whole(suite, limit, other_than_version=version, replayed_too=replayed_too)[start:]:
            if run.report and run.report.summary.score is not None:
                yield run
            else:
                ungraded.append(run)
    yield from ungraded[:1]


def _latest_graded(store: Store, suite: str, version: str, ids: Sequence[str], replayed_too: bool) -> Baseline | None:
    """Each case's latest graded result in another version."""
    runs = runs_to_compare_with(store, suite, version, replayed_too)
    latest = next(runs, None)
    if latest is None:
        return None
    cases = {case.id: case for case in store.runs.brief_outcomes(latest.id)}
    other_runs = {}
    pending = {id for id in ids if id not in cases or not _is_graded(cases[id])}
    while pending and (older := next(runs, None)):
        few = list(pending) if len(pending) <= _IDS_IN_A_QUERY else None
        for outcome in store.runs.brief_outcomes(older.id, few):
            if outcome.id not in pending:
                continue
            newer = cases.get(outcome.id)
            # Results from before the case was edited say nothing about it.
            edited = newer is not None and newer.fingerprint != outcome.fingerprint
            if not edited:
                cases[outcome.id], other_runs[outcome.id] = outcome, older.id
            if edited or _is_graded(outcome):
                pending.remove(outcome.id)
    for case in cases.values():
        case.still_worse |= case.change == "worse"
        if case.status == "error" and case.passed:
            case.status, case.still_worse = "pass", False
            other_runs.setdefault(case.id, latest.id)
    return Baseline(latest.id, latest.version, cases, latest.setup, None, other_runs)


def _is_graded(outcome: Outcome) -> bool:
    return bool(outcome.passed or outcome.failed)


def trials_in(store: Store, baseline: Baseline, ids: Sequence[str]) -> Callable[[str], Iterable[Trial]]:
    """A way to read the baseline's trials for each of these cases."""
    if baseline.file is None:
        return lambda id: store.trials.of_case(baseline.other_runs.get(id, baseline.run), baseline.cases[id].position)
    wanted = set(ids)
    unread: dict[str, list[Raw]] = {}
    # The run has ended by now, and must not be lost because the file has gone.
    with suppress(UsageError):
        unread = {case.id: case.trials for case in _read(baseline.file, _UnreadEvidence).cases if case.id in wanted}

    def read(id: str) -> list[Trial]:
        try:
            return [decode(bytes(trial), Trial) for trial in unread.get(id, ())]
        except msgspec.ValidationError:  # A report from another program.
            return []

    return read
