"""“What if…”: a test's `faults` and repeated deliveries as rows of the form, and back."""

from typing import NamedTuple

from acerto.model.message import Message, say
from acerto.model.values import Record
from acerto.web.errors import Unprocessable

KINDS = {
    "fail": say("The service is down"),
    "lose_response": say("The reply is lost"),
    "deliver": say("The message arrives twice"),
    "overlap": say("The message arrives twice at once"),
    "rate_limit": say("The service is too busy"),
    "malformed": say("The reply is cut short"),
    "drop_write": say("The change is silently lost"),
    "stale_read": say("The data is out of date"),
    "interrupt": say("The agent restarts midway"),
}
# These need more than the form asks for, so it offers them only to a test that has them.
OTHER_KINDS = {
    "delay": say("The reply is late"),
    "partial": say("Part of a batch fails"),
    "plant": say("A stranger's text is in the reply"),
}
TIMES = {"1": say("the first time"), "2": say("the first two times"), "always": say("every time")}
_DELIVERIES = ("deliver", "overlap")


class TroubleRow(NamedTuple):
    kind: str = "fail"
    # Empty for the agent's model.
    tool: str = ""
    # A key of TIMES, or "other" for a count that only the file can give.
    times: str = "1"
    # Its place among the test's faults when the form was opened.
    origin: str = ""


class Trouble(NamedTuple):
    faults: list[Record]
    deliver: int
    overlap: bool


def _times(fault: Record) -> str:
    times = str(fault.get("times", 1))
    return times if fault.get("nth", 1) == 1 and times in TIMES else "other"


def rows_of(trouble: Trouble) -> list[TroubleRow]:
    rows = [
        TroubleRow(fault["fault"], fault.get("call", ""), _times(fault), str(place))
        for place, fault in enumerate(trouble.faults)
    ]
    return rows + ([TroubleRow("overlap" if trouble.overlap else "deliver")] if trouble.deliver > 1 else [])


def trouble_in(rows: list[TroubleRow], opened: Trouble) -> Trouble:
    """The rows as a test's keys. A fault keeps the options that the form doesn't show while its kind stays."""
    repeats = [row.kind for row in rows if row.kind in _DELIVERIES]
    if len(repeats) > 1:
        raise Unprocessable(say("A message can arrive twice in only one way. Remove one of the two."))
    by_origin = {str(place): fault for place, fault in enumerate(opened.faults)}
    faults = [_fault(row, by_origin.get(row.origin, {})) for row in rows if row.kind not in _DELIVERIES]
    return Trouble(faults, max(opened.deliver, 2) if repeats else 1, repeats == ["overlap"])


def _fault(row: TroubleRow, old: Record) -> Record:
    if not (row.tool or old.get("target")):
        raise Unprocessable(say("Choose the tool that the trouble strikes. If there is none, add one under Data."))
    if row.times not in (*TIMES, _times(old)):
        raise Unprocessable(say("The form could not be read. Load the page again."))
    if row.kind == "interrupt" and row.times == "always":
        raise Unprocessable(say("An agent that restarts every time would never finish. Choose “the first time”."))
    fault: Record = {"call": row.tool} if row.tool else {"target": "model"}
    fault["fault"] = row.kind
    kept = ("nth", "times") if old.get("fault") != row.kind else old.keys() - {"call", "target"}
    fault |= {key: value for key, value in old.items() if key in kept}
    if row.times != _times(old):
        fault = {key: value for key, value in fault.items() if key not in ("nth", "times")}
        fault |= {} if row.times == "1" else {"times": int(row.times) if row.times.isdigit() else row.times}
    return old if fault == old else fault


def trouble_title(kind: str) -> Message:
    return (KINDS | OTHER_KINDS).get(kind) or Message(kind)
