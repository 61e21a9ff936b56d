"""Versions of an agent in the store, with the contents of their files."""

from collections.abc import Mapping

from acerto.model.codec import decode, encode
from acerto.model.run import Version
from acerto.store.database import Database, Session, insert


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, suite: str, version: Version, contents: Mapping[str, bytes]) -> None:
        """`contents` are by digest."""

        def work(session: Session) -> None:
            insert(session, "versions (suite, id, body)", [(suite, version.id, encode(version))])
            insert(session, "files (digest, content)", list(contents.items()))

        if self.get(suite, version.id) is None:
            self._database.write(work)

    def get(self, suite: str, id: str) -> Version | None:
        rows = self._database.execute("SELECT body FROM versions WHERE suite = ? AND id = ?", [suite, id])
        return decode(rows[0][0], Version) if rows else None

    def content(self, digest: str) -> bytes | None:
        rows = self._database.execute("SELECT content FROM files WHERE digest = ?", [digest])
        return bytes(rows[0][0]) if rows else None
