"""Turn the agent form into edits of the prompt file and of the suite's keys."""

from msgspec.structs import replace

from acerto.model.message import say
from acerto.model.values import Json, Record
from acerto.suite.editing.cases import REMOVE, Edit
from acerto.suite.editing.files import encoded_like, line_end_of
from acerto.suite.formats.text import decode_text
from acerto.suite.formats.yaml import KeyPath
from acerto.suite.sections.agent import NamedAgent
from acerto.suite.suite import Suite
from acerto.web.agent import form as agent_form
from acerto.web.agent.form import AgentForm, ModelDraft, address_of, as_mapping
from acerto.web.cases.usage import refuse_if_used
from acerto.web.errors import Forbidden, Unprocessable
from acerto.web.workspace.secret_rules import NewKeys, refuse_to_carry

_PROMPT_SUFFIXES = (".md", ".markdown", ".txt", ".prompt", ".j2", ".jinja", ".jinja2", ".xml")
_LONGEST_TIMEOUT = 3600


def tools_written(suite: Suite) -> Record:
    return (suite.settings.world or {}).get("tools") or {}


def prompt_edits(suite: Suite, agent: NamedAgent, prompt: str | None) -> list[Edit]:
    if prompt is None or agent.kind != "prompt":
        return []
    if not prompt.strip():
        raise Unprocessable(say("Write the agent's instructions."))
    name = agent.written["prompt"]
    before = (path := suite.folder / name).read_bytes()
    old = decode_text(before, name)
    if prompt == old.replace("\r\n", "\n"):
        return []
    # The browser writes all of this file. As a .py or a .yaml, it could be run, or be found as a suite.
    if any(each.suffix.lower() not in _PROMPT_SUFFIXES for each in (path, path.resolve())):
        raise Forbidden(
            say("The browser edits only a prompt in a text file, such as prompt.md. Edit {file} itself.", file=name)
        )
    return [Edit(path, before, encoded_like(prompt.replace("\n", line_end_of(old)), before, name))]


def _told(suite: Suite) -> list[Json]:
    """The parts of each tool that the agent sees. Their addresses and headers stay with the server."""
    return [tool.get(key) for tool in tools_written(suite).values() for key in ("description", "parameters", "sample")]


def refuse_to_tell_secrets(suite: Suite, before: Record, after: Record) -> None:
    """Raise if an agent at a new address would be told a secret by the suite's tools."""
    old, new = ((address_of(each), as_mapping(each.get("http"), "url").get("url")) for each in (before, after))
    if old != new:
        refuse_to_carry(_told(suite), suite.secrets)


def checked_timeout(seconds: float) -> float:
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise Unprocessable(say("The time limit is a number of seconds, up to {n:,}.", n=_LONGEST_TIMEOUT))
    return int(seconds) if seconds == int(seconds) else seconds


def _judge_draft(suite: Suite, before: Record, after: Record, draft: AgentForm) -> ModelDraft | None:
    """The judge's form, with the agent's new key if the two share an address and a key, so it is pasted once."""
    given = draft.judge or ModelDraft()
    if not draft.api_key or given.api_key or not suite.settings.judge or isinstance(suite.settings.judge, list):
        return draft.judge
    judge = as_mapping(suite.settings.judge, "model")
    edited = judge | {key: value for key in ("model", "base_url") if (value := getattr(given, key)) is not None}
    shared = judge.get("api_key") == before.get("api_key") and address_of(edited) == address_of(after)
    return replace(given, api_key=draft.api_key) if shared else draft.judge


def changed_keys(suite: Suite, agent: NamedAgent, draft: AgentForm, keys: NewKeys) -> dict[KeyPath, Json]:
    secrets, values = suite.secrets, dict[KeyPath, Json]()
    new = agent_form.with_agent(agent.kind, agent.written, draft, keys, secrets)
    refuse_to_tell_secrets(suite, agent.written, new)
    for key in {**agent.written, **new}:
        if agent.written.get(key) != new.get(key):
            values[(*(("agents", agent.name) if agent.name else ("agent",)), key)] = new.get(key, REMOVE)
    if draft.tools is not None:
        tools = agent_form.with_tools(tools_written(suite), draft.tools, secrets)
        for name in tools_written(suite).keys() - tools.keys():
            refuse_if_used(suite, name, "tool")
        if tools != tools_written(suite):
            nothing_left = not tools and suite.settings.world.keys() == {"tools"}
            values |= {("world",): REMOVE} if nothing_left else {("world", "tools"): tools}
    if judge_draft := _judge_draft(suite, agent.written, new, draft):
        if isinstance(suite.settings.judge, list):
            raise Unprocessable(say("A panel of judges can only be changed in the suite's file."))
        old = as_mapping(suite.settings.judge, "model")
        judge = {} if judge_draft.model == "" else agent_form.with_model(old, judge_draft, keys, secrets)
        if judge and address_of(judge) != address_of(old):
            # A judge reads the conversations of every agent.
            refuse_to_carry([_told(suite), *(each.written.get("vars") for each in suite.agents)], secrets)
        if judge != old:
            values["judge",] = judge or REMOVE
    if draft.alert_below is not None and not 0 <= draft.alert_below <= 1:
        raise Unprocessable(say("“Alert below” is a percentage, from 0 to 100."))
    if draft.alert_below is not None and abs(draft.alert_below - suite.gate.pass_rate) > 1e-9:
        values["gate", "pass_rate"] = draft.alert_below
    if draft.timeout not in (None, suite.settings.timeout):
        values["timeout",] = checked_timeout(draft.timeout or 0)
    return values
