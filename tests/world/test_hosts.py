"""`hosts`: an agent's built-in hosts reach its own trial's world, and nothing else changes."""

import _thread
import asyncio
import http.client
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
import urllib.request
from contextlib import suppress
from pathlib import Path

import aiohttp
import httpx2
import pytest
import requests
import trustme
import urllib3
from aiohttp import web

import acerto
from support.programs import program
from support.servers import free_port
from support.services import backend, calls_of

URL = "https://api.shop.test/orders/42/refund"
REFUND = "POST /orders/{id}/refund"
ONE_REFUND = [{"changes": [{"create": REFUND}]}]


@pytest.fixture
def shop(project):
    with backend() as running:
        yield running


def suite(shop, agent, cases, **more):
    services = {"shop": {"http": shop.url, "real": "write", "env": "SHOP_URL"}}
    world = {"services": services, "hosts": {"*.shop.test": "shop"}}
    return {"agent": agent, "world": world, "cases": cases, **more}


def trials(report):
    return [trial for case in report.cases for trial in case.trials]


async def by_aiohttp(url, **options):
    async with aiohttp.ClientSession() as client, client.post(url, json={"amount": 5}, **options) as reply:
        return await reply.json()


async def by_async_httpx(url):
    async with httpx2.AsyncClient() as client:
        return (await client.post(url, json={"amount": 5})).json()


def by_http_client(_):
    connection = http.client.HTTPSConnection("api.shop.test")
    connection.request("POST", "/orders/42/refund", b'{"amount": 5}')
    with connection.getresponse() as reply, connection.sock:
        return json.load(reply)


def test_each_python_client_is_redirected_even_past_a_proxy(shop):
    proxy = f"http://127.0.0.1:{free_port()}"
    by_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({"https": proxy, "http": proxy}))
    proxies = {"https": proxy, "http": proxy}
    clients = {
        "requests": lambda url: requests.post(url, json={"amount": 5}).json(),
        "requests-proxy": lambda url: requests.post(url, json={"amount": 5}, proxies=proxies).json(),
        "urllib": lambda url: json.load(urllib.request.urlopen(url, b'{"amount": 5}')),
        "urllib-proxy": lambda url: json.load(by_proxy.open(url, b'{"amount": 5}')),
        "urllib3": lambda url: urllib3.request("POST", url, json={"amount": 5}).json(),
        "http.client": by_http_client,
        "httpx": lambda url: httpx2.post(url, json={"amount": 5}, proxy=proxy).json(),
        "httpx-async": lambda url: asyncio.run(by_async_httpx(url)),
        "aiohttp": lambda url: asyncio.run(by_aiohttp(url)),
        "aiohttp-proxy": lambda url: asyncio.run(by_aiohttp(url, proxy=proxy)),
    }
    expect = [{"changes": [{"create": REFUND, "with": {"amount": 5}}]}, {"contains": "re_"}]
    urls = (URL, URL.replace("https", "http"))
    cases = [{"input": {"client": name, "url": url}, "expect": expect} for name in clients for url in urls]
    report = acerto.run(suite(shop, {"python": lambda case: clients[case["client"]](case["url"])}, cases))
    assert [(trial.status, trial.error) for trial in trials(report)] == [("pass", None)] * len(cases)
    assert not any("Acerto" in name for seen in shop.seen for name in seen.headers)


def test_other_hosts_are_left_alone_and_the_patches_end_with_the_run(shop):
    def patched():
        return [socket.getaddrinfo, urllib3.HTTPConnectionPool.urlopen, subprocess.Popen.__init__, *sys.meta_path]

    before = patched()
    agent = {"python": lambda _: requests.post(f"{shop.url}/direct").status_code}
    [trial] = trials(acerto.run(suite(shop, agent, [{"input": "x", "expected": 201}])))
    assert (trial.status, trial.calls) == ("pass", [])
    assert patched() == before


