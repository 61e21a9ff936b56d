"""Running each message once, and writing what happened as a suite."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from acerto.agents.agent import Agent, Conversation
from acerto.importers.adopt.target import Target, Tool
from acerto.model.case import CheckData
from acerto.model.errors import UsageError
from acerto.model.trial import Trial
from acerto.model.values import Json, Record, as_text, parse_json, shown
from acerto.report.wording import one_line
from acerto.runner.open_suite import open_suite
from acerto.runner.options import Options
from acerto.runner.trial.local_executor import open_local_executor, resources_for
from acerto.studies.check_proposals import calls_made, changes_made, prose_fields
from acerto.suite.editing.yaml import entry
from acerto.suite.spec.world import ToolSpec
from acerto.world.kinds import TOOLS
from acerto.world.tool import Tool as WorldTool

_ANSWERED = {"matches": r"\S"}
_ANSWER_FIELDS = ("output", "answer", "reply", "response", "text", "content", "message", "result", "respuesta")
_HEAD = """\
# Written by `acerto adopt`. Each case says what the agent did once, which may not be what it should do.
"""
_TOOLS_HEAD = """\
  # Whether a tool reads or writes is a guess from its name. Check each line:
  #   real: read     it runs
  #   real: write    it runs, and each call is a write
  #   sample: …      it doesn't run, and this is its reply
  #   action: true   it doesn't run, and each call is recorded as a write
  # Add `idempotent: true` to a write that is harmless to repeat, such as setting an address.
"""
_SERVICES_HEAD = """\
  # Reads are passed on to a service. Writes are only recorded, unless it has `real: write`.
  # A POST or an MCP tool that only reads goes in its `reads`.
"""
_WORLD_HEADS = {"tools": _TOOLS_HEAD, "services": _SERVICES_HEAD}


@dataclass
class Adoption:
    target: Target
    # The names of the tools that really run. With `all_real`, so do those that first show in mid-run.
    real: set[str]
    all_real: bool
    inputs: list[Json]
    timeout: float | None
    trials: list[Trial] = field(default_factory=list)
    # The trials in which the agent paused for approval.
    paused: set[str] = field(default_factory=set)

    async def run(self) -> None:
        cases = [{"input": input, "approve": True, "expect": _ANSWERED} for input in self.inputs]
        # A framework's agent needs a world even with no tool in sight, for those that first show in mid-run.
        suite = open_suite({**self._settings(always_world=self.target.is_framework), "cases": cases})
        resources = resources_for(suite, None, Options(timeout=self.timeout))
        async with open_local_executor(suite, suite.agent(), resources) as executor:
            executor.agent = _Watched(executor.agent, self)
            for number, case in enumerate(suite.cases, 1):
                self.trials.append(await executor.trial(case, f"adopt.{number}.1"))

    def add_tool(self, name: str) -> WorldTool:
        """For a tool that first shows in mid-run, such as an MCP server's."""
        tool = Tool(name)
        if tool not in self.target.tools:
            self.target.tools.append(tool)
        spec = ToolSpec.model_validate(tool.settings(self.all_real))
        return TOOLS[spec.kind](name, spec, {}, Path.cwd(), {})

    def _settings(self, always_world: bool = False) -> Record:
        agent, tools = dict(self.target.agent), {}
        for tool in self.target.tools:
            settings = tool.settings(self.all_real or tool.name in self.real)
            if tool.hosted and settings["real"] == "write":
                agent["real"] = "write"
            else:
                tools[tool.name] = settings
        real = {"real": "write"} if self.all_real else {}
        services = {name: settings | real for name, settings in self.target.services.items()}
        parts = {"tools": tools, "services": services, "hosts": self.target.hosts}
        world = {key: part for key, part in parts.items() if part}
        return {"agent": agent} | ({"world": world or {"tools": {}}} if world or always_world else {})

    def as_yaml(self) -> str:
        settings, answer = self._settings(), self._answer_field()
        if answer:
            settings["agent"]["http"] = settings["agent"]["http"] | {"output": f"$.{answer}"}
        world = settings.get("world", {})
        text = f"{_HEAD}{entry('agent', settings['agent'], 0, spread=True)}\n"
        text += "\nworld:\n" if world else ""
        for key, part in world.items():
            text += f"{_WORLD_HEADS.get(key, '')}  {entry(key, part, 2, spread=True)}\n"
        text += f"\ntimeout: {self.timeout:g}\n" if self.timeout else ""
        text += "\ngate: {strict: true}\n\ncases:\n"
        ids: set[str] = set()
        for input, trial in zip(self.inputs, self.trials, strict=True):
            output = trial.output[answer] if answer and trial.answered else trial.output
            case = {"id": _new_id(input, ids), "input": input} | ({"approve": True} if trial.id in self.paused else {})
            if trial.answered:
                comment = f"It said: {shown(output, 200)}"
                case["expect"] = _checks(trial, output, world)
            else:
                comment = f"It gave no answer, so this case is not active: {trial.error}"
                case |= {"active": False, "expect": [_ANSWERED]}
            text += f"  # {one_line(comment)}\n  {entry(None, case, 2, spread=True)}\n"
        return text

    def _answer_field(self) -> str | None:
        """Where every reply from a URL has its text, if that is plain to see."""
        replies = [trial.output for trial in self.trials if trial.answered]
        if "http" not in self.target.agent or not replies or not all(isinstance(reply, dict) for reply in replies):
            return None
        return next((name for name in _ANSWER_FIELDS if all(isinstance(r.get(name), str) for r in replies)), None)


class _Watched:
    """The agent, with its late tools added to the world and its pauses noted."""

    def __init__(self, agent: Agent, adoption: Adoption) -> None:
        self._agent = agent
        self._adoption = adoption

    async def reply(self, input: Json, conversation: Conversation) -> Json:
        if conversation.session and self._adoption.target.is_framework:
            conversation.session.world.find_tool = self._adoption.add_tool
        try:
            return await self._agent.reply(input, conversation)
        finally:
            if getattr(conversation.memory.get("chat"), "paused", False):
                self._adoption.paused.add(conversation.trial_id)


def as_input(message: str) -> Json:
    """A JSON object is given to the agent as an object, and anything else as text."""
    if not message.strip():
        raise UsageError("`--say` needs a message.")
    try:
        value = parse_json(message)
    except ValueError:
        return message
    return value if isinstance(value, dict) else message


def _new_id(input: Json, taken: set[str]) -> str:
    plain = unicodedata.normalize("NFKD", as_text(input).lower()).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall(r"[a-z0-9]+", plain)[:5])[:40] or "case"
    id = next(id for n in range(1, len(taken) + 2) if (id := stem if n == 1 else f"{stem}-{n}") not in taken)
    taken.add(id)
    return id


def _checks(trial: Trial, output: Json, world: Record) -> list[CheckData]:
    # Hand-offs are in the ledger too, and are no tools of the world.
    tools = () if "services" in world else world.get("tools", ())
    called = [name for name in (calls_made([trial]) or {}).get("calls", ()) if not tools or name in tools]
    checks: list[CheckData] = [{"calls": called}] if called else []
    if world and (changes := changes_made([trial], leave_out=prose_fields(trial))):
        checks.append(changes)
    if called:
        return checks
    # A short answer is likely a label or a value. A model words a long one anew each time.
    return [*checks, {"equals": output} if len(as_text(output).split()) <= 3 else _ANSWERED]
