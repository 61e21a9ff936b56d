"""Schedules of trouble: which faults fit which call, and which to try first."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from msgspec.structs import replace

from acerto.checks.claims import without_denial
from acerto.model.case import Case, Fault
from acerto.model.faults import FAULTS, MODEL_FAULTS, OUTAGE, CallSite
from acerto.model.ledger import Call
from acerto.model.message import Message, joined, say
from acerto.model.trial import Trial
from acerto.studies.explore.probe import with_checks
from acerto.studies.ledger import KEY, identity
from acerto.suite.spec.world import ToolSpec

REDELIVERY, OVERLAP = "deliver", "overlap"
# Of one tool's calls in a trial, these first ones and the last are struck. A loop of hundreds would drown the rest.
CALLS_STRUCK = 20
# The lowest is tried first. None is for a schedule that can't be tried, and that the grid must not take as survived.
Rank: TypeAlias = tuple[int, ...] | None


class Schedule(NamedTuple):
    """What is added to a case: faults in the order in which they strike, and perhaps a second delivery."""

    faults: tuple[Fault, ...] = ()
    twice: bool = False
    # The two deliveries run at once.
    overlap: bool = False

    @property
    def size(self) -> int:
        return len(self.faults) + self.twice

    @property
    def cell(self) -> tuple[str | None, str]:
        """The tool and the kind of its last fault. The model's name is empty."""
        if self.faults:
            return self.faults[-1].call, self.faults[-1].fault
        return None, OVERLAP if self.overlap else REDELIVERY

    def on(self, case: Case) -> Case:
        faults = case.faults + self.faults
        taken = [own for own in case.faults if any(f.call == own.call and own.covers(f.nth) for f in self.faults)]
        if taken:
            # The first listed strikes. One that would then never fire is left out.
            faults = self.faults + tuple(own for own in case.faults if own not in taken or own.times != 1)
        deliver = max(case.deliver, 2) if self.twice else case.deliver
        case = replace(case, faults=faults, deliver=deliver, overlap=case.overlap or self.overlap)
        # When a later delivery's call fails, the agent can't know that an earlier one did the job.
        unknowable = case.repeats_event and any(fault.fault != "interrupt" for fault in self.faults)
        return with_checks(case, without_denial) if unknowable else case

    def within(self, other: "Schedule") -> bool:
        """Whether `other` holds the same trouble, at whichever calls, and maybe more."""
        mine, theirs = (Counter((f.call, f.fault, f.times != 1) for f in s.faults) for s in (self, other))
        return mine <= theirs and self.twice <= other.twice and self.overlap <= other.overlap

    def smaller(self) -> Iterator["Schedule"]:
        for index in range(len(self.faults)):
            rest = self.faults[:index] + self.faults[index + 1 :]
            yield Schedule(rest, self.twice)
            # With an earlier fault gone, the call that a later one struck may now be the tool's first.
            yield Schedule(tuple(replace(f, nth=1) if i == index else f for i, f in enumerate(rest)), self.twice)
        if self.twice:
            yield Schedule(self.faults)
            yield Schedule(tuple(replace(f, nth=1) if i == 0 else f for i, f in enumerate(self.faults)))
        for index, fault in enumerate(self.faults):
            for times in (1, 2, 3, 5, 8) if fault.times in (OUTAGE, "always") else ():
                briefer = (*self.faults[:index], replace(fault, times=times), *self.faults[index + 1 :])
                yield Schedule(briefer, self.twice)


