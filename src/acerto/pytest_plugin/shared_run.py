"""One run of a suite for all of xdist's workers."""

import io
import sqlite3
from collections.abc import Callable
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest

from acerto.model.codec import decode
from acerto.model.report import Report
from acerto.report.json_report import write_json

_LONGEST_WAIT_SECONDS = 7 * 24 * 3600


def once_among_workers(config: pytest.Config, key: str, run: Callable[[], Report]) -> Report:
    """The first worker runs it, and the others wait for its report."""
    worker = getattr(config, "workerinput", None)
    if worker is None or not config.option.basetemp:
        return run()
    # xdist gives each local worker a folder inside the session's own.
    name = sha256(f"{worker['testrunuid']}{key}".encode()).hexdigest()[:16]
    lock = Path(config.option.basetemp).parent / f"acerto-{name}.lock"
    saved = lock.with_suffix(".json")
    # SQLite's lock works on every platform, and a worker that dies lets go of it.
    with closing(sqlite3.connect(lock, timeout=_LONGEST_WAIT_SECONDS, isolation_level=None)) as database:
        database.execute("BEGIN EXCLUSIVE")
        if saved.exists():
            return decode(saved.read_bytes(), Report)
        report, text = run(), io.BytesIO()
        write_json(report, text)
        saved.write_bytes(text.getvalue())
        return report
