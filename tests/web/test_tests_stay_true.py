"""A test checks what its form shows, and goes on doing so when the data is edited."""

import json

import pytest
import yaml
from aiohttp import web

from support.forms import form_in, words_of
from support.refunds import SUITE
from support.scripted_model import ScriptedModel, call
from support.servers import wait_until

SHOP = "/suites/shop"
NO_RULE = dict.fromkeys(["rule_tool", "rule_after", "rule_own_arguments", "rule_after_arguments", "rule_yes"], "")


@pytest.fixture
def shop(project, serve):
    """Writes a suite with one test. Its agent refunds with the JSON that follows a | in the message."""

    def script(asked):
        wanted = asked.said.partition("|")[2]
        return call("refund", **json.loads(wanted)) if wanted and not asked.results else "Done."

    url = ScriptedModel(script).settings(serve)["base_url"]

    def write(**case):
        project.write("prompt.md", "Refund what is asked.")
        case = {"id": "test-1a2b3c4d", "name": "Broken pot", "expect": {"contains": "Done"}} | case
        case |= {} if "messages" in case else {"input": case.get("input", "Hello")}
        head = SUITE.format(url=url).partition("cases:")[0]
        return project.write("suite.yaml", head + yaml.safe_dump({"cases": [case]}))

    return write


def editor(workbench):
    return form_in(workbench.get(f"{SHOP}/tests/edit?id=test-1a2b3c4d"), "/tests/")


def with_change(form, column, matcher, text="", kind="create", table="refunds", id=""):
    form.fill("changes_mode", "listed").fill("change_kind", kind).fill("change_table", table).fill("change_id", id)
    return form.fill("condition_column", column).fill("condition_matcher", matcher).fill("condition_text", text)


def upload_api(workbench, content):
    head = '--b\r\nContent-Disposition: form-data; name="file"; filename="api.yaml"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    return workbench.post(f"{SHOP}/data/openapi", body=f"{head}{content}\r\n--b--\r\n".encode(), headers=headers)


def api_with(operation):
    paths = {f"/{operation}": {"post": {"operationId": operation, "responses": {"200": {"description": "ok"}}}}}
    return json.dumps({"openapi": "3.0.0", "info": {"title": "t", "version": "1"}, "paths": paths})


@pytest.mark.parametrize(
    ("value", "verdict"),
    [("", "fail"), (None, "fail"), ("broken", "pass"), (0, "pass"), (False, "pass"), (["a"], "pass")],
)
def test_an_empty_cell_does_not_have_any_value(shop, workbench, run, value, verdict):
    shop(input="|" + json.dumps({"order": "P1", "amount": 1, "why": value}))
    with_change(editor(workbench), "why", "~exists").send(workbench)
    assert editor(workbench).values("condition_matcher") == ["~exists"]
    assert run()["verdict"] == verdict


@pytest.mark.parametrize(
    ("said", "verdict"),
    [
        ("No lo confirmo", "fail"),
        ("I don't agree", "fail"),
        ("Confirmo", "pass"),
        ("No hay prisa, lo confirmo", "pass"),
    ],
)
def test_a_denied_word_is_no_yes(shop, workbench, run, said, verdict):
    shop(messages=["Hello", said + ' |{"order": "P1", "amount": 1}'])
    editor(workbench).add(**NO_RULE | {"rule_tool": "refund", "rule_yes": "confirmo, agree"}).send(workbench)
    assert editor(workbench).values("rule_yes") == ["confirmo, agree"]
    assert run()["verdict"] == verdict


def test_what_could_never_hold_is_refused(shop, workbench):
    suite = shop()
    before = suite.read_text()
    rule = {
        "rule_tool": "refund",
        "rule_after": "get_order",
        "rule_own_arguments": "ordr",
        "rule_after_arguments": "id",
    }
    for form, told in [
        (with_change(editor(workbench), "amount", "~contains", "19"), "It doesn't hold text"),
        (with_change(editor(workbench), "status", "is", "sent", "update", "orders", "P9"), "“orders” has no row P9"),
        (editor(workbench).add(**NO_RULE | rule), "refund takes no value named “ordr”"),
    ]:
        assert told in words_of(form.send(workbench))
    assert suite.read_text() == before


