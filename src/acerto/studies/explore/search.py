"""The search for faults that break the agent, in waves, so that its result does not depend on timing."""

import heapq
from dataclasses import dataclass, field
from random import Random
from typing import get_args

from msgspec.structs import replace

from acerto.model.case import Case, Fault
from acerto.model.faults import Fail, fault_type
from acerto.model.message import Message, say
from acerto.model.trial import Trial
from acerto.studies.budgeted_runner import BudgetedRunner
from acerto.studies.explore.causes import NEEDS_KEY, Cause, cause_of, unavoidable
from acerto.studies.explore.chance import Comparison
from acerto.studies.explore.grid import GridTally, Outcome
from acerto.studies.explore.regressions import as_finding, bound_on_tries
from acerto.studies.explore.results import Exploration, Finding, Kind
from acerto.studies.explore.schedules import Fitter, Rank, Schedule, behaviour
from acerto.studies.explore.symptoms import Symptom, symptom_of
from acerto.studies.ledger import identity

_WAVE_PER_CASE = 8
_WAVE_MOST = 2000
_GRAVEST_FIRST = get_args(Kind)


@dataclass
class Lead:
    """One case under exploration."""

    probe: Case
    clean: Trial
    chance: Random
    waiting: list[tuple[tuple[int, ...], float, Schedule]] = field(default_factory=list)
    queued: set[Schedule] = field(default_factory=set)
    behaviours: set[int] = field(default_factory=set)
    # Every schedule that has run, with its trial where it went wrong.
    tried: dict[Schedule, tuple[Symptom, Trial] | None] = field(default_factory=dict)
    findings: dict[Cause, Finding] = field(default_factory=dict)
    explained: list[tuple[Schedule, Finding]] = field(default_factory=list)

    def queue(self, rank: tuple[int, ...], schedule: Schedule) -> None:
        if schedule not in self.queued:
            self.queued.add(schedule)
            heapq.heappush(self.waiting, (rank, self.chance.random(), schedule))


