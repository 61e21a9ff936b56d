"""From a production trace to a regression case that replays offline."""

import re
from collections import Counter
from hashlib import blake2b
from typing import NamedTuple

from acerto.model.errors import UsageError
from acerto.model.ledger import Call
from acerto.model.message import Message, clip, listed, say
from acerto.model.values import Json, Record, as_text, copied
from acerto.monitor.production import Production, moment
from acerto.monitor.redaction import MASK
from acerto.store.store import Store
from acerto.suite.suite import Suite


class TraceCase(NamedTuple):
    # As it would be written in a suite.
    case: Record
    # Where the replay will differ from what happened.
    notes: list[Message]


def case_id(trace: str) -> str:
    plain = re.sub(r"[^\w.-]+", "-", trace)
    # `a/1` and `a:1` are two traces, and must be two cases.
    return f"trace-{plain}" if plain == trace else f"trace-{plain}-{blake2b(trace.encode(), digest_size=3).hexdigest()}"


def case_from_trace(suite: Suite, store: Store, id: str) -> TraceCase | None:
    """None where the suite has no such trace."""
    if suite.monitor is None or (kept := Production(suite, store).trace(id)) is None:
        return None
    trace, received, grade = kept
    if trace.input is None and not trace.vars:
        raise UsageError(say("The trace {id} holds no input, so it can't be replayed.", id=id))
    if not suite.monitor_checks:
        raise UsageError(say("Nothing is graded: `monitor.expect` has no check."))
    when = moment(received)[:10]
    failure = grade.reason if grade and grade.status in ("fail", "error") else None
    why = f"It failed in production on {when}: {clip(failure, 300)}" if failure else f"Seen in production on {when}."
    notes: list[Message] = []
    case = {
        "id": case_id(id),
        "why": why,
        "regression": True,
        "tags": ["production"],
        "input": trace.input,
        "vars": trace.vars,
        **_replay(suite, trace.calls or [], notes),
        # The suite's own checks may ask for fields that only its own cases have.
        "suite_expect": False if suite.settings.expect else None,
        # Every check, not only those that failed: a fix must not pass by breaking the others.
        "expect": suite.secrets.mask_json(copied(list(suite.monitor_checks))),
    }
    if MASK in as_text([trace.input, trace.vars, case.get("samples")]):
        notes.append(say("Parts of it were redacted. Put made-up values where the case says {mask}.", mask=MASK))
    return TraceCase({key: value for key, value in case.items() if value is not None}, notes)


def _replay(suite: Suite, calls: list[Call], notes: list[Message]) -> Record:
    """Each tool's reply becomes a sample, and each call that failed a fault."""
    known = suite.world.tools if suite.world else {}
    if unknown := list(dict.fromkeys(call.tool for call in calls if call.tool not in known)):
        notes.append(
            say("The replies of {tools} are left out. To replay them, add the tools to `world`.", tools=listed(unknown))
        )
    samples: dict[str, Json] = {}
    faults: list[Record] = []
    tries: Counter[str] = Counter()
    varied: dict[str, None] = {}
    for call in (call for call in calls if call.tool in known):
        tries[call.tool] += 1
        if call.outcome == "failed":
            faults.append({"call": call.tool, "fault": "fail", "nth": tries[call.tool]})
        elif call.reply is not None and samples.setdefault(call.tool, call.reply) != call.reply:
            varied[call.tool] = None
    if varied:
        notes.append(say("The replies of {tools} varied, and the case keeps only the first.", tools=listed(varied)))
    if bare := [tool for tool in tries if tool not in samples and tries[tool] > sum(f["call"] == tool for f in faults)]:
        notes.append(say("The trace holds no reply of {tools}, so the world will answer.", tools=listed(bare)))
    return {"samples": samples or None, "faults": faults or None}
