"""Connecting a webhook: “Try it”, and the fields that it fills."""

import json
import re
from html import unescape

import pytest
import yaml
from aiohttp import web

from support.forms import form_in, words_of

AGENT = "/suites/shop/agent"
KEY = "tok_93hfk20dj48"


@pytest.fixture
def bot(serve):
    got = []

    async def handle(request):
        got.append((await request.json(), request.headers))
        if request.path == "/private" and request.headers.get("Authorization") != f"Bearer {KEY}":
            return web.Response(status=401, text="who are you?")
        if request.path == "/own-stream":
            events = [{"kind": "text", "piece": "Hi "}, {"kind": "text", "piece": "there"}, {"kind": "done"}]
            return web.Response(
                text="".join(f"data: {json.dumps(e)}\n\n" for e in events), content_type="text/event-stream"
            )
        if request.path == "/known-stream":
            chunks = [{"choices": [{"index": 0, "delta": {"content": text}}]} for text in ("Hi ", "there")]
            text = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
            return web.Response(text=text, content_type="text/event-stream")
        echoed = request.headers.get("Authorization")
        return web.json_response({"output": "Hi there", "meta": {"thread id": "T9", "auth": echoed}})

    return serve(handle), got


def suite_at(project, url, messages="input: Hello"):
    return project.write(
        "suite.yaml", f"suite: shop\nagent:\n  http: {url}\ncases:\n  - {messages}\n    expected: Hi there\n"
    )


def try_it(workbench, form, path="/suites/shop/webhook"):
    reply = workbench.post(path, form=form.fields)
    choices = re.findall(r'data-fill="(\w+)" value="([^"]*)"', reply.text)
    return reply, [(name, unescape(value)) for name, value in choices]


def editor(workbench):
    return form_in(workbench.get(AGENT), "/agent")


def test_a_right_answer_inside_json_passes_once_its_field_is_chosen(project, workbench, bot, run):
    suite = suite_at(project, bot[0])
    failed = workbench.get(f"/suites/shop/runs/{run()['run']}/cases/0")
    assert "The answer seems to be in “output”. Under Agent, press Try it" in words_of(failed)
    before = suite.read_text()
    reply, choices = try_it(workbench, editor(workbench))
    assert ("output", "output") in choices
    assert ("Hi there" in reply.text, "data-likely" in reply.text, suite.read_text()) == (True, True, before)
    editor(workbench).fill("output", "output").send(workbench)
    assert run()["verdict"] == "pass"


def test_the_conversations_id_comes_back_with_the_next_message(project, workbench, bot, run):
    url, got = bot
    suite = suite_at(project, url, "messages: [Hello, Again]")
    assert ("conversation", 'meta["thread id"]') in try_it(workbench, editor(workbench))[1]
    form = editor(workbench).fill("output", "output").fill("body", '{"message": "{{input}}"}')
    form.fill("conversation", 'meta["thread id"]').send(workbench)
    assert run()["verdict"] == "pass"
    assert [body for body, _ in got[-2:]] == [
        {"message": "Hello", "thread id": None},
        {"message": "Again", "thread id": "T9"},
    ]
    before = suite.read_text()
    editor(workbench).send(workbench)
    assert suite.read_text() == before
    editor(workbench).fill("conversation", "").send(workbench)
    assert yaml.safe_load(suite.read_text())["agent"]["http"] == {
        "url": url,
        "output": "$.output",
        "body": {"message": "{{input}}"},
    }


def test_a_stream_is_joined_or_its_text_and_end_are_chosen(project, workbench, bot, run):
    suite_at(project, f"{bot[0]}/known-stream")
    reply, choices = try_it(workbench, editor(workbench))
    assert ("The agent said Hi there" in words_of(reply), {name for name, _ in choices}) == (True, {"conversation"})
    form = editor(workbench).fill("url", f"{bot[0]}/own-stream")
    reply, choices = try_it(workbench, form)
    assert {("stream_text", "piece"), ("stream_end", "kind = done")} <= set(choices)
    form.fill("stream_text", "piece").fill("stream_end", "kind = done").fill("timeout", "7,5").send(workbench)
    assert (run()["verdict"], editor(workbench).values("timeout")) == ("pass", ["7.5"])


def test_a_key_in_a_header_is_private_and_goes_to_no_new_address(project, workbench, bot):
    url, got = bot
    suite = suite_at(project, f"{url}/private")
    assert "HTTP 401: who are you?" in try_it(workbench, editor(workbench))[0].text
    form = editor(workbench).add(headers_name="Authorization", headers_value=f"Bearer {KEY}")
    reply = try_it(workbench, form)[0]
    assert ("Hi there" in reply.text, KEY in reply.text, (project / ".env").exists()) == (True, False, False)
    assert KEY not in form.send(workbench).text + suite.read_text()
    reply = try_it(workbench, editor(workbench))[0]
    assert ("Hi there" in reply.text, KEY in reply.text) == (True, False)

    calls, moved = len(got), editor(workbench).fill("url", f"{url}/elsewhere")
    for refused in (try_it(workbench, moved)[0], moved.send(workbench)):
        assert "Type the header Authorization again." in words_of(refused)
    assert "only be named in the suite" in try_it(workbench, moved.fill("headers_value", "${HOME}"))[0].text.replace(
        "&#39;", "'"
    )
    assert len(got) == calls
    assert "Saved." in moved.fill("headers_value", "Bearer another-key").send(workbench).text


def test_a_new_agent_is_tried_before_it_is_made(project, workbench, bot):
    form = form_in(workbench.get("/"), "/new").fill("name", "Bot").fill("kind", "http")
    assert "Give the webhook" in try_it(workbench, form, "/webhook")[0].text
    assert ("output", "output") in try_it(workbench, form.fill("url", bot[0]), "/webhook")[1]
    assert list(project.folder.iterdir()) == []
    form.fill("output", "output").send(workbench)
    assert yaml.safe_load((project / "bot/suite.yaml").read_text())["agent"] == {
        "http": {"url": bot[0], "output": "$.output"}
    }
