"""An HTTP agent with `server`, which acerto starts and stands in front of."""

import sys

import psutil
import pytest

from acerto import UsageError
from support.gateway import trials
from support.scripted_model import ScriptedModel
from support.servers import free_port
from support.services import calls_of

# It opens its port before it is ready, asks its model what to say, and tries a refund twice.
SERVER = """
    import json, os, sys, time
    from http.server import BaseHTTPRequestHandler, HTTPServer
    from urllib.request import Request, urlopen

    print(os.getpid(), file=open("pids", "a"))
    ready_at = time.monotonic() + 0.5

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if time.monotonic() > ready_at else 503)
            self.end_headers()

        def do_POST(self):
            order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            for _ in range(2):
                try:
                    urlopen(f"https://api.shop.test/orders/{order}/refund", b"amount=5")
                    break
                except OSError:
                    pass
            asked = json.dumps({"model": "m", "messages": [{"role": "user", "content": order}]}).encode()
            headers = {"Authorization": "Bearer none", "Content-Type": "application/json"}
            reply = json.load(urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", asked, headers)))
            self.do_GET()
            self.wfile.write(reply["choices"][0]["message"]["content"].encode())

    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
REFUND = "POST /orders/{id}/refund"


def suite(port, command, **keys):
    agent = {"http": f"http://127.0.0.1:{port}/chat", "server": command}
    return {"agent": agent, "cases": [{"input": "1", "expect": {"contains": "x"}}], **keys}


def test_its_backend_and_its_model_go_through_each_trial_and_it_can_be_replayed(project, serve):
    project.write("server.py", SERVER)
    port, model = free_port(), ScriptedModel(lambda asked: f"Refunded {asked.said}")

    def case(order, **keys):
        changes = [{"create": REFUND, "with": {"id": order}}]
        return {"id": order, "input": order, "expect": {"changes": changes, "equals": f"Refunded {order}"}, **keys}

    written = suite(
        port,
        {"command": [sys.executable, "server.py", str(port)], "ready": "/ready"},
        gateway={"to": model.settings(serve)["base_url"]},
        world={"services": {"shop": "https://sandbox.shop.test"}, "hosts": {"api.shop.test": "shop"}},
        cases=[case("11"), case("22", faults=[{"call": REFUND, "fault": "lose_response"}]), case("33")],
    )
    for report in project.run(written, record=project / "rec"), project.run(replay=project / "rec"):
        assert [trial.status for trial in trials(report)] == ["pass", "fail", "pass"]
        assert calls_of(trials(report)[1]) == [(REFUND, "ok", "lose_response"), (REFUND, "ok", None)]
    pids = (project / "pids").read_text().split()
    assert (len(model.asked), len(pids)) == (3, 2) and not any(psutil.pid_exists(int(pid)) for pid in pids)


def test_a_server_that_is_already_there_gets_no_case(project, serve):
    asked = []

    async def real_one(request):
        asked.append(request.path)

    with pytest.raises(UsageError, match="already listens"):
        project.run(suite(serve(real_one).rpartition(":")[2], [sys.executable, "-c", "pass"]))
    assert asked == []


def test_a_server_that_does_not_start_stops_the_run_with_its_last_words(project):
    with pytest.raises(UsageError, match=r"exited with 1 as it started.\s+no database"):
        project.run(suite(free_port(), [sys.executable, "-c", "raise SystemExit('no database')"]))
    with pytest.raises(UsageError, match="was not ready"):
        project.run(suite(free_port(), {"command": ["sleep", "600"], "timeout": 0.2}))
