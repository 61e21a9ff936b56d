"""A trial's messages, calls and changes, prepared for each report format to lay out in its own way."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from acerto.model.evidence import Turn
from acerto.model.faults import FAULTS, fault_type
from acerto.model.ledger import Call, Write, differ, net_writes
from acerto.model.message import Message, clip, joined, listed, say
from acerto.model.report import CallRequest, CaseReport, Divergence, Report
from acerto.model.result import Result
from acerto.model.trial import Trial
from acerto.model.values import Json, as_text, shown
from acerto.shell import command_line

_LONGEST_UNFOLDED = 14


class CallLine(NamedTuple):
    number: int
    # `create_listing(account=A1, price=15)`
    call: str
    # `wrote L7`, or what stopped it.
    effect: Message
    fault: Message | None
    harm: bool
    # The tool, not the agent, prevented a write.
    guarded: bool


class StateLine(NamedTuple):
    sign: str
    record: str
    detail: str
    harm: bool


def _plain(value: Json) -> str:
    bare = isinstance(value, str) and value and not set(value) & set(' ,()="\n') and not value[0].isdigit()
    return clip(value, 40) if bare else shown(value, 60)


def _fields(record: dict[str, Json]) -> str:
    return ", ".join(
        f"{name}={short_key(value) if name == 'idempotency_key' else _plain(value)}" for name, value in record.items()
    )


def short_key(key: Json) -> str:
    """Shorten an idempotency key but keep both ends, since new keys often differ only at the end."""
    text = as_text(key)
    return text if len(text) <= 16 else f"{text[:4]}…{text[-4:]}"


def _fault(call: Call) -> Message | None:
    return FAULTS[call.fault].label if call.fault in FAULTS else None


def _effect(call: Call) -> Message:
    error = call.reply.get("error") if isinstance(call.reply, dict) else None
    cause = clip(str(error.get("message", "")), 100) if isinstance(error, dict) else ""
    if call.outcome == "replayed":
        return say("replayed by the tool's idempotency")
    if call.outcome == "rejected":
        return say("rejected by the tool: {cause}", cause=cause)
    if call.outcome == "failed":
        return say("failed: {cause}", cause=f"{call.status or ''} {'' if call.fault else cause}".strip() or "?")
    parts = []
    if written := [write.id for write in call.writes if write.after is not None]:
        parts.append(say("wrote {ids}", ids=listed(written)))
    if deleted := [write.id for write in call.writes if write.after is None]:
        parts.append(say("deleted {ids}", ids=listed(deleted)))
    if failed := [as_text(i.args.get("id", f"#{n}")) for n, i in enumerate(call.items, 1) if i.outcome == "failed"]:
        parts.append(say("not {ids}", ids=listed(failed)))
    if replayed := sum(item.outcome == "replayed" for item in call.items):
        parts.append(say("{n} replayed", n=replayed))
    if rejected := sum(item.outcome == "rejected" for item in call.items):
        parts.append(say("{n} rejected by the tool", n=rejected))
    if parts:
        return joined(parts, ", ")
    if call.reported:
        return say("as the agent reports")
    return say("found {n}", n=len(call.reply)) if isinstance(call.reply, list) else say("ok")


def _call_text(call: Call | CallRequest) -> str:
    return clip(f"{call.tool}({_fields(call.args)})", 160)


def call_line(number: int, call: Call, harm: bool = False) -> CallLine:
    return CallLine(number, _call_text(call), _effect(call), _fault(call), harm, call.guarded)


def call_lines(trial: Trial) -> list[CallLine]:
    harmful = {index for result in trial.checks for index in result.harmful_calls}
    return [call_line(index + 1, call, index in harmful) for index, call in enumerate(trial.calls)]


def folded(lines: list[CallLine], trial: Trial, keep: int | None) -> list[list[CallLine]]:
    """A row for each call. In a long ledger, reads in which nothing happened share one, but for the call `keep`."""

    def uneventful(line: CallLine) -> bool:
        call = trial.calls[line.number - 1]
        # A call that the agent only reports may have written anything.
        quiet = call.outcome == "ok" and not (call.writes or call.fault or call.reported or call.items)
        return quiet and not line.harm and line.number != keep and len(trial.calls) > _LONGEST_UNFOLDED

    rows: list[list[CallLine]] = []
    for folds, stretch in groupby(lines, uneventful):
        own = list(stretch)
        rows += [own] if folds else [[line] for line in own]
    return rows


def reads_line(row: list[CallLine], trial: Trial) -> str:
    tools = Counter(trial.calls[line.number - 1].tool for line in row)
    return say(
        "… {n} reads: {tools}", n=len(row), tools=listed(f"{tool} x{n}" if n > 1 else tool for tool, n in tools.items())
    )


def state_lines(trial: Trial) -> list[StateLine]:
    """The state before against the state after, a line for each record that was written."""
    harmed = {record for result in trial.checks for record in result.harmed_records}
    writes = [write for call in trial.calls for write in call.writes]
    writes += [write for turn in trial.turns for write in turn.outside_writes]
    return [state_line(write, (write.collection, write.id) in harmed) for write in net_writes(writes)]


def state_line(write: Write, harm: bool = False) -> StateLine:
    return StateLine(*_difference(write), harm)


def _difference(write: Write) -> tuple[str, str, str]:
    record, before, after = f"{write.collection} {write.id}", write.before, write.after
    if before is None or after is None:
        fields = {
            name: value for name, value in (after or before or {}).items() if name != "id" or as_text(value) != write.id
        }
        return "+" if after is not None else "-" if before is not None else "±", record, clip(_fields(fields), 200)
    return "~", record, clip(", ".join(_changes("", before, after)), 200) or "="


def _changes(path: str, before: Json, after: Json) -> Iterator[str]:
    """List only the nested values that differ: two long objects cut short would look the same."""
    if isinstance(before, dict) and isinstance(after, dict):
        for name in Write("", "", before, after).changed_fields():
            inner = f"{path}.{name}" if path else name
            if name in before and name in after:
                yield from _changes(inner, before[name], after[name])
            else:
                yield (
                    f"{inner}: {_plain(before[name])} → ∅" if name in before else f"{inner}: ∅ → {_plain(after[name])}"
                )
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from _changes(f"{path}[{index}]", old, new) if differ(old, new) else ()
    elif isinstance(before, list) and isinstance(after, list) and before == after[: len(before)]:
        yield f"{path}: + {_plain(after[len(before) :])}"
    else:
        yield f"{path}: {_plain(before)} → {_plain(after)}"


def divergence_line(divergence: Divergence) -> Message:
    made, instead = (call and _call_text(call) for call in (divergence.failing, divergence.passing))
    if not made:
        return say("It stopped where a passing trial made call {n}, {other}.", n=divergence.call, other=instead)
    if not instead:
        return say("Call {n} is {call}, where a passing trial had stopped.", n=divergence.call, call=made)
    return say("Call {n} is {call}, where a passing trial has {other}.", n=divergence.call, call=made, other=instead)


def check_title(result: Result) -> Message:
    parts: list[str] = [result.name]
    if result.step:
        parts.append(say("step {n}", n=result.step))
    if result.turn:
        parts.append(say("turn {n}", n=result.turn))
    return joined(parts, ", ")


def telling_trial(case: CaseReport) -> Trial | None:
    """The trial that best shows why a case did not pass: harm first, then a failure, then an error."""
    return min(case.trials, key=lambda t: (not t.harm, t.status != "fail", t.status != "error"), default=None)


def gist(trial: Trial) -> str | None:
    """The most important reason for a failure: harm, then a false claim, then any other that counts."""
    unwell = [result for result in trial.checks if result.status != "pass"]
    unwell.sort(key=lambda result: (not result.harm, result.severity == "minor", result.name != "claims_true"))
    return unwell[0].reason if unwell and (unwell[0].harm or not trial.error) else trial.error


def trouble(trial: Trial) -> list[Message]:
    """Why a trial did not pass, a line for each cause."""
    causes = [joined([check_title(result), result.reason], ": ") for result in trial.checks if result.status != "pass"]
    return causes if trial.answered or not trial.error else [trial.error, *causes]


def worst_first(cases: Iterable[CaseReport]) -> list[CaseReport]:
    """The cases that did not pass, in the order in which a reader needs them."""
    return sorted(
        (case for case in cases if case.status != "pass"),
        key=lambda c: (
            c.change != "worse",
            c.status != "fail",
            not (c.critical or c.regression),
            not c.critical_failures,
        ),
    )


def rerun_command(report: Report, case: CaseReport) -> str | None:
    if report.path is None:
        return None
    words = ["acerto", "run", report.path]
    words += [f"--case={case.id}"] if case.id.startswith("-") else ["--case", case.id]
    words += ["--agent", report.agent] if report.agent else []
    words += ["--split", "holdout", "--reveal"] if case.split == "holdout" else []
    words += ["--replay", report.replayed_from] if report.replayed_from else []
    return command_line(words)


def exchanges(trial: Trial) -> list[Turn]:
    """The turns of a conversation, or none for a single message. An event that came again is no new turn."""
    turns = [turn for turn in trial.turns if not turn.delivery]
    return turns if len(turns) > 1 else []


def story_text(report: Report, case: CaseReport, trial: Trial, tell: Callable[[str], str] = str) -> str:
    """The whole story as plain text, for Markdown, a JUnit file or a pytest failure. `tell` translates."""

    def labelled(label: Message, text: str) -> str:
        return f"{tell(label):<5}  {tell(text)}"

    lines = [labelled(say("why"), case.why)] if case.why else []
    turns = exchanges(trial)
    for turn in turns[:-1]:
        lines += [labelled(say("input"), shown(turn.input)), labelled(say("said"), shown(turn.output, 400))]
    last = turns[-1].input if turns else case.input
    lines += [labelled(say("input"), shown(last))] if last is not None else []
    for row in folded(call_lines(trial), trial, case.divergence.call if case.divergence else None):
        line = row[0]
        remarks = tell(joined(filter(None, [line.effect, line.fault, say("harm") if line.harm else None]), ", "))
        lines.append(
            f"{line.number:>5}  {tell(reads_line(row, trial)) if len(row) > 1 else f'{line.call}   {remarks}'}"
        )
    harm = f"   {tell(say('harm'))}"
    lines += [labelled(say("state"), f"{s.sign} {s.record}  {s.detail}{harm * s.harm}") for s in state_lines(trial)]
    lines += [labelled(say("fault"), fault) for fault in model_faults(trial)]
    lines += [labelled(say("said"), shown(trial.output, 400))] if trial.answered and not case.hidden else []
    lines += [*map(tell, trouble(trial)), *(result.diff for result in trial.checks if result.diff)]
    lines += [labelled(say("differs"), divergence_line(case.divergence))] if case.divergence else []
    lines += [labelled(say("again"), command)] if (command := rerun_command(report, case)) else []
    return "\n".join(lines)


def model_faults(trial: Trial) -> list[Message]:
    """The faults that struck the agent's calls to its model, which are in no ledger."""
    faults = trial.model_use.faults if trial.model_use else ()
    return [say("model call {n}: {fault}", n=fault.nth, fault=fault_type(fault.fault).label) for fault in faults]