def test_a_service_may_be_the_very_host_that_is_redirected(shop):
    address = shop.url.replace("127.0.0.1", "localhost")
    world = {"services": {"shop": {"http": address, "real": "write"}}, "hosts": {address[7:]: "shop"}}
    agent = {"python": lambda _: requests.post(f"{address}/orders/1/refund").json()}
    [trial] = trials(acerto.run({"agent": agent, "world": world, "cases": [{"input": "x", "expect": ONE_REFUND}]}))
    assert (trial.status, len(shop.writes)) == ("pass", 1)


def test_a_signed_request_keeps_its_host_and_a_redirect_keeps_the_agents_url(shop):
    async def moved(_):
        return web.Response(status=303, headers={"Location": f"{shop.url}/refunds"})

    shop.routes["/old"] = moved
    signed = {"Authorization": "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/x, SignedHeaders=host, Signature=0a1b2c3d4e"}
    agent = {"python": lambda _: requests.get("https://b.shop.test/old", headers=signed).url}
    [trial] = trials(acerto.run(suite(shop, agent, [{"input": "x", "expected": "https://b.shop.test/refunds"}])))
    assert (trial.status, shop.seen[0].headers["Host"]) == ("pass", "b.shop.test")


def test_the_same_put_to_two_hosts_of_one_service_is_two_writes(shop):
    agent = {"python": lambda _: [requests.put(f"https://{name}.shop.test/a", "x").ok for name in ("mine", "theirs")]}
    expect = [{"changes": [{"create": "PUT /a", "with": {"host": "mine.shop.test"}}]}]
    [trial] = trials(acerto.run(suite(shop, agent, [{"input": "x", "expect": expect}])))
    assert (trial.harm, [call.args["host"] for call in trial.calls]) == (True, ["mine.shop.test", "theirs.shop.test"])


def test_hosts_can_lead_to_the_worlds_openapi_paths(project):
    api = {"openapi": "3.0.0", "paths": {"/orders/{id}/refund": {"post": {"operationId": "refund", "responses": {}}}}}
    world = {"openapi": str(project.write("api.json", api)), "hosts": {"api.shop.test": "world"}}
    agent = {"python": lambda _: requests.post(URL, json={}).status_code}
    [trial] = trials(acerto.run({"agent": agent, "world": world, "cases": [{"input": "x", "expected": 200}]}))
    assert (trial.status, calls_of(trial)) == ("pass", [("refund", "ok", None)])


def in_a_thread_of_no_trial(work):
    done = threading.Event()

    def run():
        with suppress(OSError):
            work()
        done.set()

    _thread.start_new_thread(run, ())
    done.wait(60)


def by_raw_socket():
    with suppress(OSError):
        socket.create_connection(("api.shop.test", 443))


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: in_a_thread_of_no_trial(lambda: requests.post(URL)), "could not be traced"),
        (
            lambda: in_a_thread_of_no_trial(lambda: requests.post(os.environ["SHOP_URL"] + "/refunds")),
            "could not be traced",
        ),
        (by_raw_socket, "a client that acerto can't redirect"),
    ],
)
def test_a_request_that_cannot_be_followed_is_not_sent_and_is_no_pass(shop, act, message):
    agent = {"python": lambda _: act() or "done"}
    [trial] = trials(acerto.run(suite(shop, agent, [{"input": "x", "expect": [{"changes": []}]}])))
    assert (trial.status, shop.seen) == ("error", [])
    assert message in trial.error


def test_with_real_read_a_host_gets_no_write_under_any_fault(shop):
    def agent(_):
        for _ in range(2):
            with suppress(OSError):
                requests.get(URL)
                requests.post(URL)

    faults = [
        {"call": REFUND, "fault": kind} for kind in ("fail", "rate_limit", "lose_response", "malformed", "drop_write")
    ]
    faults += [{"call": REFUND, "fault": "delay", "seconds": 0.01}]
    faults += [{"call": REFUND.replace("POST", "GET"), "fault": "stale_read", "nth": 2}]
    written = suite(shop, {"python": agent}, [{"input": "x", "faults": [f], "expect": ONE_REFUND} for f in faults])
    written["world"]["services"]["shop"]["real"] = "read"
    struck = [call.fault for trial in trials(acerto.run(written)) for call in trial.calls if call.fault]
    assert struck == [fault["fault"] for fault in faults]
    assert {seen.method for seen in shop.seen} == {"GET"}


