"""Finding the suites among the files under a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from acerto.model.errors import SuiteError
from acerto.suite.formats.text import read_text
from acerto.suite.source import apparent_name, read_source

_SUFFIXES = (".yaml", ".yml", ".json")
_SKIPPED = frozenset({"node_modules", "__pycache__", "site-packages", "venv", "vendor"})
_DEEPEST = 6
_SUITE_KEYS = ("agent", "agents", "monitor")
# Only a file that may be a suite is parsed: a folder can hold large files of cases and reports.
_MAY_BE_SUITE = re.compile(r"""(?m)(?:^|[{,]\s*)["']?(?:agents?|monitor)["']?\s*:""")


def is_searched(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in _SKIPPED


def _walk(root: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    for where, folders, files in os.walk(root):
        yield where, folders, files
        deep = len(Path(where).parts) - len(root.parts) >= _DEEPEST
        folders[:] = [name for name in folders if is_searched(name) and not deep]


def folders_with_a_store(root: Path) -> list[Path]:
    return [Path(where) for where, folders, _ in _walk(root) if ".acerto" in folders]


def may_be_served(path: Path) -> bool:
    """Whether the file, or the one that it links to, has the suffix of a suite."""
    return any(each.name.lower().endswith(_SUFFIXES) for each in (path, path.resolve()))


def candidates(root: Path) -> Iterator[Path]:
    for where, _, files in _walk(root):
        for name in files:
            if name.lower().endswith(_SUFFIXES) and name[0] != "." and (path := Path(where, name)).is_file():
                yield path


def suite_name(path: Path) -> str | None:
    """The name of the suite in a file, or None if the file is not a suite."""
    text = ""
    try:
        text = read_text(path, path.name)
        if not _MAY_BE_SUITE.search(text) or re.match(r'\s*(\[|\{\s*"format")', text):
            return None
        source = read_source(path)
    except SuiteError:
        # A suite with a typo must stay in the list, where its mistake can be read.
        if not re.search(r'(?m)^(agents?|monitor):|"monitor"\s*:', text):
            return None
        return apparent_name(path, text)
    data = source.document.data
    is_suite = any(isinstance(data.get(key), dict) for key in _SUITE_KEYS)
    return source.name if is_suite else None
