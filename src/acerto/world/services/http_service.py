"""An HTTP service: each request is a call to the trial's world, which decides whether the backend gets it."""

import asyncio
import base64
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

import aiohttp
import msgspec
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from acerto.model.errors import HarnessError, ToolError, describe
from acerto.model.message import Message, clip, say
from acerto.model.size_limits import MB, REPLY_BYTES
from acerto.model.values import Json, Record
from acerto.suite.sections.request_names import ACTION_NAME, Routes
from acerto.suite.sections.services import ServiceApi, ServiceTools
from acerto.world.answer import Answer
from acerto.world.content_encoding import decoded
from acerto.world.fetching import proxy_for
from acerto.world.host import WorldHost
from acerto.world.planting import with_texts
from acerto.world.real import RealReply, RealTool
from acerto.world.services.credentials import Credentials
from acerto.world.services.forwarding import end_to_end, stream_back
from acerto.world.services.http_calls import HttpCall, body_value, read_call
from acerto.world.wire import cut_off, hang_up, read_body, send
from acerto.world.world import World

_REPLAY_HEADER = re.compile(r"(?i).*idempoten.*replay.*")
# The request was not carried out here: the client is to send it again elsewhere.
# A backend that crashed, or that its proxy gave up on, may have made the write first.
_MAY_HAVE_WRITTEN = (500, 502, 504)
_MOVED = (301, 307, 308)
_STREAMED_BYTES_KEPT = 256 * 1024


class HttpTool(RealTool):
    offered = False

    def reach(self, args: Record, key: str | None) -> RealReply:
        raise ToolError("this tool is reached by an HTTP request to its service", 400, code="bad_request")

    def native_to_recording(self, reply: RealReply) -> Json:
        """The body as it was sent, and its type. No other header is kept."""
        sent = reply.native
        assert isinstance(sent, _BackendReply) and sent.credentials
        data = decoded(sent.data, sent.headers.get("Content-Encoding", "")) or b""
        written = {"type": sent.headers.get("Content-Type", "application/octet-stream")}
        try:
            return written | {"text": sent.credentials.secrets.mask_text(sent.credentials.hide_in_xml(data.decode()))}
        except UnicodeDecodeError:
            return written | {"base64": base64.b64encode(data).decode()}

    def native_from_recording(self, reply: RealReply, written: Json) -> "_BackendReply":
        data = written["text"].encode() if "text" in written else base64.b64decode(written["base64"])
        return _BackendReply(reply.status, CIMultiDict({"Content-Type": written["type"]}), data)

    def when_whole(self, reply: RealReply, then: Callable[[], None]) -> None:
        if isinstance(reply.native, _BackendReply) and reply.native.stream:
            reply.native.on_streamed = then
        else:
            then()


@dataclass
class _BackendReply:
    status: int
    headers: CIMultiDict[str]
    data: bytes
    # Where the rest of the body is still to come.
    stream: aiohttp.ClientResponse | None = None
    # For its recording.
    credentials: Credentials | None = None
    on_streamed: Callable[[], None] | None = None

    def with_texts(self, edits: Mapping[str, str]) -> "_BackendReply":
        """For a `plant` fault: a copy with these texts replaced in its body."""
        headers = self.headers.copy()
        text = (decoded(self.data, headers.pop("Content-Encoding", "")) or b"").decode(errors="surrogateescape")
        edited = text if self.stream else with_texts(text, edits)
        headers.popall("Content-Length", None)
        return self if edited is text else replace(self, headers=headers, data=edited.encode(errors="surrogateescape"))


@dataclass
class Incoming:
    """A request for a service, as it reached the world."""

    request: web.Request
    world: World
    credentials: Credentials
    # The tools for which the case has a sample.
    samples: Collection[str]
    # Under the service's base URL, as it was sent.
    path: str
    # What the agent takes the service's base URL to be.
    base: str
    # It came by `hosts`, so its `Host` is the one that the agent meant.
    own_host: bool


def not_relayed(service: str, cause: str) -> Message:
    return say("a request to `{name}` could not be relayed: {cause}.", name=service, cause=cause)


