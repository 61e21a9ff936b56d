"""Reading the fields of a posted form."""

from collections.abc import Iterable
from contextlib import suppress

from multidict import MultiDict

from acerto.model.message import Message, clip, say
from acerto.model.values import Json, NotJson, Record, as_text, parse_json
from acerto.web.errors import Unprocessable


def columns(form: MultiDict[str], *names: str) -> list[tuple[str, ...]]:
    """Group fields that repeat together into rows."""
    return list(zip(*(form.getall(name, []) for name in names), strict=False))


def names_in(form: MultiDict[str], field: str) -> list[str]:
    """Read a list of names from ticked boxes, or from text with commas."""
    names = [name.strip() for value in form.getall(field, []) for name in value.split(",")]
    return list(dict.fromkeys(filter(None, names)))


def pairs_in(form: MultiDict[str], group: str, saved: Record) -> Record:
    """Read name and value fields. A value is text, unless it was another JSON type before and still parses."""
    values: Record = {}
    for name, text in pair_rows(form, group):
        if not (name := name.strip()):
            continue
        old = saved.get(name, "")
        if text == as_text(old).replace("\r\n", "\n"):
            values[name] = old
            continue
        try:
            values[name] = text if isinstance(old, str) else parse_json(text)
        except (ValueError, NotJson):
            values[name] = text
    return values


def pair_rows(form: MultiDict[str], group: str) -> list[tuple[str, ...]]:
    """Name and value fields as they were typed."""
    return columns(form, f"{group}_name", f"{group}_value")


def check_names(rows: Iterable[tuple[str, ...]]) -> None:
    """Refuse rows that saving would drop: one that is filled in but has no name, and two with one name."""
    seen = set()
    for name, *rest in rows:
        typed = next(filter(str.strip, rest), "")
        if not name.strip() and typed:
            raise Unprocessable(say("The row with “{text}” has no name. Name it, or remove it.", text=clip(typed, 40)))
        if name.strip() and name.strip() in seen:
            raise Unprocessable(say("The name “{name}” is used twice. Change or remove one.", name=clip(name, 40)))
        seen.add(name.strip())


def sample_in(text: str, tool: str) -> Json:
    try:
        return parse_json(text)
    except (ValueError, NotJson):
        raise Unprocessable(
            say('The sample reply of {tool} is not JSON. Write it like {{"status": "shipped"}}.', tool=clip(tool, 60))
        ) from None


def sections_of(form: MultiDict[str], first: str) -> list[MultiDict[str]]:
    """Split the fields at each one named `first`, for rows that hold rows of their own."""
    sections: list[MultiDict[str]] = []
    for name, value in form.items():
        if name == first:
            sections.append(MultiDict())
        if sections:
            sections[-1].add(name, value)
    return sections


def as_input(text: str) -> Json:
    """A typed message: an object if it spells one, and else text."""
    with suppress(ValueError, NotJson):
        if isinstance(value := parse_json(text), dict):
            return value
    return text


def number_in(form: MultiDict[str], name: str, advice: Message) -> float | None:
    """None if the form has no such field."""
    try:
        return float(form[name].replace(",", ".")) if name in form else None
    except ValueError:
        raise Unprocessable(advice) from None
