"""Opening a store."""

import os
from pathlib import Path
from typing import Self

from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.store.database import Database
from acerto.store.migrations import migrate
from acerto.store.records import Cache, Records
from acerto.store.runs import Runs
from acerto.store.sqlite import Sqlite
from acerto.store.trials import Trials
from acerto.store.versions import Versions

_FILE = "store.db"


class Store:
    def __init__(self, database: Database) -> None:
        try:
            migrate(database)
        except BaseException:
            database.close()
            raise
        self.database = database
        self.runs = Runs(database)
        self.trials = Trials(database)
        self.versions = Versions(database)
        self.records = Records(database)
        self.cache = Cache(database)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()


def open_store(folder: Path, address: str | os.PathLike[str] | None = None) -> Store:
    """The store at `address` or ACERTO_STORE (a URL, a file or a folder), or else the one in the suite's folder."""
    address = os.fspath(address or os.environ.get("ACERTO_STORE") or folder / ".acerto")
    if address.startswith("sqlite:///"):
        return Store(Sqlite(Path(address.removeprefix("sqlite:///"))))
    if "://" in address:
        raise UsageError(say("A store is a folder, `sqlite:///FILE` or `postgresql://…`."))
    path = Path(address)
    is_file = path.suffix in (".db", ".sqlite", ".sqlite3") or (path.is_file() and path.name != ".acerto")
    return Store(Sqlite(path if is_file else path / _FILE))
