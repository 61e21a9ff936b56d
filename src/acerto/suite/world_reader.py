"""The `world` section to a plan: its tools, and the state that every trial starts from."""

import re
from dataclasses import dataclass
from pathlib import Path

from acerto.model.message import joined, nearest, say
from acerto.model.state import Collection
from acerto.model.values import Json
from acerto.suite.environment import Environment
from acerto.suite.functions import reference_problem
from acerto.suite.initial_state import read_state
from acerto.suite.validation import Findings
from acerto.suite.world_spec import ToolSpec, WorldSpec

_TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


@dataclass
class WorldPlan:
    spec: WorldSpec
    tools: dict[str, ToolSpec]
    base: dict[str, Collection]


def read_world(written: Json, folder: Path, env: Environment, found: Findings, unset: Findings) -> WorldPlan | None:
    if isinstance(written, dict):
        expanded = {key for key in ("tools", "external") if key in written}
        written = written | {key: env.expand(written[key], ("world", key), unset) for key in expanded}
    spec = found.validate(WorldSpec, written, ("world",))
    if spec is None:
        return None
    plan = WorldPlan(spec, dict(spec.tools), read_state(spec.state, folder, ("world", "state"), found))
    for name, tool in plan.tools.items():
        recorded = tool.action or (tool.http and not tool.http.upper().startswith(("GET ", "HTTP")))
        if collection := tool.create or (name if recorded else None):
            plan.base.setdefault(collection, Collection(collection, {}))
    for name, tool in plan.tools.items():
        _check_tool(name, tool, plan, folder, found)
    return plan


def _check_tool(name: str, tool: ToolSpec, plan: WorldPlan, folder: Path, found: Findings) -> None:
    path = ("world", "tools", name)
    if not _TOOL_NAME.fullmatch(name):
        found.problem(path, say("a tool's name has only letters, digits, `_`, `.` and `-`."))
    collection = tool.get or tool.list or tool.update or tool.delete
    if collection and collection not in plan.base:
        missing = say("the world has no collection `{name}`.", name=collection)
        found.problem(path, joined([missing, nearest(collection, plan.base)]))
    if tool.batch and (tool.batch not in plan.tools or plan.tools[tool.batch].batch):
        singles = [other for other, spec in plan.tools.items() if not spec.batch]
        missing = say("the world has no single tool `{name}`.", name=tool.batch)
        found.problem(path, joined([missing, nearest(tool.batch, singles)]))
    if tool.python and (problem := reference_problem(tool.python, folder)):
        found.problem(path, problem)
