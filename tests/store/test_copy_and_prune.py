from pathlib import Path

import pytest
from msgspec.structs import replace

from acerto.store.copying import copy_store
from acerto.store.pruning import runs_to_prune
from acerto.store.schema import tables
from acerto.store.store import open_store
from support.postgres import postgres, postgres_url, store_address  # noqa: F401
from support.results import echo_suite, stored_keys


@pytest.fixture
def echo(project):
    project.write("agent.py", "def run(text):\n    return text")
    project.write("suite.yaml", echo_suite(30))
    return project


def contents(store):
    return {
        t.name: sorted(store.database.execute(f"SELECT {', '.join(t.columns)} FROM {t.name}"))
        for t in tables().values()
    }


def fill_the_empty_tables(store):
    for table in tables().values():
        if not store.database.execute(f"SELECT 1 FROM {table.name}"):
            kinds = dict(store.database.execute("SELECT name, type FROM pragma_table_info(?)", [table.name]))
            for n in range(9):
                values = [{"TEXT": f"é{n}", "BLOB": b"\0\xff", "REAL": n + 0.1}.get(kinds[c], n) for c in table.columns]
                store.database.execute(
                    f"INSERT INTO {table.with_columns} VALUES ({','.join('?' * len(values))})", values
                )


def test_every_table_survives_the_trip_to_postgres_and_back(echo, postgres_url):  # noqa: F811
    first = echo.run()
    with open_store(echo.folder) as home, open_store(Path(), postgres_url) as team, open_store(Path(), "back") as back:
        fill_the_empty_tables(home)
        assert copy_store(home.database, team.database)["trials"] == 30
        assert not copy_store(home.database, team.database)
        copy_store(team.database, back.database)
        assert contents(home) == contents(team) == contents(back)
        assert all(contents(back).values())
        there = team.database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        assert {name for (name,) in there} == {*contents(home), "format"}
    assert echo.run(store=postgres_url, agent_version="next").baseline == first.run


def test_an_older_history_copied_in_does_not_become_the_latest(echo, store_address):  # noqa: F811
    old, new = echo.run(agent_version="old"), echo.run(agent_version="new", store=store_address)
    with open_store(echo.folder) as home, open_store(Path(), store_address) as team:
        for store, move in ((home, b"opened"), (team, b"stopped")):
            store.database.execute("INSERT INTO moves (suite, body) VALUES ('suite', ?)", [move])
        copy_store(home.database, team.database)
        assert [run.id for run in team.runs.latest("suite")] == [new.run, old.run]
        assert team.database.execute("SELECT body FROM moves") == [(b"stopped",)]
    assert echo.run(agent_version="next", store=store_address).baseline == new.run


def test_copy_from_the_command_line_and_from_nowhere(echo):
    echo.run()
    assert "Copied 1 run, 30 trials" in echo.cli("store", "copy", ".acerto", "kept.db").out
    assert stored_keys(echo / "kept.db") == stored_keys(echo / ".acerto")
    ran = echo.cli("store", "copy", "mistyped", "kept.db")
    assert (ran.code, (echo / "mistyped").exists()) == (2, False)


def test_prune_keeps_the_newest_the_next_baseline_and_other_suites(echo, store_address):  # noqa: F811
    other = echo.run(echo_suite(1, suite="other"), store=store_address).run
    ids = [echo.run(echo_suite(30), store=store_address, agent_version=label).run for label in "abbccc"]
    command = ["store", "prune", "suite.yaml", "--store", store_address]
    assert "Would delete 3 runs" in echo.cli(*command, "--keep", "2", "--dry-run").out
    assert len(stored_keys(store_address)) == 181
    assert "Deleted 3 runs" in echo.cli(*command, "--keep", "2").out
    assert {key[0] for key in stored_keys(store_address)} == {other, ids[2], ids[4], ids[5]}
    assert echo.run(store=store_address, agent_version="c").baseline == ids[2]


def test_prune_by_age_spares_the_young_and_a_run_that_may_be_under_way(echo):
    old, young, running, _ = (echo.run().run for _ in range(4))
    with open_store(echo.folder) as store:
        store.runs.save(replace(store.runs.get(old), started="2020-01-01T00:00:00.000000Z"))
        store.runs.save(replace(store.runs.get(running), state="running"))
        assert [run.id for run in runs_to_prune(store, "suite", None, 30)] == [old]
        assert [run.id for run in runs_to_prune(store, "suite", 0, None)] == [young, old]
        assert runs_to_prune(store, "suite", 4, 30) == []


def test_prune_needs_a_rule_and_frees_the_space(echo):
    for _ in range(3):
        echo.run(repeat=10)
    before = (echo / ".acerto/store.db").stat().st_size
    assert echo.cli("store", "prune", "suite.yaml").code == 2
    assert echo.cli("store", "prune", "suite.yaml", "--keep", "1").code == 0
    assert (echo / ".acerto/store.db").stat().st_size < before * 0.7
