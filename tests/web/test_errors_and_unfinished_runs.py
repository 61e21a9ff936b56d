"""Errors are never green, an unfinished run counts all of its tests, and a download says what the page does."""

import csv
import io
import re
import signal
from html import unescape

import openpyxl
import pytest
from aiohttp import web

from support.browser import chromium, serious_violations, tab
from support.forms import words_of
from support.servers import wait_until
from support.shop import PROMPT

SUITE = "/suites/shop"
SPANISH = {"Accept-Language": "es"}
HANGS = """
    import pathlib, time
    def answer(text):
        if text == "16" and pathlib.Path("hang").exists():
            pathlib.Path("reached").touch()
            time.sleep(60)
        return text
"""


def download(workbench, format, run="latest", **options):
    return workbench.get(f"{SUITE}/runs/{run}/report/{format}", **options)


def rows_of(reply):
    return list(csv.DictReader(io.StringIO(reply.body.decode("utf-8-sig"))))


def test_one_error_in_ten_raises_an_alert_and_no_verdict_is_green(project, serve, workbench, run):
    broken = []

    async def agent(request):
        return web.Response(status=500) if broken and "q3" in await request.text() else web.Response(text="fine")

    cases = [{"id": f"t{n}", "input": f"q{n}", "expect": {"contains": "fine"}} for n in range(10)]
    suite = {"suite": "shop", "agent": {"http": serve(agent), "version": "1"}, "cases": cases}
    project.write("suite.yaml", suite)
    first = run()["run"]
    broken.append(True)
    suite["agent"]["version"] = "2"
    project.write("suite.yaml", suite)
    last = run()
    assert (last["verdict"], last["alerts"]) == ("pass", ["1 test ended in an error."])
    paths = ["/runs/latest", "/runs/latest/report/html", "/runs/latest/report/markdown", "/history", ""]
    for path in ["/", f"{SUITE}/compare?run={first}&run={last['run']}", *(SUITE + path for path in paths)]:
        page = workbench.get(path)
        assert "with errors" in page.text, path
        assert not re.search("Ready to ship|may ship|None got worse|verdict pass|✅ PASS", page.text), path
    assert "1 of 10 trials ended in an error" in words_of(workbench.get(f"{SUITE}/runs/latest"))
    phone = {"locale": "es", "viewport": {"width": 320, "height": 600}}
    with chromium() as browser, tab(browser, workbench.url, **phone) as page:
        page.goto(f"{SUITE}/history")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_ended_at_16_says_of_40_everywhere(project, workbench, run, ending):
    project.write("agent.py", HANGS)
    project.write("cases.csv", "input,expected\n" + "".join(f"{n},{n}\n" for n in range(40)))
    project.write(
        "suite.yaml", {"suite": "shop", "agent": {"python": "agent.py:answer"}, "cases": "cases.csv", "concurrency": 1}
    )
    first = run()["run"]
    project.write("hang", "")
    with project.start("run", "suite.yaml") as process:
        wait_until((project / "reached").exists)
        wait_until(lambda: download(workbench, "json").json["summary"]["passed"] == 16)
        process.send_signal(ending)
        process.communicate()
    report = download(workbench, "json").json
    assert (report["summary"]["cases_missing"], len(report["not_run"])) == (24, 24)
    paths = ["", "/history", "/runs/latest", f"/compare?run={first}&run={report['run']}"]
    pages = [workbench.get(SUITE + path) for path in paths]
    for page in [*pages, workbench.get("/"), download(workbench, "html"), download(workbench, "markdown")]:
        assert page.status == 200
        assert "16 of 40" in words_of(page)
        assert "16 of 16" not in words_of(page)
    rows = rows_of(download(workbench, "csv"))
    assert [row["input"] for row in rows] == [str(n) for n in range(40)]
    assert [row["acerto_status"] for row in rows] == ["pass"] * 16 + ["not run"] * 24
    assert download(workbench, "junit").text.count("<skipped/>") == 24


