"""What a person typed is kept, or refused with a reason; and a chat is with the agent and the test that they chose."""

import asyncio
from pathlib import Path

import pytest
import yaml

from support.forms import form_in, words_of
from support.scripted_model import ScriptedModel
from support.scripted_support import follow_the_prompt
from support.shop import write_shop

EXAMPLE = Path(__file__).parents[2] / "examples/support"


@pytest.mark.parametrize(
    ("page", "field"),
    [("tests/edit?id=greeting", "name"), ("tests/new", "message"), ("agent", "prompt"), ("data/tool", "name")],
)
def test_a_form_outlives_a_typo_in_the_file(shop, workbench, project, page, field):
    form = form_in(workbench.get(f"/suites/shop/{page}"), page.partition("?")[0]).fill(field, "my_words")
    if form.values("contains"):
        form.fill("contains", "help")
    good = shop.read_text()
    shop.write_text(good + "gate: [\n")
    kept = form.send(workbench)
    assert (kept.status, "this page keeps what you typed" in kept.text) == (422, True)
    shop.write_text(good)
    assert form_in(kept, page.partition("?")[0]).send(workbench).status == 200
    assert "my_words" in shop.read_text() + (project / "prompt.md").read_text()


@pytest.mark.parametrize(
    "row",
    [
        {"vars_name": "", "vars_value": "Casa Olla"},
        {"tool_name": " ", "tool_description": "Casa Olla", "tool_arguments": "", "tool_sample": ""},
    ],
)
def test_a_row_with_no_name_is_refused_and_kept(shop, workbench, row):
    reply = form_in(workbench.get("/suites/shop/agent"), "/agent").add(**row).send(workbench)
    assert (reply.status, "The row with “Casa Olla” has no name" in words_of(reply)) == (422, True)
    assert "Casa Olla" in [value for _, value in form_in(reply, "/agent").fields]


def test_renaming_a_tool_in_use_names_its_tests(shop, workbench):
    reply = form_in(workbench.get("/suites/shop/agent"), "/agent").fill("tool_name", "look_up").send(workbench)
    assert "These tests use find_order: “late-order”. Edit them under Tests first" in words_of(reply)


def say(workbench, panel, message=None):
    form = form_in(panel, "/chat")
    return (form.fill("message", message) if message else form).send(workbench)


def saved_as_a_test(workbench, panel, suite):
    key = form_in(panel, "/chat").action.split("chat=")[1].split("&")[0]
    return form_in(workbench.get(f"/suites/{suite}/tests/new?chat={key}"), "/tests/new")


def test_a_message_that_timed_out_is_kept_and_then_counts_once(project, workbench, serve):
    heard = []

    async def slow_once(asked):
        heard.append([message["content"] for message in asked.messages if message["role"] == "user"])
        await asyncio.sleep(60 if len(heard) == 2 else 0)
        return "ok"

    write_shop(project, ScriptedModel(slow_once).settings(serve)["base_url"], "timeout: 4\n")
    late = say(workbench, say(workbench, workbench.get("/suites/shop/chat"), "one"), "two")
    assert ("is back in the box" in late.text, form_in(late, "/chat").values("message")) == (True, ["two"])
    answered = say(workbench, late)
    assert heard[-1] == ["one", "two"]
    # The same form again, as after a lost connection.
    say(workbench, late)
    assert len(heard) == 3
    assert saved_as_a_test(workbench, answered, "shop").values("message") == ["one", "two"]


def test_a_failed_test_is_opened_with_the_agent_that_failed_and_saved_with_its_checks(project, workbench, serve, run):
    for name in ("prompt.md", "prompt-short.md"):
        project.write(name, (EXAMPLE / name).read_text())
    written = yaml.safe_load((EXAMPLE / "suite.yaml").read_text())
    model = ScriptedModel(follow_the_prompt).settings(serve)
    written["agents"] = {name: agent | model for name, agent in written["agents"].items()}
    suite = project.write("suite.yaml", written)
    id = run("support", agent="shortened")["run"]
    link = "/suites/support?test=late-refund&amp;agent=shortened"
    assert link in workbench.get(f"/suites/support/runs/{id}/cases/0").text
    assert "chat?test=late-refund&amp;agent=shortened" in workbench.get("/suites/support").text

    chat = say(workbench, workbench.get(link.replace("amp;", "")))
    assert ("Chat with shortened" in chat.text, "refund(order=A200)" in words_of(chat)) == (True, True)
    form = saved_as_a_test(workbench, chat, "support")
    assert (form.values("must_run"), form.values("must_not_run")) == ([], ["refund"])
    form.send(workbench)
    assert yaml.safe_load(suite.read_text())["cases"][-1]["expect"] == written["cases"][0]["expect"]
