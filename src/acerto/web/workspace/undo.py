"""Taking back a removal or an import, with the files' comments, until they change again."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from acerto.model.message import say
from acerto.suite.editing.cases import Edit, EditConflict
from acerto.suite.editing.files import save_all
from acerto.web.errors import Conflict, NotFound
from acerto.web.recent import RecentItems
from acerto.web.workspace.folder import Folder, ServedSuite


class _Done(NamedTuple):
    entry: ServedSuite
    edits: Sequence[Edit]
    # The page to show afterwards, under the suite's address.
    page: str


_done: RecentItems[_Done] = RecentItems(20)


def undo_address(entry: ServedSuite, edits: Sequence[Edit], page: str) -> str:
    """The address that takes back these edits, which have been saved."""
    return f"/undo/{_done.put(_Done(entry, edits, page))}"


def undo(folder: Folder, key: str) -> str:
    """Take the edits back, and return the address of the page to show."""
    done = _done.get(key)
    if done is None or done.entry.folder is not folder:
        raise NotFound(say("This can no longer be undone."))
    with done.entry.editing:
        try:
            save_all([Edit(folder.confine(edit.path), edit.after, edit.before) for edit in reversed(done.edits)])
        except EditConflict:
            raise Conflict(say("The suite has changed since, so this can no longer be undone.")) from None
    _done.take(key)
    folder.entries()
    return done.entry.url + done.page


def free_path(folder: Path, name: str) -> Path:
    """A path with this name in the folder, or with a number added where a file has it."""
    path, number = folder / name, 1
    while path.exists() or path.is_symlink():
        number += 1
        path = folder / f"{Path(name).stem}-{number}{Path(name).suffix}"
    return path
