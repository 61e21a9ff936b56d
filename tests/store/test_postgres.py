import asyncio
import threading
from collections import Counter
from pathlib import Path

import pytest

import acerto
from acerto.store import postgres as driver
from acerto.store.store import open_store
from support.postgres import PASSWORD, running_postgres
from support.results import echo_suite, stored_keys
from support.servers import free_port, wait_until


@pytest.fixture(scope="module")
def server():
    """Its own, because these tests stop it."""
    with running_postgres() as running:
        yield running


def test_four_runs_write_through_a_restart_and_after_resume_no_trial_is_missing_or_doubled(project, serve, server):
    calls, allowed = Counter(), [100]

    async def agent(request):
        run = request.headers["X-Acerto-Trial"].partition(".")[0]
        calls[run] += 1
        number = calls[run]
        while number > allowed[0]:
            await asyncio.sleep(0.02)
        return (await request.json())["input"]

    url = server.new_database()
    project.write("suite.yaml", {**echo_suite(400, timeout=3000), "agent": {"http": serve(agent)}})
    commands = [["run", "suite.yaml", "--store", url, "--agent-version", label] for label in "abcd"]
    runs = [project.start(*command) for command in commands]
    try:
        wait_until(lambda: len(stored_keys(url)) == 400, 200, "each run's first hundred")
        allowed[0] = 200
        server.stop()
        allowed[0] = 300
        wait_until(lambda: min(calls.values()) > 300, what="trials that end while the server is down")
        # One run dies with results that it could not yet write.
        runs[0].kill()
        server.start()
        allowed[0] = 1000
        assert [(run.communicate(timeout=200), run.returncode)[1] for run in runs] == [-9, 0, 0, 0]
    finally:
        for run in runs:
            run.kill()
    assert len(stored_keys(url)) < 1600
    for label in "abcd":
        assert project.run(store=url, agent_version=label, resume=True).summary.passed == 400
    assert stored_keys(url) == [(run, position, 0, 0) for run in sorted(calls) for position in range(400)]
    assert sorted(calls.values())[:3] == [400] * 3


def test_a_connection_cut_inside_a_transaction_does_the_work_once(server):
    tries = []

    def work(session):
        session.execute("INSERT INTO cache VALUES (?, ?)", ["key", b"value"])
        tries.append(1)
        if len(tries) == 1:
            session.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with open_store(Path(), server.new_database()) as store:
        store.database.write(work)
        assert (len(tries), store.cache.get("key")) == (2, b"value")


def test_a_server_that_stays_down_is_an_error_and_no_verdict(project, server, monkeypatch):
    monkeypatch.setattr(driver, "RECONNECT_SECONDS", 0.3)
    once = threading.Lock()

    def agent(text):
        if once.acquire(blocking=False):
            server.stop()
        return text

    suite, url = {**echo_suite(3, concurrency=1), "agent": {"python": agent}}, server.new_database()
    try:
        with pytest.raises(acerto.StoreError, match="Check the server"):
            acerto.run(suite, store=url)
    finally:
        server.start()
    assert acerto.run(suite, store=url, resume=True).summary.passed == 3


def test_no_error_shows_the_password(server):
    for url in (
        server.url("no_such_database"),
        server.url().replace(PASSWORD, f"{PASSWORD}-wrong"),
        server.url().replace(str(server.port), str(free_port())),
        server.url().replace(PASSWORD, f"x@{PASSWORD}"),
        server.url().replace(PASSWORD, f"{PASSWORD}/x"),
        server.url().replace(PASSWORD, f"{PASSWORD}%zz"),
        f"{server.url()}?nonsense=1",
    ):
        with pytest.raises(acerto.AcertoError) as raised:
            open_store(Path(), url)
        assert PASSWORD not in str(raised.value)
