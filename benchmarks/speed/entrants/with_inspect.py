"""Inspect: a solver that calls the agent, the `match` scorer, no model and no display, and its usual log."""

import sys
from functools import cache

import aiohttp
import inspect_ai
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import match
from inspect_ai.solver import Generate, Solver, TaskState, solver

url, concurrency = sys.argv[1], int(sys.argv[2])


@cache
def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


@solver
def triage() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        async with session().post(url, json=state.metadata) as response:
            state.output = ModelOutput.from_content("triage", (await response.json())["status"])
        return state

    return solve


fields = FieldSpec(id="id", input="amount", target="expected", metadata=["amount", "customer"])
task = inspect_ai.Task(csv_dataset("cases.csv", fields), solver=triage(), scorer=match("exact", ignore_case=False))
(log,) = inspect_ai.eval(task, model=None, max_samples=concurrency, display="none", log_realtime=False)
print(f"{round(log.results.scores[0].metrics['accuracy'].value * log.results.completed_samples)} passed")
