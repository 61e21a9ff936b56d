"""Real Chromium, kept from every connection that a test did not ask for."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE_MS = 20_000


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def tab(browser, url, **options):
    """A page that fails the test on a script error, a breach of the content policy, or a request to another host."""
    troubles = []
    context = browser.new_context(base_url=url, **options)
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: troubles.append(str(error.error)))
    context.on("console", lambda line: "Content Security Policy" in line.text and troubles.append(line.text))
    context.on("request", lambda request: request.url.startswith(url) or troubles.append(request.url))
    try:
        yield context.new_page()
    finally:
        context.close()
    assert troubles == []


def serious_violations(page):
    axe = Path(os.environ.get("ACERTO_TEST_AXE", "no such file"))
    if not axe.is_file():
        pytest.skip("ACERTO_TEST_AXE does not name axe.min.js")
    page.evaluate(axe.read_text(encoding="utf-8"))
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then(result => result.violations)")
    serious = [violation for violation in found if violation["impact"] in ("serious", "critical")]
    return [(violation["id"], node["html"][:200]) for violation in serious for node in violation["nodes"][:3]]
