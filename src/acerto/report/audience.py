"""Whom a report is written for. The default is a terminal's reader: English, with cases by their ids."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from acerto.model.message import Message
from acerto.model.result import Result
from acerto.report.language import Reword, translator


class Audience(NamedTuple):
    language: str = "en"
    reword: Reword | None = None
    # What a case is called.
    title: Callable[[Any], str] = attrgetter("id")
    # What a check is called beside its reason.
    check_title: Callable[[Result], str] = attrgetter("name")
    # Why the run no longer stands for the suite as it is saved, where that is known.
    outdated: Message | None = None
    # The start of a path that the reader is not to see.
    private_path: str = ""

    def tell(self, text: str) -> str:
        return translator(self.language, self.reword)(text).replace(self.private_path, "")


PLAIN = Audience()
