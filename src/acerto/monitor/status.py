"""Where a suite's monitor stands: its switch, its figures, and every signal that is on."""

import re
import time
from collections.abc import Iterator

from msgspec import Struct

from acerto.model.message import NO_MESSAGE, Message, plural, say
from acerto.monitor.blind_spots import blind_checks
from acerto.monitor.drift import Signal
from acerto.monitor.production import Production, moment
from acerto.monitor.state import MonitorState, Spending, Window
from acerto.monitor.switch import Move, Switch
from acerto.suite.spec.monitor import MonitorSpec

_LAGGING_SECONDS = 30
_ERRORS_IN_A_ROW = 5


class Figures(Struct):
    """A window of the latest graded traces."""

    graded: int
    failed: int
    pass_rate: float | None


class Alert(Struct):
    kind: str
    message: Message


class Status(Struct):
    suite: str
    switch: Move
    rules: Figures
    judged: Figures
    signals: list[Alert]
    # Traces that wait for the rules, or for the judge.
    backlog: int
    last_received: str | None
    judged_today: int
    judge_cost_today: float
    # The offline run that drift is measured against, if any.
    baseline_run: str | None
    # Of the latest traces, up to a window of them, those that ended in an error. No pass rate counts them.
    errors: int = 0
    latest: int = 0


def over_budget(spending: Spending, spec: MonitorSpec) -> bool:
    return spending.cost >= spec.max_cost_per_day or spending.judged >= spec.max_judged_per_day


def status_of(production: Production, trouble: Message | None = None, switch: Move | None = None) -> Status:
    """A running server knows more than this store shows: what is wrong, and the switch across all of its stores."""
    state, spec, now = production.state(), production.spec, time.time()
    queues = [production.traces.backlog("rules"), production.traces.backlog("judge")]
    backlog = sum(count for count, _ in queues)
    signals = [*state.drift.signals(), *_grading_signals(state, production)]
    if trouble:
        signals.append(Signal("broken", trouble))
    if (lag := max(now - (due or now) for _, due in queues)) > _LAGGING_SECONDS:
        message = plural(
            backlog,
            "Grading is {seconds:.0f} s behind, and 1 trace waits.",
            "Grading is {seconds:.0f} s behind, and {n} traces wait.",
            seconds=lag,
        )
        signals.append(Signal("lag", message))
    # A stopped agent is meant to be silent.
    switch, last = switch or production.switch.current(), production.traces.last_received()
    if switch.state == "open":
        signals += _early_signals(state, spec)
    if last and switch.state != "stopped" and now - max(last, state.eased) > spec.silent_after:
        signals.append(Signal("silent", say("Traffic has gone silent: the last trace came at {at}.", at=moment(last))))
    if spec.notify and not production.webhook:
        signals.append(Signal("notify", say("Notices can't be sent: the variable in `monitor.notify` is not set.")))
    elif spec.notify and (unsent := production.switch.stored.first_unsent()) and unsent.problem:
        signals.append(Signal("notify", say("The webhook is not taking notices: {cause}.", cause=unsent.problem)))
    spending, latest = state.spending.current(), state.recent.replace("n", "")
    return Status(
        production.suite.name,
        switch,
        rules=_figures(state.rules),
        judged=_figures(state.judged),
        signals=[Alert(*signal) for signal in signals],
        backlog=backlog,
        last_received=moment(last) if last else None,
        judged_today=spending.judged,
        judge_cost_today=spending.cost,
        baseline_run=state.drift.run,
        errors=min(len(latest), len(re.findall("[eu]", latest + state.recent_judged))),
        latest=len(latest),
    )


def status_without_suite(switch: Switch, problem: Message) -> Status:
    """What the store alone shows, for a suite that can't be used."""
    state = MonitorState.read(switch.stored.state())
    figures, signals = (_figures(state.rules), _figures(state.judged)), [Alert("broken", problem)]
    spending = state.spending.current()
    return Status(switch.suite, switch.current(), *figures, signals, 0, None, spending.judged, spending.cost, None)


def _figures(window: Window) -> Figures:
    return Figures(len(window.entries), window.failed, window.rate)


def _early_signals(state: MonitorState, spec: MonitorSpec) -> Iterator[Signal]:
    """An open switch beside a pass rate below the bar needs explaining."""
    for window in (state.rules, state.judged):
        if window.rate is not None and window.rate < spec.limit_below - 1e-12 and len(window.entries) < spec.window:
            message = say(
                "The pass rate is below {bar:g}%, but only {n} of a window of {size} traces are graded. "
                "The flow is limited once passes could no longer lift it.",
                bar=100 * spec.limit_below,
                n=len(window.entries),
                size=spec.window,
            )
            yield Signal("early", message)
            return


def _grading_signals(state: MonitorState, production: Production) -> Iterator[Signal]:
    cause, spec = state.last_problem or NO_MESSAGE, production.spec
    if not production.suite.monitor_checks:
        yield Signal("grading", say("Nothing is graded: `monitor.expect` has no check."))
    elif state.recent and not state.recent.strip("n"):
        yield Signal("grading", say("The latest trace was skipped: {cause}", cause=cause))
    for warning in blind_checks(production.suite):
        yield Signal("grading", warning)
    for recent in (state.recent.replace("n", ""), state.recent_judged):
        errors = recent.count("e") + recent.count("u")
        # The drift test reports a rise in errors, but only once it has learnt what is usual.
        in_a_row = recent.endswith("e" * _ERRORS_IN_A_ROW) and all(s.kind != "errors" for s in state.drift.signals())
        # One unread trace is enough: it may be the very one that did harm.
        if recent and ("u" in recent or 2 * errors >= len(recent) or in_a_row):
            values = {"errors": errors, "n": len(recent), "cause": cause}
            yield Signal("grading", say("{errors} of the last {n} traces could not be graded: {cause}", **values))
            break
    if (spending := state.spending.current()).judged and over_budget(spending, spec):
        yield Signal(
            "budget",
            say(
                "The judge has reached today's cap, with {n} traces at a cost of {cost:.2f}. "
                "Only the rules run until midnight UTC.",
                n=spending.judged,
                cost=spending.cost,
            ),
        )
    if spec.baseline == "last_run" and state.drift.run is None:
        yield Signal(
            "baseline", say("There is no finished run to measure drift against, so the first traffic is used.")
        )
