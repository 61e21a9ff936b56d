"""`limits: hosted`: each limit, with a message that says what to do and when."""

import re

import pytest

SUITE = "/api/suites/shop"
TEST = {"messages": ["Hi"], "expected": "Hi"}


@pytest.fixture
def hosted(project):
    def write(count):
        cases = [{"id": f"t{n}", "input": "Hi", "vars": {"reply": "Hi"}, "expected": "no"} for n in range(count)]
        suite = {"suite": "shop", "agent": {"recorded": "reply"}, "limits": "hosted", "cases": cases}
        return project.write("suite.yaml", suite)

    return write


def refusal(reply):
    assert (reply.status, reply.json["error"]["code"]) == (429, "limit")
    return reply.json["error"]["message"]


def test_no_road_leads_past_fifty_tests(workbench, hosted, run):
    suite = hosted(50)
    undo = workbench.send("DELETE", f"{SUITE}/tests/t49").json["undo"]
    assert "room for 1 more" in refusal(workbench.post(f"{SUITE}/import", body=b"input,expected\na,b\nc,d\n"))
    assert workbench.post(f"{SUITE}/tests", TEST | {"vars": {"reply": "Hi"}}).status == 201
    run()
    trial = workbench.get(f"{SUITE}/runs/latest/cases/0").json["trials"][0]["id"]
    before = suite.read_bytes()
    for reply in (
        workbench.post(f"{SUITE}/tests", TEST),
        workbench.post(f"{SUITE}/tests/t0/duplicate"),
        workbench.post(f"{SUITE}/generate"),
        workbench.post(f"{SUITE}/import", body=b"input,expected\na,b\n"),
        workbench.post(f"{SUITE}/undo/{undo}"),
        workbench.post(f"{SUITE}/trials/{trial}/promote"),
    ):
        assert refusal(reply) == "This suite has its 50 tests, the limit. Delete one to add another."
    assert suite.read_bytes() == before
    assert "50 of 50 tests" in workbench.get("/suites/shop").text


def test_generating_fills_only_the_room_that_is_left(workbench, shop):
    shop.write_text(shop.read_text() + "limits: {cases: 5}\n")
    assert len(workbench.post(f"{SUITE}/generate").json["added"]) == 3


def test_a_test_has_up_to_six_messages(workbench, hosted):
    hosted(1)
    assert workbench.send("PATCH", f"{SUITE}/tests/t0", {"messages": list("123456")}).status == 200
    told = refusal(workbench.send("PATCH", f"{SUITE}/tests/t0", {"messages": list("1234567")}))
    assert told == "A test can have up to 6 messages. Split a longer conversation into two tests."


def test_twenty_runs_in_a_day_and_the_last_twenty_kept(workbench, hosted, run):
    suite = hosted(1)
    runs = [run()["run"] for _ in range(20)]
    assert re.search(
        r"20 runs in 24 hours.* again at \d{4}-\d\d-\d\d \d\d:\d\d UTC", refusal(workbench.post(f"{SUITE}/runs"))
    )
    assert "24 horas" in workbench.post("/suites/shop/runs", form={}, headers={"Accept-Language": "es"}).text
    saved = workbench.send("PATCH", f"{SUITE}/agent", {"run_on_save": True}).json
    assert (saved["run"], "20 runs" in saved["not_run"]) == (None, True)
    assert "The last 20 runs are kept. Download" in workbench.get("/suites/shop/history").text

    # As on the next day.
    suite.write_text(suite.read_text().replace('"hosted"', '{"keep_runs": 20}'))
    runs.append(run()["run"])
    assert [kept["id"] for kept in workbench.get(f"{SUITE}/runs").json["runs"]] == runs[:0:-1]
    assert "made way for newer ones" in workbench.get(f"{SUITE}/runs/{runs[0]}").json["error"]["message"]
