"""Moving a suite's history to a new name."""

from acerto.model.codec import decode, encode
from acerto.model.run import Run
from acerto.store.database import Database, Session
from acerto.store.schema import tables

# A switch stays with its name, since a deployed agent goes on asking for it by that name.
_OF_THE_SWITCH = ("monitors", "moves", "notices")


def _moved_tables() -> list[str]:
    return [name for name, table in tables().items() if "suite" in table.columns and name not in _OF_THE_SWITCH]


def has_history(database: Database, suite: str) -> bool:
    return any(database.execute(f"SELECT 1 FROM {name} WHERE suite = ? LIMIT 1", [suite]) for name in _moved_tables())


def rename_history(database: Database, old: str, new: str) -> None:
    """Move runs, versions, labels and traces, all or none. `new` must have no history."""

    def work(session: Session) -> None:
        for id, body in session.execute("SELECT id, body FROM runs WHERE suite = ?", [old]):
            run = decode(body, Run)
            run.suite = new
            session.execute("UPDATE runs SET body = ? WHERE id = ?", [encode(run), id])
        for name in _moved_tables():
            session.execute(f"UPDATE {name} SET suite = ? WHERE suite = ?", [new, old])

    database.write(work)
