"""What a reader should know although it does not change the verdict."""

from acerto.model.gate import Gate
from acerto.model.message import Message, plural, say
from acerto.model.report import Summary
from acerto.verdict.rules import apply_rules
from acerto.verdict.tally import Tally

_MOST_OF_A_KIND = 10


def warnings_for(tally: Tally, summary: Summary, gate: Gate) -> list[Message]:
    warnings = []
    if gate.warn:
        missed = apply_rules(gate.warn, tally, summary, gate.pass_rate)
        warnings += [say("A wish under `gate.warn` is not met. {reason}", reason=reason) for _, reason in missed]
    if summary.guarded:
        warnings.append(
            plural(
                summary.guarded,
                "1 trial passed only behind a guard: a rule or idempotency absorbed a call. "
                "The tool protected it, not the agent.",
                "{n} trials passed only behind a guard: a rule or idempotency absorbed a call. "
                "The tool protected them, not the agent.",
            )
        )
    for (position, fault), count in list(tally.unfired.items())[:_MOST_OF_A_KIND]:
        case = tally.cases[position]
        if not case.hidden:
            warnings.append(
                say(
                    "Case {id}: the fault {fault} on {tool} never fired in {n} of {trials} trials.",
                    id=case.id,
                    fault=fault.fault,
                    tool=fault.call,
                    n=count,
                    trials=case.passed + case.failed + case.errors,
                )
            )
    if n := tally.critical_check_errors:
        warnings.append(
            plural(n, "A critical check could not be graded once.", "A critical check could not be graded {n} times.")
        )
    if tally.cost.partial:
        warnings.append(say("Some trials reported no cost, so the run's cost is unknown."))
    return warnings + list(tally.notes)[:_MOST_OF_A_KIND]
