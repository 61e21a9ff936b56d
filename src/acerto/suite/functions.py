"""Loading the user's Python: `file.py:function` or `package.module:function`."""

import importlib
import importlib.util
import inspect
import sys
import threading
from collections.abc import Callable
from functools import reduce
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from acerto.model.errors import UsageError, describe
from acerto.model.message import Message, joined, nearest, say

# Functions handed over in a suite given as a dict, by the reference that stands for them.
_given: dict[str, Callable[..., Any]] = {}
# Modules loaded from users' folders: the folder that brought each in, its file, and that file's content then.
_loaded: dict[str, tuple[Path, Path, bytes]] = {}
_lock = threading.RLock()


def reference_for(function: Callable[..., Any]) -> str:
    """A name for a function object, which changes when its code does."""
    try:
        code = inspect.getsource(function).encode()
    except (OSError, TypeError):
        compiled = getattr(function, "__code__", None)
        code = compiled.co_code + repr(compiled.co_consts).encode() if compiled else repr(function).encode()
    name = getattr(function, "__name__", "function").strip("<>")
    digest = sha256(code).hexdigest()[:8]
    # Closures share their code, and each must keep a name of its own.
    while _given.setdefault(reference := f"<{digest}>:{name}", function) != function:
        digest = sha256(digest.encode()).hexdigest()[:8]
    return reference


def source_file(reference: str, folder: Path) -> Path | None:
    """The file that holds a function, found without running any of the user's code."""
    where = reference.rpartition(":")[0]
    if where.endswith(".py"):
        return folder / where
    if reference in _given:
        return None
    parts = where.split(".")
    for root in (folder, Path.cwd(), *map(Path, sys.path)):
        for candidate in (root.joinpath(*parts[:-1], f"{parts[-1]}.py"), root.joinpath(*parts, "__init__.py")):
            if candidate.is_file():
                return candidate
    return None


def reference_problem(reference: str, folder: Path) -> Message | None:
    """What can be seen to be wrong with a reference, without importing it."""
    where, _, name = reference.rpartition(":")
    file = source_file(reference, folder)
    if file is None or "${" in reference:
        return None
    if not file.is_file():
        return say("no such file (looked for {path}).", path=str(file))
    source = file.read_bytes()
    if name.split(".")[0].encode() not in source and b"import *" not in source:
        return say("{where} has no `{name}`.", where=where, name=name)
    return None


def load_function(reference: str, folder: Path) -> Callable[..., Any]:
    if reference in _given:
        return _given[reference]
    where, _, name = reference.rpartition(":")
    try:
        with _lock:
            module = _load_module(where, folder.resolve())
    except (Exception, SystemExit) as error:
        raise UsageError(say("{where} can't be imported: {cause}", where=where, cause=blame(error))) from None
    try:
        function: Callable[..., Any] = reduce(getattr, name.split("."), module)  # type: ignore[assignment]
    except AttributeError:
        known = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        missing = say("{where} has no `{name}`.", where=where, name=name)
        raise UsageError(joined([missing, nearest(name, known)])) from None
    if not callable(function):
        raise UsageError(say("`{name}` in {where} is not a function.", where=where, name=name))
    return function


def blame(error: BaseException) -> str:
    """An exception from the user's code, with the last line of theirs that it passed through."""
    place, trace = "", error.__traceback__
    own = str(Path(__file__).parent.parent)
    while trace:
        file = trace.tb_frame.f_code.co_filename
        if not file.startswith((own, sys.base_prefix, "<")) and "site-packages" not in file:
            place = f" ({Path(file).name}:{trace.tb_lineno})"
        trace = trace.tb_next
    return describe(error) + place


def _load_module(where: str, folder: Path) -> ModuleType:
    is_file = where.endswith(".py")
    home = (folder / where).resolve().parent if is_file else folder
    _forget_stale(folder)
    for root in dict.fromkeys([folder, home] if is_file else [Path.cwd(), folder]):
        if str(root) in sys.path:
            sys.path.remove(str(root))
        sys.path.insert(0, str(root))
    before = set(sys.modules)
    try:
        return _run_file((folder / where).resolve()) if is_file else importlib.import_module(where)
    finally:
        for name in set(sys.modules) - before:
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            ours = file.is_relative_to(home) or file.is_relative_to(folder)
            if ours and file.suffix == ".py" and "site-packages" not in file.parts and name.split(".")[0] != "acerto":
                _loaded[name] = (folder, file, file.read_bytes())


def _forget_stale(folder: Path) -> None:
    """A long-lived process must test today's code, and this suite's `helper.py` and not another's."""

    def changed(file: Path, content: bytes) -> bool:
        return not file.is_file() or file.read_bytes() != content

    edited = [file for _, file, content in _loaded.values() if changed(file, content)]
    for file in edited:
        # Python trusts cached bytecode when size and second are the same, which a quick edit can meet.
        Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)
    for name in [name for name, entry in _loaded.items() if edited or entry[0] != folder]:
        del _loaded[name]
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


def _run_file(file: Path) -> ModuleType:
    own_name = f"{file.stem}_{sha256(str(file).encode()).hexdigest()[:8]}"
    for name in (file.stem, own_name):
        if getattr(sys.modules.get(name), "__file__", None) == str(file):
            return sys.modules[name]
    # Under its plain name where that is free, so that a sibling's `import agent` finds the same module.
    free = file.stem.isidentifier() and file.stem not in sys.modules and file.stem not in sys.stdlib_module_names
    module = ModuleType(file.stem if free else own_name)
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except BaseException:
        del sys.modules[module.__name__]
        raise
    return module
