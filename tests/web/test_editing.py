"""Edits are small, clean changes to the suite's own files."""

import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from support.shop import PROMPT
from support.tables import xlsx

SUITE = "/api/suites/shop"
TESTS = f"{SUITE}/tests"
ROWS = [["id", "input", "zip", "expected"], ["a", "First", "007", "yes"], ["b", "Second", "3,500.00", "no"]]


@pytest.fixture
def patch(workbench):
    return lambda path, **fields: workbench.send("PATCH", f"{SUITE}/{path}", fields)


@pytest.fixture
def table(project):
    def write(name, content):
        project.write("suite.yaml", f"suite: shop\nagent: {{recorded: zip}}\ncases: {name}\n")
        return project.write(name, content)

    return write


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("test", "change", "old", "new"),
    [
        ("late-order", {"messages": ["And order 7?"]}, b"Where is order 1042?", b"And order 7?"),
        (
            "late-order",
            {"should_happen": "It apologises."},
            b"It says that the order arrives on Friday.",
            b"It apologises.",
        ),
        ("late-order", {"must_run": ["find_order", "refund"]}, b"[find_order]", b"[find_order, refund]"),
        ("greeting", {"contains": "hello"}, b"contains: help", b"contains: hello"),
        ("greeting", {"messages": ["Hello", "Anyone?"]}, b"Are you there?", b"Anyone?"),
    ],
)
def test_a_hand_written_suite_is_the_same_outside_the_edit(shop, patch, ending, test, change, old, new):
    shop.write_bytes(before := shop.read_bytes().replace(b"\n", ending))
    assert patch(f"tests/{test}", **change).status == 200
    assert shop.read_bytes() == before.replace(old, new)


def test_a_test_that_is_added_or_copied_and_then_deleted_leaves_no_trace(shop, workbench):
    before = shop.read_bytes()
    fields = {"name": "no", "messages": ["007", "a: #b\n ñ"], "must_not_run": ["refund"], "critical": True}
    fields |= {"vars": {"zip": "012"}, "samples": {"find_order": {"arrives": "Monday"}}}
    added = workbench.post(TESTS, fields).json
    assert {name: added[name] for name in fields} == fields
    copy = workbench.post(f"{TESTS}/late-order/duplicate").json
    assert (copy["name"], copy["must_run"]) == ("late-order (copy)", ["find_order"])
    assert shop.read_text().count("max_calls") == 2
    for test in (added, copy):
        workbench.send("DELETE", f"{TESTS}/{test['id']}")
    assert shop.read_bytes() == before


def test_undo_keeps_an_edit_that_came_after_the_deletion(shop, workbench, patch):
    undo = workbench.send("DELETE", f"{TESTS}/late-order").json["undo"]
    patch("tests/greeting", name="Says hello")
    assert workbench.post(f"{SUITE}/undo/{undo}").status == 200
    assert [(t["id"], t["name"]) for t in workbench.get(TESTS).json["tests"]] == [
        ("late-order", None),
        ("greeting", "Says hello"),
    ]
    assert workbench.post(f"{SUITE}/undo/{undo}").status == 404


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"messages": ["Hi"]}, "Say what should happen"),
        ({"messages": [" "], "contains": "a"}, "at least one message"),
        ({"messages": ["Hi"], "must_run": ["refund"], "must_not_run": ["refund"]}, "both"),
        ({"messages": ["Hi"], "must_run": ["refnd"]}, "Did you mean `refund`?"),
    ],
)
def test_a_test_with_a_mistake_is_not_saved(shop, workbench, fields, told):
    before = shop.read_bytes()
    reply = workbench.post(TESTS, fields)
    assert (reply.status, shop.read_bytes()) == (422, before)
    assert told in reply.json["error"]["message"]


def test_a_refused_form_keeps_what_was_typed(shop, workbench):
    form = {"message": "Keep me", "contains": "a", "sample_name": "refund", "sample_value": "{oops", "active": "on"}
    reply = workbench.post("/suites/shop/tests/new", form=form)
    assert reply.status == 422
    assert all(text in reply.text for text in ("is not JSON", "Keep me", "{oops"))


def test_of_two_editors_of_one_test_the_second_gets_a_conflict(shop, workbench, patch):
    revision = workbench.get(f"{TESTS}/greeting").json["revision"]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda n: patch("tests/greeting", name=f"Editor {n}", revision=revision), range(4)))
    assert sorted(reply.status for reply in replies) == [200, 409, 409, 409]
    assert f"name: {next(r for r in replies if r.status == 200).json['name']}" in shop.read_text()
    assert workbench.send("DELETE", f"{TESTS}/greeting?revision={revision}").status == 409


def test_two_editors_of_two_tests_both_save(shop, workbench, patch):
    revisions = {id: workbench.get(f"{TESTS}/{id}").json["revision"] for id in ("greeting", "late-order")}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda id: patch(f"tests/{id}", name=id.upper(), revision=revisions[id]), revisions))
    assert [test["name"] for test in workbench.get(TESTS).json["tests"]] == ["LATE-ORDER", "GREETING"]


