"""How often the holdout has been looked at. Each look lets a little of it leak into the agent."""

from acerto.model.report import Looks
from acerto.store.store import Store

# Records, and not a count of runs, because runs may be pruned.
_KIND = "holdout"


def note_look(store: Store, suite: str, run: str, revealed: bool) -> None:
    seen = store.records.get(suite, _KIND, run, bool)
    if seen is None or (revealed and not seen):
        store.records.save(suite, _KIND, run, revealed)


def looks_at(store: Store, suite: str) -> Looks | None:
    looks = store.records.latest(suite, _KIND, bool)
    return Looks(len(looks), sum(looks)) if looks else None
