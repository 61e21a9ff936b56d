"""Creating a suite in a folder of its own, from a prompt and a model or from a webhook's address."""

import re
import shutil
from itertools import count
from typing import Literal

from acerto.model.equality import ascii_lower
from acerto.model.message import say
from acerto.model.secrets import Secrets
from acerto.model.values import Record
from acerto.suite.editing import cases as editing
from acerto.suite.editing.cases import Edit
from acerto.web.agent.form import ModelDraft, with_model
from acerto.web.agent.webhook import WebhookForm, in_short_form, with_webhook
from acerto.web.errors import Conflict, Unprocessable
from acerto.web.workspace.folder import Folder, ServedSuite
from acerto.web.workspace.saving import save
from acerto.web.workspace.secret_rules import NewKeys
from acerto.web.workspace.suite_search import is_searched

_LONGEST_NAME = 80


class SuiteDraft(ModelDraft):
    """The fields of the new-suite form. The model is also the judge; a webhook needs it only for that."""

    name: str = ""
    prompt: str | None = None
    url: str | None = None
    preset: Literal["", "n8n-chat", "openai", "vercel", "ag-ui"] = ""
    webhook: WebhookForm | None = None


def free_name(folder: Folder, typed: str) -> str:
    """The name that was typed, if a suite may take it."""
    name = " ".join(typed.split())
    if not name or len(name) > _LONGEST_NAME or not name.isprintable():
        raise Unprocessable(say("Give the agent a name of up to {n} characters.", n=_LONGEST_NAME))
    if any(entry.name == name for entry in folder.entries()):
        raise Conflict(say("There is already an agent named {name}. Choose another name.", name=name))
    return name


def create_suite(folder: Folder, draft: SuiteDraft) -> ServedSuite:
    name, keys = free_name(folder, draft.name), NewKeys()
    settings = _settings(draft, keys)
    plain = ascii_lower(name)
    stem = "-".join(re.findall(r"[a-z0-9]+", plain)) or "agent"
    homes = (folder.root / f"{stem}{f'-{n}' if n > 1 else ''}" for n in count(1))
    home = next(home for home in homes if not (home.exists() or home.is_symlink()) and is_searched(home.name))
    try:
        home.mkdir()
    except OSError as error:
        raise Unprocessable(say("{path} can't be written: {cause}.", path=home.name, cause=error.strerror)) from None
    file = home / "suite.yaml"
    try:
        edits = keys.edits(folder, home)
        if draft.prompt is not None:
            edits.append(Edit(home / "prompt.md", None, (draft.prompt.rstrip() + "\n").encode(errors="replace")))
        save(
            folder,
            file,
            [*edits, editing.edit_document(file, lambda _: {"suite": name, **settings, "gate": {"strict": True}})],
        )
    except BaseException:
        shutil.rmtree(home)
        raise
    return next(entry for entry in folder.entries() if entry.path == file)


def _settings(draft: SuiteDraft, keys: NewKeys) -> Record:
    if draft.url is None and not (draft.prompt or "").strip():
        raise Unprocessable(say("Write the agent's instructions."))
    if draft.url is not None and draft.prompt is not None:
        raise Unprocessable(say("Give a prompt or a webhook's address, not both."))
    model = with_model({}, draft, keys, Secrets()) if draft.model or draft.url is None else None
    if draft.url is None:
        return {"agent": {"prompt": "prompt.md", **(model or {})}, "judge": model}
    endpoint = {"url": ""} | ({"preset": draft.preset} if draft.preset else {})
    endpoint = with_webhook(endpoint, draft.url.strip(), draft.webhook or WebhookForm(), keys, Secrets())
    agent = {"http": in_short_form(endpoint, None)}
    return {"agent": agent, "judge": model} if model else {"agent": agent}
