"""Who may talk to the server, and what its pages can be made to hold."""

from urllib.parse import quote

import pytest

from acerto.model.errors import UsageError
from support.workbench import serving_folder

TOKEN = "open sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
MARKUP = '</textarea></td>"><b id=x>{{7*7}}</b><script>alert(1)</script>'


@pytest.fixture
def locked(project, shop):
    with serving_folder(project.folder, token=TOKEN) as client:
        yield client


def test_it_listens_on_loopback_by_default(workbench):
    assert workbench.url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("options", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"hosts": ["shop.test"]}])
def test_any_other_address_needs_a_token(project, options):
    with pytest.raises(UsageError, match="needs a token"), serving_folder(project.folder, **options):
        pass


def test_a_short_token_is_refused(project):
    with pytest.raises(UsageError, match="at least 8"), serving_folder(project.folder, token="abc"):
        pass


@pytest.mark.parametrize(
    "path", ["/", "/suites/shop", "/suites/shop/events", "/api/suites", "/api/suites/shop/switch", "/nothing"]
)
def test_the_pages_and_the_api_ask_for_the_token(locked, path):
    for headers in ({}, {"Authorization": "Bearer guess"}, {"Cookie": f"acerto_session={TOKEN}"}):
        reply = locked.get(path, headers=headers)
        assert reply.status == 401
        assert "late-order" not in reply.text


def test_the_token_lets_a_program_in_and_its_lack_changes_nothing(locked, shop):
    before = shop.read_bytes()
    assert locked.send("DELETE", "/api/suites/shop/tests/greeting").status == 401
    assert locked.get("/static/../api/suites").status == 404
    assert locked.get("/static/..%2Fserver.py").status == 404
    assert shop.read_bytes() == before
    assert locked.get("/api/suites/shop", headers=BEARER).json["tests"] == 2


def test_signing_in_gives_a_cookie_that_scripts_and_other_sites_cannot_use(locked):
    assert locked.post("/sign-in", form={"token": "guess"}).status == 401
    reply = locked.post("/sign-in", form={"token": TOKEN, "back": "//elsewhere.test/"}, follow=False)
    assert reply.headers["Location"] == "/"
    cookie, *flags = reply.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Lax"} <= set(flags)
    assert "sesame" not in cookie
    assert locked.get("/suites/shop", headers={"Cookie": cookie}).status == 200
    assert locked.post("/api/suites/shop/cancel", headers={"Cookie": cookie}).status == 403
    assert locked.post("/api/suites/shop/cancel", headers={"Cookie": cookie, "Origin": locked.url}).status == 200


@pytest.mark.parametrize("host", ["elsewhere.test", "localhost.elsewhere.test", "elsewhere.test@localhost", "[", ""])
def test_a_foreign_host_name_is_refused(workbench, shop, host):
    for path in ("/api/suites", "/suites/shop"):
        reply = workbench.get(path, headers={"Host": host})
        assert reply.status in (400, 403)
        assert "shop" not in reply.text.replace('value="/suites/shop"', "")


def test_an_allowed_name_is_answered(project):
    with serving_folder(project.folder, token=TOKEN, hosts=["Tests.Example"]) as client:
        assert client.get("/sign-in", headers={"Host": "tests.example:8765"}).status == 200
        assert client.get("/sign-in", headers={"Host": "other.example"}).status == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_post_from_another_site_is_refused(workbench, shop, headers):
    before = shop.read_bytes()
    assert workbench.post("/suites/shop/tests/delete?id=greeting", form={}, headers=headers).status == 403
    assert workbench.post("/api/suites/shop/runs", {}, headers=headers).status == 403
    assert shop.read_bytes() == before
    assert workbench.get("/api/suites/shop/runs").json["runs"] == []


def test_another_site_may_link_to_a_page_and_not_fetch_it(workbench):
    assert workbench.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}).status == 200
    assert workbench.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}).status == 403


@pytest.mark.parametrize("path", ["/", "/nothing", "/api/suites", "/static/workbench.js"])
def test_every_reply_has_the_content_policy(workbench, path):
    headers = workbench.get(path).headers
    policy = headers["Content-Security-Policy"]
    assert all(rule in policy for rule in ("default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"))
    assert "unsafe" not in policy
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_text_from_users_and_agents_is_shown_as_text(workbench, project, serve, run):
    async def echo(request):
        return {"said": MARKUP, "calls": [{"tool": MARKUP, "args": {MARKUP: MARKUP}}]}

    agent = {"http": {"url": serve(echo), "output": "$.said", "tool_calls": "$.calls"}, "version": MARKUP}
    case = {"id": MARKUP, "name": MARKUP, "why": MARKUP, "input": MARKUP, "vars": {MARKUP: MARKUP}, "expected": "no"}
    project.write("suite.yaml", {"suite": "shop", "agent": agent, "cases": [case]})
    project.write("other.yaml", {"suite": MARKUP, "agent": agent, MARKUP: 1})
    first, second = run()["run"], run()["run"]
    quoted, other = quote(MARKUP, safe=""), quote(workbench.get("/api/suites").json["suites"][0]["key"], safe="")
    within = ["", f"?q={quoted}&test={quoted}", f"/tests/edit?id={quoted}", "/agent", "/history", f"/runs/{first}"]
    within += [f"/runs/{first}/cases/0", f"/compare?run={first}&run={second}", f"/tests/edit?id=no{quoted}"]
    pages = [workbench.get(path) for path in ["/", f"/suites/{other}", *(f"/suites/shop{path}" for path in within)]]
    pages.append(workbench.post("/suites/shop/chat", form={"message": MARKUP}))
    for page in pages:
        assert "&lt;b id=x&gt;{{7*7}}" in page.text
        assert "<b id=x>" not in page.text
