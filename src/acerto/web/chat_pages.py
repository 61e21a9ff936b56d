"""The chat panel beside the list of tests."""

from contextlib import suppress
from typing import NamedTuple

from aiohttp import web
from msgspec import to_builtins

from acerto.model.case import Case
from acerto.model.values import Json, NotJson, Record, as_text, parse_json, to_json
from acerto.run.reporting import case_line
from acerto.web.case_edits import find_case
from acerto.web.chat import Chat
from acerto.web.exchange import Exchange, threaded, threaded_apart
from acerto.web.folder import Entry
from acerto.web.running import find_chat, start_chat
from acerto.web.section import Section

routes = web.RouteTableDef()


class ChatView(NamedTuple):
    # None until the first message is sent.
    chat: Chat | None
    case: Case | None
    # What the box holds: the test's next message.
    typed: str


def chat_view(x: Exchange, chat: Chat | None = None) -> ChatView:
    case = find_case(x.suite, x.query["test"]) if x.query.get("test") else None
    script = [message.say for message in case.messages] or [case_line(case, 0).input or ""] if case else []
    return ChatView(chat, case, "".join(map(as_text, script[len(chat.trial.turns) if chat else 0 :][:1])))


def chat_as_case(entry: Entry, key: str) -> Record:
    """What was said, in the world where it was said, with the tools that ran as the tools that must."""
    chat = find_chat(entry, key)
    said, setting = [turn.input for turn in chat.trial.turns], to_json(to_builtins(chat.setting))
    case: Record = {"input": said[0]} if len(said) == 1 else {"messages": [as_text(each) for each in said]}
    case |= {name: setting[name] for name in ("vars", "state", "samples", "faults") if setting.get(name)}
    used = list(dict.fromkeys(call.tool for call in chat.trial.calls if call.outcome == "ok"))
    return case | ({"expect": {"calls": used}} if used else {})


def _as_input(text: str) -> Json:
    with suppress(ValueError, NotJson):
        if isinstance(value := parse_json(text), dict):
            return value
    return text


@routes.get("/suites/{suite}/chat")
@threaded
def panel(x: Exchange) -> web.Response:
    return x.page("chat.html", chat_view=chat_view(x))


@routes.post("/suites/{suite}/chat")
@threaded_apart
def send(x: Exchange) -> web.Response:
    chat = find_chat(x.entry, x.query["chat"]) if x.query.get("chat") else start_chat(x.entry, chat_view(x).case)
    chat.send(_as_input(x.form.get("message", "")))
    return x.page("chat.html", chat_view=chat_view(x, chat))


SECTION = Section(routes)