def test_downloads_of_an_outdated_run_say_so_in_the_readers_language(project, shop, workbench, run):
    id = workbench.post(f"/api{SUITE}/tests", {"name": "Saludo", "messages": ["Hola"], "contains": "help"}).json["id"]
    passed = run()["run"]
    project.write("prompt.md", "No rule.")
    run()
    outdated = "versión anterior del agente"
    markdown = download(workbench, "markdown", passed, headers=SPANISH).text
    assert "✅" not in markdown.splitlines()[0]
    assert outdated in markdown
    assert "| Saludo | ✅ pasa |" in markdown
    assert id not in markdown
    assert all(
        outdated in row["acerto_warning"] for row in rows_of(download(workbench, "csv", passed, headers=SPANISH))
    )
    failed = download(workbench, "markdown", headers=SPANISH).text
    assert "Qué debe pasar: " in failed
    assert not re.search(r"\b(score|trials|failed|said|what went wrong|means)\b", failed)
    sheet = openpyxl.load_workbook(io.BytesIO(download(workbench, "xlsx", headers=SPANISH).body)).active
    assert {"falla", "empeoró", "acerto_score_means"} <= {cell for row in sheet.values for cell in row}
    assert any(str(cell).startswith("Qué debe pasar: ") for row in sheet.values for cell in row)
    for format in ("markdown", "csv", "html", "json", "junit"):
        assert project.folder.name not in download(workbench, format).text.replace("\\", ""), format
    assert id in workbench.get(f"/api{SUITE}/runs/latest/report/markdown").text


def test_a_conversation_has_each_reply_beside_its_message(shop, workbench, run):
    workbench.post(f"/api{SUITE}/tests", {"messages": ["Hello", "Where is order 7?"], "contains": "Monday"})
    run()
    row = rows_of(download(workbench, "csv"))[-1]
    assert row["input"] == "1. Hello\n2. Where is order 7?"
    assert re.fullmatch(r"1\. I can help .*\n2\. It has shipped.*", row["acerto_output"])
    assert re.search(
        r'input  "Hello"\nsaid   "I can help.*\ninput  "Where is order 7', download(workbench, "markdown").text
    )


def test_the_html_report_fits_a_small_phone_and_says_why_a_holdout_row_is_bare(project, shop, workbench):
    held = "  - {id: a-long-id, split: holdout, tags: [a_long_tag_with_no_break_in_it], input: Hi, expected: x}\n"
    shop.write_text(shop.read_text().replace("# The end.", held))
    for prompt in (PROMPT, "No rule."):
        project.write("prompt.md", prompt)
        project.cli("run", "suite.yaml", "--split", "all")
    assert "by status alone" in download(workbench, "markdown").text
    assert "by status alone" in rows_of(download(workbench, "csv"))[-1]["acerto_reason"]
    with chromium() as browser, tab(browser, workbench.url, viewport={"width": 320, "height": 600}) as page:
        page.set_content(download(workbench, "html", headers=SPANISH).text)
        assert page.locator(".case.plain .gist").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        assert not serious_violations(page)


def restore_offered(workbench, path):
    """The instructions that the page's Restore loads, or None where it has no such button."""
    link = re.search(r'href="([^"]*restore=[^"]*)"', workbench.get(SUITE + path).text)
    return link and unescape(
        re.search(r'name="prompt"[^>]*>\n(.*?)</textarea>', workbench.get(unescape(link[1])).text, re.S)[1]
    )


@pytest.mark.parametrize("run_each", [True, False])
def test_restore_offers_the_last_version_that_was_better_or_nothing(shop, workbench, run, run_each):
    run()
    assert restore_offered(workbench, "/agent") is None
    for prompt in ("Broken.", "Still broken.", "Broken."):
        workbench.send("PATCH", f"/api{SUITE}/agent", {"prompt": prompt})
        if run_each:
            run()
            assert restore_offered(workbench, "") == PROMPT
        assert restore_offered(workbench, "/agent") == PROMPT
    workbench.send("PATCH", f"/api{SUITE}/agent", {"prompt": PROMPT})
    assert restore_offered(workbench, "/agent") is None


def test_before_any_run_restore_only_goes_back(shop, workbench):
    for prompt in ("Broken.", "Still broken."):
        workbench.send("PATCH", f"/api{SUITE}/agent", {"prompt": prompt})
    for earlier in ("Broken.", PROMPT):
        assert restore_offered(workbench, "/agent") == earlier
        workbench.send("PATCH", f"/api{SUITE}/agent", {"prompt": earlier})
    assert restore_offered(workbench, "/agent") is None