class Search:
    def __init__(
        self, runner: BudgetedRunner, fitter: Fitter, result: Exploration, reruns: int, timeout: float
    ) -> None:
        self._runner = runner
        self._fitter = fitter
        self._result = result
        self.comparison = Comparison(runner, reruns)
        self.grid = GridTally()
        self._timeout = timeout
        self._leads: list[Lead] = []
        self._first_error: Message | None = None

    @property
    def waiting(self) -> int:
        return sum(len(lead.waiting) for lead in self._leads)

    def add(self, probe: Case, clean: Trial) -> None:
        lead = Lead(probe, clean, Random(f"{self._result.seed} {probe.id}"))
        self._leads.append(lead)
        self._extend(lead, Schedule(), clean)
        for rank, schedule in self._fitter.other_first_steps(probe, clean):
            self._queue(lead, rank, schedule)

    def _queue(self, lead: Lead, rank: Rank, schedule: Schedule) -> None:
        if rank is None:
            self.grid.add(schedule, "untried")
        else:
            lead.queue(rank, schedule)

    async def run(self, depth: int) -> None:
        """Try what is waiting with up to `depth` faults, while the budget lasts."""
        while wave := self._next_wave(depth):
            before = self._runner.trials
            trials = await self._runner.run([schedule.on(lead.probe) for lead, schedule in wave])
            sightings = []
            for number, ((lead, schedule), trial) in enumerate(zip(wave, trials, strict=True), before + 1):
                if trial and trial.status == "error":
                    trial = (await self._runner.run([schedule.on(lead.probe)]))[0] or trial
                if trial is None:
                    heapq.heappush(lead.waiting, ((schedule.size,), lead.chance.random(), schedule))
                elif symptom := self._take(lead, schedule, trial):
                    # Of several ways to one crash or false claim, a plain failure makes the clearest story.
                    plain = symptom.kind == "harm" or schedule.cell[1] == Fail.name
                    sightings.append(((schedule.size, not plain, number), lead, schedule, symptom, trial))
            for (*_, number), lead, schedule, symptom, trial in sorted(sightings, key=lambda seen: seen[0]):
                self.grid.add(schedule, await self._explain(lead, schedule, symptom, trial, number))

    def _next_wave(self, depth: int) -> list[tuple[Lead, Schedule]]:
        """Each case's best in turn. Half of what is left is kept back, to shrink and confirm what the wave finds."""
        room = min((self._runner.left + 1) // 2, _WAVE_MOST)
        wave: list[tuple[Lead, Schedule]] = []
        leads = sorted(self._leads, key=lambda lead: len(lead.tried))
        for _ in range(_WAVE_PER_CASE):
            for lead in leads:
                if len(wave) < room and lead.waiting and lead.waiting[0][2].size <= depth:
                    wave.append((lead, heapq.heappop(lead.waiting)[2]))
        return wave

    def _take(self, lead: Lead, schedule: Schedule, trial: Trial) -> Symptom | None:
        self._result.schedules += 1
        if symptom := self._symptom(lead, schedule, trial):
            return symptom
        if trial.status == "error":
            self.count_error(trial)
        elif refused := self._refused_by_real_backend(trial, lead.clean):
            self._result.errors += 1
            self._first_error = self._first_error or say(
                "`{name}` refused the very call that it took in the clean run. A real backend keeps each trial's "
                "writes: give it a `reset`, in its service or in `world.external`, or simulate the tool.",
                name=refused,
            )
            self.grid.add(schedule, "untried")
            return None
        struck = trial.status != "error" and not set(schedule.faults) & set(trial.unfired_faults)
        self.grid.add(schedule, "survived" if struck else "untried")
        # Neither overlap nor a fault on the model is paired: the ledger does not show where a second fault would fall.
        if struck and schedule.size < self._result.depth and not schedule.overlap and schedule.cell[0] != "":
            self._extend(lead, schedule, trial)
        return None

    def _refused_by_real_backend(self, trial: Trial, clean: Trial) -> str | None:
        """A tool whose write failed for no reason in this trial, as when earlier trials have booked every table.

        Nothing is written then, so no duplicate could show.
        """
        to_write = {identity(call) for call in clean.calls if call.writes}
        struck = set[str]()
        for call in trial.calls:
            spec = self._fitter.spec_of(call)
            reached = spec and spec.real == "write" and not fault_type(call.fault).stops_work
            # After a fault on another tool, the refusal may be the result of that.
            if reached and call.outcome == "failed" and identity(call) in to_write and struck <= {call.tool}:
                return call.tool
            if call.writes:
                to_write.discard(identity(call))
            if call.fault:
                struck.add(call.tool)
        return None

    def count_error(self, trial: Trial) -> None:
        self._result.errors += 1
        self._first_error = self._first_error or trial.error

    def _symptom(self, lead: Lead, schedule: Schedule, trial: Trial) -> Symptom | None:
        symptom = symptom_of(trial, lead.clean, self._timeout)
        lead.tried[schedule] = (symptom, trial) if symptom else None
        return symptom

    def _extend(self, lead: Lead, schedule: Schedule, trial: Trial) -> None:
        seen = behaviour(schedule, trial)
        unnoticed = fault_type(schedule.cell[1]).only_slows and seen == behaviour(schedule, lead.clean)
        if unnoticed or seen in lead.behaviours:
            self._result.alike += 1
            return
        lead.behaviours.add(seen)
        for rank, longer in self._fitter.next_steps(schedule, trial, lead.clean, lead.probe):
            self._queue(lead, rank, longer)

    async def _explain(self, lead: Lead, schedule: Schedule, symptom: Symptom, trial: Trial, number: int) -> Outcome:
        # A fault that never fired had no part in it.
        fired = schedule._replace(faults=tuple(f for f in schedule.faults if f not in trial.unfired_faults))
        schedule = fired if fired.size else schedule
        known = next((f for part, f in lead.explained if f.kind == symptom.kind and part.within(schedule)), None)
        if known is None or schedule.size == 1:
            schedule, symptom, trial = await self._shrink(lead, schedule, symptom, trial)
            cause = unavoidable(schedule, trial, lead.clean, self._fitter) or cause_of(symptom, schedule, trial)
            known = lead.findings.get(cause)
            if known is None:
                finding, is_the_faults = await self._confirm(lead, schedule, symptom, trial, cause, number)
                if not is_the_faults:
                    # It explains nothing: another schedule may yet show this same flaw beyond doubt.
                    self._result.unexplained.append(finding)
                    return "untried"
                (self._result.needs_key if cause.code == NEEDS_KEY else self._result.findings).append(finding)
                known = lead.findings[cause] = finding
                known.folded -= 1
            lead.explained.append((schedule, known))
        known.folded += 1
        return "needs_key" if known.cause == NEEDS_KEY else "failed"

    async def _shrink(
        self, lead: Lead, schedule: Schedule, symptom: Symptom, trial: Trial
    ) -> tuple[Schedule, Symptom, Trial]:
        for smaller in schedule.smaller():
            # Tries without end show only in an outage that outlasts them.
            if not smaller.size or (symptom.tries and smaller.size == schedule.size):
                continue
            if wrong := await self._goes_wrong(lead, smaller, symptom):
                return await self._shrink(lead, smaller, *wrong)
        if symptom.kind == "crash" and len(schedule.faults) > 1 and schedule.cell[1] != Fail.name:
            # Chance decides which pair is tried first, and a plain failure makes the clearest story.
            *rest, last = schedule.faults
            plain = schedule._replace(faults=(*rest, Fault(last.call, Fail.name, last.nth, last.times)))
            if wrong := await self._goes_wrong(lead, plain, symptom):
                return plain, *wrong
        return schedule, symptom, trial

    async def _goes_wrong(self, lead: Lead, schedule: Schedule, like: Symptom) -> tuple[Symptom, Trial] | None:
        if schedule not in lead.tried and (ran := (await self._runner.run([schedule.on(lead.probe)]))[0]):
            self._symptom(lead, schedule, ran)
        wrong = lead.tried.get(schedule)
        return wrong if wrong and wrong[0].kind == like.kind else None

    async def _confirm(
        self, lead: Lead, schedule: Schedule, symptom: Symptom, trial: Trial, cause: Cause, number: int
    ) -> tuple[Finding, bool]:
        """The finding, and whether the schedule is what brings it out."""

        def shows(ran: Trial) -> bool:
            again = symptom_of(ran, lead.clean, self._timeout)
            # With no fault, an agent that breaks gives an error, which is no symptom.
            return again.kind == symptom.kind if again else not ran.answered and symptom.kind in ("crash", "runaway")

        case = schedule.on(lead.probe)
        frequency = await self.comparison.measure(case, lead.probe, shows)
        saved = replace(case, expect=case.expect + bound_on_tries(symptom, case, lead.clean))
        return as_finding(saved, symptom, cause, trial, frequency, number), frequency.is_the_faults

    def conclude(self) -> None:
        result = self._result
        for lead in self._leads:
            for *_, schedule in lead.waiting:
                self.grid.add(schedule, "untried")
        places = {lead.probe.id: place for place, lead in enumerate(self._leads)}
        result.findings.sort(key=lambda f: (_GRAVEST_FIRST.index(f.kind), len(f.faults) + f.deliver, places[f.case]))
        found = {(finding.case, finding.cause, finding.tool) for finding in result.findings}
        result.unexplained = [f for f in result.unexplained if (f.case, f.cause, f.tool) not in found]
        result.grid = self.grid.cells()
        result.untried += self.waiting
        if self._first_error:
            result.warnings.append(say("The first trial with no result said: {error}", error=self._first_error))
