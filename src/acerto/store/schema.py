"""The store's tables, read from what its migrations make, so that a new table is never left out of a copy."""

import sqlite3
from contextlib import closing
from typing import NamedTuple

from acerto.store.migrations import MIGRATIONS

_TYPES = {"blob": "BLOB", "float": "REAL", "serial": "SERIAL PRIMARY KEY"}


class Table(NamedTuple):
    name: str
    # Without the one that counts up, which each store fills in for itself.
    columns: list[str]
    key: list[str]

    @property
    def counts_up(self) -> bool:
        return self.key[0] not in self.columns

    @property
    def with_columns(self) -> str:
        return f"{self.name} ({', '.join(self.columns)})"


def tables() -> dict[str, Table]:
    with closing(sqlite3.connect(":memory:")) as model:
        for statement in (statement for migration in MIGRATIONS for statement in migration):
            model.execute(statement.format_map(_TYPES))
        names = model.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'format'").fetchall()
        return {name: _table(model, name) for (name,) in names}


def _table(model: sqlite3.Connection, name: str) -> Table:
    columns = model.execute("SELECT name FROM pragma_table_info(?) WHERE type <> 'SERIAL'", [name])
    key = model.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [name])
    return Table(name, [column for (column,) in columns], [column for (column,) in key])
