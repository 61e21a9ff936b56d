"""The agent form: its fields, and how they map to a suite's keys."""

from typing import Any

from msgspec import Struct

from acerto.llm.catalogue import SUGGESTED_MODELS
from acerto.model.message import say
from acerto.model.secrets import Secrets
from acerto.model.values import Json, Record
from acerto.web.agent.webhook import KEYS as WEBHOOK_KEYS
from acerto.web.agent.webhook import WebhookForm, in_short_form, with_webhook
from acerto.web.errors import Forbidden, Unprocessable
from acerto.web.workspace.secret_rules import NO_KEY, NewKeys, refuse_to_carry, refuse_to_carry_headers, typed

_PLAIN_TOOL_KEYS = frozenset({"action", "sample", "description", "parameters"})


class ModelDraft(Struct, forbid_unknown_fields=True):
    model: str | None = None
    base_url: str | None = None
    # Only ever taken in.
    api_key: str | None = None


class ToolDraft(Struct, forbid_unknown_fields=True):
    """A simulated tool. With no sample it is an action, which records its arguments."""

    name: str
    description: str = ""
    arguments: list[str] = []
    sample: Any = None


class AgentForm(ModelDraft):
    """The fields of the agent editor. None leaves a field as it is; none can name a file, function or command."""

    prompt: str | None = None
    vars: dict[str, Any] | None = None
    tools: list[ToolDraft] | None = None
    url: str | None = None
    version: str | None = None
    judge: ModelDraft | None = None
    run_on_save: bool | None = None
    alert_below: float | None = None
    revision: str | None = None
    webhook: WebhookForm | None = None
    # Seconds for each test.
    timeout: float | None = None


def as_mapping(written: Json, key: str) -> Record:
    """Expand a judge or a webhook from its short form to a mapping."""
    return {key: written} if isinstance(written, str) else written or {}


def read_model(written: Record) -> ModelDraft:
    return ModelDraft(written.get("model") or "", written.get("base_url") or "")


def _is_plain(tool: Record) -> bool:
    return tool.keys() <= _PLAIN_TOOL_KEYS and (tool.get("action") or tool.get("sample") is not None)


def arguments_of(tool: Record) -> list[str]:
    return list((tool.get("parameters") or {}).get("properties") or ())


def with_arguments(tool: Record, arguments: list[str]) -> Record:
    """The tool's `parameters` with just these arguments. One that it had keeps its schema."""
    schema: Record = tool.get("parameters") or {"type": "object"}
    known = schema.get("properties") or {}
    schema = schema | {"properties": {each: known.get(each, {"type": "string"}) for each in arguments}}
    if "required" in schema:
        schema["required"] = [each for each in schema["required"] if each in arguments]
    return schema


def read_tools(written: Record) -> list[ToolDraft]:
    return [
        ToolDraft(name, tool.get("description") or "", arguments_of(tool), tool.get("sample"))
        for name, tool in written.items()
        if _is_plain(tool)
    ]


def unshown(agent: Record, tools: Record) -> Record:
    """List the settings and tools that the form has no field for."""
    settings = {**agent, **as_mapping(agent.get("http"), "url")}
    others = {name: tool for name, tool in tools.items() if "prompt" not in agent or not _is_plain(tool)}
    return {
        key: value
        for key, value in settings.items()
        if key not in ("http", *WEBHOOK_KEYS, *AgentForm.__struct_fields__)
    } | others


def _without_empty(settings: Record, written: Record) -> Record:
    return {key: v for key, v in settings.items() if v not in (None, "", {}) or (key in written and written[key] == v)}


def address_of(model: Record) -> tuple[str, str]:
    """Where a model's requests go: the provider, and the server if one is named."""
    return model.get("model", "").partition(":")[0], model.get("base_url") or ""


def with_model(written: Record, draft: ModelDraft, keys: NewKeys, secrets: Secrets) -> Record:
    """Apply the model's fields to its settings. A stored key is never sent to a new address."""
    new = written | {key: typed(getattr(draft, key), written.get(key) or "", secrets) for key in ("model", "base_url")}
    if not new["model"]:
        raise Unprocessable(say("Choose a model, such as {model}.", model=SUGGESTED_MODELS[0]))

    if draft.api_key:
        new["api_key"] = keys.reference(draft.api_key)
    if address_of(new) != address_of(written):
        refuse_to_carry({key: v for key, v in new.items() if key in ("model", "vars", "headers", "params")}, secrets)
        if new["base_url"]:
            refuse_to_carry_headers()
        if not draft.api_key and written.get("api_key") not in (None, NO_KEY):
            raise Forbidden(
                say("The saved key is never sent to a new address. Type the key for that address, or the word none.")
            )
        new["api_key"] = new["api_key"] if draft.api_key else NO_KEY if new["base_url"] else None
    return _without_empty(new, written)


def with_agent(kind: str, written: Record, draft: AgentForm, keys: NewKeys, secrets: Secrets) -> Record:
    of_prompt = (draft.prompt, draft.model, draft.base_url, draft.api_key, draft.vars, draft.tools)
    if (kind != "prompt" and any(value is not None for value in of_prompt)) or (
        kind != "http" and (draft.url or draft.webhook)
    ):
        raise Forbidden(say("The kind of an agent, and an agent that is a program, can only be changed in its files."))
    new = written | {"version": typed(draft.version, written.get("version") or "", secrets)}
    if kind == "prompt":
        if draft.vars is not None:
            old = written.get("vars") or {}
            new["vars"] = {name: typed(value, old.get(name), secrets) for name, value in draft.vars.items()}
        new = with_model(new, draft, keys, secrets)
    if kind == "http":
        endpoint = as_mapping(written["http"], "url")
        endpoint = with_webhook(endpoint, draft.url, draft.webhook or WebhookForm(), keys, secrets)
        new["http"] = in_short_form(endpoint, written["http"])
    return _without_empty(new, written)


def with_tools(written: Record, drafts: list[ToolDraft], secrets: Secrets) -> Record:
    """Apply the form's tools to the suite's. Kinds of tool that the form can't show stay as they are."""
    named = {draft.name: draft for draft in drafts}
    others = {name for name, tool in written.items() if not _is_plain(tool)}
    if len(named) < len(drafts) or others & named.keys():
        raise Unprocessable(say("Two tools have the same name. Rename one."))
    tools = {name: tool for name, tool in written.items() if name in others or name in named}
    for name, draft in named.items():
        old = written.get(name, {})
        sample = None if draft.sample is None else typed(draft.sample, old.get("sample"), secrets)
        tool = old | {"description": typed(draft.description, old.get("description") or "", secrets)}
        tool |= {"sample": sample, "action": True if sample is None else None}
        if draft.arguments != arguments_of(old):
            tool["parameters"] = with_arguments(old, typed(draft.arguments, [], secrets))
        tools[name] = _without_empty(tool, old) | ({} if sample is None else {"sample": sample})
    return tools
