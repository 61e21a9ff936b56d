"""One conversation in OpenAI's chat format, read into its turns and tool calls."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from acerto.agents.reply import json_or_text
from acerto.agents.reported_calls import read_calls
from acerto.importers.draft import NotCarried, as_items
from acerto.model.errors import AgentError
from acerto.model.ledger import Call
from acerto.model.values import Json, Record

_MESSAGE_KEYS = ("role", "content", "name", "tool_calls", "function_call", "tool_call_id")


@dataclass
class Logged:
    system: list[str] = field(default_factory=list)
    # What the customer wrote, as far as the agent's last message.
    said: list[str] = field(default_factory=list)
    reply: str = ""
    calls: list[Call] = field(default_factory=list)


def read_conversation(messages: Json, leave: Callable[[str], None]) -> Logged:
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise NotCarried("this is not a conversation: it has no list of `messages`.")
    logged, unanswered = Logged(), list[str]()
    # Logs reuse ids, so a reply goes to the earliest call with its id that is still waiting.
    waiting: list[tuple[Json, Call]] = []
    for message in messages:
        _refuse_other_formats(message)
        role, text = message.get("role"), _text(message.get("content"), leave)
        for key in message:
            if key not in _MESSAGE_KEYS and message[key] not in (None, [], ""):
                leave(f"a message's `{key}` has no equal here.")
        if role in ("system", "developer"):
            logged.system.append(text)
        elif role == "user":
            unanswered.append(text)
        elif role == "assistant":
            _give_up_on(waiting, leave)
            if text and not (logged.said or unanswered):
                leave("the agent speaks first, and a case begins with the customer.")
            logged.said, unanswered = logged.said + unanswered, []
            waiting, logged.reply = _calls_in(message), text
            logged.calls += [call for _, call in waiting]
        elif role in ("tool", "function"):
            id = message.get("tool_call_id")
            index = next((i for i, (its, _) in enumerate(waiting) if id is None or its in (id, None)), None)
            if index is None:
                leave("a tool's reply answers no call.")
            else:
                _answer(waiting.pop(index)[1], text)
        else:
            raise NotCarried(f"a message has the role `{role}`. Use system, user, assistant or tool.")
    _give_up_on(waiting, leave)
    if not logged.said:
        raise NotCarried("this conversation has no customer's message with an answer.")
    if unanswered:
        leave("the customer's last message has no answer in the log, and is left out.")
    return logged


def _refuse_other_formats(message: Record) -> None:
    """Read as chat, such a log would lose its calls, and then pass for one in which no call failed."""
    for part in (message, *as_items(message.get("content"))):
        if isinstance(part, dict) and re.match(r"(tool|function)[_-](use|call|result)", kind := str(part.get("type"))):
            raise NotCarried(f"`{kind}` is not of OpenAI's chat format, where calls are in `tool_calls`.")


def _calls_in(message: Record) -> list[tuple[Json, Call]]:
    written = as_items(message.get("tool_calls") or message.get("function_call") or None)
    try:
        return [
            (item.get("id") if isinstance(item, dict) else None, call) for item in written for call in read_calls(item)
        ]
    except AgentError as error:
        raise NotCarried(error.message) from None


def _answer(call: Call, text: str) -> None:
    try:
        call.reply = json_or_text(text.encode())
    except AgentError:
        call.reply = text
    if text.lstrip().lower().startswith("error") or (isinstance(call.reply, dict) and call.reply.get("error")):
        call.outcome = "failed"


def _give_up_on(waiting: list[tuple[Json, Call]], leave: Callable[[str], None]) -> None:
    for _ in waiting:
        leave("a tool call has no reply in the log. It is taken as made, with an empty reply.")


def _text(content: Json, leave: Callable[[str], None]) -> str:
    texts = []
    for part in as_items(content):
        text = part.get("text") if isinstance(part, dict) else part
        if isinstance(text, str):
            texts.append(text)
        else:
            leave("content that is not text, such as an image, has no equal here.")
    return "\n".join(texts)
