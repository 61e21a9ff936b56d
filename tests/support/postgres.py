"""A real PostgreSQL server on loopback. Import the fixtures that a test file uses."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from support.servers import free_port

PASSWORD = "s3cret-Pw-91"


@cache
def _programs():
    named = os.environ.get("ACERTO_TEST_POSTGRES")
    folders = [Path(named)] if named else sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders += [Path(found).parent] if (found := shutil.which("initdb")) else []
    return next((folder for folder in folders if (folder / "initdb").is_file()), None)


class PostgresServer:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        # The server refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
        self._call("initdb", "-U", "acerto", "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-sync")

    def _call(self, program, *args, check=True):
        command = [_programs() / program, "-D", self.folder / "data", *args]
        done = subprocess.run(command, cwd=self.folder, user=self._user, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stdout + done.stderr

    def start(self):
        settings = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        self._call("pg_ctl", "start", "-w", "-t", "200", "-l", "log", "-o", settings)

    def stop(self):
        """As in a crash: connections are cut, and the next start recovers from the log."""
        self._call("pg_ctl", "stop", "-w", "-m", "immediate", check=False)

    def restart(self):
        self.stop()
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://acerto:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        import psycopg

        name = f"test_{os.urandom(6).hex()}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@contextmanager
def running_postgres():
    if _programs() is None:
        pytest.skip("PostgreSQL is not installed, and ACERTO_TEST_POSTGRES does not name its programs' folder")
    # Not under pytest's own folder, which the server's user may not enter.
    with tempfile.TemporaryDirectory(prefix="acerto-postgres-") as folder:
        server = PostgresServer(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def store_address(request, tmp_path):
    """An empty store of each kind in turn. It needs `postgres` imported too."""
    if request.param == "sqlite":
        return str(tmp_path / "store")
    return request.getfixturevalue("postgres").new_database()
