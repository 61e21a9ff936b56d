"""A world's initial state, from its collections as they are written."""

from pathlib import Path

from acerto.model.errors import SuiteError
from acerto.model.message import say
from acerto.model.state import Base, Collection
from acerto.model.values import Json, Record, as_text
from acerto.suite.formats.document import read_document
from acerto.suite.formats.yaml import KeyPath
from acerto.suite.validation import Findings


def open_state(written: Json, folder: Path, path: KeyPath, found: Findings) -> tuple[Json, KeyPath, Findings]:
    """Get the written collections, inline or from a file, with the `Findings` for their mistakes."""
    if not isinstance(written, str):
        return written, path, found
    try:
        document = read_document(folder / written, written)
    except SuiteError as error:
        found.problems += error.problems
        return None, path, found
    if document.data is None:
        # A failed export leaves such a file, and in a world with no records "nothing changed" is too easily true.
        found.problem(path, say("{name} is empty. For a world with no records, write `{{}}` in it.", name=written))
    return document.data, (), Findings(document.place, found)


def read_state(
    written: Json, folder: Path, path: KeyPath, found: Findings, like: Base | None = None
) -> dict[str, Collection]:
    """Collections from their written form. One that `like` has too keeps its id field from there."""
    if written is None:
        return {}
    if not isinstance(written, dict):
        found.problem(path, say("`state` must map each collection's name to its records."))
        return {}
    collections = {}
    for name, records in written.items():
        model = (like or {}).get(name) or Collection(name, {})
        keyed = _records(name, model.key, records, (*path, name), found)
        collections[name] = Collection(name, keyed, model.key, model.numbered)
        collections[name].columns = model.columns
    return collections


def _records(name: str, field: str, written: Json, path: KeyPath, found: Findings) -> dict[str, Record]:
    if written is None:
        return {}
    if isinstance(written, dict) and all(isinstance(record, dict) for record in written.values()):
        return written
    if not isinstance(written, list):
        found.problem(path, say("`{name}` must be a list of records, or records keyed by id.", name=name))
        return {}
    records: dict[str, Record] = {}
    for index, record in enumerate(written):
        if not isinstance(record, dict) or type(record.get(field)) not in (str, int):
            found.problem((*path, index), say("each record of `{name}` needs its `{field}`.", name=name, field=field))
        elif (key := as_text(record[field])) in records:
            found.problem((*path, index), say("`{name}` has the id `{id}` twice.", name=name, id=key))
        else:
            records[key] = record
    return records
