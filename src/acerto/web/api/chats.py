"""Test chats."""

from typing import Any

from aiohttp import web

from acerto.model.values import Record
from acerto.web.api.routing import SUITE, Body
from acerto.web.cases.identity import find_case
from acerto.web.http.request import RequestContext, json_reply, threaded, threaded_apart
from acerto.web.http.section import Section
from acerto.web.workspace.chat import Chat
from acerto.web.workspace.scheduling import find_chat, start_chat

routes = web.RouteTableDef()


class _NewChat(Body):
    test: str | None = None
    agent: str | None = None


class _Message(Body):
    message: str | dict[str, Any]


def _chat(chat: Chat) -> Record:
    return {"chat": chat.key, "turns": chat.trial.turns, "calls": chat.trial.calls, "error": chat.trial.error}


@routes.post(f"{SUITE}/chats")
@threaded
def new_chat(x: RequestContext) -> web.Response:
    asked = x.json(_NewChat)
    test = find_case(x.suite, asked.test) if asked.test else None
    return json_reply(_chat(start_chat(x.entry, test, asked.agent)), 201)


@routes.post(SUITE + "/chats/{chat}")
@threaded_apart
def send(x: RequestContext) -> web.Response:
    chat = find_chat(x.entry, x.part("chat"))
    chat.send(x.json(_Message).message)
    return json_reply(_chat(chat))


SECTION = Section(routes)
