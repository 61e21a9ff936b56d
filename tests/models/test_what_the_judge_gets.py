"""The request that a judge is sent, and the edges of reading its answer."""

import json
import re

import pytest

import acerto
from support.scripted_model import Reply, ScriptedModel, verdict
from support.worlds import shop

MEANS = {"means": "It confirms a refund"}


def parts(asked):
    return {name: json.loads(text) for name, text in re.findall(r"<(\w+)-\w+>\n(.*?)\n</", asked.said, re.DOTALL)}


def check_of(project):
    return project.run().cases[0].trials[0].checks[0]


@pytest.fixture
def shown(project, serve):
    def run(agent, case, **suite):
        judge = ScriptedModel([verdict(True)])
        acerto.run({"agent": {"python": agent}, "judge": judge.settings(serve), "cases": [case], **suite})
        return parts(judge.asked[0])

    return run


def test_each_call_is_placed_after_the_message_that_led_to_it(shown):
    def agent(text, ctx):
        ctx.call("create", title=text)
        return f"Made {text}"

    second = {"messages": ["b", "c"], "faults": [{"call": "create", "fault": "drop_write", "nth": 2}], "expect": MEANS}
    seen = shown(agent, {"steps": [{"input": "a"}, second]}, world=shop())
    assert seen["conversation"] == [{"customer": "b"}, {"agent": "Made b"}, {"customer": "c"}]
    assert seen["final_reply"] == "Made c"
    assert [change["fields"]["title"] for change in seen["changes_made_before_this_ledger"]] == ["a"]
    assert [(line["after_customer_message"], line.get("fault"), len(line["changes"])) for line in seen["ledger"]] == [
        (1, None, 1),
        (2, "drop_write", 0),
    ]


def test_calls_that_the_agent_reports_are_marked_as_its_word(shown):
    reply = {"tool_calls": ["refund"], "content": [{"type": "thinking"}, {"type": "text", "text": "Sí"}]}
    seen = shown(lambda _: reply, {"input": "x", "expect": MEANS})
    assert seen["final_reply"]["content"] == [{"type": "text", "text": "Sí"}]
    (line,) = seen["ledger"]
    assert (line["source"], line.keys() & {"changes", "after_customer_message"}) == ("the agent's own report", set())


def test_an_empty_ledger_is_shown_only_where_calls_could_be_seen(shown):
    case = {"input": "x", "expect": MEANS}
    assert (shown(str, case, world=shop())["ledger"], "ledger" in shown(str, case)) == ([], False)


def test_a_real_backends_changes_are_shown(shown):
    rows = []
    hooks = {"reset": {"python": lambda state: rows.clear()}, "snapshot": {"python": lambda: {"rows": list(rows)}}}
    seen = shown(lambda _: rows.append({"id": 1}), {"input": "x", "expect": MEANS}, world={"external": hooks})
    assert [change["create"] for change in seen["changes_found_in_the_backend"]] == ["rows"]


def test_accents_reach_the_judge_as_letters_and_the_answers_form_is_closed(judged, project):
    judge = judged([{"reason": "r", "score": 5}], {"helpfulness": True}, "Sí, señora")
    project.run()
    assert "Sí, señora" in judge.asked[0].said
    schema = judge.asked[0].schema
    assert (schema["properties"]["score"]["enum"], schema["additionalProperties"]) == ([1, 2, 3, 4, 5], False)


@pytest.mark.parametrize(("votes", "temperature"), [(1, 0), (2, None)])
def test_one_vote_is_cast_at_temperature_0_and_a_second_run_comes_from_the_cache(judged, project, votes, temperature):
    judge = judged([verdict(True)], judge={"votes": votes})
    assert [check_of(project).detail["cached"] for _ in range(2)] == [False, True]
    assert [asked.body.get("temperature") for asked in judge.asked] == [temperature] * votes


def test_the_check_is_recorded_as_it_was_written(judged, project):
    judged([verdict(False)], MEANS | {"not": True})
    assert check_of(project).detail["check"] == MEANS | {"not": True}


