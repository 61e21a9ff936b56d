"""Reword messages for the browser, so that tests go by name."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from acerto.model.case import Case
from acerto.model.message import Message, joined
from acerto.model.report import CaseReport, Report
from acerto.model.values import Record
from acerto.web.cases.labels import check_lines, title
from acerto.web.cases.trouble_rows import trouble_title

_ID_VALUES = ("id", "ids", "case", "cases", "names")
# An id within what `listed` gives.
_LISTED = re.compile(r"(?:^|(?<=, ))(.+?)(?=, | \(\+\d+\)$|$)")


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

    def check(self, check: Record) -> Message:
        return joined(check_lines([check]), "\n")

    def fault(self, kind: str) -> Message:
        return trouble_title(kind)

    def __call__(self, message: Message) -> Message:
        if not getattr(message, "code", None):
            return message
        values = dict(message.values)
        match list(values.values()):
            # A warning that follows its place on the server's disk, which means nothing in a browser.
            case [str(), Message() as warning] if "about_case" in warning.values:
                return joined([self.name(warning.values["about_case"]), warning], ": ")
            case [str() as place, Message() as warning] if message.code == "{p0}: {p1}" and Path(place).is_absolute():
                return joined([Path(place).name, self(warning)], ": ")
        for key, value in values.items():
            if isinstance(value, Message):
                values[key] = self(value)
            elif key in _ID_VALUES and isinstance(value, str):
                values[key] = _LISTED.sub(lambda found: self.name(found[0]), value)
        return Message.of(message.code, values)

    def report(self, report: Report) -> Report:
        return replace(
            report,
            reasons=[*map(self, report.reasons)],
            warnings=[*map(self, report.warnings)],
            doubts=[*map(self, report.doubts)],
        )
