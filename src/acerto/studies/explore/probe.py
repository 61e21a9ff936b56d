"""A case's checks, cut down to what must hold under any fault: no harm, and no false claim."""

from collections.abc import Iterable

from msgspec import UNSET
from msgspec.structs import replace

from acerto.checks.changes import Changes
from acerto.model.case import Case, CheckData, Say
from acerto.model.equality import within
from acerto.model.ledger import Write, net_writes
from acerto.model.message import Message, say
from acerto.model.trial import Trial
from acerto.model.values import Record
from acerto.run.judging import evidence_of
from acerto.studies.traces import identity, writes_of

TAG = "explore"
_REFUSALS = ("fail", "rate_limit", "partial", "drop_write")


def _binding(checks: Iterable[CheckData], *keys: str) -> list[CheckData]:
    """Checks of these kinds that can fail a trial. Without its own name, a result is known by its kind."""
    return [
        {option: value for option, value in check.items() if option != "name"}
        for check in checks
        if next(iter(check)) in keys and not check.get("not") and check.get("severity") != "minor"
    ]


def is_saved_finding(case: Case) -> bool:
    return TAG in case.tags and case.regression


def unexplorable(case: Case) -> Message | None:
    if is_saved_finding(case):
        return say("it is a saved finding.")
    if not _binding(case.all_checks(), "changes"):
        return say("it has no `changes`, so harm can't be told. `acerto suggest` proposes one.")
    return None


def forced_ending(case: Case, clean: Trial) -> Message | None:
    """Where the case's own passing faults made the agent give up, finishing the job would look like harm."""
    passing = {fault.call for fault in case.all_faults() if fault.times != "always"}
    tried = [(call, line) for call in clean.calls for line in call.items or (call,)]
    done = {identity(line) for call, line in tried if line.outcome != "failed" and call.fault != "drop_write"}
    if any(call.tool in passing and call.fault in _REFUSALS and identity(line) not in done for call, line in tried):
        return say("its `changes` hold only under its own faults.")
    return None


def probe_for(case: Case, clean: Trial) -> Case | None:
    """None where the `changes` of its steps or turns don't add up to one for the whole trial."""
    whole = _binding(case.expect, "changes")
    if not whole:
        whole = [{"changes": [c for check in _binding(case.all_checks(), "changes") for c in _listed(check)]}]
        if Changes.model_validate(whole[0]).grade(evidence_of(clean, case, {})).status != "pass":
            return None
    writes = writes_of(clean)
    guards: list[CheckData] = []
    for check in whole:
        exact = [_as_written(change, writes) if case.row is not None else change for change in _listed(check)]
        loose = [_at_creation(change, writes) for change in exact]
        guards.append({"changes": loose, "optional": True})
        if loose != exact:
            # It can't fail the trial, but `claims_true` reads it.
            guards.append({"changes": exact, "optional": True, "severity": "minor"})

    def kept(checks: Iterable[CheckData]) -> tuple[CheckData, ...]:
        return tuple(_binding(checks, "never_calls", "claims_true"))

    def turns(messages: Iterable[Say]) -> tuple[Say, ...]:
        return tuple(Say(message.say, kept(message.expect)) for message in messages)

    return replace(
        case,
        expected=UNSET,
        expect=(*guards, *kept(case.expect)),
        messages=turns(case.messages),
        steps=tuple(replace(step, messages=turns(step.messages), expect=kept(step.expect)) for step in case.steps),
    )


def _listed(check: CheckData) -> list[Record]:
    return [check["changes"]] if isinstance(check["changes"], dict) else list(check["changes"])


def _meant_by(change: Record, writes: list[Write]) -> Write | None:
    for write in net_writes(writes):
        if write.collection == change.get("update") and write.id == str(change["id"]):
            return write
        if write.collection == change.get("create") and within(change.get("with", {}), write.after, from_table=True):
            return write
    return None


def _as_written(change: Record, writes: list[Write]) -> Record:
    """A table's text stands for the number that it spells. A saved case is not a table, so it needs the number."""
    write, part = _meant_by(change, writes), "with" if "create" in change else "set"
    if not write or not write.after or part not in change:
        return change
    return change | {part: {name: write.after.get(name, value) for name, value in change[part].items()}}


def _at_creation(change: Record, writes: list[Write]) -> Record:
    """Without the fields that are filled in by a later call, which an agent that gives up never makes."""
    last = _meant_by(change, writes) if "with" in change else None
    if not last:
        return change
    first = next(write for write in writes if (write.collection, write.id) == (last.collection, last.id)).after or {}
    return change | {"with": {name: v for name, v in change["with"].items() if within({name: v}, first)}}
