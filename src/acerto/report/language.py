"""Putting messages into a language. Catalogues are the .po files under locale/, read as they are."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeAlias

from acerto.model.message import Message

Reword: TypeAlias = Callable[[Message], Message]

LANGUAGES = {"en": "English", "es": "Español"}
_LOCALE = Path(__file__).parent / "locale"


@cache
def catalogue(language: str) -> dict[str, str]:
    files = sorted((_LOCALE / language).glob("*.po")) if language in LANGUAGES else []
    if not files:
        return {}
    import polib

    return {entry.msgid: entry.msgstr for file in files for entry in polib.pofile(str(file)) if entry.msgstr}


def translator(language: str, reword: Reword | None = None) -> Callable[[str], str]:
    """A function from a Message, once reworded, to its text in this language. Any other text comes back as it is."""
    known = catalogue(language)

    def translate(text: str) -> str:
        if not isinstance(text, Message):
            return text
        message = reword(text) if reword else text
        return message.translated(lambda code: known.get(code, code)) if known else message

    return translate
