from support.monitored import traces
from support.scripted_model import Broken, ScriptedModel, verdict

POLITE = {"rubric": "The reply is polite."}


def judge(serve, script=lambda asked: verdict("rude" not in asked.said), **more):
    model = ScriptedModel(script)
    return model, {"judge": model.settings(serve, **more)}


def test_rules_see_every_trace_and_the_judge_a_sample(watch, serve):
    model, suite = judge(serve)
    shop = watch(suite, expect=[{"contains": "good"}, POLITE], sample=0.25)
    status = shop.send([{"id": n, "input": "hi", "output": "good"} for n in range(60)])
    assert status["rules"]["graded"] == 60
    assert 7 < status["judged"]["graded"] == status["judged_today"] == len(model.asked) < 25


def test_a_small_sample_does_not_hide_the_judges_failures(watch, serve):
    shop = watch(judge(serve)[1], expect=[{"contains": "good"}, POLITE], sample=0.05, window=10)
    status = shop.send([{"id": n, "input": "hi", "output": "good and rude"} for n in range(200)])
    assert (status["rules"]["pass_rate"], status["switch"]["state"]) == (1, "stopped")
    assert "judged traces failed" in status["switch"]["reason"]


def test_the_judge_stops_at_the_days_cap_and_what_it_missed_is_no_pass(watch, serve):
    model, suite = judge(serve, price={"input": 10_000, "output": 0})
    shop = watch(suite, expect=[POLITE], max_cost_per_day=3)
    status = shop.send(sent := traces(20))
    assert (len(model.asked), status["judge_cost_today"], status["rules"]["graded"]) == (3, 3, 0)
    assert sorted(shop.trace(trace["id"])["status"] for trace in sent) == ["pass"] * 3 + ["skipped"] * 17
    assert "today's cap" in shop.signals()["budget"]


def test_a_judge_with_no_known_price_is_capped_by_count(watch, serve):
    model, suite = judge(serve)
    watch(suite, expect=[POLITE], max_judged_per_day=4).send(traces(20))
    assert len(model.asked) == 4


def test_a_broken_judge_is_a_signal_and_is_tried_again(watch, serve):
    shop = watch(judge(serve, [Broken(401), verdict(True)])[1], expect=[{"contains": "good"}, POLITE])
    shop.send(traces(1, id="first"))
    assert shop.trace("first")["status"] == "error" and "could not be graded" in shop.signals()["grading"]
    shop.send(traces(1, id="second"))
    assert (shop.trace("second")["status"], shop.state()) == ("pass", "open")
