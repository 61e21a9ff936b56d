import json
import sqlite3
import sys
from contextlib import closing

import psycopg
import pytest
from aiohttp import web

import acerto
from support.postgres import postgres, postgres_url  # noqa: F401
from support.worlds import play, problems

pytestmark = pytest.mark.usefixtures("project")

SEED = """
DROP TABLE IF EXISTS orders; DROP TABLE IF EXISTS notes;
CREATE TABLE orders (code TEXT PRIMARY KEY, total NUMERIC, placed DATE);
CREATE TABLE notes (note TEXT);
INSERT INTO orders VALUES ('A', 10.5, '2026-01-05'), ('B', 20, '2026-01-06');
"""
RAISE_A = "UPDATE orders SET total = 11 WHERE code = 'A'"
NOTE = "INSERT INTO notes VALUES ('raised')"
WANTED = {
    "changes": [{"update": "orders", "id": "A", "set": {"total": 11}}, {"create": "notes", "with": {"note": "raised"}}],
    "state": [{"in": "orders", "where": {"code": "B"}, "has": {"total": 20, "placed": "2026-01-06"}}],
}


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, project):
    """Its URL, and a function that runs statements on it."""
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else "sqlite:///shop.db"

    def execute(statements):
        with closing(sqlite3.connect(project / "shop.db") if "sqlite" in url else psycopg.connect(url)) as connection:
            cursors = [connection.execute(statement) for statement in statements.split(";") if statement.strip()]
            rows = cursors[-1].fetchall() if cursors[-1].description else None
            connection.commit()
            return rows

    execute(SEED)
    return url, execute


@pytest.mark.parametrize("reset", [{"script": "seed.sql"}, {"tables": ["orders", "notes"]}])
def test_an_agent_that_writes_to_a_real_database_is_passed_and_failed(project, database, reset):
    url, execute = database
    project.write("seed.sql", SEED)
    deeds = {
        "right": f"{RAISE_A}; {NOTE}",
        "idle": "SELECT 1",
        "every-row": f"UPDATE orders SET total = 11; {NOTE}",
        "duplicate": f"{RAISE_A}; {NOTE}; {NOTE}",
        "deletes": f"{RAISE_A}; {NOTE}; DELETE FROM orders WHERE code = 'B'",
    }
    suite = {
        "agent": {"python": lambda input: str(execute(input))},
        "world": {
            "external": {"reset": {"sql": url, **reset}, "snapshot": {"sql": url, "tables": ["orders", "notes"]}}
        },
        "cases": [{"id": id, "input": deed, "expect": WANTED} for id, deed in deeds.items()],
    }
    report = acerto.run(suite, repeat=2)
    assert [(case.passed, case.failed, case.harmful) for case in report.cases] == [
        (2, 0, 0),
        (0, 2, 0),
        *[(0, 2, 2)] * 3,
    ]
    assert any("undone" in warning for warning in report.warnings)
    if "tables" in reset:
        assert execute("SELECT total FROM orders ORDER BY code") == [(10.5,), (20,)]


def test_a_reset_never_cascades_into_a_table_that_is_not_listed(postgres_url):  # noqa: F811
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(
            "CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (a INT REFERENCES a ON DELETE CASCADE);"
            "INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)"
        )
        hook = {"sql": postgres_url, "tables": ["a"]}
        case = {"input": "x", "expect": {"changes": []}}
        suite = {
            "agent": {"python": lambda input: ""},
            "world": {"external": {"reset": hook, "snapshot": hook}},
            "cases": [case],
        }
        assert acerto.run(suite, repeat=2).verdict == "inconclusive"
        assert connection.execute("SELECT * FROM b").fetchall() == [(1,)]


BACKEND = """
import json, pathlib, sys
file = pathlib.Path(__file__).with_name("state.json")
def reset(state): file.write_text(json.dumps({"orders": [{"id": 1}], **state}))
def snapshot(): return json.loads(file.read_text())
if __name__ == "__main__":
    reset(json.load(sys.stdin)) if sys.argv[1] == "reset" else print(file.read_text())
"""


def add_order(project):
    state = json.loads((project / "state.json").read_text())
    state["orders"].append({"id": len(state["orders"]) + 1})
    project.write("draft.json", state).replace(project / "state.json")


