"""The Jinja environment that the HTML reports and the workbench share."""

import re
from functools import cache
from pathlib import Path
from typing import IO, Any

import jinja2
from markupsafe import Markup

from acerto.model.message import Message, clip, plural, say
from acerto.model.values import as_text, shown
from acerto.report import charts, evolution, story, wording
from acerto.report.language import Reword, translator

TEMPLATES = Path(__file__).parent / "templates"


def _starts_in_our_words(text: str) -> bool:
    code = text.code if isinstance(text, Message) else ""
    if isinstance(text, Message) and (field := re.match(r"\{(\w+)", code)):
        return _starts_in_our_words(text.values[field[1]])
    return bool(code)


@cache
def environment(language: str = "en", *folders: Path, reword: Reword | None = None) -> jinja2.Environment:
    """Make the Jinja environment. It escapes all that a template prints, and translates each Message first."""
    translate = translator(language, reword)

    def sentence(text: str) -> str:
        """With a capital, unless it starts with a user's or an agent's own words."""
        told = translate(text)
        return told[:1].upper() + told[1:] if _starts_in_our_words(text) else told

    def finalize(value: Any) -> Any:
        if isinstance(value, str) and not isinstance(value, Markup):
            return wording.printable(translate(value))
        return "" if value is None else value

    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        finalize=finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals.update(
        _=say, plural=plural, language=language, story=story, wording=wording, charts=charts, evolution=evolution
    )
    pages.filters.update(t=translate, sentence=sentence, text=as_text, shown=shown, clip=clip)
    pages.filters.update(rate=wording.rate, money=wording.money, duration=wording.duration)
    return pages


def write_page(
    template: str, out: IO[bytes], language: str = "en", reword: Reword | None = None, **values: Any
) -> None:
    """Render a page piece by piece, so that a large one is never whole in memory."""
    for piece in environment(language, reword=reword).get_template(template).generate(**values):
        out.write(piece.encode())
