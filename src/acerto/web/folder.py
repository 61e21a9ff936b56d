"""The served folder: the suites under it, their stores, and its edge, which nothing may cross."""

import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING
from urllib.parse import quote

from acerto.model.errors import SuiteError
from acerto.model.message import clip, say
from acerto.run.opening import VOCABULARY
from acerto.store.store import Store, open_store
from acerto.suite.load import load_suite
from acerto.suite.source import Source, read_source
from acerto.suite.suite import Suite
from acerto.suite.text import read_text
from acerto.web.chat import Chat
from acerto.web.job import Job
from acerto.web.refusals import Forbidden, NotFound

if TYPE_CHECKING:
    from acerto.web.study_job import StudyJob

_SUFFIXES = (".yaml", ".yml", ".json")
_SKIPPED = frozenset({"node_modules", "__pycache__", "site-packages", "venv", "vendor"})
_DEEPEST = 6
_SUITE_KEYS = ("agent", "agents", "monitor")
# Only a file that may be a suite is parsed: a folder can hold large files of cases and reports.
_MAY_BE_SUITE = re.compile(r"""(?m)(?:^|[{,]\s*)["']?(?:agents?|monitor)["']?\s*:""")
_WRITTEN_NAME = re.compile(r"""(?m)^suite:[ \t]*["']?([^"'#\r\n]*[^"'#\s])""")
# How long cases that come from a URL are shown before they are fetched again. A run always fetches them.
_FETCHED_SECONDS = 60


@dataclass(eq=False)
class Entry:
    """One suite file, whether or not it is valid today."""

    folder: "Folder"
    path: Path
    name: str
    # What stands for it in a URL: its name, unless another suite has that name or a URL can't hold it.
    key: str = ""
    # Held while its files are checked and changed.
    editing: threading.RLock = field(default_factory=threading.RLock)
    # Held while a run or a chat starts.
    starting: threading.RLock = field(default_factory=threading.RLock)
    # The latest run that this server started.
    job: Job | None = None
    # Its latest exploration or audit.
    study: "StudyJob | None" = None
    chats: dict[str, Chat] = field(default_factory=dict)
    _kept: tuple[Suite, list[Path], bytes, float] | None = None

    @property
    def url(self) -> str:
        return f"/suites/{quote(self.key, safe='')}"

    @property
    def file(self) -> str:
        return self.path.relative_to(self.folder.root).as_posix()

    @property
    def store(self) -> Store:
        return self.folder.store_beside(self.path)

    @property
    def running(self) -> Job | None:
        return self.job if self.job and self.job.running else None

    def close_chats(self) -> None:
        for chat in list(self.chats.values()):
            chat.close()

    def suite(self) -> Suite:
        """As its files are now. It is read again only when one of them has changed."""
        with self.editing:
            if self._kept:
                suite, files, digest, until = self._kept
                if digest == _digest(files) and monotonic() < until:
                    return suite
            source = self._source()
            files = [*_named_files(source), source.folder / ".env"]
            # Taken first, so that an edit during the reading is seen next time.
            digest = _digest(files)
            suite = load_suite(source, VOCABULARY)
            fetched = any("://" in (case.file or "") for case in suite.cases)
            self._kept = suite, files, digest, monotonic() + _FETCHED_SECONDS if fetched else float("inf")
            return suite

    def fresh_suite(self) -> Suite:
        """A copy of its own, for a run."""
        with self.editing:
            return load_suite(self._source(), VOCABULARY)

    def stamp(self) -> str:
        """Changes when one of its files does, and costs no reading."""
        return repr([_stamp(file) for file in (self._kept[1] if self._kept else [self.path])])

    def _source(self) -> Source:
        source = read_source(self.folder.confine(self.path))
        for file in _named_files(source):
            self.folder.confine(file)
        return source


