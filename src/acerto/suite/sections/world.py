"""Read and validate the `world` section."""

import re
from pathlib import Path

from acerto.model.errors import SuiteError
from acerto.model.message import joined, nearest, say
from acerto.model.state import Collection
from acerto.model.values import Json
from acerto.suite.environment import Environment
from acerto.suite.formats.yaml import KeyPath
from acerto.suite.functions import reference_problem, source_file
from acerto.suite.sections.initial_state import open_state, read_state
from acerto.suite.sections.world_plan import WorldPlan as WorldPlan
from acerto.suite.spec.external import ExternalSpec, Hook, is_url
from acerto.suite.spec.world import URL_ARGUMENT, ToolSpec, WorldSpec
from acerto.suite.validation import Findings

_TOOL_NAME = re.compile(r"(?!\.+$)[A-Za-z0-9_.-]{1,128}")


def read_world(written: Json, folder: Path, env: Environment, found: Findings, unset: Findings) -> WorldPlan | None:
    if isinstance(written, dict):
        expanded = {key for key in ("tools", "external", "services", "hosts") if key in written}
        written = written | {key: env.expand(written[key], ("world", key), unset) for key in expanded}
    spec = found.validate(WorldSpec, written, ("world",))
    if spec is None:
        return None
    plan = WorldPlan(spec, dict(spec.tools), {})
    state, state_path, in_state = open_state(spec.state, folder, ("world", "state"), found)
    if spec.openapi:
        from acerto.suite.openapi.inference import read_api

        try:
            plan.api = read_api(folder / spec.openapi, spec.openapi, list(state) if isinstance(state, dict) else [])
        except SuiteError as error:
            found.problems += error.problems
            return None
        plan.tools = {operation.name: operation.tool for operation in plan.api.operations} | plan.tools
        plan.base |= plan.api.collections
        plan.files.append(folder / spec.openapi)
    _apply_api_settings(plan, found)
    plan.base |= read_state(state, folder, state_path, in_state, plan.base)
    for name, tool in plan.tools.items():
        # Where a real backend's state is judged, a real write leaves no record of its own.
        keeps_records = tool.kind == "action" or (tool.real == "write" and not spec.external)
        if collection := tool.create or (name if keeps_records else None):
            plan.base.setdefault(collection, Collection(collection, {}))
    _declare_columns(plan, found)
    for name, tool in spec.tools.items():
        _check_tool(name, tool, plan, found)
        _check_schemas(name, tool, found)
        _add_function(tool.python, ("world", "tools", name), plan, folder, found)
        _add_function(tool.wrap, ("world", "tools", name, "wrap"), plan, folder, found)
    if spec.external:
        _check_external(spec.external, plan, folder, found)
    if spec.services or spec.hosts:
        from acerto.suite.sections.services import add_services

        add_services(plan, folder, found)
    for name, service in spec.services.items():
        _check_reset(service.reset, ("world", "services", name, "reset"), plan, folder, found)
    return plan


def _declare_columns(plan: WorldPlan, found: Findings) -> None:
    for name, columns in plan.spec.columns.items():
        if name in plan.base:
            plan.base[name].columns = columns
        else:
            missing = say("the world has no collection `{name}`.", name=name)
            found.problem(("world", "columns", name), joined([missing, nearest(name, plan.base)]))


def _apply_api_settings(plan: WorldPlan, found: Findings) -> None:
    """`idempotency` and `defaults` say of a whole API what its description leaves out."""
    spec, api = plan.spec, plan.api
    if api is None:
        for key in ("idempotency", "defaults"):
            if getattr(spec, key):
                found.problem(("world", key), say("`{key}` is for a world with `openapi`.", key=key))
        return
    for operation in api.operations:
        tool = plan.tools[operation.name]
        writes = operation.endpoint.method != "GET" and not tool.reads_only
        if spec.idempotency and writes and (tool is operation.tool or "idempotency" not in tool.model_fields_set):
            tool.idempotency = spec.idempotency
        operation.defaults |= spec.defaults.get(operation.tool.create or "", {})
    created = {operation.tool.create for operation in api.operations if operation.tool.create}
    for name in spec.defaults:
        if name not in created:
            missing = say("no operation creates records in `{name}`.", name=name)
            found.problem(("world", "defaults", name), joined([missing, nearest(name, sorted(created))]))


