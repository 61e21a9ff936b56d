"""Taking a world's tools and tables from an uploaded OpenAPI file."""

from functools import partial
from pathlib import PureWindowsPath

from acerto.checks.matching.syntax import mappings_in
from acerto.model.errors import SuiteError
from acerto.model.message import clip, say
from acerto.suite.editing import cases as editing
from acerto.suite.editing.cases import REMOVE, Edit
from acerto.suite.formats.document import parse_document
from acerto.suite.formats.text import decode_text
from acerto.suite.suite import Suite
from acerto.web.cases.usage import refuse_if_used
from acerto.web.data.tools import without_last
from acerto.web.errors import Unprocessable
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.saving import save
from acerto.web.workspace.undo import free_path


def add_api(entry: ServedSuite, content: bytes, file_name: str) -> list[Edit]:
    """Save the file beside the suite, under a name of acerto's, as the world's `openapi`."""
    name = clip(PureWindowsPath(file_name).name, 80)
    suffix = ".json" if name.lower().endswith(".json") else ".yaml"
    other_file = say("{file} is not an OpenAPI file. Ask whoever runs the API for one.", file=name)
    try:
        description = parse_document(decode_text(content, name), name, suffix).data
    except SuiteError as error:
        raise Unprocessable(error.message if b"openapi" in content or b"swagger" in content else other_file) from None
    if not isinstance(description, dict) or description.keys().isdisjoint({"openapi", "swagger"}):
        raise Unprocessable(other_file)
    for part in mappings_in(description):
        # It would be read from the server's disk.
        if isinstance(part.get("$ref"), str) and not part["$ref"].startswith("#"):
            message = say(
                "{file} refers to another file, {ref}. Export the description as a single file.",
                file=name,
                ref=clip(part["$ref"], 80),
            )
            raise Unprocessable(message)
    with entry.editing:
        path = free_path(entry.path.resolve().parent, f"openapi{suffix}")
        edits = [Edit(path, None, content), editing.set_keys(entry.path, {("world", "openapi"): path.name})]
        save(entry.folder, entry.path, edits, check=partial(_keep_used_tools, entry.suite()))
    entry.close_chats()
    return edits


def _keep_used_tools(before: Suite, after: Suite) -> None:
    """A ban on a tool that the new file lacks could never fail."""
    if before.world and after.world:
        for name in sorted(before.world.tools.keys() - after.world.tools.keys()):
            refuse_if_used(before, name, "tool")


def remove_api(entry: ServedSuite) -> list[Edit]:
    """Stop using the OpenAPI file, which stays in the folder."""
    with entry.editing:
        digest, suite = editing.file_digest(entry.path), entry.suite()
        if not (suite.world and suite.world.api):
            return []
        for name in suite.world.tools.keys() - suite.world.spec.tools.keys():
            refuse_if_used(suite, name, "tool")
        edits = [editing.set_keys(entry.path, {without_last(suite, ("openapi",)): REMOVE}, digest)]
        save(entry.folder, entry.path, edits)
    return edits
