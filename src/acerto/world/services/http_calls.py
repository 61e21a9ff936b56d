"""Reading an HTTP request as a tool call, and a body as a value for the ledger."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aiohttp import web

from acerto.model.message import Message, say
from acerto.model.values import Json, NotJson, Record, as_text, clean_text, parse_json
from acerto.readers.forms import multipart_pairs, nest_fields, urlencoded_pairs
from acerto.suite.sections.request_names import ACTION_NAME, Named, Routes, guess_name
from acerto.world.content_encoding import decoded

_KEY_HEADER = re.compile(r"(?i).*idempoten.*|paypal-request-id")
_KEY_FIELDS = ("idempotency_key", "idempotencyKey", "ClientToken", "ClientRequestToken", "MessageDeduplicationId")
# The parts of a signed URL. They differ on every try, so a retry would not look like the same call.
_SIGNING_FIELD = re.compile(r"(?i)x-(amz|goog)-(algorithm|credential|date|expires|signedheaders|signature)|oauth_.*")
_METHOD_HEADERS = ("X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override")
_LONGEST_TEXT = 256 * 1024


class HttpCall(NamedTuple):
    tool: str
    # What the backend will take the method to be.
    method: str
    args: Record
    # Why the fields of its body are not among `args`.
    unreadable: Message | None
    # The body, where its only field holds an object. Otherwise empty.
    envelope: Record


def read_call(request: web.BaseRequest, path: str, data: bytes, routes: Sequence[Routes]) -> HttpCall:
    """The arguments are the path's parameters, the query, the body's fields, and the idempotency key."""
    # A base URL that ends in a slash doubles it, and most servers take the two as one.
    path = re.sub("//+", "/", path)
    pairs = urlencoded_pairs(request.rel_url.raw_query_string)
    query = nest_fields(pair for pair in pairs if not _SIGNING_FIELD.fullmatch(pair[0]))
    body, unreadable = _read_fields(data, request.headers)
    overrides = [*map(request.headers.get, _METHOD_HEADERS), query.get("_method"), body.get("_method")]
    method = clean_text(next((as_text(given).upper() for given in overrides if given), request.method))
    # A server may ignore the override, so it never turns a write into a read.
    method = request.method if method in ("GET", "HEAD") else method

    if action := _take_action(request.headers, query, body):
        # Such an API takes a write by GET too.
        named, method = Named(action, {"path": clean_text(path)} if path.strip("/") else {}), "POST"
    else:
        named = next(filter(None, (known.name(method, path) for known in routes)), None) or guess_name(method, path)
    args: Record = dict(named.args)
    for where, fields in (("query", query), ("body", body)):
        for name, value in fields.items():
            clashes = name in args and as_text(args[name]) != as_text(value)
            args[f"{where}_{name}" if clashes else name] = value

    keys = [args.pop(name) for name in _KEY_FIELDS if name in args]
    keys += [clean_text(value) for name, value in request.headers.items() if _KEY_HEADER.fullmatch(name)]
    if keys:
        args["idempotency_key"] = keys[0]
    envelope = {name: value for name, value in body.items() if len(body) == 1 and isinstance(value, dict)}
    return HttpCall(named.tool, method, args, unreadable, envelope)


def _take_action(headers: Mapping[str, str], query: Record, body: Record) -> str | None:
    """The operation of an AWS-style request: in a header, or in the field `Action` beside a `Version`."""
    action = headers.get("X-Amz-Target", "").rpartition(".")[2]
    if ACTION_NAME.fullmatch(action):
        return action
    for fields in (query, body):
        if "Version" in fields and ACTION_NAME.fullmatch(as_text(fields.get("Action", ""))):
            del fields["Version"]
            return str(fields.pop("Action"))
    return None


def _read_fields(sent: bytes, headers: Mapping[str, str]) -> tuple[Record, Message | None]:
    """A body that has no fields, such as a list or a file, is the one field `body`."""
    if not sent:
        return {}, None
    content_type = headers.get("Content-Type", "")
    kind = content_type.partition(";")[0].strip().lower()
    data = decoded(sent, headers.get("Content-Encoding", ""))
    if data is None:
        return {"body": _digest(sent)}, say("its body is compressed in a way that acerto can't read.")
    if kind.startswith("multipart/") and (parts := multipart_pairs(data, content_type)):
        return nest_fields(parts), None
    # `curl -d` and urllib call everything a form.
    if "urlencoded" in kind and data.lstrip()[:1] not in (b"{", b"["):
        return nest_fields(urlencoded_pairs(data.decode(errors="replace"))), None
    value = body_value(data)
    if isinstance(value, dict) and data.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{" and value != _digest(data):
        return value, None
    has_fields = re.search("json|xml|proto|grpc|cbor|msgpack|multipart", kind) and not isinstance(value, list)
    return {"body": value}, say(
        "its body is {type}, whose fields acerto can't read.", type=kind
    ) if has_fields else None


def body_value(data: bytes) -> Json:
    """JSON as its value, and text as it is. Anything else, or a long text, is its size and hash."""
    try:
        return parse_json(data)
    except (ValueError, NotJson):
        pass
    try:
        return data.decode() if len(data) <= _LONGEST_TEXT else _digest(data)
    except UnicodeDecodeError:
        return _digest(data)


def _digest(data: bytes) -> Record:
    return {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
