"""Putting messages into a language. Catalogues are the .po files under locale/, read as they are."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from acerto.model.message import Message

LANGUAGES = {"en": "English", "es": "Español"}
_LOCALE = Path(__file__).parent / "locale"


@cache
def catalogue(language: str) -> dict[str, str]:
    files = sorted((_LOCALE / language).glob("*.po")) if language in LANGUAGES else []
    if not files:
        return {}
    import polib

    return {entry.msgid: entry.msgstr for file in files for entry in polib.pofile(str(file)) if entry.msgstr}


def translator(language: str) -> Callable[[str], str]:
    """A function from a Message to its text in this language. Any other text comes back as it is."""
    known = catalogue(language)

    def translate(text: str) -> str:
        return text.translated(lambda code: known.get(code, code)) if known and isinstance(text, Message) else text

    return translate
