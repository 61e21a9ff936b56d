"""Getting a framework's agent from a reference, and telling beforehand what importing it would do."""

import ast
import inspect
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from acerto.agents.frameworks.kinds import FRAMEWORKS, framework_of
from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.model.values import Record, copied
from acerto.suite.functions import blame, load_object
from acerto.suite.imports import entry_of, find_module, own_modules, read_source
from acerto.world.tool import wait_for

if TYPE_CHECKING:
    from acerto.agents.frameworks.framework import Framework

# Only a function with such a name is called to get the agent. `main()` would run the whole program.
FACTORY = re.compile(
    r"_?(build|create|make|get|init|load|setup|compile|crear)_(\w+_)?(agente?|graph|app|workflow|chain)"
)
_STARTS_A_RUN = re.compile(r"a?(run|invoke|stream)(_\w+)?|input|main|to_cli(_sync)?")


def load_framework(reference: str, folder: Path, args: Record) -> "Framework | None":
    """None where the reference names neither a framework's object nor a function that builds one from `args`."""
    named = load_object(reference, folder)
    if not (inspect.isfunction(inspect.unwrap(named)) and is_factory(reference.rpartition(":")[2], named, args)):
        framework = framework_of(named)
        if framework and args:
            raise UsageError(say("`{name}` is an object that is already made, so it takes no `args`.", name=reference))
        return framework
    try:
        made = named(**copied(args))
        return framework_of(wait_for(made) if inspect.iscoroutine(made) else made)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(
            say("`{name}` could not build the agent: {cause}", name=reference, cause=blame(error))
        ) from None


def is_factory(name: str, function: object, given: Collection[str] = ()) -> bool:
    if not (callable(function) and FACTORY.fullmatch(name)):
        return False
    parameters = inspect.signature(function).parameters.values()
    return all(each.default is not each.empty or each.name in given for each in parameters)


def project_files(where: str, folder: Path) -> list[Path]:
    """The file of `file.py` or `package.module`, and the project's files that it imports."""
    entry = entry_of(where, folder)
    return list(dict.fromkeys(filter(None, [entry.file, *own_modules(entry).values()])))


def uses_a_framework(files: list[Path]) -> bool:
    packages = ("langchain.", *(re.sub(r"^(google\.adk\.|\w+\.).*", r"\1", base) for base in FRAMEWORKS))
    imported = {name for file in files for dots, name in read_source(file).imports if not dots}
    # A project may have a package of its own called `agents`.
    return any(
        f"{name}.".startswith(packages) and find_module(name.partition(".")[0], []) not in files for name in imported
    )


def parsed(file: Path) -> ast.Module:
    """Empty for a file that can't be read or parsed: importing it gives the error."""
    try:
        return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])


def run_at_import(files: list[Path]) -> str | None:
    """The place of a call such as `agent.invoke(…)` that is made as its file is imported, if there is one."""
    for file in files:
        for call in _calls_at_import(parsed(file)):
            name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
            if _STARTS_A_RUN.fullmatch(name):
                return f"{file.name}:{call.lineno}"
    return None


def _calls_at_import(node: ast.AST) -> Iterator[ast.Call]:
    guarded = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
    if guarded or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        return
    if isinstance(node, ast.Call):
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _calls_at_import(child)


def may_be_framework(reference: str, folder: Path) -> bool:
    """Whether it is worth importing to see its tools, and importing it would start no run."""
    where, _, name = reference.rpartition(":")
    files = project_files(where, folder)
    functions = (node for file in files for node in parsed(file).body)
    is_function = any(isinstance(f, ast.FunctionDef | ast.AsyncFunctionDef) and f.name == name for f in functions)
    return uses_a_framework(files) and not (is_function and not FACTORY.fullmatch(name)) and not run_at_import(files)
