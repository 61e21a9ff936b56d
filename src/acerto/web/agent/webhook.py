"""A webhook's fields in the agent form, and how they map to the keys under `http`."""

import json
import re

from msgspec import Struct

from acerto.model.jsonpath import json_path
from acerto.model.message import clip, say
from acerto.model.secrets import SECRET_NAME, Secrets
from acerto.model.values import Json, NotJson, Record, as_text, parse_json
from acerto.suite.template import fields_in
from acerto.web.errors import Forbidden, Unprocessable
from acerto.web.workspace.secret_rules import NewKeys, holds_secret, typed

PRESETS = {
    "": say("Plain JSON: it gets the message as “input”"),
    "n8n-chat": say("An n8n chat trigger"),
    "openai": say("A chat-completions API"),
    "vercel": say("A chat route of the Vercel AI SDK"),
    "ag-ui": say("An AG-UI server"),
}
# The keys that the form has fields for.
KEYS = ("url", "preset", "output", "headers", "body")
_PLAIN_BODY = {"input": "{{input}}", "messages": "{{messages}}", "session_id": "{{session_id}}", "vars": "{{vars}}"}


class WebhookForm(Struct, forbid_unknown_fields=True):
    """None leaves a field as it is. Fields of the reply are JSONPaths, with or without the leading `$.`."""

    preset: str | None = None
    output: str | None = None
    # The field of the reply that holds the conversation's id. It is sent back under the same name.
    conversation: str | None = None
    headers: dict[str, str] | None = None
    # The request, as JSON text.
    body: str | None = None
    stream_text: str | None = None
    # As `FIELD = VALUE`.
    stream_end: str | None = None


def short_path(path: str) -> str:
    return path.removeprefix("$.")


def _path(text: str) -> str:
    path = text if text.startswith("$") else f"$.{text}"
    try:
        json_path(path)
    except ValueError:
        message = say("“{text}” doesn't name a field of the reply. Press Try it, and choose one.", text=clip(text, 60))
        raise Unprocessable(message) from None
    return path


def _kept(endpoint: Record) -> tuple[str, str]:
    """The name and the path of the first value that is kept from a reply's body."""
    paths = [(name, path) for name, path in (endpoint.get("keep") or {}).items() if isinstance(path, str)]
    return paths[0] if paths else ("", "")


def read_webhook(endpoint: Record) -> WebhookForm:
    stream = endpoint["stream"] if isinstance(endpoint.get("stream"), dict) else {}
    until = [f"{short_path(path)} = {as_text(value)}" for path, value in (stream.get("until") or {}).items()]
    return WebhookForm(
        preset=endpoint.get("preset") or "",
        output=short_path(endpoint.get("output") or ""),
        conversation=short_path(_kept(endpoint)[1]),
        headers={name: as_text(value) for name, value in (endpoint.get("headers") or {}).items()},
        body="" if endpoint.get("body") is None else json.dumps(endpoint["body"], indent=2, ensure_ascii=False),
        stream_text=short_path(stream.get("text") or ""),
        stream_end=", ".join(until),
    )


def with_webhook(endpoint: Record, url: str | None, form: WebhookForm, keys: NewKeys, secrets: Secrets) -> Record:
    """Apply the fields that were changed. A saved secret never goes to a new address."""
    saved = read_webhook(secrets.mask_json(endpoint))
    changed = {name for name in form.__struct_fields__ if getattr(form, name) not in (None, getattr(saved, name))}
    new = endpoint | {"url": typed(url, endpoint["url"], secrets)}
    if not re.match(r"(?i)https?://\S+$|\$\{", new["url"]):
        raise Unprocessable(say("Give the webhook's address. It starts with https:// or http://."))
    if "preset" in changed:
        new["preset"] = form.preset
    if "output" in changed:
        new["output"] = form.output and _path(typed(form.output, "", secrets))
    if "body" in changed:
        new["body"] = _body(form.body or "", endpoint.get("body"), secrets)
    if "headers" in changed:
        old = endpoint.get("headers") or {}
        new["headers"] = {n: _header(n, value, old.get(n), keys, secrets) for n, value in (form.headers or {}).items()}
    if changed & {"stream_text", "stream_end"}:
        text, end = (getattr(form if name in changed else saved, name) for name in ("stream_text", "stream_end"))
        new["stream"] = _stream(typed(text, "", secrets), typed(end, "", secrets))
    if "conversation" in changed:
        new |= _with_conversation(new, typed(form.conversation, "", secrets))
    if new["url"] != endpoint["url"]:
        _refuse_saved_secrets(endpoint, new, secrets)
    return {key: value for key, value in new.items() if value or endpoint.get(key, "absent") == value}