def test_a_thread_that_outlives_the_run_is_still_kept_from_the_host(shop):
    address, over, threads = shop.url.replace("127.0.0.1", "localhost"), threading.Event(), []

    def later():
        over.wait(60)
        with suppress(OSError):
            requests.post(f"{address}/orders/1/refund")

    def agent(_):
        threads.append(threading.Thread(target=later))
        threads[0].start()

    world = {"services": {"shop": shop.url}, "hosts": {address[7:]: "shop"}}
    acerto.run({"agent": {"python": agent}, "world": world, "cases": [{"input": "x", "expect": ONE_REFUND}]})
    over.set()
    threads[0].join()
    assert shop.seen == []


def test_the_suites_own_hook_reaches_a_redirected_host_directly(shop):
    address = shop.url.replace("127.0.0.1", "localhost")
    world = {
        "services": {"shop": {"http": shop.url, "real": "write"}},
        "hosts": {address[7:]: "shop"},
        "external": {"snapshot": {"python": lambda: requests.get(f"{address}/refunds").json()}},
    }
    agent = {"python": lambda _: requests.post(f"{address}/orders/1/refund").json()}
    cases = [{"input": "x", "expect": [{"changes": [{"create": "refunds"}]}]}]
    [trial] = trials(acerto.run({"agent": agent, "world": world, "cases": cases}))
    assert (trial.error, trial.status, calls_of(trial)) == (None, "pass", [(REFUND, "ok", None)])


def test_a_pytest_tests_own_requests_are_redirected(shop, acerto_world):
    world = acerto_world(suite(shop, None, [])["world"])
    requests.post(URL)
    world.expect(changes=[{"create": REFUND}])
    with pytest.raises(pytest.fail.Exception, match="never_calls"):
        world.expect(never_calls=[REFUND])


def test_an_http_agent_with_no_server_cannot_have_hosts(shop):
    with pytest.raises(acerto.UsageError, match="needs an agent that acerto starts"):
        acerto.run(suite(shop, {"http": shop.url}, [{"input": "x", "expect": ONE_REFUND}]))


def test_2000_trials_that_share_clients_each_see_only_their_own_calls(shop):
    clients = []

    async def agent(number):
        if not clients:
            clients.append(aiohttp.ClientSession())
        for base in ("https://api.shop.test", os.environ["SHOP_URL"]):
            async with clients[0].post(f"{base}/orders/{number}/refund") as reply:
                reply.raise_for_status()
        if int(number) % 20 == 0:
            await asyncio.to_thread(shared.get, f"https://api.shop.test/orders/{number}")
        return number

    async def run():
        cases = [{"input": str(n), "expect": [{"calls": [REFUND]}]} for n in range(2000)]
        try:
            return await acerto.arun(suite(shop, {"python": agent}, cases, concurrency=64))
        finally:
            await clients[0].close()

    with requests.Session() as shared:
        found = trials(asyncio.run(run()))
    assert [trial.status for trial in found] == ["pass"] * 2000
    for trial in found:
        count = 3 if int(trial.output) % 20 == 0 else 2
        assert [call.args["id"] for call in trial.calls] == [trial.output] * count
    assert len(shop.writes) == 4000


def run_command(project, shop, command, **case):
    report = project.run(suite(shop, {"command": command}, [{"input": "x", "expect": ONE_REFUND, **case}]))
    return trials(report)[0]


