"""Deleting a test, and putting it back."""

from typing import NamedTuple

from acerto.model.case import Case
from acerto.model.message import say
from acerto.model.values import Record
from acerto.suite import editing
from acerto.suite.editing import Edit
from acerto.web.case_edits import locate, written_of
from acerto.web.case_rules import room_for
from acerto.web.folder import Entry
from acerto.web.refusals import NotFound
from acerto.web.saving import save
from acerto.web.shelf import Shelf


class _Deleted(NamedTuple):
    entry: Entry
    case: Case
    written: Record
    edit: Edit


_deleted: Shelf[_Deleted] = Shelf(20)


def delete_case(entry: Entry, id: str, revision: str | None) -> str:
    """Gives the key that undoes it."""
    with entry.editing:
        _, case, digest = locate(entry, id, revision)
        written, edit = written_of(entry, case), editing.delete_case(entry.path, case, digest)
        save(entry.folder, entry.path, [edit])
        return _deleted.put(_Deleted(entry, case, written, edit))


def undo_delete(entry: Entry, key: str) -> None:
    with entry.editing:
        deleted = _deleted.get(key)
        if deleted is None or deleted.entry is not entry:
            raise NotFound(say("This can no longer be undone."))
        room_for(entry.suite(), 1)
        _, case, written, edit = deleted
        if editing.file_digest(edit.path) == edit.digest:
            back = Edit(edit.path, edit.after, edit.before)
        else:
            back = editing.append_cases(entry.path, [written], case.file, at=case.index)
        save(entry.folder, entry.path, [back], may_add_code=True)
        _deleted.take(key)
