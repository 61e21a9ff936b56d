"""A suite's status: its latest results beside today's tests, and whether those results are out of date."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from acerto.model.case import Case
from acerto.model.errors import AcertoError, SuiteError
from acerto.model.message import Message, plural, say
from acerto.model.report import CaseReport, Report
from acerto.model.run import Run
from acerto.runner.options import Options
from acerto.runner.results.build import stored_report
from acerto.runner.versions.identity import has_same_setting, setup_of, version_of
from acerto.suite.suite import Suite
from acerto.verdict.rules import percent
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.jobs import RunJob

_RUNS_SEARCHED = 100
_TREND = 20
SUPERSEDED = say("These results are from an earlier version of the agent. They no longer stand for the current one.")
_SETTINGS_CHANGED = say("The suite's settings have changed since these results.")


class CaseRow(NamedTuple):
    case: Case
    # None where the latest run has no result for the test as it is written today.
    outcome: CaseReport | None
    # A trial's status, or `running`, `edited`, `not_run`.
    status: str

    @property
    def change(self) -> str | None:
        return self.outcome.change if self.outcome else None

    @property
    def words(self) -> list[str]:
        """The labels by which the list can be filtered."""
        return [word for word in (self.status, self.change, "to_review" * self.case.generated) if word]


@dataclass
class SuiteStatus:
    suite: Suite
    job: RunJob | None
    run: Run | None = None
    report: Report | None = None
    lines: list[CaseRow] = field(default_factory=list)
    # Oldest first.
    scores: list[float | None] = field(default_factory=list)
    # Why the results no longer stand for what is saved today.
    stale: Message | None = None
    # The agent, and not only its tests, has changed since.
    superseded: bool = False
    # The agent, the world or the judge has changed since, so no single result stands either.
    aged: bool = False

    @property
    def counts(self) -> Counter[str]:
        return Counter(word for line in self.lines for word in line.words)

    @property
    def only_watches(self) -> bool:
        return bool(self.suite.monitor) and not self.suite.cases

    @property
    def alerts(self) -> list[Message]:
        if self.job or not self.report:
            return []
        alerts, summary, bar = [], self.report.summary, self.suite.gate.pass_rate
        if worse := summary.changes.get("worse", 0):
            alerts.append(
                plural(
                    worse,
                    "1 test got worse than in the previous version.",
                    "{n} tests got worse than in the previous version.",
                )
            )
        if summary.score is not None and summary.score < bar - 1e-9:
            alerts.append(say("The score is {score}, below {bar}.", score=percent(summary.score), bar=percent(bar)))
        if errored := sum(bool(case.errors) for case in self.report.cases):
            alerts.append(
                plural(
                    errored,
                    "1 test ended in an error.",
                    "{n} tests ended in an error.",
                )
            )
        return alerts


def status_of_suite(entry: ServedSuite) -> SuiteStatus:
    suite, store, job = entry.suite(), entry.store, entry.running
    runs = [run for run in store.runs.latest(suite.name, _RUNS_SEARCHED) if not run.filters]
    status = SuiteStatus(suite, job)
    status.scores = [run.report.summary.score for run in runs if run.report and run.state == "finished"][:_TREND][::-1]
    if job:
        status.lines = [CaseRow(case, None, _live_status(job, case)) for case in suite.cases]
        return status
    if runs:
        status.run, status.report = runs[0], stored_report(store, runs[0])
    outcomes = {case.id: case for case in status.report.cases} if status.report else {}
    status.lines = [_line(suite, case, outcomes.get(case.id)) for case in suite.cases]
    if status.run and status.report:
        status.superseded = not is_current(suite, status.run)
        status.aged = status.superseded or not is_same_setting(suite, status.run)
        status.stale = SUPERSEDED if status.superseded else _staleness(suite, status.run, status.report.cases)
    return status


def _is_run(case: Case) -> bool:
    return case.active and case.split == "dev"


def _live_status(job: RunJob, case: Case) -> str:
    return (job.status_of(case.id) or "running") if _is_run(case) else "not_run"


def _line(suite: Suite, case: Case, outcome: CaseReport | None) -> CaseRow:
    if outcome is None or not case.active:
        return CaseRow(case, None, "not_run")
    if not is_as_run(suite, case, outcome):
        return CaseRow(case, None, "edited")
    return CaseRow(case, outcome, outcome.status)


def is_as_run(suite: Suite, case: Case, outcome: CaseReport) -> bool:
    return outcome.fingerprint in (case.fingerprint(), suite.secrets and suite.secrets.mask(case).fingerprint())


def is_current(suite: Suite, run: Run) -> bool:
    """Whether the run was of the agent as it is saved now."""
    try:
        return version_of(suite, suite.agent(run.agent), run.label)[0].id == run.version
    except AcertoError:
        return False


def _weight(suite: Suite, case: Case | CaseReport) -> tuple[object, ...]:
    """The settings that decide how a case's result counts towards the verdict."""
    return case.critical, case.regression, case.pass_rate, suite.gate.tags.keys() & set(case.tags)


def is_same_setting(suite: Suite, run: Run) -> bool:
    """Whether the world and the judge are those that the run had."""
    return has_same_setting(run, setup_of(suite, Options()))


def _staleness(suite: Suite, run: Run, outcomes: Sequence[CaseReport]) -> Message | None:
    """Why a run of the current agent is out of date, if it is."""
    if not is_same_setting(suite, run) or run.gate != suite.gate or run.repeat < suite.settings.repeat:
        return _SETTINGS_CHANGED
    if run.state != "finished":
        return None
    by_id = {outcome.id: outcome for outcome in outcomes}
    unmatched = sum(
        not (outcome := by_id.get(case.id))
        or not is_as_run(suite, case, outcome)
        or _weight(suite, outcome) != _weight(suite, case)
        for case in suite.cases
        if _is_run(case)
    )
    kept = {case.id for case in suite.cases if case.active}
    if changed := unmatched + len(by_id.keys() - kept):
        return plural(
            changed,
            "1 test was added, changed or removed since these results.",
            "{n} tests were added, changed or removed since these results.",
        )
    return None


def latest_whole_runs(entry: ServedSuite) -> dict[str | None, Run]:
    """Each agent's latest run that had no filter."""
    runs = entry.store.runs.latest(entry.name, _RUNS_SEARCHED)
    return {run.agent: run for run in reversed(runs) if not run.filters}


def stale_reason(entry: ServedSuite, run: Run, outcome: CaseReport | None = None) -> Message | None:
    """Why a run, or one result in it, is out of date; None if it is current."""
    try:
        suite = entry.suite()
    except SuiteError:
        return say("The suite's file has a mistake, so these results may no longer stand.")
    if not is_current(suite, run):
        return SUPERSEDED
    if outcome:
        if not any(case.id == outcome.id and is_as_run(suite, case, outcome) for case in suite.cases):
            return say("This test has been changed or deleted since this result.")
        if not is_same_setting(suite, run):
            return _SETTINGS_CHANGED
    elif run.filters:
        return say("This run took only some of the tests, so it doesn't speak for the whole version.")
    latest = latest_whole_runs(entry).get(run.agent, run)
    if latest.id != run.id and latest.started >= run.started:
        return say("There is a later run of these tests.")
    return None if outcome else _staleness(suite, run, entry.store.runs.outcomes(run.id))
