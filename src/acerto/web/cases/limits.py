"""Rules for saving a test in the workbench: it is within the suite's limits, and it can fail."""

from typing import get_args

from acerto.model.case import Fault, FaultKind
from acerto.model.message import say
from acerto.model.values import Record
from acerto.suite.spec.settings import Limits
from acerto.suite.suite import Suite
from acerto.web.cases.form import read_draft
from acerto.web.cases.trouble_rows import KINDS
from acerto.web.errors import OverLimit, Unprocessable


def limits_of(suite: Suite) -> Limits:
    return suite.settings.limits or Limits()


def room_for(suite: Suite, wanted: int) -> int:
    """How many of `wanted` new tests the limit allows; at least one."""
    most = limits_of(suite).cases
    if most is not None and len(suite.cases) >= most:
        raise OverLimit(say("This suite has its {n} tests, the limit. Delete one to add another.", n=most))
    return wanted if most is None else min(wanted, most - len(suite.cases))


def check_written(suite: Suite, written: Record) -> None:
    """Refuse a test with a common mistake, in the form's words. Loading the suite finds the others."""
    draft, most = read_draft(written), limits_of(suite).messages
    if most and len(draft.messages or ()) > most:
        raise OverLimit(say("A test can have up to {n} messages. Split a longer conversation into two tests.", n=most))
    if draft.messages is not None and not any(map(str.strip, draft.messages)) and not draft.vars:
        raise Unprocessable(say("Write at least one message from the customer."))
    if both := sorted(set(draft.must_run or ()) & set(draft.must_not_run or ())):
        raise Unprocessable(say("{tool} can't be under both “Must run” and “Must not run”.", tool=both[0]))
    if draft.should_happen and not suite.judge:
        raise Unprocessable(say("“What should happen” needs a judge. Choose its model under Agent."))
    for fault in draft.faults or ():
        _check_fault(suite, fault)
    nested = written.get("steps") or any(isinstance(message, dict) for message in written.get("messages") or ())
    if draft.active and not (nested or suite.settings.expect or written.keys() & {"expect", "expected"}):
        raise Unprocessable(say("Say what should happen or change, or pick a tool that must or must not run."))


def _check_fault(suite: Suite, written: Record) -> None:
    tool, kind = written.get("call"), written.get("fault")
    if (
        suite.world
        and isinstance(tool, str)
        and kind in get_args(FaultKind)
        and kind in KINDS
        and suite.world.misfit(Fault(tool, kind))
    ):
        message = say("“{trouble}” can't happen to {tool}. Choose another tool.", trouble=KINDS[kind], tool=tool)
        raise Unprocessable(message)
