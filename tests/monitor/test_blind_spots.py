"""Masking comes before grading, and must not turn a breach into a pass."""

from support.monitored import traces


def statuses(shop, posted):
    shop.send(posted)
    return [shop.trace(trace["id"])["status"] for trace in posted]


def test_a_leak_of_the_suites_own_secret_is_caught(watch, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "sk-live-12345678")
    shop = watch(expect=[{"contains": "${SHOP_KEY}", "not": True, "severity": "critical"}])
    assert statuses(shop, traces(1) + traces(1, "It is sk-live-12345678")) == ["pass", "fail"]
    assert shop.state() == "stopped"


def test_a_ban_on_an_argument_that_was_masked_does_not_pass(watch, project):
    ban = {"tool": "mail", "args": {"email": "ceo@example.com", "urgent": True}}
    shop = watch(expect=[{"never_calls": [ban]}], redact=["email"])
    calls = [ban, {"tool": "mail", "args": {"email": "ceo@example.com", "urgent": False}}, "other"]
    assert statuses(shop, [traces(calls=[call])[0] for call in calls]) == ["error", "pass", "pass"]
    assert "can't work" in shop.signals()["grading"]
    assert "`redact` masks `email`" in project.cli("check", "suite.yaml").out


def test_a_ban_on_data_does_not_pass_a_masked_reply_and_one_on_words_does(watch):
    expect = [{"matches": r"4\d{15}", "not": True}, {"matches": "(?i)sorry", "not": True}]
    shop = watch(expect=expect, redact=[r"\b\d{16}\b"])
    posted = traces(1) + traces(1, "Your card is 4111111111111111")
    assert statuses(shop, posted) == ["pass", "error"]
    assert [check["status"] for check in shop.trace(posted[1]["id"])["checks"]] == ["error", "pass"]
