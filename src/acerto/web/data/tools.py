"""A simulated tool, described by what it does and to which table."""

import re
from dataclasses import dataclass

from acerto.model.message import clip, say
from acerto.model.values import Json, Record
from acerto.suite.editing import cases as editing
from acerto.suite.editing.cases import REMOVE, Edit
from acerto.suite.formats.yaml import KeyPath
from acerto.suite.spec.world import RECORD_KINDS
from acerto.suite.suite import Suite
from acerto.web.agent.changes import tools_written
from acerto.web.agent.form import arguments_of, with_arguments
from acerto.web.cases.usage import refuse_if_used
from acerto.web.data.tables import tables_of
from acerto.web.errors import Conflict, NotFound, Unprocessable
from acerto.web.workspace.columns import comma_list
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.saving import revision_of, save
from acerto.web.workspace.secret_rules import typed

# What each kind does, and a hint.
KINDS = {
    "get": (say("Looks up"), say("Finds one row by its id.")),
    "list": (say("Searches"), say("Finds the rows that have the values it is given.")),
    "create": (say("Adds"), say("Adds a row, with a new id.")),
    "update": (say("Changes"), say("Changes some columns of one row.")),
    "delete": (say("Deletes"), say("Removes one row.")),
    "action": (say("Only records"), say("Notes that it was used, as for an email.")),
}
_READS = ("get", "list")
_OWN_KEYS = frozenset({*KINDS, "description", "parameters", "rules", "idempotency", "idempotent", "fails_when"})
# The strictest of the model providers' rules.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass
class ToolForm:
    name: str = ""
    kind: str = "get"
    table: str = ""
    description: str = ""
    # For a tool that only records. The others take their table's columns.
    arguments: str = ""
    idempotency: bool = False
    revision: str = ""


def editable_tools(suite: Suite) -> Record:
    """The tools that the form can change. One that runs code or reaches a real service is never among them."""
    return {name: tool for name, tool in tools_written(suite).items() if tool.keys() <= _OWN_KEYS}


def _find(suite: Suite, name: str) -> Record:
    tool: Record | None = editable_tools(suite).get(name)
    if tool is None:
        raise NotFound(say("There is no tool {name} that can be changed here.", name=clip(name, 60)))
    return tool


def form_of(suite: Suite, name: str) -> ToolForm:
    tool = suite.secrets.mask_json(_find(suite, name))
    kind = next(kind for kind in KINDS if tool.get(kind))
    return ToolForm(
        name=name,
        kind=kind,
        table=tool[kind] if kind in RECORD_KINDS else "",
        description=tool.get("description") or "",
        arguments=", ".join(arguments_of(tool)),
        idempotency=tool.get("idempotency") not in (None, False),
        revision=revision_of(tool),
    )


def save_tool(entry: ServedSuite, was: str | None, form: ToolForm) -> None:
    """Save a new tool, or the one that had the name `was`."""
    with entry.editing:
        digest, suite = editing.file_digest(entry.path), entry.suite()
        old, saved = ({}, ToolForm(kind="")) if was is None else (_find(suite, was), form_of(suite, was))
        if form.revision != saved.revision:
            raise Conflict(say("Someone else changed this tool after you opened it. Save again to put yours over it."))
        keys: dict[KeyPath, Json] = {("world", "tools", form.name): _written(suite, old, saved, form)}
        if form.name != was:
            if not _NAME.fullmatch(form.name):
                raise Unprocessable(say("Name the tool with letters, digits and _, with no spaces or accents."))
            if suite.world and form.name in suite.world.tools:
                raise Unprocessable(say("Two tools have the same name. Rename one."))
        if was not in (None, form.name):
            refuse_if_used(suite, saved.name, "tool")
            keys["world", "tools", saved.name] = REMOVE
        save(entry.folder, entry.path, [editing.set_keys(entry.path, keys, digest)])
    entry.close_chats()


def _written(suite: Suite, old: Record, saved: ToolForm, form: ToolForm) -> Record:
    if form.kind not in KINDS:
        raise Unprocessable(say("Choose what the tool does."))
    if form.kind != "action" and form.table not in tables_of(suite):
        raise Unprocessable(say("Choose the tool's table. If there is none yet, add it under Data first."))
    tool = dict(old)
    does = True if form.kind == "action" else typed(form.table, old.get(form.kind), suite.secrets)
    if old.get(form.kind) != does:
        # Its arguments and rules were those of another job.
        tool = {form.kind: does} | {key: old[key] for key in ("description", "idempotency", "fails_when") if key in old}
    if form.description != saved.description:
        tool["description"] = typed(form.description, "", suite.secrets) or REMOVE
    arguments = comma_list(form.arguments)
    if form.kind == "action" and arguments != arguments_of(tool):
        tool["parameters"] = with_arguments(tool, typed(arguments, [], suite.secrets))
    if (form.idempotency and form.kind not in _READS) != saved.idempotency:
        tool["idempotency"] = REMOVE if saved.idempotency else True
    return {key: value for key, value in tool.items() if value is not REMOVE}


def delete_tool(entry: ServedSuite, name: str) -> list[Edit]:
    with entry.editing:
        digest, suite = editing.file_digest(entry.path), entry.suite()
        _find(suite, name)
        refuse_if_used(suite, name, "tool")
        edits = [editing.set_keys(entry.path, {without_last(suite, ("tools", name)): REMOVE}, digest)]
        save(entry.folder, entry.path, edits)
    return edits


def without_last(suite: Suite, keys: tuple[str, ...]) -> KeyPath:
    """The place to remove for these keys of the world: theirs, or that of the parents which hold nothing else."""
    path, parents = ("world", *keys), [suite.settings.world, tools_written(suite)][: len(keys)]
    while parents and len(parents.pop()) == 1:
        path = path[:-1]
    return path
