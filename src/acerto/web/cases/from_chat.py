"""Turn a chat into a test."""

from msgspec import to_builtins

from acerto.model.case import Case
from acerto.model.message import say
from acerto.model.values import Json, Record, as_text, to_json
from acerto.suite.editing.cases import as_written
from acerto.web.cases.edits import written_of
from acerto.web.cases.form import read_draft
from acerto.web.errors import Unprocessable
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.scheduling import find_chat

_OF_THE_SOURCE = ("expected", "expect", "suite_expect", "critical", "deliver", "overlap")


def chat_as_case(entry: ServedSuite, key: str) -> Record:
    """Build a case with the chat's messages and world.

    A chat that was opened from a test may show that test's bug, so it takes the test's checks. Any other expects the
    tools that it called.
    """
    chat = find_chat(entry, key)
    if not chat.said:
        raise Unprocessable(say("Write at least one message from the customer."))
    source = _written(entry, chat.setting) if chat.setting.id else {}
    setting, messages = to_json(to_builtins(chat.setting)), _with_their_checks(chat.said, source)
    case: Record = {"input": chat.said[0]} if messages == [as_text(chat.said[0])] else {"messages": messages}
    case |= {name: setting[name] for name in ("vars", "state", "samples") if setting.get(name)}
    if chat.setting.faults:
        case["faults"] = as_written(chat.setting)["faults"]
    if source:
        return case | {name: source[name] for name in _OF_THE_SOURCE if name in source}
    forbidden = read_draft({"expect": entry.suite().settings.expect}).must_not_run or ()
    used = dict.fromkeys(call.tool for call in chat.trial.calls if call.outcome == "ok" and call.tool not in forbidden)
    return case | ({"expect": {"calls": list(used)}} if used else {})


def _written(entry: ServedSuite, case: Case) -> Record:
    """The test as its file has it; or with every check spelt out, for a table's row or a test that has changed."""
    return written_of(entry, case) if case.row is None and case in entry.suite().cases else as_written(case)


def _with_their_checks(said: list[Json], source: Record) -> list[Json]:
    checked = {as_text(each["say"]): each for each in source.get("messages") or () if isinstance(each, dict)}
    return [checked.pop(text, text) for text in map(as_text, said)]
