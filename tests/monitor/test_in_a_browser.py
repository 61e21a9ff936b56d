from support.browser import chromium, serious_violations, tab
from support.monitored import traces


def test_the_page_follows_the_traffic_on_a_phone_and_keeps_what_is_being_typed(watch):
    from playwright.sync_api import expect

    shop = watch(window=10)
    with chromium() as browser, tab(browser, shop.url, viewport={"width": 390, "height": 700}) as page:
        page.goto("/suites/shop/monitor")
        page.get_by_label("Why you are moving it").fill("It is mended")
        shop.send(traces(10, "a long and bad reply " * 20))
        expect(page.get_by_role("heading", name="Stopped")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert serious_violations(page) == []
        page.get_by_role("button", name="Open the flow").click()
        expect(page.get_by_role("heading", name="Open: the agent")).to_be_visible()
    assert (shop.switch()["state"], shop.switch()["reason"]) == ("open", "It is mended")
