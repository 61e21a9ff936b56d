"""Pages call a test by its name, give no advice for a terminal, and are green only for what is true today."""

import html
import re

import pytest

from acerto.model.case import Case
from acerto.model.message import listed, say
from acerto.web.cases.advice import _REWORDED
from acerto.web.cases.rewording import CaseNamer
from support.browser import chromium, tab
from support.catalogue import messages
from support.servers import wait_until
from support.shop import PROMPT

SUITE = "/suites/shop"
SPANISH = {"Accept-Language": "es"}
LATE = {"name": "Late <b>parcel", "messages": ["Where is order 7?"], "must_run": ["find_order"], "critical": True}
GREEN = """() => [...document.querySelectorAll('.pass, .improved')].filter(each => {
    const tone = getComputedStyle(each).getPropertyValue('--tone');
    return tone === getComputedStyle(each).getPropertyValue('--pass');
}).length"""


def words(reply):
    return html.unescape(re.sub(r"<(style|script|pre).*?</\1>|<[^>]*>", "", reply.text, flags=re.S))


def study(workbench, name, **form):
    workbench.post(f"{SUITE}/{name}", form=form)
    wait_until(lambda: "/stop" not in workbench.get(f"{SUITE}/{name}").text)
    return workbench.get(f"{SUITE}/{name}")


def test_a_reason_names_the_test_and_the_api_keeps_its_id(project, shop, workbench, run):
    first = run()["run"]
    id = workbench.post(f"/api{SUITE}/tests", LATE).json["id"]
    project.write("prompt.md", "No rule.")
    last = run()["run"]
    for path in ("", "/runs/latest", "/runs/latest/report/html"):
        english, spanish = (words(workbench.get(SUITE + path, headers=headers)) for headers in ({}, SPANISH))
        assert "The critical test “Late <b>parcel” failed" in english
        assert "La prueba crítica “Late <b>parcel” falló" in spanish
        assert id not in english
        assert "`acerto " not in english
    assert "(“Late <b>parcel”)" in words(workbench.get(f"{SUITE}/compare?run={first}&run={last}"))
    assert id in workbench.get(f"/api{SUITE}/runs/latest/report/json").json["reasons"][0]


def test_a_list_of_ids_is_named_except_for_what_is_held_out():
    cases = [Case(id="test-1", input="Hi"), Case(id="b", name="Secret", split="holdout"), Case(id="c", name="C")]
    message = say("Left out {cases}: {reason}", cases=listed(["test-1", "b", "c", "d"], 3), reason="c")
    assert CaseNamer.of(cases)(message) == "Left out “Hi”, b, “C” (+1): c"


def test_each_rewording_is_of_a_message_that_the_engine_has():
    codes = messages()
    for start, reword in _REWORDED.items():
        (code,) = [code for code, file in codes.items() if code.startswith(start) and "web" not in file.parts[-3:]]
        assert reword(**dict.fromkeys(re.findall(r"(?<!\{)(?:\{\{)*\{(\w+)", code), 1))


def test_the_downloaded_report_uses_the_forms_words_and_hides_the_servers_path(project, shop, workbench, run):
    project.write("prompt.md", "No rule.")
    run()
    page = workbench.get(f"{SUITE}/runs/latest/report/html", headers=SPANISH).text
    assert "<title>FALLA" in page
    assert "<b>Qué debe pasar</b>" in page
    assert "acerto run suite.yaml" in page


def test_an_audit_names_tests_and_explore_starts_as_it_is_offered(shop, workbench):
    id = workbench.post(f"/api{SUITE}/tests", LATE).json["id"]
    audit = words(study(workbench, "audit"))
    assert "“Late <b>parcel”" in audit
    assert id not in audit
    assert "`acerto " not in audit
    assert "the clean run was taken to be right" in words(study(workbench, "explore", budget="9"))


CHANGES = {
    "earlier version": lambda project, shop: project.write("prompt.md", PROMPT + "More."),
    "settings have changed": lambda project, shop: shop.write_text(
        shop.read_text().replace('{model: "openai:scripted"', '{model: "openai:other"')
    ),
    "1 test was added": lambda project, shop: shop.write_text(
        shop.read_text().replace("contains: help", "contains: x")
    ),
    "has a mistake": lambda project, shop: shop.write_text(shop.read_text().replace("contains:", "contians:")),
}


@pytest.mark.parametrize("why", CHANGES)
def test_a_run_that_no_longer_stands_does_not_say_ship(project, shop, workbench, run, why):
    run()
    pages = [f"{SUITE}/runs/latest", f"{SUITE}/runs/latest/report/html"]
    assert all("may ship" in words(workbench.get(page)) for page in pages)
    CHANGES[why](project, shop)
    for page in [*pages, f"{SUITE}/history"]:
        assert "may ship" not in words(workbench.get(page))
        assert why in words(workbench.get(page))


def test_only_the_latest_whole_run_says_ship(project, shop, workbench, run):
    first, last = run()["run"], run()["run"]
    assert "There is a later run" in words(workbench.get(f"{SUITE}/runs/{first}"))
    project.cli("run", "suite.yaml", "--case", "greeting")
    assert "only some of the tests" in words(workbench.get(f"{SUITE}/runs/latest"))
    shipped = ["may ship" in words(workbench.get(f"{SUITE}/runs/{id}")) for id in (first, last, "latest")]
    assert shipped == [False, True, False]


def test_nothing_is_green_once_the_judge_has_changed_and_the_tabs_fit_a_phone(project, shop, workbench, run):
    first, last = run()["run"], run()["run"]
    study(workbench, "audit")
    paths = ["", "/history", "/audit", f"/runs/{last}", f"/runs/{last}/cases/0", f"/compare?run={first}&run={last}"]
    phone = {"locale": "es", "viewport": {"width": 360, "height": 700}}
    with chromium() as browser, tab(browser, workbench.url, **phone) as page:

        def green():
            return [path for path in paths if page.goto(SUITE + path) and page.evaluate(GREEN)]

        assert green() == paths
        CHANGES["settings have changed"](project, shop)
        assert green() == []
        assert page.locator(".tabs").evaluate("tabs => tabs.scrollWidth <= tabs.clientWidth")


def test_a_suite_that_only_watches_traffic_opens_at_its_monitor(project, workbench):
    project.write("suite.yaml", {"suite": "shop", "monitor": {"expect": [{"contains": "ok"}]}})
    page = workbench.get("/").text
    assert f'href="{SUITE}/monitor"' in page
    assert "add the first test" not in page


def test_a_regression_test_says_which_test_it_came_from(project, shop, workbench, run):
    workbench.post(f"/api{SUITE}/tests", LATE)
    project.write("prompt.md", "No rule.")
    run()
    action = re.search(r'action="([^"]+/promote)"', workbench.get(f"{SUITE}/runs/latest/cases/2").text)[1]
    workbench.post(action, form={}, headers=SPANISH)
    assert "“Late <b>parcel” falló el" in shop.read_text(encoding="utf-8")


def test_a_test_made_from_a_trace_goes_by_its_message():
    assert CaseNamer.of([Case(id="trace-9f2", input="Hola")]).name("trace-9f2") == "“Hola”"