def _check_tool(name: str, tool: ToolSpec, plan: WorldPlan, found: Findings) -> None:
    path = ("world", "tools", name)
    if not _TOOL_NAME.fullmatch(name):
        found.problem(path, say("a tool's name has only letters, digits, `_`, `.` and `-`."))
    if tool.collection and tool.collection not in plan.base:
        missing = say("the world has no collection `{name}`.", name=tool.collection)
        found.problem(path, joined([missing, nearest(tool.collection, plan.base)]))
    if tool.batch and (tool.batch not in plan.tools or plan.tools[tool.batch].batch):
        singles = [other for other, spec in plan.tools.items() if not spec.batch]
        missing = say("the world has no single tool `{name}`.", name=tool.batch)
        found.problem(path, joined([missing, nearest(tool.batch, singles)]))
    elif tool.batch and plan.tools[tool.batch].real:
        found.problem(path, say("`batch` needs a simulated tool, and `{name}` is a real one.", name=tool.batch))
    if tool.http and not is_url(tool.url):
        found.problem((*path, "http"), say("write `http` as a URL, or as `METHOD URL`."))
    elif tool.kind == "http" and URL_ARGUMENT.search(re.split(r"[/?]", tool.url.split("//", 1)[-1])[0]):
        found.problem((*path, "http"), say("an argument can't be part of the host: the agent could pick any server."))
    if tool.headers and not tool.http:
        found.problem((*path, "headers"), say("only an `http` tool takes `headers`."))
    if tool.idempotent and tool.real != "write" and tool.kind != "action":
        found.problem((*path, "idempotent"), say("only a tool with `real: write` or `action` takes `idempotent`."))
    if tool.rules and tool.real:
        found.problem((*path, "rules"), say("a real tool keeps its own rules, so it takes no `rules`."))
    elif tool.rules and (tool.reads_only or tool.delete):
        found.problem((*path, "rules"), say("`rules` are for a tool that writes a record, and this one doesn't."))


def _check_schemas(name: str, tool: ToolSpec, found: Findings) -> None:
    if not tool.rules and not tool.parameters:
        return
    from acerto.model.schemas import schema_problem, unknown_keyword

    path = ("world", "tools", name)
    for field, schema in tool.rules.items():
        if problem := schema_problem(schema) or unknown_keyword(schema):
            found.problem((*path, "rules", field), joined([f"`{field}`", problem]))
    if tool.parameters:
        problem = schema_problem(tool.parameters)
        if not problem and (tool.parameters.get("type", "object") != "object" or unknown_keyword(tool.parameters)):
            problem = say("must describe an object, such as `{{properties: {{id: {{type: string}}}}}}`.")
        if problem:
            found.problem((*path, "parameters"), joined(["`parameters`", problem]))


def _add_function(reference: str | None, path: KeyPath, plan: WorldPlan, folder: Path, found: Findings) -> None:
    if reference and (problem := reference_problem(reference, folder)):
        found.problem(path, problem)
    elif reference and (file := source_file(reference, folder)) and file.is_file():
        plan.files.append(file)


def _check_external(external: ExternalSpec, plan: WorldPlan, folder: Path, found: Findings) -> None:
    path = ("world", "external")
    _add_function(external.snapshot.python, (*path, "snapshot"), plan, folder, found)
    _check_reset(external.reset, (*path, "reset"), plan, folder, found)


def _check_reset(reset: Hook | None, path: KeyPath, plan: WorldPlan, folder: Path, found: Findings) -> None:
    if reset:
        _add_function(reset.python, path, plan, folder, found)
        if reset.script and reset.script.endswith(".sql"):
            if (file := folder / reset.script).is_file():
                plan.files.append(file)
            else:
                found.problem((*path, "script"), say("no such file (looked for {path}).", path=str(file)))
