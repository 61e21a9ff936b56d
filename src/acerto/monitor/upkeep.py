"""A monitor's chores beside grading: pruning, following the last run, and announcing signals."""

import time
from itertools import islice

from acerto.model.message import Message
from acerto.monitor.drift import Drift, Signal
from acerto.monitor.production import Production
from acerto.monitor.status import status_of
from acerto.monitor.switch import Change

_BASELINE_TRIALS = 2000


def prune(production: Production) -> int:
    return production.traces.prune(time.time() - 86_400 * production.spec.keep_days)


def follow_baseline(production: Production) -> None:
    """Keep drift's baseline at what the suite asks for: its latest whole run, or the traffic's own."""
    store, suite = production.store, production.suite.name
    runs = store.runs.latest(suite, 1, whole=True) if production.spec.baseline == "last_run" else []
    run = runs[0].id if runs else None
    if run == production.state().drift.run:
        return
    drift = Drift()
    if run:
        cases = store.runs.outcomes(run, _BASELINE_TRIALS)
        trials = (trial for case in cases for trial in store.trials.of_case(run, case.position))
        drift = Drift.from_run(run, islice(trials, _BASELINE_TRIALS))
    production.switch.change(lambda change: setattr(change.state, "drift", drift))


def announce_signals(production: Production, trouble: Message | None) -> None:
    """Once each time that a kind of signal comes on."""
    status = status_of(production, trouble)
    # The webhook can't be told that it is down.
    on = {alert.kind: Signal(alert.kind, alert.message) for alert in status.signals if alert.kind != "notify"}

    def work(change: Change) -> None:
        for kind, signal in on.items():
            if kind not in change.state.announced:
                change.announce(signal)
        change.state.announced = list(on)

    if list(on) != production.state().announced:
        production.switch.change(work)
