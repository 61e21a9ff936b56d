"""What the pages say, in either language, and how they answer a mistake."""

import html

import pytest

from support.shop import PROMPT

SPANISH = {"Accept-Language": "es-MX,es;q=0.9,en;q=0.8"}


def words(reply):
    return html.unescape(reply.text)


@pytest.mark.parametrize(
    ("headers", "language"),
    [
        ({}, "en"),
        (SPANISH, "es"),
        ({"Accept-Language": "fr, en;q=0.2, es;q=0.7"}, "es"),
        ({"Accept-Language": "es;q=0, de;q=x;;"}, "en"),
        (SPANISH | {"Cookie": "acerto_language=en"}, "en"),
        ({"Cookie": "acerto_language=../es"}, "en"),
    ],
)
def test_the_language_is_the_browsers_unless_one_was_chosen(workbench, headers, language):
    assert f'<html lang="{language}"' in workbench.get("/", headers=headers).text


def test_stored_reasons_and_errors_are_told_in_the_readers_language(project, shop, workbench, run):
    project.write("prompt.md", "No rule.")
    run()
    for path in ("/suites/shop", "/suites/shop/runs/latest", "/suites/shop/runs/latest/cases/0"):
        english, spanish = words(workbench.get(path)), words(workbench.get(path, headers=SPANISH))
        reasons = [reason for reason in ("The score is 50%", "too few successful calls") if reason in english]
        assert reasons
        assert not any(reason in spanish for reason in reasons)
    assert "No existe la prueba" in workbench.get("/api/suites/shop/tests/x", headers=SPANISH).json["error"]["message"]


def test_the_list_says_why_a_test_failed_and_can_be_filtered(project, shop, workbench, run):
    project.write("prompt.md", "No rule.")
    run()
    failed, found = (words(workbench.get(f"/suites/shop/board?{query}")) for query in ("only=fail", "q=HELLO"))
    assert "The agent never looked the order up" in failed
    assert ("greeting" in failed, "greeting" in found, "late-order" in found) == (False, True, False)


def test_a_suite_with_a_mistake_stays_listed_and_keeps_its_history(project, shop, workbench, run):
    id = run()["run"]
    shop.write_text(shop.read_text().replace("contains:", "contians:"))
    assert "Has a mistake" in workbench.get("/").text
    reply = workbench.get("/suites/shop")
    assert reply.status == 422
    assert "<pre>suite.yaml:27: unknown check `contians`" in words(reply)
    assert workbench.get(f"/suites/shop/runs/{id}").status == 200
    assert id in workbench.get("/suites/shop/history").text


def test_suites_in_subfolders_are_found_and_two_of_one_name_are_told_apart(project, workbench):
    for folder in ("a", "b/deep", "node_modules", ".git"):
        project.write(f"{folder}/suite.yaml", {"agent": {"recorded": "reply"}})
    project.write("package.json", {"name": "agent", "nested": {"agent": {}}})
    suites = workbench.get("/api/suites").json["suites"]
    assert [suite["file"] for suite in suites] == ["a/suite.yaml", "b/deep/suite.yaml"]
    assert [workbench.get(f"/api/suites/{suite['key']}").json["file"] for suite in suites] == [
        s["file"] for s in suites
    ]


def test_a_missing_key_is_asked_for_in_the_pages_own_terms(project, workbench, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    workbench.post("/new", form={"name": "shop", "prompt": "Hi", "model": "openai:gpt-5-mini"})
    workbench.post("/api/suites/shop/tests", {"messages": ["Hi"], "contains": "a"})
    for action in ("runs", "generate"):
        page = workbench.post(f"/suites/shop/{action}", form={}).text
        assert "needs an API key. Paste one under Agent" in page
        assert "Add test" in page


def test_a_key_is_pasted_once_for_the_agent_and_its_judge(shop, workbench, model, run):
    for key in ("first-key-123", "second-key-123"):
        model.asked.clear()
        workbench.send("PATCH", "/api/suites/shop/agent", {"api_key": key})
        # A new criterion, or the verdict would come from the cache.
        workbench.send("PATCH", "/api/suites/shop/tests/greeting", {"should_happen": f"It greets, {key[:3]}."})
        run()
        assert {(bool(asked.schema), asked.key) for asked in model.asked} == {(False, key), (True, key)}


def test_a_judge_at_another_address_does_not_get_the_agents_key(shop, workbench, model):
    workbench.send("PATCH", "/api/suites/shop/agent", {"judge": {"base_url": f"{model.url}/other"}})
    workbench.send("PATCH", "/api/suites/shop/agent", {"api_key": "agents-key-123"})
    assert shop.read_text().count("ACERTO_KEY_") == 1


def test_a_webhook_is_created_and_gets_the_notice_about_tools(workbench, serve, run):
    async def chat_trigger(request):
        return {"output": f"You said {(await request.json())['chatInput']}"}

    form = {"name": "shop", "kind": "http", "url": serve(chat_trigger), "preset": "n8n-chat"}
    assert "Add the first test" in workbench.post("/new", form=form).text
    assert "no tool calling" in workbench.get("/suites/shop/tests/new").text
    workbench.post("/suites/shop/tests/new", form={"message": "hi", "contains": "said hi", "active": "on"})
    assert run()["verdict"] == "pass"
    assert workbench.post("/new", form=form).status == 409


def test_each_tool_is_called_simulated_or_really_read(shop, workbench, model):
    shop.write_text(shop.read_text().replace("refund: {action: true}", f"refund: {{http: 'GET {model.url}/stock'}}"))
    tools = workbench.get("/api/suites/shop").json["tools"]
    assert [(tool["name"], tool["nature"]) for tool in tools] == [("find_order", "simulated"), ("refund", "read")]
    assert "Really read" in workbench.get("/suites/shop/tests/new").text


def test_restore_names_what_the_editor_cannot_bring_back(project, shop, workbench, run):
    run()
    version = workbench.get("/api/suites/shop/runs").json["runs"][0]["version"]
    project.write("prompt.md", "Changed.")
    shop.write_text(shop.read_text().replace("  model: openai", "  temperature: 1\n  model: openai"))
    page = words(workbench.get(f"/suites/shop/agent?restore={version}"))
    assert PROMPT in page
    assert "restored in the suite's file: temperature." in page


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"name": 1}', b'{"nmae": "a"}', b'{"name": "\\ud800"}', b"[" * 9_999])
def test_a_body_that_is_not_the_right_json_is_refused(shop, workbench, body):
    reply = workbench.post("/api/suites/shop/tests", body=body)
    assert (reply.status, reply.json["error"]["code"]) == (400, "bad_request")


@pytest.mark.parametrize(
    "path",
    ["runs/none", "runs/latest/cases/99", "runs/latest/cases/-1", "runs/latest/report/pdf", "agent?restore=none"],
)
def test_what_is_not_there_is_not_found(shop, workbench, run, path):
    run()
    assert workbench.get(f"/suites/shop/{path}").status == 404
    assert workbench.get(f"/api/suites/shop/{path}").json["error"]["code"] == "not_found"


def test_a_wrong_method_is_told_in_json(shop, workbench):
    reply = workbench.send("PUT", "/api/suites/shop/agent", {})
    assert (reply.status, reply.json["error"]["code"], reply.headers["Allow"]) == (405, "method", "GET,HEAD,PATCH")
