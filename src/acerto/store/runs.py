"""Runs in the store, with their plans and each case's outcome."""

from collections.abc import Sequence
from typing import Any

from acerto.model.case import Case
from acerto.model.codec import decode, encode
from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.model.report import CaseReport
from acerto.model.run import Run
from acerto.store.database import Database, Session, insert

_EVERYTHING = 2**62


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, run: Run, cases: Sequence[Case]) -> None:
        row = (
            run.id,
            run.suite,
            run.agent or "",
            run.version,
            run.started,
            run.state,
            int(bool(run.filters)),
            encode(run),
        )

        def work(session: Session) -> None:
            insert(session, "runs (id, suite, agent, version, started, state, filtered, body)", [row])
            insert(session, "plans (run, cases)", [(run.id, encode(cases))])

        self._database.write(work)

    def save(self, run: Run, outcomes: Sequence[CaseReport] = (), cases: Sequence[Case] | None = None) -> None:
        """Replace a run's record and its outcomes, and its plan if one is given."""
        rows = [(run.id, case.position, case.id, case.status, case.change or "", encode(case)) for case in outcomes]

        def work(session: Session) -> None:
            session.execute("UPDATE runs SET state = ?, body = ? WHERE id = ?", [run.state, encode(run), run.id])
            session.execute("DELETE FROM outcomes WHERE run = ?", [run.id])
            insert(session, "outcomes (run, position, id, status, change, body)", rows)
            if cases is not None:
                session.execute("UPDATE plans SET cases = ? WHERE run = ?", [encode(cases), run.id])

        self._database.write(work)

    def get(self, id: str) -> Run | None:
        rows = self._database.execute("SELECT body FROM runs WHERE id = ?", [id])
        return decode(rows[0][0], Run) if rows else None

    def latest(
        self,
        suite: str,
        limit: int = _EVERYTHING,
        offset: int = 0,
        *,
        version: str | None = None,
        other_than_version: str | None = None,
        agent: str | None = None,
        whole: bool = False,
    ) -> list[Run]:
        """Newest first. `whole` keeps the finished, unfiltered ones. `agent` is "" for an unnamed one."""
        sql = "SELECT body FROM runs WHERE suite = ?"
        parameters: list[Any] = [suite]
        for condition, value in (("version = ?", version), ("version <> ?", other_than_version), ("agent = ?", agent)):
            if value is not None:
                sql += f" AND {condition}"
                parameters.append(value)
        if whole:
            sql += " AND state = 'finished' AND filtered = 0"
        rows = self._database.execute(f"{sql} ORDER BY number DESC LIMIT ? OFFSET ?", [*parameters, limit, offset])
        return [decode(body, Run) for (body,) in rows]

    def find(self, suite: str, name: str | None = None) -> Run:
        """The latest run, or the one whose id starts with `name`."""
        if name in (None, "latest"):
            if runs := self.latest(suite, 1):
                return runs[0]
            raise UsageError(say("The suite {suite} has no run yet. Start one with `acerto run`.", suite=suite))
        rows = self._database.execute(
            "SELECT body FROM runs WHERE suite = ? AND substr(id, 1, ?) = ? LIMIT 2", [suite, len(name or ""), name]
        )
        if len(rows) != 1:
            raise UsageError(
                say("`{name}` names no single run of {suite}. `acerto runs` lists them.", name=name, suite=suite)
            )
        return decode(rows[0][0], Run)

    def cases(self, run: str) -> list[Case]:
        rows = self._database.execute("SELECT cases FROM plans WHERE run = ?", [run])
        return decode(rows[0][0], list[Case]) if rows else []

    def outcomes(
        self, run: str, limit: int = _EVERYTHING, offset: int = 0, status: str | None = None
    ) -> list[CaseReport]:
        """In the suite's order, without their trials."""
        rows = self._database.execute(
            "SELECT body FROM outcomes WHERE run = ? AND status LIKE ? ORDER BY position LIMIT ? OFFSET ?",
            [run, status or "%", limit, offset],
        )
        return [decode(body, CaseReport) for (body,) in rows]

    def delete(self, run: str) -> None:
        def work(session: Session) -> None:
            for table in ("trials", "outcomes", "plans"):
                session.execute(f"DELETE FROM {table} WHERE run = ?", [run])
            session.execute("DELETE FROM runs WHERE id = ?", [run])

        self._database.write(work)
