"""The store's schema. Each entry takes a store one format further; a released entry never changes."""

from collections.abc import Sequence

from acerto.model.errors import StoreError
from acerto.model.message import say
from acerto.store.database import Database, Session

MIGRATIONS: list[list[str]] = [
    [
        "CREATE TABLE format (version INTEGER NOT NULL)",
        "INSERT INTO format VALUES (0)",
        """CREATE TABLE runs (
            number {serial}, id TEXT NOT NULL UNIQUE, suite TEXT NOT NULL, agent TEXT NOT NULL,
            version TEXT NOT NULL, started TEXT NOT NULL, state TEXT NOT NULL, filtered INTEGER NOT NULL,
            body {blob} NOT NULL)""",
        "CREATE INDEX runs_of_suite ON runs (suite, number)",
        "CREATE INDEX runs_by_start ON runs (suite, started, number)",
        # The cases as they were when the run began.
        "CREATE TABLE plans (run TEXT PRIMARY KEY, cases {blob} NOT NULL)",
        # `marks` stands before `body`, so that summing up never reads through the evidence.
        """CREATE TABLE trials (
            run TEXT NOT NULL, position INTEGER NOT NULL, repeat INTEGER NOT NULL, attempt INTEGER NOT NULL,
            marks {blob} NOT NULL, body {blob} NOT NULL, PRIMARY KEY (run, position, repeat, attempt))""",
        # Each case's line in the report, written when a run ends.
        """CREATE TABLE outcomes (
            run TEXT NOT NULL, position INTEGER NOT NULL, id TEXT NOT NULL, status TEXT NOT NULL,
            change TEXT NOT NULL, body {blob} NOT NULL, PRIMARY KEY (run, position))""",
        "CREATE TABLE versions (suite TEXT NOT NULL, id TEXT NOT NULL, body {blob} NOT NULL, PRIMARY KEY (suite, id))",
        "CREATE TABLE files (digest TEXT PRIMARY KEY, content {blob} NOT NULL)",
        "CREATE TABLE cache (key TEXT PRIMARY KEY, value {blob} NOT NULL)",
        # Small records of other kinds: labels, calibrations, studies.
        """CREATE TABLE records (
            suite TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, saved TEXT NOT NULL,
            body {blob} NOT NULL, PRIMARY KEY (suite, kind, key))""",
        # The monitor's times are seconds since 1970. A trace that came as spans has an empty `body`.
        """CREATE TABLE traces (
            suite TEXT NOT NULL, id TEXT NOT NULL, received {float} NOT NULL, body {blob} NOT NULL,
            PRIMARY KEY (suite, id))""",
        "CREATE INDEX traces_by_age ON traces (suite, received)",
        """CREATE TABLE spans (
            suite TEXT NOT NULL, trace TEXT NOT NULL, id TEXT NOT NULL, body {blob} NOT NULL,
            PRIMARY KEY (suite, trace, id))""",
        # What is still to be graded. `ticket` changes when more of the trace comes.
        """CREATE TABLE trace_queue (
            suite TEXT NOT NULL, id TEXT NOT NULL, stage TEXT NOT NULL, due {float} NOT NULL,
            seen {float} NOT NULL, ticket BIGINT NOT NULL, PRIMARY KEY (suite, id))""",
        "CREATE INDEX trace_queue_in_order ON trace_queue (suite, stage, due, ticket)",
        """CREATE TABLE grades (
            suite TEXT NOT NULL, id TEXT NOT NULL, status TEXT NOT NULL, received {float} NOT NULL,
            body {blob} NOT NULL, PRIMARY KEY (suite, id))""",
        "CREATE INDEX grades_by_status ON grades (suite, status, received)",
        # Sums for each minute, so that a chart never reads a trace.
        """CREATE TABLE traffic (
            suite TEXT NOT NULL, minute BIGINT NOT NULL, passed INTEGER NOT NULL, failed INTEGER NOT NULL,
            errors INTEGER NOT NULL, skipped INTEGER NOT NULL, timed INTEGER NOT NULL, seconds {float} NOT NULL,
            priced INTEGER NOT NULL, cost {float} NOT NULL, PRIMARY KEY (suite, minute))""",
        # Each suite's windows and running tests.
        "CREATE TABLE monitors (suite TEXT PRIMARY KEY, body {blob} NOT NULL)",
        # The latest move is where the switch stands.
        "CREATE TABLE moves (number {serial}, suite TEXT NOT NULL, body {blob} NOT NULL)",
        "CREATE INDEX moves_of_suite ON moves (suite, number)",
        # Notices that their receiver has not taken yet.
        """CREATE TABLE notices (
            number {serial}, suite TEXT NOT NULL, due {float} NOT NULL, tries INTEGER NOT NULL,
            problem TEXT NOT NULL, body {blob} NOT NULL)""",
    ],
]


def migrate(database: Database, migrations: Sequence[Sequence[str]] = MIGRATIONS) -> None:
    def stored_format() -> int:
        found: int = database.execute("SELECT version FROM format")[0][0] if database.has_table("format") else 0
        if found > len(migrations):
            raise StoreError(
                say(
                    "The store {name} has format {found}, from a newer release; this one reads up to {known}. "
                    "Upgrade acerto. Nothing was changed.",
                    name=database.name,
                    found=found,
                    known=len(migrations),
                )
            )
        return found

    def upgrade(session: Session) -> None:
        # Asked again inside the lock: another process may have got here first.
        for statements in migrations[stored_format() :]:
            for statement in statements:
                session.execute(statement.format_map(database.types))
        session.execute("UPDATE format SET version = ?", [len(migrations)])

    if stored_format() < len(migrations):
        database.write(upgrade, exclusive=True)
