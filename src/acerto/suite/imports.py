"""Finding a project's Python modules, and those that they import, without running any of them."""

import ast
import sys
import sysconfig
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


class Entry(NamedTuple):
    """How to import what a reference names."""

    # None for a file that is run as a script, outside any package.
    module: str | None
    file: Path | None
    # Folders to search before `sys.path`.
    roots: list[Path]


class Source(NamedTuple):
    """What a Python file mentions."""

    # Each as its number of leading dots, and its name.
    imports: tuple[tuple[int, str], ...]
    # Texts that may be the names of files that it reads.
    texts: tuple[str, ...]


def entry_of(where: str, folder: Path) -> Entry:
    """`where` is a reference up to its colon: `file.py` or `package.module`."""
    folder = folder.resolve()
    if not where.endswith(".py"):
        roots = list(dict.fromkeys([folder, Path.cwd()]))
        return Entry(where, find_module(where, roots), roots)
    file = (folder / where).resolve()
    # A relative import shows a package even where there is no `__init__.py`.
    dots = max((dots for dots, _ in read_source(file).imports), default=0)
    root, parts = file.parent, [] if file.stem == "__init__" else [file.stem]
    while root.name and (dots > 0 or (root / "__init__.py").is_file()):
        parts.insert(0, root.name)
        root, dots = root.parent, dots - 1
    in_package = root != file.parent and parts[0] not in sys.stdlib_module_names and not any("." in p for p in parts)
    if in_package:
        beside = [] if _would_hide_a_library(file) else [file.parent]
        return Entry(".".join(parts), file, list(dict.fromkeys([root, *beside, folder])))
    return Entry(None, file, list(dict.fromkeys([file.parent, folder])))


def _would_hide_a_library(file: Path) -> bool:
    """Whether a file beside this one has the name of a library that it imports, as `shop/agents.py` may."""
    names = {name.partition(".")[0] for dots, name in read_source(file).imports if not dots}
    elsewhere = [Path(entry) for entry in sys.path if is_installed(Path(entry))]
    return any(_source_at(place / name) for name in names if _source_at(file.parent / name) for place in elsewhere)


def find_module(name: str, roots: Sequence[Path]) -> Path | None:
    """The source file that importing `name` would run in a new process."""
    top, *rest = name.split(".")
    if not top or top in sys.builtin_module_names:
        return None
    places = [Path(root, top) for root in (*roots, *map(Path, sys.path))]
    # A package or module wins over folders that have no `__init__.py`, wherever they are on the path.
    regular = next((place for place in places if _source_at(place)), None) or _editable_install(top)
    candidates = (_source_at(place.joinpath(*rest)) for place in ([regular] if regular else places))
    return next(filter(None, candidates), None)


def _source_at(place: Path) -> Path | None:
    return next((file for file in (place / "__init__.py", Path(f"{place}.py")) if file.is_file()), None)


def _editable_install(top: str) -> Path | None:
    """`pip install -e` may add a finder of its own, and no folder to `sys.path`."""
    for finder in sys.meta_path:
        if finder is not PathFinder and "editable" in getattr(finder, "__module__", ""):
            spec = finder.find_spec(top, None)
            if spec and spec.origin:
                origin = Path(spec.origin)
                return origin.parent if origin.stem == "__init__" else origin.with_suffix("")
    return None


def is_installed(file: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts) or file.is_relative_to(_STANDARD_LIBRARY)


def edited_since_import(file: Path, module: object) -> bool:
    """For a module that the caller imported: its bytecode records the source's time and size then (PEP 552)."""
    try:
        head, stat = Path(getattr(module, "__cached__", None) or "").read_bytes()[:16], file.stat()
    except OSError:
        return False
    now = b"".join((number & 0xFFFFFFFF).to_bytes(4, "little") for number in (int(stat.st_mtime), stat.st_size))
    return head[4:8] == bytes(4) and head[8:] != now


def own_modules(entry: Entry) -> dict[str, Path]:
    """The project's modules that the entry imports, directly or not, and inside functions too. By module name."""
    found: dict[str, Path] = {}
    package = (entry.module or "").partition(".")[0]
    pending = [entry.module] if entry.module else list(_imported_by(entry.file, "")) if entry.file else []
    tried: set[str] = set()
    # Names that belong to libraries, whose modules need not be looked for.
    libraries = {"acerto"}
    while pending:
        parts = pending.pop().split(".")
        for name in (".".join(parts[: length + 1]) for length in range(len(parts))):
            if name in tried or parts[0] in libraries:
                continue
            tried.add(name)
            file = find_module(name, entry.roots)
            if file and is_installed(file) and parts[0] != package:
                libraries.add(parts[0])
            elif file:
                found[name] = file
                pending += _imported_by(file, name if file.stem == "__init__" else name.rpartition(".")[0])
    return found


def _imported_by(file: Path, package: str) -> Iterator[str]:
    parts = package.split(".") if package else []
    for dots, name in read_source(file).imports:
        if not dots:
            yield name
        elif dots <= len(parts):
            yield ".".join([*parts[: len(parts) - dots + 1], name])


def read_source(file: Path) -> Source:
    """Empty for a file that can't be read or parsed: importing it gives the error."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        return _parse(file.read_bytes())
    return Source((), ())


@lru_cache(maxsize=2000)
def _parse(content: bytes) -> Source:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(content)
    imports: list[tuple[int, str]] = []
    texts: list[str] = []
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                imports += [(0, alias.name) for alias in names]
            case ast.ImportFrom(module=module, names=names, level=dots):
                # Each name may be a submodule. The modules on the way to it are looked for too.
                imports += [(dots, f"{module}.{alias.name}" if module else alias.name) for alias in names]
            case ast.Call(
                func=ast.Name(id="import_module" | "__import__") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                imports.append((len(name) - len(name.lstrip(".")), name.lstrip(".")))
            case ast.Constant(value=str(text)) if "." in text and len(text) < 200 and text.isprintable():
                texts.append(text)
    return Source(tuple(imports), tuple(texts))
