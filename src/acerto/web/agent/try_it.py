"""“Try it”: one real message to a webhook as the form describes it, and the fields of its reply to choose from."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from acerto.model.case import Case
from acerto.model.errors import SuiteError
from acerto.model.message import Message, joined, say
from acerto.model.values import Json, Record, as_text
from acerto.readers.streams import BrokenStream, looks_like_stream, read_stream
from acerto.readers.streams.events import events_in
from acerto.runner.open_suite import REGISTRY
from acerto.suite.formats.document import Document
from acerto.suite.load import load_suite
from acerto.suite.source import Source
from acerto.suite.suite import Suite
from acerto.web.agent.webhook import short_path
from acerto.web.errors import Unprocessable
from acerto.web.workspace.chat import Chat

_FIELDS_SHOWN = 60
_ANSWER_NAMES = ("output", "answer", "reply", "response", "respuesta", "text", "content", "message", "mensaje")
_NEEDS_KEY = say("The webhook wants a key, or refused this one. Give it under “Headers and the request”.")
_ADVICE_BY_STATUS: dict[Json, Message] = {
    401: _NEEDS_KEY,
    403: _NEEDS_KEY,
    404: say("There is no webhook at this address. Check it, and that the workflow is turned on."),
}


class ReplyField(NamedTuple):
    path: str
    text: str
    # For a field of a stream's last event that no other has: the value for “It ends when”.
    end_mark: str = ""


@dataclass
class Tried:
    seconds: float
    error: Message | None = None
    # The reply's text, where there is no field to choose: plain text, or a stream that acerto knows.
    answer: str | None = None
    fields: list[ReplyField] = field(default_factory=list)
    streamed: bool = False

    @property
    def likely_answer(self) -> str:
        named = {each.path.rpartition(".")[2].lower(): each.path for each in reversed(self.fields)}
        return next((named[name] for name in _ANSWER_NAMES if name in named), "")


def suite_for_a_try(endpoint: Record, timeout: float | None, folder: Path, settings: Record, typed: list[str]) -> Suite:
    """A suite whose agent gives the reply as it came. `typed` are the secrets that the form holds."""
    data = {key: value for key, value in settings.items() if key in ("world", "clock", "timeout")}
    data["agent"] = {"http": endpoint | {"output": "$", "stream": "raw"}}
    try:
        suite = load_suite(
            Source(Document("suite", data | ({"timeout": timeout} if timeout else {})), folder), REGISTRY
        )
    except SuiteError as error:
        raise Unprocessable(joined([problem.message for problem in error.problems[:5]], "\n")) from None
    for secret in typed:
        suite.secrets.add(secret)
    return suite


def try_webhook(suite: Suite, message: Json) -> Tried:
    chat = Chat(suite, Case(""))
    try:
        chat.send(message)
    finally:
        chat.close()
    turn = chat.trial.turns[-1]
    tried = Tried(turn.seconds, chat.trial.error)
    if tried.error:
        if advice := _ADVICE_BY_STATUS.get(tried.error.values.get("status")):
            tried.error = joined([advice, tried.error])
        return tried
    if isinstance(turn.output, str) and looks_like_stream(turn.output):
        _read_stream(turn.output.encode(), tried)
    elif isinstance(turn.output, dict | list):
        tried.fields = [ReplyField(path, as_text(value)) for path, value in _leaves(turn.output)][:_FIELDS_SHOWN]
    else:
        tried.answer = as_text(turn.output)
    return tried


def _read_stream(data: bytes, tried: Tried) -> None:
    tried.streamed, read = True, read_stream(data)
    if not isinstance(read, BrokenStream):
        tried.answer = read.text
    elif read.partial.events:
        tried.error = read.why
        return
    events = [event for event in events_in(BytesIO(data)) if not event.is_done_mark]
    values: dict[str, list[Json]] = {}
    for event in events:
        for path, value in _leaves(event.data):
            values.setdefault(path, []).append(value)
    last = dict(_leaves(events[-1].data)) if events else {}
    for path, seen in list(values.items())[:_FIELDS_SHOWN]:
        is_mark = path != "$" and isinstance(last.get(path), str | bool) and seen.count(last[path]) == 1
        text = "".join(map(as_text, seen[:1] if seen.count(seen[0]) == len(seen) else seen))
        tried.fields.append(ReplyField(path, text, f"{path} = {as_text(last[path])}" if is_mark else ""))


def _leaves(value: Json, path: str = "$") -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict):
        for name, item in value.items():
            plain = name.isascii() and name.isidentifier()
            yield from _leaves(item, f"{path}.{name}" if plain else f"{path}[{json.dumps(name, ensure_ascii=False)}]")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}[{index}]")
    elif value is not None:
        yield short_path(path), value
