"""Saving edits to a suite's files: only inside the folder, and only if the suite is still valid afterwards."""

from collections.abc import Callable, Mapping, Sequence
from difflib import unified_diff
from hashlib import blake2b
from pathlib import Path

from acerto.model.case import with_inner_checks
from acerto.model.codec import encode_for_readers
from acerto.model.message import joined, say
from acerto.model.values import Json, as_text
from acerto.runner.open_suite import REGISTRY
from acerto.suite.editing.cases import Edit, EditConflict
from acerto.suite.editing.saving import EditBreaksSuite, load_with_edits, save_edits
from acerto.suite.formats.text import as_if_saved
from acerto.suite.suite import Suite
from acerto.web.errors import Conflict, Forbidden, Unprocessable
from acerto.web.workspace.folder import Folder
from acerto.web.workspace.suite_search import may_be_served, suite_name

_MISTAKES_SHOWN = 5
_REAL_TOOL_KEYS = ("in_memory", "wrap", "real", "raises", "python", "http", "headers")
_REAL_AGENT_KEYS = ("real", "context", "python", "command", "args", "server")


def revision_of(saved: object) -> str:
    """A hash of what a form shows. The form sends it back, so that a change in between is noticed."""
    return blake2b(encode_for_readers(saved), digest_size=8).hexdigest()


def difference(theirs: Mapping[str, Json], mine: Mapping[str, Json]) -> str:
    """The fields in which two drafts differ, line by line."""

    def lines(draft: Mapping[str, Json]) -> list[str]:
        differing = [name for name in mine if theirs.get(name) != mine[name]]
        return [line for name in differing for line in [f"[{name}]", *as_text(draft.get(name) or "").splitlines()]]

    changed = list(unified_diff(lines(theirs), lines(mine), lineterm="", n=2))[2:]
    return "\n".join(line for line in changed if not line.startswith("@@"))


def save(
    folder: Folder,
    suite_file: Path,
    edits: Sequence[Edit],
    may_add_code: bool = False,
    check: Callable[[Suite], None] | None = None,
) -> None:
    """`save_edits`, with the workbench's rules and errors. `may_add_code` is for putting back what was there.

    `check` gets the suite as it would be, and may refuse it.
    """

    def approve(edited: Suite) -> None:
        if check:
            check(edited)
        functions, real = _functions_in(edited), _real_settings(edited)
        if real and real != _real_settings(load_with_edits(suite_file, [], REGISTRY)):
            raise Forbidden(say("What really runs, such as `wrap` or `real`, can only be set in the suite's file."))
        if functions and not may_add_code and not functions <= _functions_in(load_with_edits(suite_file, [], REGISTRY)):
            raise Forbidden(say("A check that runs Python can only be added in the suite's files."))

    edits = [edit for edit in edits if edit.after != edit.before]
    for edit in edits:
        folder.confine(edit.path)
        if edit.path.resolve() != suite_file.resolve() and _becomes_a_suite(edit):
            raise Forbidden(
                say("Nothing was saved: with a part named “agent”, “agents” or “monitor”, the file would be a suite.")
            )
    try:
        save_edits(suite_file, edits, REGISTRY, approve)
    except EditBreaksSuite as error:
        mistakes = list(dict.fromkeys(problem.message for problem in error.problems))[:_MISTAKES_SHOWN]
        raise Unprocessable(say("Nothing was saved: {cause}", cause=joined(mistakes, "\n"))) from None
    except EditConflict as error:
        raise Conflict(error.message) from None


def _becomes_a_suite(edit: Edit) -> bool:
    """Whether a file of data would be served as a suite, whose agent could be any program."""
    if not may_be_served(edit.path) or suite_name(edit.path) is not None:
        return False
    with as_if_saved({edit.path: edit.after}):
        return suite_name(edit.path) is not None


def _real_settings(suite: Suite) -> dict[tuple[str | None, ...], Json]:
    """The keys that run the agent's own code or reach a real backend, by their place."""
    world = suite.settings.world or {}
    parts: list[tuple[tuple[str | None, ...], Json, tuple[str, ...]]] = [
        ((), suite.document.data, ("gateway",)),
        (("world",), world, ("services", "hosts", "external", "listen")),
    ]
    parts += [(("tools", name), tool, _REAL_TOOL_KEYS) for name, tool in (world.get("tools") or {}).items()]
    parts += [(("agents", agent.name), agent.written, _REAL_AGENT_KEYS) for agent in suite.agents]
    return {(*place, key): written[key] for place, written, keys in parts for key in keys if written.get(key)}


def _functions_in(suite: Suite) -> set[str]:
    """The Python checks of the loaded cases, since `python: "{{field}}"` lets a cell or a variable choose one."""
    checks = [*(check for case in suite.cases for check in case.all_checks()), *with_inner_checks(suite.monitor_checks)]
    return {as_text(check["python"]) for check in checks if "python" in check}