class HttpService:
    def __init__(self, name: str, host: WorldHost, known: ServiceTools, client: aiohttp.ClientSession) -> None:
        self._name = name
        self._host = host
        self._known = known
        self._client = client
        self._spec = known.services[name]
        self._api = known.apis.get(name, ServiceApi())
        self._routes = (Routes(self._api.routes), Routes(known.requests.values()))
        self._one_of_several = sum(bool(spec.http) for spec in known.services.values()) > 1
        hosts = [pattern for pattern, target in host.plan.spec.hosts.items() if target == name]
        # The host may then be data, as an S3 bucket's name is.
        self._has_many_hosts = len(hosts) > 1 or any("*" in pattern for pattern in hosts)
        self._tools: dict[tuple[str, str], HttpTool] = {}

        # In a replay it may still be an unset `${VAR}`.
        url = URL(str(self._spec.http))
        self._url = str(url.with_user(None) if url.absolute else url).rstrip("/")
        self._proxy = proxy_for(url.scheme, url.host or "")
        self._headers = dict(self._spec.headers)
        if url.user or url.password:
            pair = base64.b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
            self._headers.setdefault("Authorization", f"Basic {pair}")

    def tool(self, name: str, method: str) -> HttpTool:
        if (name, method) not in self._tools:
            spec, live = self._known.http_spec(self._name, name, method), self._spec.real == "write"
            self._tools[name, method] = HttpTool(name, spec, self._host.plan.base, self._host.folder, {}, live)
        return self._tools[name, method]

    async def handle(self, incoming: Incoming) -> web.StreamResponse:
        request, world = incoming.request, incoming.world
        incoming.credentials.learn_headers(request.headers.items())
        try:
            data = await read_body(request, decode=False)
            if request.headers.get("Upgrade", "").lower() == "websocket":
                raise ToolError("WebSockets are not relayed", 501, code="not_relayed")
        except ToolError as error:
            # The real backend might have taken it, so the trial shows nothing about the agent.
            world.fail(not_relayed(self._name, str(error)))
            name = read_call(request, incoming.path, b"", self._routes).tool
            return await send(request, world.refuse(name, error))

        call = read_call(request, incoming.path, data, self._routes)
        args = incoming.credentials.hide_fields(call.args)
        for name, value in args.items():
            # Some APIs take their key in the path.
            if isinstance(value, str) and value in request.path:
                args[name] = incoming.credentials.secrets.mask_text(value)
        if self._has_many_hosts and incoming.own_host:
            args = {"host": URL(incoming.base).host} | args
        if self._one_of_several:
            args = {"service": self._name} | args
        with ExitStack() as closing:
            world.add_tool(self.tool(call.tool, call.method))
            answer = await world.acall(
                call.tool, args, run=lambda: self._forward(incoming, data, closing), unreadable=call.unreadable
            )
            return await self._respond(incoming, call, answer)

    async def _forward(self, incoming: Incoming, data: bytes, closing: ExitStack) -> RealReply:
        request = incoming.request
        query = request.rel_url.raw_query_string
        url = URL(self._url + incoming.path + (f"?{query}" if query else ""), encoded=True)
        try:
            async with asyncio.timeout(self._spec.timeout):
                response = await self._client.request(
                    request.method,
                    url,
                    headers=self._headers_to_send(incoming),
                    data=data or None,
                    allow_redirects=False,
                    proxy=self._proxy,
                )
                closing.callback(response.release)
                reply = await _read_start(response)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = say("timeout: no answer in {n:g} s.", n=self._spec.timeout)
            if not isinstance(error, TimeoutError):
                cause = say("the request failed: {cause}", cause=clip(describe(error)))
            raise HarnessError(say("the service `{name}`: {cause}", name=self._name, cause=cause)) from None
        incoming.credentials.learn_headers(reply.headers.items())
        reply.credentials = incoming.credentials
        replayed = any(_REPLAY_HEADER.fullmatch(n) and v.lower() == "true" for n, v in reply.headers.items())
        body = {"streamed": ""} if reply.stream else _ledger_value(reply, incoming.credentials)
        unsure = reply.status in _MAY_HAVE_WRITTEN
        return RealReply(body, reply.status, reply, replayed, applied=reply.status not in _MOVED, timed_out=unsure)

    def _headers_to_send(self, incoming: Incoming) -> CIMultiDict[str]:
        headers = end_to_end(incoming.request.headers)
        # A signature covers the host that the agent named. Any other request must name the backend's own.
        signed = "SignedHeaders=" in headers.get("Authorization", "") + incoming.request.rel_url.raw_query_string
        if not (signed and incoming.own_host):
            headers.popall("Host", None)
        if re.search("br|zstd", headers.get("Accept-Encoding", "")):
            # The ledger must be able to read the reply.
            headers["Accept-Encoding"] = "gzip" if "gzip" in headers["Accept-Encoding"] else "identity"
        headers.update(self._headers)
        return headers

    async def _respond(self, incoming: Incoming, call: HttpCall, answer: Answer) -> web.StreamResponse:
        request, reply = incoming.request, answer.native
        if not isinstance(reply, _BackendReply):
            if answer.status >= 400:
                return await send(request, answer)
            reply = self._made_up_reply(incoming, call, answer)
        if answer.delay:
            await asyncio.sleep(answer.delay)
        if answer.wire == "close":
            return hang_up(request)
        headers = self._headers_to_return(reply.headers, incoming.base)
        if answer.wire == "cut":
            return _cut_off_response(reply, headers)
        if reply.stream:
            return await _stream(incoming, reply, headers, answer.body)
        return web.Response(status=reply.status, headers=headers, body=reply.data or None)

    def _made_up_reply(self, incoming: Incoming, call: HttpCall, answer: Answer) -> _BackendReply:
        """For a call that the backend never got: the case's sample, or else a success that clients can parse."""
        body, kind = answer.body, "application/json"
        if call.tool in incoming.samples:
            kind = "text/xml" if isinstance(body, str) and body.startswith("<") else kind
        elif ACTION_NAME.fullmatch(call.tool) and "json" not in incoming.request.content_type:
            body, kind = f"<{call.tool}Response><{call.tool}Result/></{call.tool}Response>", "text/xml"
        else:
            made = {"id": f"recorded_{len(incoming.world.ledger)}"}
            # An API that takes its record in an envelope, as in `{"data": {…}}`, returns it in the same one.
            envelopes = {name: made | record for name, record in call.envelope.items()}
            body = self._api.examples.get(call.tool) or made | body | envelopes
        data = body.encode() if kind == "text/xml" else msgspec.json.encode(body)
        return _BackendReply(answer.status, CIMultiDict({"Content-Type": kind}), data)

    def _headers_to_return(self, given: CIMultiDict[str], base: str) -> CIMultiDict[str]:
        """Links to the backend become links through the world, or the agent's next request would go round it."""
        headers = CIMultiDict[str]()
        for name, value in given.items():
            match name.lower():
                case "location" | "content-location" | "operation-location":
                    value = self._link(value, base)
                case "link":
                    value = re.sub(r"(?<=<)[^>]*", lambda link: self._link(link[0], base), value)
                case "set-cookie":
                    value = re.sub(r"(?i);\s*(domain|path)=[^;]*", "", value) + f"; Path={URL(base).raw_path}"
            headers.add(name, value)
        return headers

    def _link(self, url: str, base: str) -> str:
        if url.startswith("/") and not url.startswith("//"):
            url = str(URL(self._url).origin()) + url
        rest = url.removeprefix(self._url)
        return base + rest if rest != url and rest[:1] in ("", "/", "?") else url


