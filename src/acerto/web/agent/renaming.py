"""Renaming a suite with its history, and deleting one."""

from acerto.model.message import say
from acerto.monitor.switch import Switch
from acerto.store.renaming import has_history, rename_history
from acerto.suite.editing import cases as editing
from acerto.suite.editing.cases import Edit
from acerto.suite.editing.files import save_all
from acerto.web.agent.new_suite import free_name
from acerto.web.errors import Busy, Conflict
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.saving import save
from acerto.web.workspace.undo import free_path


def _refuse_if_busy(entry: ServedSuite) -> None:
    if entry.running or (entry.study and entry.study.running):
        raise Busy(say("This suite is busy. Wait for its run, exploration or audit to end."))


def rename_suite(entry: ServedSuite, typed: str) -> None:
    if typed.strip() == entry.name:
        return
    with entry.starting, entry.editing:
        _refuse_if_busy(entry)
        old, name, database = entry.name, free_name(entry.folder, typed), entry.store.database
        # The new name's switch would be open.
        if Switch(database, old, False).current().state != "open":
            raise Conflict(say("This agent is stopped or limited. Allow it again under Monitor before you rename it."))
        if has_history(database, name):
            raise Conflict(say("There are saved results under the name {name}. Choose another name.", name=name))
        edit = editing.set_keys(entry.path, {("suite",): name})
        save(entry.folder, entry.path, [edit])
        try:
            rename_history(database, old, name)
        except BaseException:
            edit.undo()
            raise
        entry.job = entry.study = None
    entry.close_chats()
    entry.folder.entries()


def delete_suite(entry: ServedSuite) -> list[Edit]:
    """Give its file a name that is no suite's. Its other files and its results stay."""
    with entry.starting, entry.editing:
        _refuse_if_busy(entry)
        if entry.path.is_symlink():
            raise Conflict(say("This suite is a link to another file, so it can't be deleted here."))
        content = entry.path.read_bytes()
        kept = free_path(entry.path.parent, f"{entry.path.name}.deleted")
        edits = [Edit(kept, None, content), Edit(entry.path, content, None)]
        save_all(edits)
    entry.close_chats()
    return edits
