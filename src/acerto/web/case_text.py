"""A test in a few words, for a list or a heading."""

from acerto.model.case import Case
from acerto.model.message import Message, clip, joined, say
from acerto.model.report import CaseReport
from acerto.model.values import as_text
from acerto.run.reporting import case_line
from acerto.web.case_draft import read_draft


def opening(case: Case | CaseReport) -> str:
    first = (case_line(case, 0) if isinstance(case, Case) else case).input
    if isinstance(first, dict):
        return ", ".join(f"{name}: {as_text(value)}" for name, value in first.items())
    return "" if first is None else as_text(first)


def title(case: Case | CaseReport) -> str:
    """An id that a person chose says more than the message does."""
    made_up = case.id.startswith(("test-", "case-"))
    return clip(case.name or (opening(case) if made_up else "") or case.id, 90)


def gist(case: Case) -> Message:
    asked = read_draft({"expect": list(case.expect)})
    parts: list[str] = [f"“{clip(text, 160)}”"] if (text := opening(case)) and clip(text, 90) != title(case) else []
    if asked.should_happen:
        parts.append(clip(asked.should_happen, 160))
    if asked.must_run:
        parts.append(say("Must run {tools}", tools=", ".join(asked.must_run)))
    if asked.must_not_run:
        parts.append(say("Must not run {tools}", tools=", ".join(asked.must_not_run)))
    if asked.contains:
        parts.append(say("Contains “{text}”", text=clip(asked.contains, 80)))
    return joined(parts, " · ")


def mentions(case: Case, words: str) -> bool:
    texts = (case.id, case.name, case.why, case.tags, case.input, [m.say for m in case.messages], case.expect, case.row)
    return words.casefold() in " ".join(as_text(list(t) if isinstance(t, tuple) else t) for t in texts if t).casefold()
