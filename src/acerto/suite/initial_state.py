"""A world's initial state, from its collections as they are written."""

from pathlib import Path

from acerto.model.errors import SuiteError
from acerto.model.message import say
from acerto.model.state import Collection
from acerto.model.values import Json, Record, as_text
from acerto.suite.document import read_document
from acerto.suite.validation import Findings
from acerto.suite.yaml_reader import KeyPath


def read_state(written: Json, folder: Path, path: KeyPath, found: Findings) -> dict[str, Collection]:
    """`written` is a mapping of collections, or the name of a file that holds one."""
    if isinstance(written, str):
        try:
            document = read_document(folder / written, written)
        except SuiteError as error:
            found.problems += error.problems
            return {}
        written, path, found = document.data, (), Findings(document.place, found)
    if written is None:
        return {}
    if not isinstance(written, dict):
        found.problem(path, say("`state` must map each collection's name to its records."))
        return {}
    return {name: Collection(name, _records(name, records, (*path, name), found)) for name, records in written.items()}


def _records(name: str, written: Json, path: KeyPath, found: Findings) -> dict[str, Record]:
    if written is None:
        return {}
    if isinstance(written, dict) and all(isinstance(record, dict) for record in written.values()):
        return written
    if not isinstance(written, list):
        found.problem(path, say("`{name}` must be a list of records, or records keyed by id.", name=name))
        return {}
    records: dict[str, Record] = {}
    for index, record in enumerate(written):
        if not isinstance(record, dict) or type(record.get("id")) not in (str, int):
            found.problem((*path, index), say("each record of `{name}` needs an `id`.", name=name))
        elif (key := as_text(record["id"])) in records:
            found.problem((*path, index), say("`{name}` has the id `{id}` twice.", name=name, id=key))
        else:
            records[key] = record
    return records
