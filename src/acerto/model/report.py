"""A report: a run's verdict, its summary and its cases."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct, field

from acerto.model.evolution import Diff, Difference, Noise, TrendPoint
from acerto.model.gate import Gate
from acerto.model.message import Message
from acerto.model.result import Status
from acerto.model.setup import Setup
from acerto.model.shard import Shard
from acerto.model.trial import Trial
from acerto.model.values import Json, Record

REPORT_FORMAT = 1

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]
Change: TypeAlias = Literal["improved", "worse", "same", "new", "unknown"]

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "inconclusive": 3}


class Group(Struct):
    """Trials or results that share a tag or a check's name, and their mean score."""

    passed: int = 0
    failed: int = 0
    errors: int = 0
    score: float | None = None


class Summary(Struct):
    """A run's totals: counts of trials, the score and its interval, cost and latency."""

    cases: int = 0
    trials: int = 0
    passed: int = 0
    failed: int = 0
    errors: int = 0
    guarded: int = 0
    score: float | None = None
    interval: list[float] | None = None
    pass_at_k: dict[str, float | None] = {}
    pass_hat_k: dict[str, float | None] = {}
    cost: float | None = None
    cost_per_pass: float | None = None
    judge_cost: float | None = None
    customer_cost: float | None = None
    # Trials that were planned and have no result.
    missing: int = 0
    harmful: int = 0
    cases_passed: int = 0
    cases_graded: int = 0
    flaky: int = 0
    p50_seconds: float | None = None
    p95_seconds: float | None = None
    by_check: dict[str, Group] = {}
    by_tag: dict[str, Group] = {}
    # Failed trials by their gravest failed check, and trials with only a minor one.
    by_severity: dict[str, int] = {}
    changes: dict[str, int] = {}
    # From the suite's `costs`. Neither is part of `cost` or `cost_per_pass`.
    review_minutes: float | None = None
    review_minutes_per_pass: float | None = None
    failure_cost: float | None = None
    failure_cost_per_pass: float | None = None
    # Where the suite is too small for its own `pass_rate`: how many ordinary cases, all passing, would show it.
    cases_needed: int | None = None
    # Cases that were planned and have no trial. `cases` leaves them out.
    cases_missing: int = 0

    @property
    def cases_planned(self) -> int:
        return self.cases + self.cases_missing


class Outcome(Struct, gc=False):
    """The part of a case's result that a comparison needs."""

    id: str
    status: Status
    passed: int = 0
    failed: int = 0
    errors: int = 0
    fingerprint: str = ""
    history: str = ""
    position: int = 0
    change: Change | None = None
    still_worse: bool = False


class Cause(Struct):
    """Failed trials in which the same thing went wrong."""

    cause: Message
    trials: int
    cases: list[str]
    # The id of one such trial, from the first of `cases`.
    example: str
    harm: bool = False


class CallRequest(Struct):
    """What an agent asked of a tool."""

    tool: str
    args: dict[str, Json]


class Divergence(Struct):
    """The first call at which a failing trial differs from a passing one."""

    trial: str
    passing_trial: str
    # Its number in the ledger, from 1.
    call: int
    # Each trial's call there. None where that trial made no more calls.
    failing: CallRequest | None
    passing: CallRequest | None


class Looks(Struct):
    """How many runs included holdout cases, and how many of those showed them in full."""

    runs: int
    revealed: int


class CaseReport(Struct, gc=False):
    """One case in a report: its status, how that changed since the baseline, and its trials."""

    id: str
    status: Status
    flaky: bool = False
    change: Change | None = None
    passed: int = 0
    failed: int = 0
    errors: int = 0
    # Trials that did harm, and trials in which a critical check failed.
    harmful: int = 0
    critical_failures: int = 0
    name: str | None = None
    why: str | None = None
    tags: tuple[str, ...] = ()
    critical: bool = False
    regression: bool = False
    pass_rate: float | None = None
    split: str = "dev"
    # A holdout case that is reported by status alone.
    hidden: bool = False
    position: int = 0
    fingerprint: str = ""
    # A letter for each recent whole run, ending with this one: pass, fail, error or mixed. `|` is a new version.
    history: str = ""
    input: Json = None
    expected: Json = None
    row: dict[str, str] | None = None
    # It got worse in an earlier version, and has not passed or been edited since.
    still_worse: bool = False
    # For a case that is flaky or got worse.
    divergence: Divergence | None = None
    # From a store these are read each time they are iterated, so a report never holds all the evidence.
    trials: Sequence[Trial] = ()


class NotRun(Struct, gc=False):
    """A case that an unfinished run did not reach. Of a holdout case, only the id and position are given."""

    id: str
    position: int
    hidden: bool = False
    name: str | None = None
    input: Json = None
    expected: Json = None
    row: dict[str, str] | None = None


class Report(Struct, kw_only=True):
    format: int = REPORT_FORMAT
    run: str
    suite: str
    version: str
    baseline: str | None = None
    verdict: Verdict
    reasons: list[Message] = []
    warnings: list[Message] = []
    # Reasons not to trust a pass. Under `gate.strict` they make the run inconclusive.
    doubts: list[Message] = []
    # Some of the agent's model replies came from a recording.
    replayed: bool = False
    # The folder of recordings as it was typed, for the command that reruns a case.
    replayed_from: str | None = None
    summary: Summary = field(default_factory=Summary)
    agent: str | None = None
    label: str | None = None
    baseline_version: str | None = None
    # The suite's path as it was typed, for the command that reruns a case.
    path: str | None = None
    started: str | None = None
    seconds: float | None = None
    repeat: int = 1
    gate: Gate = field(default_factory=Gate)
    # The options that left cases out; empty for a whole run.
    filters: Record = {}
    stopped: Message | None = None
    setup: Setup | None = None
    # The run whose evidence this one graded again.
    regrade_of: str | None = None
    # Against the baseline: the paired difference, and what changed in the agent.
    difference: Difference | None = None
    diffs: list[Diff] = []
    noise: Noise | None = None
    # Advice that says nothing against this run.
    hints: list[Message] = []
    holdout_looks: Looks | None = None
    trend: list[TrendPoint] = []
    shard: Shard | None = None
    causes: list[Cause] = []
    not_run: list[NotRun] = []
    cases: list[CaseReport] = []

    def __post_init__(self) -> None:
        # Worked out here, so that a report that was stored without the figure has it too.
        summary = self.summary
        if summary.missing and self.repeat > 0:
            summary.cases_missing = max(0, (summary.trials + summary.missing) // self.repeat - summary.cases)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]
