"""The version of an agent: a hash of all that makes it what it is."""

import glob
import os
from hashlib import sha256
from pathlib import Path

import msgspec

from acerto.model.ceilings import MB
from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.model.run import Version
from acerto.model.values import Json
from acerto.suite.agent_reader import NamedAgent
from acerto.suite.functions import source_file
from acerto.suite.suite import Suite

# A larger file is part of the hash, and is not kept.
_LARGEST_KEPT = 2 * MB
_NEVER_WATCHED = frozenset({"__pycache__", ".acerto", ".git"})


def digest_of(value: Json) -> str:
    return sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:12]


def version_of(suite: Suite, agent: NamedAgent, label: str | None = None) -> tuple[Version, dict[str, bytes]]:
    """The version, and the contents to keep of its files, by digest."""
    label = label or agent.spec.version
    files, contents = {}, {}
    for path in sorted({*agent.spec.own_files(suite.folder), *_watched(suite, agent)}):
        try:
            content = path.read_bytes()
        except OSError as error:
            raise UsageError(say("{path} can't be read: {cause}.", path=str(path), cause=error.strerror)) from None
        digest = files[_name_of(path, suite.folder)] = sha256(content).hexdigest()
        text = content.decode(errors="replace")
        if len(content) <= _LARGEST_KEPT and not path.name.startswith(".env") and suite.secrets.mask_text(text) == text:
            contents[digest] = content
    tools = (suite.settings.world or {}).get("tools") or {}
    id = digest_of([agent.written, label, files, tools])
    settings, tools = (suite.secrets.mask_json(part) for part in (agent.written, tools))
    return Version(id, label, settings, tools, files), contents


def _watched(suite: Suite, agent: NamedAgent) -> list[Path]:
    watched = []
    for pattern in agent.spec.watch:
        # pathlib's own glob takes neither `..` nor an absolute pattern.
        matches = [suite.folder / name for name in glob.glob(pattern, root_dir=suite.folder, recursive=True)]  # noqa: PTH207
        found = [file for match in matches for file in (match.rglob("*") if match.is_dir() else [match])]
        found = [file for file in found if file.is_file() and _NEVER_WATCHED.isdisjoint(file.parts)]
        if not found:
            raise UsageError(
                say("`watch: {pattern}` matches no file. Paths are relative to the suite.", pattern=pattern)
            )
        watched += found
    return watched


def _name_of(path: Path, folder: Path) -> str:
    """The same on every machine: a file of an installed package goes by its place in the package."""
    if "site-packages" in path.parts or (path.is_relative_to(_OWN) and not folder.is_relative_to(_OWN)):
        return "/".join(path.parts[-2:])
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # Another drive.
        return path.as_posix()


_OWN = Path(__file__).parent.parent


def setting_fingerprint(suite: Suite) -> str:
    """Of what can change a result and is part of neither a case nor the version."""
    state = {name: collection.records for name, collection in suite.world.base.items()} if suite.world else None
    references = {str(check["python"]) for case in suite.cases for check in case.all_checks() if "python" in check}
    sources = [file for reference in sorted(references) if (file := source_file(reference, suite.folder))]
    return digest_of([state, suite.settings.judge, [sha256(file.read_bytes()).hexdigest() for file in sources]])
