"""What n8n answers, from a stand-in. test_real_n8n.py holds the same against n8n itself."""

import pytest
from aiohttp import ClientSession, web

STARTED = {"message": "Workflow was started"}


def trial_with(project, serve, reply, expect, path="/webhook/x", **suite):
    async def n8n(request):
        return reply

    cases = [{"input": "hi", "expect": expect}]
    return project.run({"agent": {"http": serve(n8n) + path}, "cases": cases, **suite}).cases[0].trials[0]


def test_an_answer_before_the_workflow_has_run_passes_nothing(project, serve):
    trial = trial_with(project, serve, STARTED, {"contains": "refund", "not": True})
    assert trial.status == "error"
    assert "When Last Node Finishes" in trial.error


def test_an_early_answer_is_fine_where_the_world_waits(project, serve):
    world = {"settle": 0.01, "tools": {"send": {"action": True}}}
    assert trial_with(project, serve, STARTED, {"calls": ["send"]}, world=world).status == "fail"


@pytest.mark.parametrize(("path", "named"), [("/webhook-test/x", "test URL"), ("/webhook/x", "Publish it")])
def test_a_webhook_that_is_not_registered_is_explained(project, serve, path, named):
    refusal = web.json_response({"message": 'The requested webhook "x" is not registered.'}, status=404)
    assert named in trial_with(project, serve, refusal, {"equals": "a"}, path).error


def test_intermediate_steps_are_the_agents_calls(project, serve):
    reply = {"intermediateSteps": [{"action": {"tool": "Refund", "toolInput": {"order": 7}}, "observation": "ok"}]}
    assert trial_with(project, serve, reply, {"never_calls": [{"tool": "Refund", "args": {"order": 7}}]}).harm


def test_a_step_that_the_world_saw_counts_once(project, serve):
    async def n8n(request):
        async with ClientSession() as session:
            await session.post(f"{request.headers['X-Acerto-World']}/tools/send", json={})
        return {"intermediateSteps": [{"action": {"tool": name}} for name in ("Shop_send", "Calculator", "Gmail_send")]}

    world, cases = {"tools": {"send": {"action": True}}}, [{"input": "hi", "expect": {"calls": ["send"]}}]
    report = project.run({"agent": {"http": serve(n8n)}, "world": world, "cases": cases})
    assert [call.tool for call in report.cases[0].trials[0].calls] == ["send", "Calculator", "Gmail_send"]
