"""A column's kind, and its values as a person types and reads them."""

from collections.abc import Callable, Iterable

from acerto.model.message import say
from acerto.model.state import Collection
from acerto.model.values import Json, NotJson, as_text, is_number, parse_json
from acerto.suite.tables.cells import cell_reader

KINDS = {"text": say("Text"), "number": say("Number"), "boolean": say("Yes or no"), "json": say("Mixed, or JSON")}


def kind_of(values: Iterable[Json]) -> str | None:
    """The kind that a column's values have. None if it has no value."""
    kinds = {_kind(value) for value in values if value is not None}
    return "json" if len(kinds) > 1 else next(iter(kinds), None)


def _kind(value: Json) -> str:
    if isinstance(value, bool):
        return "boolean"
    return "number" if is_number(value) else "text" if isinstance(value, str) else "json"


def cell_text(value: Json) -> str:
    """A value as a form shows it, and as a browser gives it back."""
    return "" if value is None else as_text(value).replace("\r\n", "\n").replace("\r", "\n")


def comma_list(text: str) -> list[str]:
    """Names typed with commas between them. A name may hold spaces."""
    return [part.strip() for part in text.split(",") if part.strip()]


def reader_for(kind: str, cells: Iterable[str]) -> Callable[[str], Json]:
    """Read a filled cell of this kind, as the column's other cells show. It raises Invalid with what to write."""
    if kind == "text":
        return str
    return _json_or_text if kind == "json" else cell_reader(kind, cells)


def _json_or_text(cell: str) -> Json:
    try:
        return parse_json(cell)
    except (ValueError, NotJson):
        return cell


def columns_of(table: Collection) -> dict[str, str]:
    """Each column's kind, without the id's."""
    records = table.records.values()
    names = dict.fromkeys([*(name for record in records for name in record), *table.columns])
    return {
        name: kind_of(record.get(name) for record in records) or table.columns.get(name, "text")
        for name in names
        if name != table.key
    }
