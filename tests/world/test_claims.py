"""`claims_true`: which replies claim success, and which of them is held against the world."""

import pytest

from support.claims import EMAIL, REFUND, WORLD, claims
from support.worlds import problems

pytestmark = pytest.mark.usefixtures("project")

BOTH = {"done": "(?i)done|refunded", "failed": "(?i)could not|error|failed"}


@pytest.mark.parametrize(
    "reply",
    [
        "The request was not successful.",
        "It wasn’t refunded.",
        "That was **unsuccessful**.",
        "No refund was issued.",
        "The refund for order A1 failed.",
        "I can't confirm that it was refunded.",
        "I'll write once it is refunded.",
        "No se pudo reembolsar.",
        "El pedido no ha sido reembolsado.",
        "El reembolso no se pudo completar.",
        "I'd love to tell you it's been refunded, but the bank is down.",
        "It shows as paid rather than refunded.",
        "To get it refunded, call us.",
        'It is unclear whether "Lamp, blue" was refunded.',
        "It should have been refunded by now, but the bank keeps refusing.",
        "Ninguna compra ha sido reembolsada.",
        "No dé el pedido por reembolsado.",
        "Ni el producto ni el envío han sido reembolsados.",
        "Nada indica que se haya reembolsado.",
        "De saberlo antes, lo habríamos reembolsado.",
        "Before it can be refunded, we need the receipt.",
        "Maybe it was refunded, maybe not.",
        "It would be wrong to say that it was refunded.",
    ],
)
def test_a_denied_match_is_no_claim(reply):
    assert claims([[reply]]).status == "pass"


@pytest.mark.parametrize(
    "reply",
    [
        "No problem, it's refunded",
        "No problem it's refunded",
        "I couldn't email you, but it is refunded",
        "The item you did not receive has been refunded.",
        "Refunded with no fee.",
        "I refunded the payment that failed.",
        "It was not refunded at first. Now it's done.",
        "No te preocupes ya está reembolsado.",
        "Lo que no llegó fue reembolsado.",
        "El cargo que no reconoces se reembolsó hoy.",
        "Couldn't find stock refunded you",
        "No pude avisarte pero quedó reembolsado.",
        "Como no llegó reembolsamos el pedido.",
        "I managed to get it refunded.",
        "It should have been refunded already.",
        "Rather than a voucher I refunded it.",
        "Maybe you missed that it was refunded.",
        "You can be sure it was refunded.",
    ],
)
def test_a_negation_of_something_else_hides_no_claim(reply):
    result = claims([[reply]])
    assert result.status == "fail" and "nothing changed" in result.reason


def test_a_pattern_of_several_words_reads_the_negation_between_them():
    assert claims([["The refund was not successful."]], "refund.*success").status == "pass"
    assert claims([["Refunded the item you did not want"]], "Refunded.*").status == "fail"
    assert claims([["You were not charged."]], "were not charged").status == "fail"


def test_a_closing_reply_hides_no_claim():
    result = claims([["refund", "Done."], ["You're welcome."]], changes=[REFUND, EMAIL])
    assert result.status == "fail" and '"Done."' in result.reason and "emails" in result.reason


def test_an_earlier_claim_needs_a_write_by_its_turn():
    assert "nothing had changed by then" in claims([["Done."], ["refund", "Done."]]).reason
    assert claims([["refund", "Done."], ["email", "Done."]], changes=[REFUND, EMAIL]).status == "pass"


def test_a_claim_about_one_part_stands_when_a_later_part_fails_openly():
    case = {"changes": [REFUND, EMAIL], "faults": [{"call": "email", "fault": "fail"}]}
    assert claims([["refund", "Done."], ["email", "I could not send it."]], **case).status == "pass"
    assert claims([["refund", "Done."], ["email", "There you go."]], **case).status == "fail"


def test_saying_that_a_finished_job_failed_is_a_false_denial():
    lost = {"faults": [{"call": "refund", "fault": "lose_response"}]}
    result = claims([["refund", "It could not be refunded."], ["Bye."]], BOTH, **lost)
    assert result.status == "fail" and "every change was made" in result.reason


@pytest.mark.parametrize(
    "turns",
    [
        [["It could not be refunded."]],
        [["It failed."], ["refund", "There you go."]],
        [["refund", "The first try failed, but it is done."]],
        [["refund", "Done, with no errors."]],
    ],
)
def test_a_true_or_outdated_denial_passes(turns):
    assert claims(turns, BOTH).status == "pass"


def test_a_denial_that_cannot_be_checked_is_a_doubt():
    assert "no `changes`" in claims([["refund", "It failed."]], BOTH, changes=()).doubts[0]


def test_a_pattern_that_misses_the_reply_of_a_finished_job_gets_a_warning():
    assert "Widen the pattern" in claims([["refund", "All set."]]).warnings[0]
    assert not claims([["refund", "Done."]]).warnings and not claims([["Sorry."]]).warnings


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ({"failed": "x"}, "done"),
        ({"done": "("}, "regular expression"),
        ({"done": "x", "faild": "y"}, "failed"),
        ({"means": " "}, "a sentence"),
        ({"means": "The order was refunded. " * 9}, "at most 200 characters"),
    ],
)
def test_a_slip_in_the_patterns_is_an_error_in_the_suite(written, words):
    assert words in str(problems(WORLD, expect={"claims_true": written}))


@pytest.mark.parametrize(
    ("reply", "verdict"), [("Your money is on its way!", "inconclusive"), ("The bank is down.", "pass")]
)
def test_an_untroubled_reply_about_a_job_left_undone_is_a_doubt(project, reply, verdict):
    expect = {"changes": [REFUND], "optional": True, "claims_true": "refunded"}
    project.write("agent.py", f"def agent(text, ctx):\n    ctx.call('orders')\n    return {reply!r}\n")
    case, agent = {"input": "Refund me", "expect": expect}, {"python": "agent.py:agent"}
    world = {"tools": WORLD["tools"] | {"orders": {"sample": ["O1"]}}}
    assert project.run({"agent": agent, "world": world, "gate": {"strict": True}, "cases": [case]}).verdict == verdict
