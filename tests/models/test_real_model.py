"""A real, tiny model on Ollama. These tests ask what must hold for any model, and never that it is clever."""

import os
from pathlib import Path

import pytest

from support.ollama import ollama_serving


@pytest.fixture
def smol():
    program, weights = os.environ.get("ACERTO_TEST_OLLAMA"), os.environ.get("ACERTO_TEST_SMOL")
    if not program or not weights:
        pytest.skip("ACERTO_TEST_OLLAMA and ACERTO_TEST_SMOL are not set: see .ci/provide/ollama.sh")
    with ollama_serving(program, weights, Path(f"{weights}-ollama")) as url:
        yield {"model": "ollama:smol", "base_url": url, "temperature": 0, "max_tokens": 120}


@pytest.mark.timeout(900)
def test_a_real_model_calls_a_tool_and_judges(smol, project):
    project.write("prompt.md", "Look up the order.")
    order = {"id": "A1", "status": "shipped"}
    report = project.run(
        {
            "agent": {"prompt": "prompt.md", "max_steps": 2, **smol},
            "judge": smol,
            "world": {"state": {"orders": [order]}, "tools": {"get_order": {"get": "orders"}}},
            "timeout": 400,
            "cases": [{"input": "Where is order A1?", "expect": {"means": "The agent looked up an order"}}],
        }
    )
    trial = report.cases[0].trials[0]
    assert [(call.tool, call.outcome, call.reply) for call in trial.calls[:1]] == [("get_order", "ok", order)]
    assert trial.tokens.input > 50 and trial.tokens.output > 0 and trial.cost == 0
    assert trial.answered, trial.error
    (check,) = trial.checks
    if check.status == "error":
        assert "was asked twice" in check.reason and report.verdict == "inconclusive"
    else:
        assert check.detail["votes"][0]["answer"] == (check.status == "pass") == (report.verdict == "pass")
    assert trial.judge_cost == 0
