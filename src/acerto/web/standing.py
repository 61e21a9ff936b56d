"""Where a suite stands: its latest results beside today's tests, and whether those results still hold."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from acerto.model.case import Case
from acerto.model.errors import AcertoError
from acerto.model.message import Message, plural, say
from acerto.model.report import CaseReport, Report
from acerto.model.run import Run
from acerto.run.reporting import stored_report
from acerto.run.version import setting_fingerprint, version_of
from acerto.suite.suite import Suite
from acerto.verdict.rules import percent
from acerto.web.folder import Entry
from acerto.web.job import Job

_RUNS_SEARCHED = 100
_TREND = 20
SUPERSEDED = say("These results are from an earlier version of the agent. They no longer stand for the current one.")


class Line(NamedTuple):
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
        """Those that the list can be filtered by."""
        return [word for word in (self.status, self.change, "to_review" * self.case.generated) if word]


@dataclass
class Standing:
    suite: Suite
    job: Job | None
    run: Run | None = None
    report: Report | None = None
    lines: list[Line] = field(default_factory=list)
    # Oldest first.
    scores: list[float | None] = field(default_factory=list)
    # Why the results no longer stand for what is saved today.
    stale: Message | None = None
    # The agent, and not only its tests, has changed since.
    superseded: bool = False

    @property
    def counts(self) -> Counter[str]:
        return Counter(word for line in self.lines for word in line.words)

    @property
    def tests_due(self) -> int:
        """Those that the run set out to do. Its report counts only the ones that it reached."""
        reached = self.report.summary.cases if self.report else 0
        if self.run and self.run.state == "finished":
            return reached
        return max(reached, sum(_is_run(line.case) for line in self.lines))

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
        return alerts


def standing_of(entry: Entry) -> Standing:
    suite, store, job = entry.suite(), entry.store, entry.running
    runs = [run for run in store.runs.latest(suite.name, _RUNS_SEARCHED) if not run.filters]
    standing = Standing(suite, job)
    standing.scores = [run.report.summary.score for run in runs if run.report and run.state == "finished"][:_TREND][
        ::-1
    ]
    if job:
        standing.lines = [Line(case, None, _live_status(job, case)) for case in suite.cases]
        return standing
    if runs:
        standing.run, standing.report = runs[0], stored_report(store, runs[0])
    outcomes = {case.id: case for case in standing.report.cases} if standing.report else {}
    standing.lines = [_line(suite, case, outcomes.get(case.id)) for case in suite.cases]
    if standing.run:
        standing.superseded = not is_current(suite, standing.run)
        standing.stale = _staleness(standing, standing.run)
    return standing


def _is_run(case: Case) -> bool:
    return case.active and case.split == "dev"


def _live_status(job: Job, case: Case) -> str:
    return (job.status_of(case.id) or "running") if _is_run(case) else "not_run"


def _line(suite: Suite, case: Case, outcome: CaseReport | None) -> Line:
    if outcome is None or not case.active:
        return Line(case, None, "not_run")
    if not is_as_run(suite, case, outcome):
        return Line(case, None, "edited")
    return Line(case, outcome, outcome.status)


def is_as_run(suite: Suite, case: Case, outcome: CaseReport) -> bool:
    return outcome.fingerprint in (case.fingerprint(), suite.secrets and suite.secrets.mask(case).fingerprint())


def is_current(suite: Suite, run: Run) -> bool:
    """Whether the run was of the agent as it is saved now."""
    try:
        return version_of(suite, suite.agent(run.agent), run.label)[0].id == run.version
    except AcertoError:
        return False


def _weight(suite: Suite, case: Case | CaseReport) -> tuple[object, ...]:
    """What decides how a result counts towards the verdict."""
    return case.critical, case.regression, case.pass_rate, suite.gate.tags.keys() & set(case.tags)


def _staleness(standing: Standing, run: Run) -> Message | None:
    suite = standing.suite
    if standing.superseded:
        return SUPERSEDED
    if (
        run.setting_fingerprint != setting_fingerprint(suite)
        or run.gate != suite.gate
        or run.repeat < suite.settings.repeat
    ):
        return say("The suite's settings have changed since these results.")
    if run.state != "finished" or not standing.report:
        return None
    unmatched = sum(
        outcome is None or _weight(suite, outcome) != _weight(suite, case)
        for case, outcome, _ in standing.lines
        if _is_run(case)
    )
    kept = {case.id for case in suite.cases if case.active}
    if changed := unmatched + sum(case.id not in kept for case in standing.report.cases):
        return plural(
            changed,
            "1 test was added, changed or removed since these results.",
            "{n} tests were added, changed or removed since these results.",
        )
    return None