def test_a_save_over_an_edit_on_disk_is_a_conflict_that_shows_both(project, shop, workbench):
    revision = workbench.get(f"{SUITE}/agent").json["revision"]
    project.write("prompt.md", "From the disk.\n")
    reply = workbench.post("/suites/shop/agent", form={"prompt": "From the browser.\n", "revision": revision})
    assert reply.status == 409
    assert all(line in reply.text for line in ("-From the disk.", "+From the browser."))
    assert (project / "prompt.md").read_text() == "From the disk.\n"


def test_a_save_that_fails_halfway_changes_nothing(project, shop, patch, monkeypatch):
    before, rename = shop.read_bytes(), Path.replace

    def full_disk(draft, target):
        if target.name == "suite.yaml":
            raise OSError(28, "No space left on device")
        return rename(draft, target)

    monkeypatch.setattr(Path, "replace", full_disk)
    reply = patch("agent", prompt="New.", model="openai:other")
    assert "No space left" in reply.json["error"]["message"]
    assert (shop.read_bytes(), (project / "prompt.md").read_text()) == (before, PROMPT)
    assert sorted(path.name for path in project.folder.iterdir()) == [".acerto", "prompt.md", "suite.yaml"]


def test_an_edit_of_the_agent_keeps_its_comments(shop, patch):
    before = shop.read_text()
    assert patch("agent", model="openai:other").status == 200
    assert shop.read_text() == before.replace("  model: openai:scripted", "  model: openai:other")


def test_a_row_of_a_csv_is_edited_in_the_files_own_dialect(workbench, table, patch):
    before = 'id;input;zip;expected\r\na;"Añil";007;yes\r\nb;Second;3,500.00;no\r\n'.encode("cp1252")
    file = table("cases.csv", before)
    assert workbench.get(f"{TESTS}/a").json["cells"]["zip"] == "007"
    patch("tests/b", cells={"input": "Sí; claro"})
    assert file.read_bytes() == (edited := before.replace(b"Second", '"Sí; claro"'.encode("cp1252")))
    workbench.post(TESTS, {"cells": {"id": "c", "input": "Third", "zip": "1", "expected": "1"}})
    assert file.read_bytes() == edited + b"c;Third;1;1\r\n"
    workbench.send("DELETE", f"{TESTS}/c")
    assert file.read_bytes() == edited


def test_switching_one_row_off_leaves_the_others_on(workbench, table, patch):
    table("cases.csv", "id,input,zip,expected\na,First,1,1\nb,Second,2,2\n")
    for active in (False, True):
        patch("tests/a", active=active)
        assert [test["active"] for test in workbench.get(TESTS).json["tests"]] == [active, True]


def test_a_row_of_a_workbook_is_edited_as_text(table, patch):
    file = table("cases.xlsx", xlsx(ROWS))
    assert patch("tests/b", cells={"input": "=1+1", "zip": "0042"}).status == 200
    sheet = openpyxl.load_workbook(io.BytesIO(file.read_bytes())).active
    assert [list(row) for row in sheet.values] == [*ROWS[:2], ["b", "=1+1", "0042", "no"]]
    assert sheet["B3"].data_type != "f"


def test_an_import_is_previewed_and_then_added_whole(shop, workbench):
    rows = [
        ["Pregunta", "Qué debe pasar", "Debe ejecutar", "zip"],
        ["¿Y mi pedido?", "Da la fecha", "find_order", "007"],
    ]
    before, path = shop.read_bytes(), f"{SUITE}/import?name=up.xlsx"
    preview = workbench.post(f"{path}&preview", body=xlsx(rows)).json
    assert list(preview["columns"].values()) == ["message", "should_happen", "must_run", "data"]
    refusal = workbench.post(path, body=xlsx([*rows, ["No check", "", "", ""]])).json["error"]
    assert refusal["message"].startswith("Row 3: ")
    assert shop.read_bytes() == before
    (id,) = workbench.post(path, body=xlsx(rows)).json["added"]
    test = workbench.get(f"{TESTS}/{id}").json
    assert (test["messages"], test["must_run"], test["vars"]) == (["¿Y mi pedido?"], ["find_order"], {"zip": "007"})


@pytest.mark.parametrize("body", [b"", b"PK\x03\x04broken", b'input,expected\n"never closed', b"\0\xff\xfe"])
@pytest.mark.parametrize("name", ["up.csv", "up.xlsx"])
def test_a_bad_upload_is_refused(shop, workbench, name, body):
    assert workbench.post(f"{SUITE}/import?name={name}", body=body).status == 422


def test_generated_tests_wait_for_review_until_they_are_saved(shop, workbench, patch):
    ids = workbench.post(f"{SUITE}/generate").json["added"]
    patch(f"tests/{ids[0]}", name="Looked at")
    assert [test["id"] for test in workbench.get(TESTS).json["tests"] if test["generated"]] == ids[1:]
    assert len(ids) == 8
