"""Running the cases that a study makes up, within its limits of trials and money."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeAlias

from acerto.model.case import Case
from acerto.model.message import Message, say
from acerto.model.recording import ModelCalls
from acerto.model.trial import Trial
from acerto.runner.events import StopSignal
from acerto.runner.executor import open_executor
from acerto.runner.options import Options
from acerto.runner.planning.plan import new_run_id
from acerto.runner.planning.resume import spent_on
from acerto.runner.schedule import run_pool
from acerto.runner.trial.protocol import Executor, StandIn
from acerto.store.store import Store
from acerto.studies.crowding import Crowding
from acerto.studies.real_writes import refuse_real_writes
from acerto.studies.reuse import Reuse, sees_model_calls
from acerto.suite.suite import Suite

# Told the number of trials so far, as each ends.
Watcher: TypeAlias = Callable[[int], None]


class StudyTrial(NamedTuple):
    case: Case
    stand_in: StandIn | None = None


class BudgetedRunner:
    def __init__(
        self,
        executor: Executor,
        max_cost: float | None,
        stop_signal: StopSignal,
        watcher: Watcher | None,
        reuse: Reuse | None = None,
    ) -> None:
        self.model_calls = ModelCalls()
        self._reuse = reuse
        self.executor = executor
        self.stop_signal = stop_signal
        self.trials = 0
        # The most trials that may run, in all.
        self.budget: int | None = None
        # Set by a study that would blame the agent for running out of time.
        self.crowding: Crowding | None = None
        self.cost: float | None = None
        self._unpriced = False
        self._max_cost = max_cost
        self._watcher = watcher
        self._name = new_run_id()
        self._started = 0

    @property
    def left(self) -> int:
        if self.stop_signal.reason:
            return 0
        return 10**9 if self.budget is None else max(self.budget - self._started, 0)

    @property
    def warnings(self) -> list[Message]:
        unknown = self._unpriced and self._max_cost is not None
        unpriced = [say("Some trials have no known cost, so --max-cost could not count them.")] if unknown else []
        return unpriced + (self.crowding.warnings if self.crowding else [])

    async def run(self, jobs: Sequence[StudyTrial | Case], free: bool = False) -> list[Trial | None]:
        """Run the trials, and return them in order, with None where a limit was hit. `free` agents cost nothing."""
        trials_to_run = [job if isinstance(job, StudyTrial) else StudyTrial(job) for job in jobs]
        at_once = min(self.crowding.slots if self.crowding else self.executor.slots, len(jobs), self.left)
        trials = await self._run(trials_to_run, at_once, free)

        async def run_alone(index: int) -> Trial | None:
            return (await self._run([trials_to_run[index]], 1, free))[0]

        if self.crowding:
            await self.crowding.recheck([job.case for job in trials_to_run], trials, at_once, run_alone)
        return trials

    async def _run(self, jobs: Sequence[StudyTrial], at_once: int, free: bool) -> list[Trial | None]:
        trials: list[Trial | None] = [None] * len(jobs)
        first, count = self._started, min(len(jobs), self.left)
        self._started += count

        async def work(index: int) -> None:
            case, stand_in = jobs[index]
            reuse = None if free else self._reuse
            case = reuse.prepare(case, other_agent=stand_in is not None) if reuse else case
            trial = trials[index] = await self.executor.trial(case, f"{self._name}.{first + index + 1}.1", stand_in)
            if reuse and stand_in is None:
                reuse.remember(case, trial)
            if trial.model_use:
                self.model_calls.live += trial.model_use.live
                self.model_calls.reused += trial.model_use.reused
            self.trials += 1
            self._unpriced |= trial.answered and trial.cost is None and not free
            if trial.judge_cost is not None or (trial.cost is not None and not free):
                self.spend(trial.judge_cost or 0.0 if free else spent_on(trial))
            if self._watcher:
                self._watcher(self.trials)

        if count:
            await run_pool(range(count), work, at_once, self.stop_signal)
        return trials

    def spend(self, amount: float) -> None:
        self.cost = round((self.cost or 0.0) + amount, 10)
        if self._max_cost is not None and self.cost and self.cost >= self._max_cost:
            # Trials under way are already paid for, so they may finish.
            self.stop_signal.stop(say("It stopped at its --max-cost of {most:g}.", most=self._max_cost), at_once=False)


@asynccontextmanager
async def open_runner(
    suite: Suite,
    store: Store,
    options: Options,
    cases: Sequence[Case],
    stop_signal: StopSignal | None = None,
    watcher: Watcher | None = None,
    may_write: bool = False,
) -> AsyncIterator[BudgetedRunner]:
    """`may_write` says that the user has agreed to the suite's real writes."""
    if not may_write:
        refuse_real_writes(suite, options)
    reuse = Reuse(not options.no_reuse) if sees_model_calls(suite, options.agent) else None
    async with open_executor(suite, suite.agent(options.agent), store, options, cases) as executor:
        yield BudgetedRunner(executor, options.max_cost, stop_signal or StopSignal(), watcher, reuse)
