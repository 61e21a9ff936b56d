"""A suite's limit on runs in a day."""

from datetime import datetime, timedelta

from acerto.model.clock import now
from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.store.store import Store
from acerto.suite.suite import Suite

_DAY = timedelta(hours=24)


class LimitReached(UsageError):
    """The suite has had all its runs for now."""


def claim_run(store: Store, suite: Suite) -> None:
    """Count one more run, or refuse it. Starts are kept apart from runs, which may be pruned."""
    most = suite.settings.limits.runs_per_day if suite.settings.limits else None
    if most is None:
        return
    starts = [s for s in store.records.get(suite.name, "starts", "day", list[str]) or [] if s > now(_DAY)]
    if len(starts) >= most:
        free = datetime.fromisoformat(starts[-most]) + _DAY + timedelta(minutes=1)
        raise LimitReached(
            say(
                "This suite has had its {n} runs in 24 hours. You can run it again at {time}.",
                n=most,
                time=f"{free:%Y-%m-%d %H:%M} UTC",
            )
        )
    store.records.save(suite.name, "starts", "day", [*starts, now()])