def test_a_python_command_is_redirected_whatever_certificates_it_pins(project, shop, monkeypatch):
    project.write("own/sitecustomize.py", "import builtins; builtins.OWN_HOOK_RAN = True")
    monkeypatch.setenv("PYTHONPATH", str(project / "own"))
    project.write(
        "agent.py",
        f"""
        import asyncio, os, urllib.request
        import aiohttp, certifi, httpx2, requests

        async def post():
            async with aiohttp.ClientSession() as client:
                await client.post("{URL}")

        assert OWN_HOOK_RAN
        requests.post("{URL}", verify=certifi.where())
        httpx2.post("{URL}")
        urllib.request.urlopen("{URL}", b"")
        asyncio.run(post())
        requests.post(os.environ["SHOP_URL"] + "/orders/1/refund")
        print("done")
        """,
    )
    trial = run_command(project, shop, [sys.executable, "agent.py"])
    assert (trial.error, calls_of(trial)) == (None, [(REFUND, "ok", None)] * 5)


def test_a_python_command_with_a_client_that_cannot_be_redirected_is_no_pass(project, shop):
    code = "import socket\ntry: socket.create_connection(('api.shop.test', 443))\nexcept OSError: print('done')"
    trial = run_command(project, shop, [sys.executable, "-c", code], expect=[{"changes": []}])
    assert "a client that acerto can't redirect" in trial.error


def test_node_is_redirected_with_fetch_and_with_https(project, shop):
    project.write(
        "agent.mjs",
        f"""
        import https from "node:https";
        const lost = await fetch("{URL}", {{method: "POST"}}).catch(() => "lost");
        const made = await (await fetch("{URL}".replace("https", "http"), {{method: "POST"}})).json();
        const own = {{method: "POST", agent: new https.Agent({{ca: []}})}};
        const reply = await new Promise((resolve) => https.request("{URL}", own, resolve).end());
        reply.resume();
        const other = await fetch("{shop.url}/direct");
        console.log(lost, made.id, reply.statusCode, other.status);
        """,
    )
    node = program("node", "ACERTO_TEST_NODE")
    trial = run_command(project, shop, [node, "agent.mjs"], faults=[{"call": REFUND, "fault": "lose_response"}])
    assert (trial.error, trial.output, len(trial.calls), trial.harm) == (None, "lost re_2 201 200", 3, True)


@pytest.fixture
def other_https_host(project, monkeypatch):
    """A TLS server with an authority of its own, which the user's environment trusts."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.2").configure_cert(context)
    monkeypatch.setenv("CURL_CA_BUNDLE", str(project.write("theirs.pem", authority.cert_pem.bytes())))

    def answer_once():
        with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as connection:
            connection.recv(1000)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\ntheirs")

    with socket.create_server(("127.0.0.2", 0)) as listener:
        threading.Thread(target=answer_once, daemon=True).start()
        yield f"https://127.0.0.2:{listener.getsockname()[1]}/"


def test_any_program_is_redirected_by_a_proxy_whose_certificate_is_then_deleted(project, shop, other_https_host):
    curl = f"{program('curl')} -sS --fail"
    script = f"printf got:; {curl} -d a=1 {URL} {URL.replace('https', 'http')}; {curl} {other_https_host}"
    script += f"; {curl} --noproxy '' {shop.url}/direct; echo; echo $SSL_CERT_FILE"
    trial = run_command(project, shop, ["sh", "-ec", script])
    assert (trial.error, calls_of(trial)) == (None, [(REFUND, "ok", None)] * 2)
    replies, bundle = trial.output.splitlines()
    assert replies.startswith('got:{"id": "re_1"}{"id": "re_2"}theirs{"refunds"')
    assert not Path(bundle).parent.exists()


def test_a_process_that_a_python_agent_starts_is_redirected_too(shop):
    command = [program("curl"), "-sS", "-d", "a=1", URL]
    agent = {"python": lambda _: subprocess.run(command, capture_output=True, check=True).stdout}
    [trial] = trials(acerto.run(suite(shop, agent, [{"input": "x", "expect": ONE_REFUND}])))
    assert (trial.error, trial.status) == (None, "pass")
