"""Each suite's latest exploration and audit, kept in the store so that the workbench can show them."""

from typing import TypeVar

import msgspec

from acerto.store.store import Store
from acerto.studies.audit.results import Audit
from acerto.studies.explore.results import Exploration

Study = TypeVar("Study", Exploration, Audit)


def keep(store: Store, result: Exploration | Audit) -> None:
    store.records.save(result.suite, "study", type(result).__name__.lower(), result)


def latest(store: Store, kind: type[Study], suite: str) -> Study | None:
    try:
        return store.records.get(suite, "study", kind.__name__.lower(), kind)
    except msgspec.DecodeError:
        # Another release wrote it.
        return None
