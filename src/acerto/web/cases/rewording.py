"""Reword messages for the browser: tests go by name, and advice names pages instead of commands."""

import re
from collections.abc import Callable, Iterable
from typing import Self

from msgspec.structs import replace

from acerto.model.case import Case
from acerto.model.message import Message, say
from acerto.model.report import CaseReport, Report
from acerto.web.cases.labels import check_title, title

_ID_VALUES = ("id", "ids", "case", "cases", "names")
# An id within what `listed` gives.
_LISTED = re.compile(r"(?:^|(?<=, ))(.+?)(?=, | \(\+\d+\)$|$)")

# By how the engine's template starts. Each gets that message's values.
_REWORDED: dict[str, Callable[..., Message]] = {
    "Critical case {id}": lambda id: say("The critical test {id}", id=id),
    "Regression case {id}": lambda id: say("The regression test {id}", id=id),
    "{model} needs a key.": lambda model, **_: say(
        "{model} needs an API key. Paste one under Agent, and save.", model=model
    ),
    "The judge, {judge}, has no calibration.": lambda judge: say(
        "Nobody has measured the judge, {judge}. Open a result and press Agree or Disagree to collect the answers "
        "that measure it.",
        judge=judge,
    ),
    "This run has not finished. If": lambda: say("This run has not finished."),
    "No trial made a call to the world.": lambda: say(
        "No test reached the simulated tools. If one should have, check that the agent uses them."
    ),
    "No case can be explored:": lambda: say(
        "No case can be explored with faults, since the agent has no tools to strike. "
        "Tick “Also vary the request” instead."
    ),
    "This would make real writes,": lambda names: say(
        "This would make real writes, through {names}, so it can only be started from a terminal.", names=names
    ),
    "it has no `changes`, so harm": lambda: say("it doesn't say which records must change, so harm can't be told."),
    "To compare one field, give the agent": lambda field: say(
        "The answer seems to be in “{field}”. Under Agent, press Try it and choose that field.", field=field
    ),
    "the stream has an event that acerto does not know": lambda event, **_: say(
        "the reply is a stream of an unknown kind: {event}. Under Agent, press Try it and choose its text.", event=event
    ),
    "Add a case that needs it.": lambda: say("Add a test that fails without this paragraph."),
    "Drafting cases needs a model.": lambda: say("Drafting tests needs a model. Choose a judge under Agent, and save."),
    "It stopped at its --max-cost": lambda most: say("It stopped at its cost limit of {most:g}.", most=most),
    "Some trials have no known cost, so": lambda: say(
        "Some trials have no known cost, so the cost limit could not count them."
    ),
}


def for_people(message: Message) -> Message:
    """Replace advice about commands with advice about the pages."""
    reword = next((reword for start, reword in _REWORDED.items() if message.code.startswith(start)), None)
    return reword(**message.values) if reword else message


class CaseNamer:
    """Replaces test ids in messages with the tests' names. A held-out test keeps its id."""

    def __init__(self, find: Callable[[str], Case | CaseReport | None]) -> None:
        self._find = find

    @classmethod
    def of(cls, cases: Iterable[Case | CaseReport]) -> Self:
        return cls({case.id: case for case in cases}.get)

    def name(self, id: str) -> str:
        case = self._find(id)
        return f"“{named}”" if case and case.split == "dev" and (named := title(case)) != id else id

    def names(self, ids: Iterable[str]) -> list[str]:
        return [self.name(id) for id in ids]

    def __call__(self, message: Message) -> Message:
        if not getattr(message, "code", None):
            return message
        values = dict(message.values)
        for key, value in values.items():
            if isinstance(value, Message):
                values[key] = self(value)
            elif key in _ID_VALUES and isinstance(value, str):
                values[key] = _LISTED.sub(lambda found: self.name(found[0]), value)
        return for_people(Message.of(message.code, values))

    def report(self, report: Report) -> Report:
        return replace(
            report,
            reasons=[*map(self, report.reasons)],
            warnings=[*map(self, report.warnings)],
            doubts=[*map(self, report.doubts)],
            causes=[replace(cause, cause=_with_check_title(cause.cause)) for cause in report.causes],
        )


def _with_check_title(cause: Message) -> Message:
    if not cause.code or "check" not in cause.values:
        return cause
    return Message.of(cause.code, cause.values | {"check": check_title(cause.values["check"])})