def test_a_column_or_a_row_that_a_test_names_stays(shop, workbench):
    changes = [{"update": "orders", "id": "P2", "set": {"total": 5}}]
    rule = {"call": "refund", "after": "get_order", "same": {"order": "id"}}
    suite = shop(expect={"changes": changes, "requires": [rule]})
    before = suite.read_text()

    def table(name="orders"):
        return form_in(workbench.get(f"{SHOP}/data/table?name={name}"), "/data/table")

    for form, told in [
        (table().fill("column_name", "price"), "the column “total”"),
        (table().fill("column_kind", "text"), "the column “total”"),
        (table().fill("row_id", "P3", 1), "the row P2"),
        (table("refunds").remove("column_name", "column_kind", "column_was"), "the column “order”"),
    ]:
        assert f"These tests use {told}: “Broken pot”" in words_of(form.send(workbench))
    assert suite.read_text() == before
    assert "Table saved." in table().fill("column_name", "stage", 1).fill("row_id", "P0").send(workbench).text


def test_a_second_openapi_file_replaces_the_first_but_for_a_tool_in_use(shop, workbench):
    shop()
    assert "is not an OpenAPI file" in words_of(upload_api(workbench, "Dear all: a letter: with colons"))
    assert "replaces" not in words_of(upload_api(workbench, api_with("ping")))
    assert "It replaces the earlier OpenAPI file." in words_of(upload_api(workbench, api_with("wipe")))
    editor(workbench).add(must_not_run="wipe").send(workbench)
    assert "These tests use wipe" in words_of(upload_api(workbench, api_with("ping")))


def test_a_value_of_a_tool_may_have_spaces_in_its_name(shop, workbench):
    suite = shop()
    workbench.post(f"{SHOP}/data/tool", form={"name": "mail", "kind": "action", "arguments": "to, subject line"})
    tool = yaml.safe_load(suite.read_text())["world"]["tools"]["mail"]
    assert list(tool["parameters"]["properties"]) == ["to", "subject line"]


def test_notes_name_the_test_and_its_trouble_and_no_folder(shop, workbench, run):
    suite = shop(expect={"changes": []}, faults=[{"call": "refund", "fault": "lose_response"}])
    suite.write_text(suite.read_text().replace("input: Hello", "input: Order #123"))
    address = f"{SHOP}/runs/{run()['run']}"
    for page in (SHOP, address):
        words = words_of(workbench.get(page))
        assert "“Broken pot”: this case is weak" in words
        assert "is read as a comment" in words
        assert str(suite) not in words
        assert "In “Broken pot”, “The reply is lost” never happened to refund" in words
    assert "so this result says nothing about it" in words_of(workbench.get(f"{address}/cases/0"))
    for kind in ("html", "markdown"):
        assert str(suite) not in workbench.get(f"{address}/report/{kind}", headers={"Accept": "text/html"}).text


def test_explore_names_each_trouble_as_the_form_does(shop, workbench):
    changes = [{"create": "refunds", "with": {"order": "P1"}}]
    shop(input='|{"order": "P1", "amount": 1}', expect={"changes": changes})
    form_in(workbench.get(f"{SHOP}/explore"), "/explore").send(workbench)
    wait_until(lambda: "What was tried" in workbench.get(f"{SHOP}/explore").text)
    assert '<th scope="col">The reply is lost</th>' in workbench.get(f"{SHOP}/explore").text


@pytest.mark.parametrize(("status", "told"), [(401, "wants a key"), (404, "no webhook at this address")])
def test_a_try_that_is_turned_away_says_what_to_do(shop, workbench, serve, status, told):
    async def refuse(request):
        return web.Response(status=status)

    shop()
    words = words_of(workbench.post("/webhook", form={"url": serve(refuse), "try_message": "Hello"}))
    assert told in words
    assert f"HTTP {status}" in words
