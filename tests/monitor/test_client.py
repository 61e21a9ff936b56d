import datetime
import subprocess
import sys
import threading

import pytest
from aiohttp import web

import acerto
from support.monitored import Monitored
from support.servers import free_port, wait_until
from support.workbench import serving_folder


def client(url, **options):
    return acerto.Monitor(url, "shop", timeout=60, **options)


def test_it_records_and_asks(watch):
    shop = watch()
    monitor = client(shop.url, version="3")
    assert monitor.allow() == acerto.Permission(True, "open")
    odd = {"when": datetime.date(2026, 1, 5), "n": float("nan"), 7: b"x"}
    monitor.record(odd, "good", [{"tool": "find", "args": {"q": 1}}], id="a", seconds=0.5)
    monitor.record("hi", error=TimeoutError("slow"), id="b")
    assert monitor.flush(90)
    assert shop.trace("a")["input"] == {"when": "2026-01-05", "n": None, "7": "x"}
    assert [shop.trace("a")[key] for key in ("status", "version", "seconds")] == ["pass", "3", 0.5]
    assert shop.trace("b")["reason"] == "TimeoutError: slow"
    shop.move("stopped", reason="wrong prices")
    assert not (answer := monitor.allow()) and answer.reason == "wrong prices"


def test_a_bad_trace_breaks_neither_the_agent_nor_its_batch(watch):
    shop, loop = watch(), []
    loop.append(loop)
    monitor = client(shop.url)
    monitor.record(loop, "good")
    monitor.record("hi", "good", calls=7)
    for n in range(20):
        monitor.record("hi", "good", seconds=-1 if n == 10 else 1)
    assert monitor.flush(90)
    assert (monitor.dropped, shop.graded()["rules"]["graded"]) == (3, 19)


@pytest.mark.parametrize(
    ("when_down", "last", "allow"),
    [("allow", "stopped", True), ("deny", "open", False), ("last", "open", True), ("last", "stopped", False)],
)
def test_the_answer_while_the_monitor_is_down(serve, when_down, last, allow):
    replies = [{"state": last, "allow": last == "open"}, web.Response(status=502)]

    async def handle(request):
        return replies.pop(0)

    monitor = client(serve(handle), when_down=when_down)
    monitor.allow()
    assert [(answer.allow, answer.state) for answer in (monitor.allow(), monitor.allow())] == [(allow, "unknown")] * 2


def test_traces_wait_in_a_bounded_buffer_until_the_monitor_is_up(project):
    project.write("suite.yaml", "suite: shop\nmonitor: {expect: {contains: good}}")
    port = free_port()
    monitor = client(f"http://127.0.0.1:{port}", buffer=5, token="a-long-token")
    for _ in range(8):
        monitor.record("hi", "good")
    assert (monitor.flush(0.05), monitor.dropped) == (False, 3)
    with serving_folder(project.folder, port=port, token="a-long-token"):
        assert monitor.flush(90)
    with serving_folder(project.folder) as served:
        assert Monitored(served).graded()["rules"]["graded"] == 5


def test_recording_does_not_wait_for_the_server(serve):
    release = threading.Event()

    async def handle(request):
        release.wait(90)
        return {}

    monitor = client(serve(handle))
    monitor.record("hi", "good"), monitor.record("hi", "good")
    assert not monitor.flush(0)
    release.set()
    assert monitor.flush(90) and not monitor.dropped


def test_an_agent_under_test_is_allowed_and_records_nothing(watch, monkeypatch):
    shop = watch()
    shop.move("stopped")
    monkeypatch.setenv("ACERTO_EVALUATING", "true")
    monitor = client(shop.url)
    monitor.record("hi", "bad")
    assert monitor.allow() and monitor.flush(90) and shop.status()["last_received"] is None


def test_it_loads_only_the_standard_library_and_sends_at_exit(watch):
    shop = watch()
    script = f"""if True:
        import sys
        before = set(sys.modules)
        import acerto
        acerto.Monitor({shop.url!r}, "shop").record("hi", "good", id="last")
        print({{name.partition(".")[0] for name in sys.modules.keys() - before}} - sys.stdlib_module_names)
    """
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "{'acerto'}\n"
    assert wait_until(lambda: shop.trace("last").get("status")) == "pass"
