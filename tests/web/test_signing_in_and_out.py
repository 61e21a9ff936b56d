from contextlib import ExitStack

from playwright.sync_api import expect

from support.browser import chromium, serious_violations, tab
from support.forms import form_in
from support.monitored import Monitored, traces
from support.shop import write_shop
from support.workbench import serving_folder

TOKEN = "a-long-token"
SUITE = "/suites/shop"
MONITOR = "monitor: {expect: {contains: good}}\n"


def sign_in(page):
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Sign in").click()


def test_signing_in_leads_back_to_the_link_or_the_page_of_the_button(project, shop):
    with serving_folder(project.folder, token=TOKEN) as server, chromium() as browser, tab(browser, server.url) as page:
        link = f"{server.url}{SUITE}?q=order%201042&only="
        page.goto(link)
        sign_in(page)
        expect(page.get_by_role("searchbox")).to_have_value("order 1042")
        for button in (page.locator("#run"), page.locator("#active-1")):
            page.context.clear_cookies()
            button.click()
            sign_in(page)
            expect(page.get_by_text("what you pressed was not done")).to_be_visible()
            expect(page.get_by_role("searchbox")).to_have_value("order 1042")
        assert not serious_violations(page)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_text("You are signed out.")).to_be_visible()
        assert page.goto(link).status == 401


def test_the_way_back_is_never_another_site_or_a_buttons_address(project, shop):
    with serving_folder(project.folder, token=TOKEN) as server:
        page = server.post(f"{SUITE}/runs", form={}, headers={"Referer": "http://a.test//b.test/"})
        reply = form_in(page, "/sign-in").fill("token", TOKEN).send(server, follow=False)
        assert reply.headers["Location"].partition("?")[0] == "/"
        headers = {"Accept": "text/html", "Authorization": f"Bearer {TOKEN}"}
        assert server.get(f"{SUITE}/generate", headers=headers, follow=False).headers["Location"] == SUITE


def test_a_dead_server_leaves_nothing_green_or_running(project, model):
    project.write("agent.py", "import time\ndef answer(text):\n    time.sleep(0.2)\n    return text")
    cases = [{"input": str(n), "expected": str(n)} for n in range(300)]
    slow = {"suite": "slow", "agent": {"python": "agent.py:answer"}, "concurrency": 1, "cases": cases}
    project.write("slow.acerto.yaml", slow)
    write_shop(project, model.url, MONITOR)
    with chromium() as browser, ExitStack() as serving:
        server = serving.enter_context(serving_folder(project.folder))
        Monitored(server).send(traces(3))
        server.post("/api/suites/slow/runs", {})
        with tab(browser, server.url) as monitor, tab(browser, server.url) as board:
            monitor.goto(f"{SUITE}/monitor")
            board.goto("/suites/slow")
            expect(board.locator("#progress")).to_be_visible()
            banner = monitor.locator(".verdict h2")
            green = banner.evaluate("heading => getComputedStyle(heading).color")
            serving.close()
            for page in (monitor, board):
                expect(page.locator("#offline")).to_be_visible()
            expect(board.locator("#progress")).to_be_hidden()
            expect(banner).not_to_have_css("color", green)
