import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from acerto import UsageError
from acerto.monitor.promotion import case_from_trace
from acerto.runner.open_suite import open_suite
from acerto.store.store import open_store
from support.monitored import Monitored
from support.programs import program
from support.project import REPO
from support.servers import wait_until
from support.workbench import serving_folder
from test_docs import FENCE, commands_in, folded

WORLD = {"state": {"orders": []}, "tools": {"get_order": {"get": "orders"}, "mail": {"action": True}}}


def test_the_manuals_story_from_a_bad_release_to_reopening(project, serve, monkeypatch):
    """The fences that need a server, which the test of the manual can't run."""
    program("curl")
    notices = []

    async def webhook(request):
        notices.append(await request.json())
        return {}

    shutil.copytree(REPO / "examples/monitor", project.folder, dirs_exist_ok=True, ignore=lambda *_: [".acerto"])
    monkeypatch.setenv("SLACK_WEBHOOK", serve(webhook))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    pages = [(REPO / "docs" / name).read_text(encoding="utf-8") for name in ("monitor.md", "traces.md")]
    fences = FENCE.findall("\n".join(pages))
    steps = [step for _, language, _, block in fences if language == "sh" for step in commands_in(block)]
    assert len(steps) == 12
    with serving_folder(project.folder) as client:
        monkeypatch.setenv("ACERTO_URL", client.url)
        for command, code, lines in steps:
            typed = command.replace("http://127.0.0.1:8765", client.url)
            ran = subprocess.run(["bash", "-c", typed], capture_output=True, text=True)
            assert ran.returncode == code, (command, ran.stdout, ran.stderr)
            for line in lines:
                assert re.search(".*".join(map(re.escape, folded(line).split("…"))), folded(ran.stdout)), ran.stdout
        assert Monitored(client, "parcels").trace("chat-900")["status"] == "pass"
        wait_until(lambda: len(notices) >= 3)
    assert [notice["state"] for notice in notices] == ["limited", "stopped", "open"]


def test_the_workbench_moves_the_switch_and_makes_a_regression_case(watch, project):
    project.write("agent.py", "def answer(input, ctx):\n    return ctx.call('get_order', id='7')['status']")
    shop = watch({"agent": {"python": "agent.py:answer"}, "world": WORLD})
    assert "No trace has come yet" in shop.client.get("/suites/shop/monitor").text
    calls = [{"tool": "get_order", "args": {"id": "7"}, "reply": {"status": "lost"}}]
    shop.send({"id": "x/1", "input": "Where is {{it}}?", "output": "lost", "calls": calls})
    link = re.search(r'href="([^"]+trace\?id=[^"]+)"', shop.client.get("/suites/shop/monitor").text)[1]
    assert "Make a regression case" in shop.client.get(link).text
    assert "It is a regression case" in shop.client.post(link, form={}).text
    assert shop.client.post(link, form={}).status == 400
    report = project.run()
    assert (report.verdict, report.cases[0].trials[0].output) == ("fail", "lost")
    assert re.fullmatch("trace-x-1-[0-9a-f]{6}", report.cases[0].id)

    page = shop.client.post("/suites/shop/monitor/switch", form={"state": "stopped", "by": "Ana", "reason": "lost"})
    assert "the agent takes no calls" in page.text
    assert (shop.switch()["by"], shop.switch()["allow"]) == ("Ana", False)
    live = shop.client.get("/suites/shop/monitor", headers={"HX-Request": "true", "Accept-Language": "es"}).text
    assert "Detenido" in live and "<html" not in live


def test_a_promoted_case_says_where_its_replay_differs(watch, project):
    shop = watch({"world": WORLD}, redact=["email"])
    calls = [
        {"tool": "get_order", "error": "503"},
        {"tool": "get_order", "reply": 1},
        {"tool": "get_order", "reply": 2},
        {"tool": "search", "reply": []},
        "mail",
    ]
    shop.send([{"id": "x", "input": {"email": "a@b.c"}, "output": "bad", "calls": calls}, {"id": "y", "output": "bad"}])
    suite = open_suite(project / "suite.yaml")
    with open_store(project.folder) as store:
        case, notes = case_from_trace(suite, store, "x")
        assert case_from_trace(suite, store, "other") is None
        with pytest.raises(UsageError, match="holds no input"):
            case_from_trace(suite, store, "y")
    assert (case["samples"], case["faults"]) == ({"get_order": 1}, [{"call": "get_order", "fault": "fail", "nth": 1}])
    told = ("search are left out", "get_order varied", "no reply of mail", "were redacted")
    assert all(words in note for words, note in zip(told, notes, strict=True))