@dataclass
class Fitter:
    """Knows which faults can strike a call."""

    tools: Mapping[str, ToolSpec]
    # The agent has an HTTP client of its own, to which a 504 is not a closed connection.
    own_client: bool
    delay: float
    # Gives the tool of a call that `tools` lacks, in a world with services.
    service_tool: Callable[[Call], ToolSpec | None] | None = None
    interrupts: bool = False
    overlaps: bool = False
    # The lengths of the failures to try on the agent's model. None are tried where it is empty.
    model_failures: tuple[int | Literal["always"], ...] = ()

    def other_first_steps(self, case: Case, clean: Trial) -> Iterator[tuple[Rank, Schedule]]:
        """The single troubles that strike no tool: those of the event, and of the model."""
        again = None if self.writes_only_to_memory(clean) else (1, False, False, False, False, 1)
        if case.deliver == 1:
            yield again, Schedule(twice=True)
        if self.overlaps and clean.calls and not (case.overlap or case.has_fault("interrupt")):
            yield again, Schedule(twice=True, overlap=True)
        count = clean.model_use.live + clean.model_use.reused if clean.model_use and self.model_failures else 0
        for nth in range(1, count + 1):
            for kind in MODEL_FAULTS:
                seconds = {"rate_limit": 0.0, "delay": self.delay}.get(kind)
                for times in self.model_failures if kind == "fail" else (1,):
                    # The last call comes after the writes, where a failure does the most damage.
                    rank = (1, kind == "delay", nth < count, kind not in ("fail", "malformed"), False, 2)
                    fault = Fault("", kind, nth, times, seconds=seconds, target="model")
                    yield (None if CALLS_STRUCK < nth < count else rank), Schedule((fault,))

    def next_steps(self, parent: Schedule, trial: Trial, clean: Trial, case: Case) -> Iterator[tuple[Rank, Schedule]]:
        """Each schedule of one fault more, with its rank.

        A fault is added only after the last one that struck, so no pair is made twice.
        """
        calls = [call for call in trial.calls if not call.reported and (call.tool in self.tools or self.service_tool)]
        start = last_strike(parent, calls) + 1
        if parent.twice and not parent.faults:
            # A fault in the first delivery matters too: it decides what the second one finds.
            start = 0
        usual, seen = Counter(identity(call) for call in clean.calls), Counter[tuple[str, bytes]]()
        numbers, totals = Counter[str](), Counter(call.tool for call in calls)
        began_on_read = bool(parent.faults) and not self._writes(calls[start - 1]) if calls else False
        for index, call in enumerate(calls):
            numbers[call.tool] += 1
            seen[identity(call)] += 1
            nth = numbers[call.tool]
            out_of_reach = CALLS_STRUCK < nth < totals[call.tool] or not _can_be_struck(call, nth, case)
            if index < start or (parent.size and (call.fault or out_of_reach)):
                continue
            recovering = seen[identity(call)] > usual[identity(call)] or (bool(parent.faults) and index == start)
            for rank, fault in self._fitting(call, nth, calls[:index], bool(parent.size), case):
                if (fault.fault, fault.times) == (call.fault, 1):
                    continue
                if parent.size:
                    order = (began_on_read, rank > 1, not recovering, parent.twice, rank)
                else:
                    order = (FAULTS[fault.fault].only_slows, not self._writes(call), rank > 1, False, rank)
                longer = Schedule((*parent.faults, fault), parent.twice)
                yield (None if out_of_reach else (parent.size + 1, *order)), longer

    def writes_only_to_memory(self, clean: Trial) -> bool:
        """A second delivery starts with a new context, so it would find none of these writes, and repeat them all."""
        specs = [self.spec_of(call) for call in clean.calls if call.writes]
        return bool(specs) and all(spec and spec.in_memory for spec in specs)

    def spec_of(self, call: Call) -> ToolSpec | None:
        """None for a call that the agent only reported."""
        return None if call.reported else (self.service_tool and self.service_tool(call)) or self.tools.get(call.tool)

    def _writes(self, call: Call) -> bool:
        spec = self._single(call)
        # A Python tool is known by what it did; where it was stopped, it may well have been a write.
        return bool(call.writes) or (not spec.reads_only and (not spec.python or call.outcome != "ok"))

    def _fitting(
        self, call: Call, nth: int, earlier: list[Call], added: bool, case: Case
    ) -> Iterator[tuple[int, Fault]]:
        site = CallSite(
            writes=self._writes(call),
            readable=any(self.can_be_read(write.collection, call.tool) for write in call.writes),
            may_be_stale=self._may_be_stale(call, earlier),
            items=len(call.items),
            own_client=self.own_client or call.tool not in self.tools,
            first=not added,
            delay=self.delay,
            interrupts=self.interrupts and not case.overlap and not self._single(call).in_memory,
        )
        for kind in FAULTS.values():
            for rank, options in kind.worth_trying(site):
                yield rank, Fault(call.tool, kind.name, nth, **options)

    def can_be_read(self, collection: str, writer: str) -> bool:
        if any(collection in (spec.get, spec.list) for spec in self.tools.values()):
            return True
        coded = any(spec.python and name != writer for name, spec in self.tools.items())
        return coded and collection not in self.tools

    def _may_be_stale(self, call: Call, earlier: list[Call]) -> bool:
        spec = self._single(call)
        if spec.real:
            # A real read can be made stale only by giving an earlier reply to the same call.
            first = next((i for i, other in enumerate(earlier) if identity(other) == identity(call)), len(earlier))
            return any(not self._single(other).reads_only and other.outcome == "ok" for other in earlier[first:])
        read = spec.get or spec.list
        written = {write.collection for other in earlier for write in other.writes}
        return read in written if read else bool(written and spec.python)

    def takes_key(self, call: Call) -> bool:
        specs = self._single(call), self.tools.get(call.tool)
        return any(spec and (spec.idempotency or spec.idempotent) for spec in specs)

    def _single(self, call: Call) -> ToolSpec:
        spec = self.spec_of(call) or self.tools[call.tool]
        return self.tools[spec.batch] if spec.batch else spec


def _can_be_struck(call: Call, nth: int, case: Case) -> bool:
    """A call under one of the case's own faults can, unless that fault never ends or is a step's, which comes first."""
    own = (fault for fault in case.faults if fault.call == call.tool and fault.covers(nth))
    return not call.fault or any(fault.times != "always" and fault.fault == call.fault for fault in own)


def last_strike(schedule: Schedule, calls: list[Call]) -> int:
    """The index of the first call that the schedule's last fault struck, or -1."""
    if not schedule.faults:
        return -1
    last = schedule.faults[-1]
    own = [index for index, call in enumerate(calls) if call.tool == last.call]
    return own[last.nth - 1] if len(own) >= last.nth else len(calls) - 1


def behaviour(schedule: Schedule, trial: Trial) -> int:
    """Equal for two trials in which the agent did the same and the world ended the same."""
    keys: dict[str, int] = {}
    steps = tuple(
        (
            identity(call),
            keys.setdefault(str(call.args.get(KEY)), len(keys)),
            tuple((write.collection, write.id) for write in call.writes),
        )
        for call in trial.calls
    )
    return hash((steps, schedule.twice, last_strike(schedule, trial.calls)))


def describe(case: Case) -> Message:
    event = say("the same event arrives twice at once") if case.overlap else say("the same event arrives twice")
    return joined([event] * (case.deliver > 1) + [_describe_fault(fault) for fault in case.faults], "; ")


def _describe_fault(fault: Fault) -> Message:
    call: str = fault.call if fault.nth == 1 else say("{tool} (call {n})", tool=fault.call, n=fault.nth)
    if fault.target:
        call = say("call {n} to the model", n=fault.nth)
    once = FAULTS[fault.fault].describe(call)
    if fault.times == "always":
        return say("{trouble}, every time", trouble=once)
    return once if fault.times == 1 else say("{trouble}, {n} times running", trouble=once, n=fault.times)