class Folder:
    def __init__(self, root: Path, store: str | None = None) -> None:
        self.root = root.resolve()
        self._store_address = store or os.environ.get("ACERTO_STORE")
        self._stores: dict[Path | None, Store] = {}
        self._names: dict[Path, tuple[object, str | None]] = {}
        self._entries: dict[Path, Entry] = {}
        self._lock = threading.RLock()

    def entries(self) -> list[Entry]:
        """Every suite under the folder, the shallowest first."""
        with self._lock:
            found: dict[Path, Entry] = {}
            keys: set[str] = set()
            for path in sorted(self._candidates(), key=lambda path: (len(path.parts), path)):
                if (name := self._name_of(path)) is None:
                    continue
                entry = found[path] = self._entries.get(path) or Entry(self, path, name)
                key = re.sub(r"[/\\{}%]|^\.+$", "-", name)
                if key in keys:
                    key += f"~{blake2b(os.fsencode(entry.file), digest_size=3).hexdigest()}"
                entry.name, entry.key = name, key
                keys.add(key)
            # One that has gone is kept too: it may still have a run to stop.
            self._entries |= found
            return list(found.values())

    def find(self, name: str) -> Entry:
        """By its key, or else by its name."""
        with self._lock:
            for entry in self._entries.values():
                if entry.key == name and self._name_of(entry.path) == entry.name:
                    return entry
            entries = self.entries()
        for entry in [e for e in entries if e.key == name] + [e for e in entries if e.name == name]:
            return entry
        raise NotFound(say("There is no suite named `{name}` in this folder.", name=clip(name, 80)))

    def confine(self, path: Path) -> Path:
        """The path, if it stays inside the folder once its links are followed."""
        if not self._holds(path):
            raise Forbidden(
                say(
                    "{name} is outside the served folder, so the workbench won't read or write it. "
                    "Move it inside, or serve a folder that holds it.",
                    name=path.name,
                )
            )
        return path

    def is_searched(self, name: str) -> bool:
        return not name.startswith(".") and name not in _SKIPPED

    def store_beside(self, suite_file: Path) -> Store:
        """Kept open until the server stops. It is safe to use from any thread."""
        home = None if self._store_address else suite_file.parent
        with self._lock:
            if home not in self._stores:
                if home:
                    self.confine(home / ".acerto")
                self._stores[home] = open_store(suite_file.parent, self._store_address)
            return self._stores[home]

    def close(self) -> None:
        for entry in list(self._entries.values()):
            entry.close_chats()
            if entry.study:
                entry.study.stop()
            if job := entry.running:
                job.stop(say("The server was stopped during this run."))
        with self._lock:
            while self._stores:
                self._stores.popitem()[1].close()

    def _holds(self, path: Path) -> bool:
        try:
            return path.resolve().is_relative_to(self.root)
        except (OSError, RuntimeError, ValueError):
            return False

    def _candidates(self) -> Iterator[Path]:
        for where, folders, files in os.walk(self.root):
            deep = len(Path(where).parts) - len(self.root.parts) >= _DEEPEST
            folders[:] = [name for name in folders if self.is_searched(name) and not deep]
            for name in files:
                path = Path(where, name)
                if name.lower().endswith(_SUFFIXES) and name[0] != "." and self._holds(path) and path.is_file():
                    yield path

    def _name_of(self, path: Path) -> str | None:
        stamp = _stamp(path)
        if path not in self._names or self._names[path][0] != stamp:
            self._names[path] = stamp, _suite_name(path)
        return self._names[path][1]


def _suite_name(path: Path) -> str | None:
    text = ""
    try:
        text = read_text(path, path.name)
        if not _MAY_BE_SUITE.search(text) or re.match(r'\s*(\[|\{\s*"format")', text):
            return None
        source = read_source(path)
    except SuiteError:
        # A suite with a typo must stay in the list, where its mistake can be read.
        if not re.search(r"(?m)^(agents?|monitor):", text):
            return None
        written = _WRITTEN_NAME.search(text)
        return written[1] if written else path.stem.removesuffix(".acerto")
    data = source.document.data
    is_suite = any(isinstance(data.get(key), dict) for key in _SUITE_KEYS)
    return source.name if is_suite else None


def _named_files(source: Source) -> list[Path]:
    data = source.document.data
    agents = [data.get("agent"), *(data["agents"].values() if isinstance(data.get("agents"), dict) else ())]
    prompts = [agent["prompt"] for agent in agents if isinstance(agent, dict) and isinstance(agent.get("prompt"), str)]
    return [*filter(None, source.named_files()), *(source.folder / prompt for prompt in prompts)]


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _digest(files: Iterable[Path]) -> bytes:
    digest = blake2b()
    for file in files:
        with suppress(OSError, ValueError):
            digest.update(file.read_bytes() if file.is_file() else b"")
        digest.update(b"\0")
    return digest.digest()