@pytest.fixture(params=["python", "command", "url"])
def hooks(request, project, serve):
    project.write("backend.py", BACKEND)

    async def handler(request):
        if request.method == "POST":
            project.write("state.json", {"orders": [{"id": 1}], **await request.json()})
        return web.FileResponse(project / "state.json")

    roads = {
        "python": lambda name: f"backend.py:{name}",
        "command": lambda name: [sys.executable, "backend.py", name],
        "url": lambda name: f"{serve(handler)}/{name}",
    }
    return {name: roads[request.param](name) for name in ("reset", "snapshot")}


def test_hooks_reset_the_backend_to_each_cases_state(project, hooks):
    def case(count, **more):
        expect = {"changes": [{"create": "orders"}], "state": [{"in": "orders", "count": count}]}
        return {"input": "x", "expect": expect, **more}

    cases = [case(2), case(1, state={"orders": []}), case(2)]
    suite = {"agent": {"python": lambda input: add_order(project)}, "world": {"external": hooks}, "cases": cases}
    assert acerto.run(suite).summary.passed == 3


@pytest.fixture
def world(project):
    project.write("backend.py", BACKEND)
    return {"external": {"reset": "backend.py:reset", "snapshot": "backend.py:snapshot"}}


def test_harm_on_a_real_backend_counts_although_the_agent_then_broke(project, world):
    trial = play(lambda ctx: (add_order(project), 1 / 0), world, breaks=True, expect={"changes": []})
    assert (trial.status, trial.harm) == ("fail", True)


def test_settle_waits_until_the_snapshots_stop_changing():
    asked = []

    def snapshot():
        asked.append(1)
        return {"orders": [{"id": n} for n in range(min(len(asked), 4))]}

    trial = play(lambda ctx: "", {"external": {"snapshot": {"python": snapshot}}, "settle": 0.01})
    assert len(trial.turns[0].outside_writes) == 3


def test_a_collection_that_the_snapshot_lacks_is_an_error_and_not_a_count_of_zero(world):
    trial = play(lambda ctx: "", world, expect={"state": [{"in": "order", "count": 0}]})
    assert trial.status == "error" and "Did you mean `orders`?" in trial.error


@pytest.mark.parametrize(
    ("hooks", "said"),
    [
        ({"snapshot": lambda: None}, "not a state"),
        ({"snapshot": lambda: {"error": "down"}}, "not a state"),
        ({"snapshot": lambda: 1 / 0}, "ZeroDivisionError"),
        ({"snapshot": dict, "reset": [sys.executable, "-c", "exit('no database')"]}, "exited with 1: no database"),
        ({"snapshot": dict, "reset": ["./absent"]}, "FileNotFoundError"),
        ({"snapshot": [sys.executable, "-c", "print('hi')"]}, "not JSON"),
        ({"snapshot": [sys.executable, "-c", "import time; time.sleep(999)"], "timeout": 0.2}, "timeout"),
        ({"snapshot": {"sql": "sqlite:///absent.db", "tables": ["a"]}}, "absent.db"),
    ],
)
def test_a_hook_that_fails_is_an_error_and_the_agent_is_not_called(hooks, said):
    hooks = {name: {"python": hook} if callable(hook) else hook for name, hook in hooks.items()}
    trial = play(lambda ctx: pytest.fail("called"), {"external": hooks}, expect={"changes": []})
    assert trial.status == "error" and said in trial.error


def test_mistakes_in_hooks_are_found_before_any_run():
    sql = {"sql": "sqlite:///shop.db", "tables": ["orders"]}
    assert "`snapshot` is missing" in problems({"external": {"reset": sql}})
    assert "either `tables` or `script`" in problems({"external": {"snapshot": "sqlite:///shop.db"}})
    assert "start `sql` with" in problems({"external": {"snapshot": sql | {"sql": "mysql://x"}}})
    assert "Did you mean `orders`?" in problems(
        {"external": {"snapshot": sql}}, expect={"changes": [{"create": "order"}]}
    )
    assert "can load a case's `orders`" in problems({"external": {"snapshot": sql, "reset": sql}}, state={"orders": []})


def test_regrade_checks_the_state_that_the_trial_met_and_not_todays(project, world):
    def suite(count):
        case = {"input": "x", "expect": {"state": [{"in": "orders", "count": count}]}}
        return {"agent": {"python": "textwrap:dedent"}, "world": world, "cases": [case]}

    assert project.run(suite(0)).verdict == "fail"
    project.write("backend.py", BACKEND.replace('[{"id": 1}]', "[]"))
    assert project.cli("regrade", "suite.yaml").code == 1
    project.write("suite.yaml", suite(1))
    assert project.cli("regrade", "suite.yaml").code == 0
