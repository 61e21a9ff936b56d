import re

import pytest
import yaml

from support.forms import form_in, forms_in, words_of
from support.monitored import Monitored, traces
from support.shop import write_shop
from support.workbench import serving_folder

SUITE = "/suites/shop"
BY_HAND = """\
monitor:
  # Agreed with legal.
  expect:
    - {matches: '\\d{16}', not: true}   # card numbers
    - never_calls: [refund]
  keep_days: 7
"""


def settings(workbench):
    return form_in(workbench.get(f"{SUITE}/monitor/settings"), "/settings")


def turn_on(workbench, **options):
    form = form_in(workbench.get(f"{SUITE}/monitor", **options), "/settings").fill("must_not_say", "no idea\r\n")
    return form.fill("window", "10").add(must_not_run="refund").send(workbench, **options)


def test_the_monitor_is_turned_on_in_its_tab_and_then_stops_a_bad_agent(shop, workbench):
    before = shop.read_text()
    assert "The monitor is on." in turn_on(workbench).text
    assert all(line in shop.read_text() for line in before.splitlines())
    monitor = Monitored(workbench)
    monitor.send(traces(8) + traces(2, "I have NO IDEA"))
    assert monitor.state() == "limited"
    monitor.send(traces(calls=[{"tool": "refund", "args": {}}]))
    assert "critical check" in monitor.switch()["reason"]


def test_a_save_changes_only_what_was_edited(project, model, workbench):
    shop = write_shop(project, model.url, BY_HAND)
    before = shop.read_text()
    assert "The reply's pattern" in words_of(workbench.get(f"{SUITE}/monitor/settings"))
    settings(workbench).send(workbench)
    assert shop.read_text() == before
    address = "http://127.0.0.1:9/hook?key=s3cret"
    form = settings(workbench).fill("limit_below", "60").fill("stop_below", "40,5").fill("notify", address)
    form.fill("hidden_fields", "email").fill("should_happen", "It is polite.").send(workbench)
    section = yaml.safe_load(shop.read_text())["monitor"]
    assert section.pop("notify")[2:-1] + "=" + address in (project / ".env").read_text()
    assert section == {
        "expect": [{"matches": r"\d{16}", "not": True}, {"never_calls": ["refund"]}, {"means": "It is polite."}],
        "keep_days": 7,
        "limit_below": 0.6,
        "stop_below": 0.405,
        "redact": {"fields": ["email"]},
    }
    assert "# card numbers" in shop.read_text()
    assert "s3cret" not in workbench.get(f"{SUITE}/monitor/settings").text
    settings(workbench).remove("notifies").send(workbench)
    assert "notify" not in shop.read_text()


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"must_not_say": ""}, "at least one of the checks"),
        ({"stop_below": "95"}, "can't be the higher one"),
        ({"limit_below": "lots"}, "from 0 to 100"),
        ({"window": "1.5"}, "whole number"),
        ({"notify": "slack"}, "doesn't look like an address"),
        ({"must_not_say": "${HOME}"}, "A variable of the server"),
        ({"revision": "old"}, "Someone else changed the monitor"),
    ],
)
def test_settings_that_cannot_work_are_refused_and_stay_in_the_form(shop, workbench, fields, told):
    before, form = shop.read_text(), settings(workbench).fill("must_not_say", "oops")
    for name, value in fields.items():
        form.fill(name, value)
    page = form.send(workbench)
    assert told in words_of(page)
    assert shop.read_text() == before
    assert form_in(page, "/settings").values("must_not_say") == form.values("must_not_say")


def test_turning_it_off_can_be_undone_and_never_reopens_a_stopped_agent(project, model, workbench):
    shop = write_shop(project, model.url, BY_HAND)
    before, monitor = shop.read_text(), Monitored(workbench)
    monitor.move("stopped")
    page = workbench.post(f"{SUITE}/monitor/off", form={})
    assert "monitor:" not in shop.read_text()
    assert "Turn the monitor on" in page.text
    assert monitor.switch()["allow"] is False
    form_in(page, "/undo/").send(workbench)
    assert shop.read_text() == before


