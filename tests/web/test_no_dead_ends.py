"""What a page says names something that the pages can do, and reads the right way round."""

import re

from aiohttp import web

from acerto.model.message import Message
from acerto.web.cases.advice import for_people
from support.browser import chromium, tab
from support.catalogue import SOURCE, messages
from support.forms import form_in, forms_in, words_of
from support.monitored import Monitored, traces
from support.servers import wait_until
from support.shop import write_shop

SUITE = "/suites/shop"
FOR_A_TERMINAL = re.compile(r"(?<![\w-])--[a-z]|`acerto [a-z]|Export \S+, or put")
# Code that only a command reaches, and messages that only a flag brings about.
COMMANDS_ONLY = (
    "recording",
    "runner/recordings",
    "runner/remote",
    "runner/planning/s",
    "lab",
    "api",
    "store",
    "web/server",
    "history/merge",
    "history/re",
    "studies/calibration/examples",
    "suite/source",
)
AFTER_A_FLAG = ("--failed", "`--also`", "--for-survivors", "The store has a switch", "This server doesn't answer")


def study(workbench, name, **form):
    workbench.post(f"{SUITE}/{name}", form=form)
    wait_until(lambda: "/stop" not in workbench.get(f"{SUITE}/{name}").text)
    return workbench.get(f"{SUITE}/{name}")


def test_no_message_that_a_page_can_show_gives_a_flag_or_a_command():
    left = []
    for code, file in messages().items():
        if not (file.relative_to(SOURCE).as_posix().startswith(COMMANDS_ONLY) or code.startswith(AFTER_A_FLAG)):
            values = dict.fromkeys(re.findall(r"(?<!\{)(?:\{\{)*\{(\w+)", code), 1)
            if FOR_A_TERMINAL.search(for_people(Message.of(code, values))):
                left.append(f"{file.relative_to(SOURCE)}: {code}")
    assert left == []


def test_advice_on_a_key_that_has_no_field_says_who_can_follow_it():
    advice = Message.of("HTTP 202: the agent only accepted the job. Set `poll` or `world.settle`.", {})
    once = for_people(Message.of("{why}", {"why": advice}))
    assert once.endswith("pass this on to whoever set the agent up.")
    assert for_people(once) == once


def test_tests_are_drafted_for_a_webhook_from_a_description(project, model, workbench):
    judge = {"model": "openai:scripted", "base_url": model.url}
    project.write("suite.yaml", {"suite": "shop", "agent": {"http": model.url}, "judge": judge, "cases": []})
    link = re.search(r'id="generate" href="([^"]+)"', workbench.get(SUITE).text)[1]
    form = form_in(workbench.get(link), "/describe")
    assert "Say what the agent does first" in form.send(workbench).text
    assert "tests were added" in form.fill("about", "It sells mugs.").send(workbench).text
    assert "It sells mugs." in model.asked[0].text
    assert form_in(workbench.get(link), "/describe").values("about") == ["It sells mugs."]


def test_a_refused_key_leads_to_the_agents_form_wherever_it_shows(project, serve, workbench, run):
    async def provider(request):
        return web.json_response({"error": {"message": "Incorrect API key"}}, status=401)

    write_shop(project, serve(provider))
    run()
    pages = [workbench.get(SUITE + path) for path in ("", "/runs/latest", "/runs/latest/report/markdown")]
    pages += [workbench.post(f"{SUITE}/generate", form={}), study(workbench, "explore")]
    for page in map(words_of, pages):
        assert "Paste a valid one under Agent" in page
        assert not re.search("API_KEY|larger budget|a limit was reached", page)


def test_a_variable_with_no_value_leads_to_the_variables(shop, workbench):
    form = next(form for form in forms_in(workbench.get(f"{SUITE}/agent"), "/agent") if form.values("prompt"))
    page = words_of(form.fill("prompt", "You work for {{tienda}}.").send(workbench))
    assert "{{tienda}} has no value. Under Agent, add a variable named tienda" in page
    assert "Known:" not in page


def test_an_audits_check_for_a_row_of_a_sheet_can_be_added(project, workbench, run):
    project.write("agent.py", "def answer(text):\n    return f'Dear customer, {text} has shipped today'")
    project.write("cases.csv", "input\nA1\nB2\n")
    suite = {"suite": "shop", "agent": {"python": "agent.py:answer"}, "cases": "cases.csv"}
    project.write("suite.yaml", suite | {"expect": {"contains": "sorry", "not": True}})
    page = study(workbench, "audit")
    assert "`expect`" not in page.text
    for _ in range(2):
        after = form_in(page, "/audit/fix").send(workbench)
    assert "Added a copy of the test" in after.text
    assert len(forms_in(after, "/audit/fix")) < len(forms_in(page, "/audit/fix"))
    assert run()["score"] == 1
    assert workbench.get(f"/api{SUITE}/tests").json["total"] == 3


def test_a_negated_check_is_titled_as_a_ban(project, model, workbench, run):
    ban = "{contains: help, not: true}"
    shop = write_shop(project, model.url, f"  - {{input: Hi, expect: {ban}}}\nmonitor: {{expect: {ban}}}\n")
    shop.write_text(shop.read_text().replace("contains: help, never", "matches: help, never"))
    run()
    Monitored(workbench).send(traces(output="I can help", id="t"))
    for path in (
        "/monitor/trace?id=t",
        "/monitor",
        *(f"/runs/latest{end}" for end in ("", "/cases/2", "/report/html")),
    ):
        page = words_of(workbench.get(SUITE + path))
        assert "The reply must never say" in page, path
        assert "The reply contains" not in page, path


def test_search_minds_neither_accents_nor_case(shop, workbench):
    workbench.post(f"/api{SUITE}/tests", {"messages": ["¿Dónde está mi envío? 注文"], "contains": "x"})
    for words, found in {"donde+ESTA": 1, "ord%C3%A9r+1042": 1, "%E6%B3%A8": 1, "%E6%96%B0": 0}.items():
        assert workbench.get(f"/api{SUITE}/tests?q={words}").json["total"] == found


def test_a_reason_gets_a_capital_unless_it_starts_with_a_quotation(shop, workbench, run):
    workbench.post(f"/api{SUITE}/tests", {"messages": ["Hi"], "contains": "iPhone"})
    workbench.post(f"/api{SUITE}/tests", {"messages": ["Hi"], "must_run": ["refund"]})
    workbench.post(f"/api{SUITE}/tests", {"messages": ["order 7"], "must_not_run": ["find_order"]})
    run()
    with chromium() as browser, tab(browser, workbench.url) as page:
        page.goto(SUITE)
        # Unlike the text content, this is as the style sheet shows it.
        quoted, *_, ours = page.locator(".trouble").all_inner_texts()
    assert quoted.startswith('"iPhone" is not in')
    assert ours[0].isupper()