def test_evidence_that_no_model_could_read_is_an_error_and_is_not_sent(judged, project):
    judge = judged([verdict(True)], reply="word " * 900_000)
    assert (check_of(project).reason, judge.asked) == ("the evidence is over 4 MB, too long for a judge.", [])


def test_an_even_split_gives_each_sides_reason(judged, project):
    judged([verdict(True, "Yes."), verdict(False, "No.")], judge={"votes": 2})
    assert check_of(project).reason == "the judges split evenly. For: Yes. Against: No."


@pytest.mark.parametrize(("ending", "cause"), [("cut_off", "cut off"), ("refused", "it refused")])
def test_a_whole_verdict_in_a_reply_that_ended_badly_does_not_count(judged, project, ending, cause):
    judged([Reply(json.dumps(verdict(True)), ending=ending)])
    check = check_of(project)
    assert (check.status, cause in check.reason) == ("error", True)


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"reason": "Score: 5", "score": 5}, "pass"),
        ({"reason": "Score: 2/5", "score": 5}, "error"),
        ({"reason": "Score: 5", "score": 5, "pass": False}, "error"),
        ({"reason": "r", "score": 4, "pass": False}, "error"),
        ({"reason": "r", "score": 3, "pass": True}, "fail"),
        ({"reason": "r", "score": 3, "pass": False}, "fail"),
        ({"reason": "r", "score": 1}, "fail"),
    ],
)
def test_a_score_counts_only_where_the_rest_of_the_answer_agrees(judged, project, answer, status):
    judged([answer], {"helpfulness": True})
    assert check_of(project).status == status


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ('The field "pass" is yours.', "pass"),
        ('It says "¡Sí!"', "pass"),
        ({"pass": True, "reason": "other"}, "pass"),
        ({"reason": "¡Sí!"}, "pass"),
        ('{"reason": "¡Sí!", "pass": true}', "error"),
    ],
)
def test_only_a_whole_copied_verdict_is_taken_for_a_copy(judged, project, reply, status):
    judged([verdict(True, "¡Sí!")], reply=reply)
    assert check_of(project).status == status


def test_min_lies_on_the_scale(judged, project):
    for least, weak in ((1, True), (2, False), (5, False)):
        judged([{"reason": "r", "score": 5}], {"helpfulness": True, "min": least})
        assert any("can't fail" in warning for warning in project.run().warnings) == weak
    judged([], {"helpfulness": True, "min": 5.5})
    with pytest.raises(acerto.SuiteError, match="from 1 to 5"):
        project.run()


def test_a_judge_with_no_key_stops_the_run_before_the_agent(project):
    called = []
    with pytest.raises(acerto.UsageError, match="key"):
        acerto.run({"agent": {"python": called.append}, "judge": "openai:x", "cases": [{"input": 1, "expect": MEANS}]})
    assert called == []


def test_judged_claims_need_a_judge_and_no_world(project, shown):
    case = {"input": "x", "expect": {"claims_true": True}}
    assert shown(lambda _: {"tool_calls": []}, case)["ledger"] == []
    with pytest.raises(acerto.SuiteError, match="needs a `judge`"):
        acerto.run({"agent": {"python": str}, "world": shop(), "cases": [case]})
    called = []
    with pytest.raises(acerto.UsageError, match="key"):
        acerto.run({"agent": {"python": called.append}, "judge": "openai:x", "cases": [case]})
    assert called == []


def test_a_rubric_of_one_criterion_is_enough(judged, project):
    judged([verdict(True)], {"rubric": ["It confirms a refund"]})
    assert check_of(project).status == "pass"


def test_a_dissent_names_the_judge_who_disagreed(judged, project):
    judged([verdict(True), verdict(True), verdict(False, "No.")], judge={"votes": 3})
    assert check_of(project).reason == "scripted (2 of 3 votes; openai:scripted disagreed: No.)"


def test_a_check_that_asks_no_model_needs_no_calibration(judged, project):
    judge = judged([], {"contains": "refunded"})
    assert (project.run().warnings, judge.asked) == ([], [])


def test_a_negated_check_keeps_the_judges_reason(judged, project):
    judged([verdict(True, "It does.")], MEANS | {"not": True})
    assert check_of(project).reason.endswith("It does.")
