"""The chat panel beside the list of tests."""

from contextlib import nullcontext
from typing import NamedTuple

from aiohttp import web

from acerto.model.case import Case
from acerto.model.values import as_text
from acerto.runner.results.build import case_line
from acerto.web.cases.identity import find_case
from acerto.web.http.forms import as_input
from acerto.web.http.request import RequestContext, threaded_apart
from acerto.web.http.section import Section
from acerto.web.workspace.chat import Chat, new_key
from acerto.web.workspace.scheduling import find_chat, start_chat

routes = web.RouteTableDef()


class ChatView(NamedTuple):
    # None until the first message is sent.
    chat: Chat | None
    # Given before that, so that a page which is left meanwhile can find the chat again.
    key: str
    case: Case | None
    agent: str | None
    # What the box holds: a message that got no answer, or the test's next one.
    typed: str


def chat_view(x: RequestContext, chat: Chat | None = None) -> ChatView:
    if chat:
        case, agent = chat.setting if chat.setting.id else None, chat.agent.name
    else:
        case = find_case(x.suite, x.query["test"]) if x.query.get("test") else None
        agent = x.suite.agent(x.form.get("agent") or x.query.get("agent") or None).name
    if chat and chat.trial.error:
        return ChatView(chat, chat.key, case, agent, as_text(chat.said[-1]))
    script = [message.say for message in case.messages] or [case_line(case, 0).input or ""] if case else []
    typed = "".join(map(as_text, script[len(chat.said) if chat else 0 :][:1]))
    return ChatView(chat, chat.key if chat else new_key(), case, agent, typed)


@routes.get("/suites/{suite}/chat")
@threaded_apart
def panel(x: RequestContext) -> web.Response:
    chat = x.entry.chats.get(x.query.get("chat", ""))
    with chat.talking if chat else nullcontext():
        return x.page("chat.html", chat_view=chat_view(x, chat))


@routes.post("/suites/{suite}/chat")
@threaded_apart
def send(x: RequestContext) -> web.Response:
    key, seen = x.query.get("chat", "")[:24], x.form.get("turns")
    if key in x.entry.chats or (key and seen != "0"):
        chat = find_chat(x.entry, key)
    else:
        view = chat_view(x)
        chat = start_chat(x.entry, view.case, view.agent, key if key.isascii() and key.isalnum() else None)
    message = as_input(x.form.get("message", ""))
    with chat.talking:
        turns = chat.trial.turns
        # A page that lost its connection sends again what has been answered meanwhile.
        if not (turns and seen == str(len(turns) - 1) and turns[-1].answered and turns[-1].input == message):
            chat.send(message)
        return x.page("chat.html", chat_view=chat_view(x, chat))


SECTION = Section(routes)