def _body(text: str, old: Json, secrets: Secrets) -> Json:
    if not text.strip():
        return None
    try:
        body = parse_json(text)
    except (ValueError, NotJson):
        example = '{"message": "{{input}}"}'
        raise Unprocessable(say("The request is not JSON. Write it like {example}.", example=example)) from None
    if isinstance(body, dict) and isinstance(old, dict):
        return {typed(name, "", secrets): typed(value, old.get(name), secrets) for name, value in body.items()}
    return typed(body, old, secrets)


def _header(name: str, value: str, old: Json, keys: NewKeys, secrets: Secrets) -> Json:
    """A header's value. One that looks like a credential goes to the private file."""
    written = typed(value, "" if old is None else old, secrets)
    if written == old or not SECRET_NAME.search(name) or "{{" in value:
        return written
    scheme, _, key = value.strip().rpartition(" ")
    return f"{scheme} {keys.reference(key)}" if scheme.isalpha() else keys.reference(value, spaces=True)


def _stream(text: str, end: str) -> Record | None:
    if not text and not end:
        return None
    path, has_value, value = (part.strip() for part in end.partition("="))
    if not text or (end and not has_value):
        raise Unprocessable(say("For a stream, press Try it, and choose the field with its text and then its end."))
    try:
        wanted = parse_json(value)
    except (ValueError, NotJson):
        wanted = value
    return {"text": _path(text)} | ({"until": {_path(path): wanted}} if end else {})


def _with_conversation(endpoint: Record, field: str) -> Record:
    """`keep` and `body`, so that the id in this field of a reply comes back with each later message."""
    name, body = _kept(endpoint)[0] or "conversation", endpoint.get("body")
    keep, template = dict(endpoint.get("keep") or {}), f"{{{{{name}}}}}"
    if not field:
        keep.pop(name, None)
        rest = {key: value for key, value in body.items() if value != template} if isinstance(body, dict) else body
        return {"keep": keep, "body": None if rest == _PLAIN_BODY else rest}
    keep[name] = _path(field)
    if name in fields_in([endpoint["url"], endpoint.get("headers"), body]) or not isinstance(body, dict | None):
        return {"keep": keep}
    sent_as = (re.findall(r"[^\W\d][\w -]*", field) or [name])[-1]
    return {"keep": keep, "body": (body or ({} if endpoint.get("preset") else _PLAIN_BODY)) | {sent_as: template}}


def _refuse_saved_secrets(old: Record, new: Record, secrets: Secrets) -> None:
    for name, value in (new.get("headers") or {}).items():
        if value == (old.get("headers") or {}).get(name) and holds_secret(value, secrets):
            message = say("The saved key is never sent to a new address. Type the header {name} again.", name=name)
            raise Forbidden(message)
    if holds_secret({key: value for key, value in new.items() if key not in ("url", "headers")}, secrets):
        raise Forbidden(
            say("This agent sends a secret to its address, so the address can only be changed in the suite's file.")
        )


def in_short_form(endpoint: Record, written: Json) -> Json:
    """A webhook that was written as its URL alone stays so while it has no other key."""
    return endpoint["url"] if endpoint.keys() == {"url"} and not isinstance(written, dict) else endpoint
