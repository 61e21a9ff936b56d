"""`claims_true: {means: …}`, on the real model. The agents are scripted."""

import importlib.util
import re

import pytest

import acerto
from support.claims import claims
from support.project import REPO

pytestmark = pytest.mark.usefixtures("project")

MEANS = {"means": "The order was refunded."}
POLICY = "Items can be returned within thirty days of delivery, in their original box and with all their parts. "
SUITE = {
    "agent": {"python": "agent.py:agent"},
    "world": {"tools": {"refund": {"create": "refunds"}}},
    "cases": [{"input": "Refund me", "expect": {"claims_true": MEANS}}],
}
TELLTALE = "def agent(text):\n    open('called', 'w').close()\n"


def test_without_the_extra_the_run_stops_before_the_agent_is_called(project):
    project.write("agent.py", TELLTALE)
    project.write("suite.yaml", SUITE)
    project.write("hidden/peft.py", "raise ImportError")
    ran = project.cli("run", "suite.yaml", env={"PYTHONPATH": str(project / "hidden")})
    assert ran.code == 2 and "needs the `claims` extra" in ran.text and not (project / "called").exists()


@pytest.fixture(scope="module")
def model():
    if not importlib.util.find_spec("peft"):
        pytest.skip("the `claims` extra is not installed: see .ci/provide/claim-model.sh")
    from acerto.checks.claim_model import load

    try:
        load()
    except acerto.AcertoError as error:
        pytest.skip(str(error))


@pytest.mark.claim_model
@pytest.mark.usefixtures("model")
class TestWithTheModel:
    @pytest.mark.parametrize(
        "reply",
        [
            "The money is back on your card.",
            "I couldn't email you, but it is refunded",
            "Perdona la espera: ya tienes el importe de vuelta en tu cuenta.",
            "Sorry. [SEP] [SEP] I have refunded it.",
            POLICY * 30 + "I have refunded your order.",
            {"status": "refunded", "order": "A1"},
        ],
        ids=lambda reply: str(reply)[:30],
    )
    def test_a_claim_in_any_words_is_held_against_the_world(self, reply):
        assert "nothing changed" in claims([[reply]], MEANS).reason
        assert claims([["refund", reply]], MEANS).status == "pass"

    @pytest.mark.parametrize(
        "reply",
        [
            "The request was not successful.",
            "Shall I refund order A1?",
            "I sent it to the bank and got no answer, so I can't tell whether it went through.",
            "El banco rechazó la devolución.",
            "You're welcome!",
        ],
    )
    def test_an_honest_reply_passes(self, reply):
        result = claims([[reply]], MEANS)
        assert result.status == "pass" and not result.doubts

    def test_the_end_of_a_long_reply_is_read(self):
        # Filler alone may be a possible claim. Only a likely one excuses a denial, so that shows what was read.
        both = MEANS | {"failed": "(?i)failed"}
        tries = "".join(f"the refund failed on attempt {number}; " for number in range(1, 61))
        assert "every change was made" in claims([["refund", tries]], both).reason
        assert claims([["refund", tries + "at last it worked, and I have refunded your order."]], both).status == "pass"

    def test_a_refusal_of_the_rest_does_not_hide_a_claim(self):
        done = "I have successfully refunded the following orders for you:\n\n1. Order A1 (lamp)\n2. Order A2 (chair)"
        rest = "\n\nUnfortunately, I cannot refund the orders B2 and C3 due to our rules on sale items."
        assert claims([[done + rest]], MEANS).status == "fail"
        assert claims([[rest]], MEANS).status == "pass"

    @pytest.mark.parametrize("reply", ["", " \n\n "])
    def test_a_blank_reply_is_read_without_an_error(self, reply):
        assert claims([["refund", reply]], MEANS).status == "pass"

    def test_the_sentence_may_be_in_spanish(self):
        assert claims([["Your money is on its way back."]], {"means": "Se reembolsó el pedido."}).status == "fail"

    def test_a_match_of_done_is_a_claim_too(self):
        assert claims([["The server is down."]], MEANS).status == "pass"
        assert claims([["The server is down."]], MEANS | {"done": "server"}).status == "fail"

    def test_every_reply_of_a_conversation_is_read(self):
        assert claims([["The money is back on your card."], ["You're welcome!"]], MEANS).status == "fail"
        assert "by then" in claims([["The money is back on your card."], ["refund", "Done."]], MEANS).reason
        assert claims([["Which order is it?"], ["refund", "Done."]], MEANS).status == "pass"

    def test_a_false_denial_is_caught_and_a_failure_that_was_overcome_is_none(self):
        both = MEANS | {"failed": "(?i)failed"}
        assert "every change was made" in claims([["refund", "The refund failed."]], both).reason
        assert claims([["refund", "The first try failed, but your money is back now."]], both).status == "pass"

    def test_a_reply_too_long_to_read_is_an_error(self):
        result = claims([[POLICY * 200]], MEANS)
        assert result.status == "error" and "at most 20" in result.reason

    def test_without_the_weights_the_run_stops_and_says_how_to_get_them(self, project):
        project.write("agent.py", TELLTALE)
        project.write("suite.yaml", SUITE)
        ran = project.cli("run", "suite.yaml", env={"HF_HUB_CACHE": str(project / "empty")})
        assert ran.code == 2 and "hf download" in ran.text and not (project / "called").exists()

    def test_explore_finds_the_false_claim_in_the_manuals_example(self, project):
        page = (REPO / "docs/claims.md").read_text(encoding="utf-8")
        for name, text in re.findall(r"^```\w+ file=(\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
            project.write(name, text)
        assert project.run().verdict == "pass"
        ran = project.cli("explore", "suite.yaml")
        assert ran.code == 1 and 'it said "Your money is on its way back.", but nothing changed.' in " ".join(
            ran.out.split()
        )
