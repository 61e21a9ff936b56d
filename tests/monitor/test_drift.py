import random
import runpy
import statistics
import time

import pytest

from support.monitored import traces
from support.project import REPO
from support.servers import wait_until

USUAL = {"seconds": 1, "cost": 0.01, "calls": ["look_up"]}


def test_the_simulation_meets_its_stated_rates():
    simulation, rng = runpy.run_path(str(REPO / "benchmarks" / "drift.py")), random.Random(1)
    assert simulation["false_alarms"](rng, 0.95, monitors=10) <= 1
    assert statistics.median(simulation["delays"](rng, 0.95, 0.80, healthy=2000, monitors=150)) <= 100


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"output": "bad"}, "pass_rate", "from 100% to 0%"),
        ({"error": "timeout"}, "errors", "from 0% to 100%"),
        ({"seconds": 9}, "latency", "100% of traces take over 1.25 s"),
        ({"cost": 0.5}, "cost", "100% of traces cost over"),
        ({"calls": []}, "tools", "`look_up` is in 0% of traces, and was in 100%"),
        ({"calls": ["look_up", "refund"]}, "tools", "`refund` is in 100% of traces, and was in 0%"),
    ],
)
def test_each_kind_of_drift_is_a_signal_that_passes(watch, change, kind, words):
    shop = watch(limit_below=0)
    assert shop.send(traces(150, **USUAL))["signals"] == []
    assert shop.send(traces(20, **{**USUAL, **change}))["switch"]["state"] == "open"
    assert list(shop.signals()) == [kind] and words in shop.signals()[kind]
    assert shop.send(traces(400, **USUAL))["signals"] == []


def test_a_signal_can_limit_the_flow(watch):
    shop = watch(limit_on=["errors"])
    switch = shop.send(traces(100) + traces(20, error="timeout"))["switch"]
    assert switch["state"] == "limited" and "Errors have risen" in switch["reason"]


def test_the_last_run_can_be_the_baseline(watch, project):
    cases = [{"input": {"reply": "good"}, "expected": "good"} for _ in range(100)]
    suite = {"agent": {"recorded": "reply"}, "cases": [{"id": f"c{n}", **case} for n, case in enumerate(cases)]}
    shop = watch(suite, baseline="last_run", limit_below=0)
    assert "baseline" in shop.signals()
    run = project.run().run
    wait_until(lambda: shop.status()["baseline_run"] == run)
    shop.send(traces(10, "bad"))
    assert list(shop.signals()) == ["pass_rate"]


def test_relearning_accepts_a_change(watch, project):
    shop = watch()
    shop.send(traces(100, seconds=1) + traces(20, seconds=9))
    assert "take over 1.25 s" in project.cli("switch", "suite.yaml").out
    project.cli("switch", "suite.yaml", "--relearn")
    assert shop.send(traces(200, seconds=9))["signals"] == []


def test_silence_is_a_signal_and_is_announced_once(watch, serve):
    posts = []

    async def webhook(request):
        posts.append(await request.json())
        return {}

    shop = watch(silent_after=0.01, notify=serve(webhook), notify_signals=True)
    assert shop.signals() == {}
    shop.send(traces(1))
    wait_until(lambda: posts)
    shop.move("stopped")
    wait_until(lambda: len(posts) > 1)
    assert [(post["event"], post.get("signal")) for post in posts] == [("signal", "silent"), ("switch", None)]
    assert shop.signals() == {}


def test_lag_is_a_signal(watch, project, monkeypatch):
    project.write("checks.py", "import time\ndef never(evidence):\n    time.sleep(1000)")
    shop = watch({"timeout": 1000}, expect={"python": "checks.py:never"})
    shop.post(traces(2))
    later = time.time() + 100
    monkeypatch.setattr(time, "time", lambda: later)
    assert "2 traces wait" in shop.signals()["lag"]