def test_the_instructions_work_as_they_are_shown_with_the_token(project, shop):
    signed = {"Authorization": "Bearer a-long-token"}
    with serving_folder(project.folder, token="a-long-token") as workbench:
        shown = words_of(turn_on(workbench, headers=signed))
        url, token = re.search(r"POST (\S+) Authorization: (Bearer \S+)", shown).groups()
        sent = workbench.post(url.removeprefix(workbench.url), traces(), headers={"Authorization": token})
    assert sent.json["accepted"] == 1
    assert "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20a-long-token" in shown


def test_crashes_are_counted_at_the_top_and_are_never_green(shop, workbench):
    turn_on(workbench)
    settings(workbench).fill("window", "100").send(workbench)
    monitor = Monitored(workbench)
    monitor.send(traces(60))
    assert 'class="verdict pass"' in workbench.get(f"{SUITE}/monitor").text
    status = monitor.send(traces(15, None, error="KeyError: 'order'"))
    assert (status["errors"], status["latest"], status["rules"]["pass_rate"]) == (15, 75, 1)
    assert "KeyError" in monitor.signals()["grading"]
    monitor.send(traces())
    page = workbench.get(f"{SUITE}/monitor")
    assert 'class="verdict pass"' not in page.text
    assert "15 of the last 76 traces ended in an error" in words_of(page)
    assert "Errors 15 of 76 See these traces Pass rate" in words_of(page)


def test_the_home_page_shows_a_stopped_or_limited_agent_first(project, shop, workbench, run):
    project.write("z/suite.yaml", {"suite": "zebra", "monitor": {"expect": [{"contains": "ok"}]}})
    turn_on(workbench)
    run()
    assert "Ready to ship" in workbench.get("/").text
    Monitored(workbench).move("limited")
    Monitored(workbench, "zebra").move("stopped", reason="wrong prices")
    main = words_of(workbench.get("/"))
    order = [
        "zebra is stopped in production. wrong prices",
        "shop is limited",
        "2 suites",
        "zebra Flow stopped",
        "shop Flow limited",
    ]
    assert sorted(order, key=main.index) == order
    assert "Ready to ship" not in main


def test_the_judges_agreement_is_counted_from_agree_and_disagree(project, shop, workbench, run):
    assert "press Agree or Disagree first" in workbench.get(f"{SUITE}/monitor").text
    for agree in ("yes", "no"):
        run()
        form_in(workbench.get(f"{SUITE}/runs/latest/cases/0"), "/label").add(agree=agree).send(workbench)
        project.write("prompt.md", "No rule.")
    page = workbench.get(f"{SUITE}/monitor")
    assert "You agreed with it 1 of 2" in words_of(page)
    assert "It failed what you passed 1 of 2" in words_of(page)
    assert "late-order The judge failed it, and you disagreed." in words_of(page)
    assert "agreed with 1 of 2 answers" in words_of(form_in(page, "/judge").send(workbench))
    run()
    assert "Nobody has measured" not in workbench.get(SUITE).text


def test_traces_whose_ids_differ_in_punctuation_are_two_cases_and_keep_their_warnings(shop, workbench):
    turn_on(workbench)
    calls = [{"tool": "weather", "args": {}, "reply": "rain"}]
    Monitored(workbench).send([{"id": id, "input": "hi", "output": "no idea", "calls": calls} for id in ("a/1", "a:1")])
    for id in ("a%2F1", "a%3A1"):
        (form,) = forms_in(workbench.get(f"{SUITE}/monitor/trace?id={id}"), "/trace")
        form.send(workbench)
        assert "The replies of weather are left out" in workbench.get(f"{SUITE}/monitor/trace?id={id}").text
    assert shop.read_text().count("regression: true") == 2