async def _read_start(response: aiohttp.ClientResponse) -> _BackendReply:
    """A document is read whole, for the ledger. Anything else with no stated length is left to stream."""
    reply = _BackendReply(response.status, end_to_end(response.headers), b"", response)
    is_document = re.search(r"[/+](json|xml|html|x-amz-json.*)$", response.content_type)
    if response.content_length is None and not is_document and not response.content.is_eof():
        return reply
    data = bytearray()
    while len(data) <= REPLY_BYTES:
        chunk = await response.content.readany()
        if not chunk:
            reply.stream = None
            break
        data += chunk
    reply.data = bytes(data)
    return reply


def _ledger_value(reply: _BackendReply, credentials: Credentials) -> Json:
    if not reply.data:
        return None
    data = decoded(reply.data, reply.headers.get("Content-Encoding", ""))
    if data is None or len(data) > MB:
        return {"bytes": len(reply.data)}
    value = body_value(data)
    return credentials.hide(credentials.hide_in_xml(value) if isinstance(value, str) else value)


def _cut_off_response(reply: _BackendReply, headers: CIMultiDict[str]) -> web.Response:
    data = decoded(reply.data, headers.pop("Content-Encoding", "")) or b""
    headers.popall("Content-Length", None)
    body = data[: len(data) // 2] if data.startswith(b"<") else cut_off(data)
    # A 204 or a 304 can have no body to cut off.
    return web.Response(status=200 if reply.status in (204, 304) else reply.status, headers=headers, body=body)


async def _stream(
    incoming: Incoming, reply: _BackendReply, headers: CIMultiDict[str], entry: Record
) -> web.StreamResponse:
    """`entry` is the reply in the ledger already. It gets the stream's text once that has passed."""
    assert reply.stream
    source, start = reply.stream, reply.data

    def keep(chunk: bytes) -> None:
        if len(reply.data) < _STREAMED_BYTES_KEPT:
            reply.data += chunk

    try:
        return await stream_back(incoming.request, source, headers, start, keep)
    finally:
        entry["streamed"] = _ledger_value(reply, incoming.credentials)
        # A stale read gives this reply again, from what was kept.
        reply.stream = None
        reply.headers.popall("Content-Length", None)
        # One that was kept only in part is not recorded, so its replay is an error and not a shorter reply.
        if reply.on_streamed and len(reply.data) < _STREAMED_BYTES_KEPT:
            reply.on_streamed()
