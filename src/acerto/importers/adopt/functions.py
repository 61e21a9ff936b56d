"""Finding the tools of an agent that is a plain function, by the ways in which projects declare them."""

import ast
import inspect
import re
import sys
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from acerto.agents.frameworks.agent import seems_to_read, seems_to_write
from acerto.agents.frameworks.kinds import framework_of, is_agent_object
from acerto.agents.frameworks.loading import parsed, uses_a_framework
from acerto.agents.own_tools.wrapping import python_functions
from acerto.suite.imports import read_source

_ABOUT_TOOLS = re.compile(r"(?i)(^|[_.])(tools?|herramientas?)($|[_.])")
_TABLE_NAME = re.compile(r"(?i)tool|func|action|herramienta|registry|dispatch")
# These bring tools of their own, such as a code runner or an MCP client.
_OTHER_FRAMEWORKS = re.compile(
    r"crewai\w*|smolagents|llama_index|autogen\w*|agno|semantic_kernel|haystack|strands\w*|dspy|claude_agent_sdk|(fast)?mcp"
)
UNDECLARED = "acerto can't tell which of the agent's functions are tools. Name each with `--tool module:function`."
_SCHEMA_KEYS = {"parameters", "input_schema", "inputSchema"}


class Function(NamedTuple):
    """Where a function, or a tool made of one, is defined."""

    module: ModuleType
    # `function`, or `Class.method`.
    name: str

    @property
    def value(self) -> Any:
        return attrgetter(self.name)(self.module)


def find_tools(agent: Any, files: list[Path]) -> tuple[dict[str, Function], str | None]:
    """The tools by the names that the model knows, and why there may be others, if so."""
    paths = {file.resolve() for file in files}
    modules = [m for m in list(sys.modules.values()) if inspect.ismodule(m) and _file_of(m) in paths]
    values = [(name, value) for module in modules for name, value in list(vars(module).items()) if name[:2] != "__"]
    own = {id(each.value): each for each in _defined_in(modules) if each.value is not agent}
    by_name = {_name_of(each): each for each in own.values()}

    tools = _in_tables(values, own)
    frameworks = list(filter(None, (framework_of(value) for _, value in values if is_agent_object(value))))
    declared = {tool.name for framework in frameworks for tool in framework.tools()}
    foreign = set(_foreign_tools(values, own))
    declared |= {name for file in files for name in _schema_names(parsed(file))}
    # A lambda in a table may do more than the function of the same name.
    tools |= {name: each for name, each in by_name.items() if name in declared - foreign - tools.keys()}
    # A branch such as `if name == "refund": return do_refund(…)` says which function a tool is.
    sharing = set[str]()
    for name, callee in (pair for file in files for pair in _dispatched(parsed(file))):
        if name in declared - foreign - tools.keys() and (function := by_name.get(callee.lstrip("_"))):
            if function in tools.values():
                sharing.add(name)
            else:
                tools[name] = function
    marked = {name: each for name, each in by_name.items() if _is_marked(each, strictly=bool(tools))}
    tools |= {name: each for name, each in marked.items() if each not in tools.values()}

    if missing := sorted((declared - tools.keys() - sharing) | foreign):
        return tools, f"acerto found no function to wrap for {', '.join(missing)}."
    if other := _other_framework(files):
        return tools, f"The agent uses {other}, whose tools acerto can't list."
    if uses_a_framework(files) and not frameworks:
        return tools, "The agent is built inside a function, so acerto can't list all of its tools."
    if tools or frameworks:
        return tools, None
    guessed = {name: each for name, each in by_name.items() if seems_to_read(name) or seems_to_write(name)}
    called = _names_used_by(agent, by_name, guessed)
    return {name: each for name, each in guessed.items() if name in called}, UNDECLARED


def _file_of(module: ModuleType) -> Path | None:
    file = vars(module).get("__file__")
    return Path(file).resolve() if isinstance(file, str) and "site-packages" not in file else None


def _defined_in(modules: list[ModuleType]) -> Iterator[Function]:
    for module in modules:
        for name, value in list(vars(module).items()):
            try:
                inner = [function for function, _ in python_functions(value)]
            except Exception:  # A proxy, such as a web framework's `request`, raises when it is looked at.
                continue
            if not name.startswith("_") and inner and inner[0].__globals__ is vars(module):
                yield Function(module, name)
            elif inspect.isclass(value) and value.__module__ == module.__name__:
                methods = (key for key, each in vars(value).items() if inspect.isfunction(each) and key[:2] != "__")
                yield from (Function(module, f"{name}.{key}") for key in methods)


def _name_of(function: Function) -> str:
    given = getattr(function.value, "name", None)
    return given if isinstance(given, str) else function.name.rpartition(".")[2].lstrip("_")


def _in_tables(values: list[tuple[str, Any]], own: dict[int, Function]) -> dict[str, Function]:
    """As in `TOOLS = [refund]` or `FUNCTIONS = {"refund": do_refund}`."""
    tools: dict[str, Function] = {}
    for table in (value for name, value in values if _TABLE_NAME.search(name)):
        if isinstance(table, dict):
            tools |= {key: own[id(item)] for key, item in table.items() if isinstance(key, str) and id(item) in own}
        elif isinstance(table, list | tuple):
            listed = [own[id(item)] for item in table if id(item) in own]
            tools |= {_name_of(each): each for each in listed if each not in tools.values()}
    return tools


def _foreign_tools(values: list[tuple[str, Any]], own: dict[int, Function]) -> Iterator[str]:
    """Entries of such tables that are not the project's own functions, such as a lambda or a library's tool."""
    for table in (value for name, value in values if _TABLE_NAME.search(name)):
        if isinstance(table, dict):
            yield from (str(key) for key, item in table.items() if callable(item) and id(item) not in own)
        elif isinstance(table, list | tuple):
            others = (item for item in table if callable(item) and id(item) not in own)
            yield from (getattr(item, "__name__", type(item).__name__) for item in others)


def _other_framework(files: list[Path]) -> str | None:
    packages = (name.partition(".")[0] for file in files for dots, name in read_source(file).imports if not dots)
    return next(filter(_OTHER_FRAMEWORKS.fullmatch, packages), None)


def _schema_names(tree: ast.Module) -> Iterator[str]:
    """The names in JSON descriptions of tools, as they are sent to a model."""
    for node in ast.walk(tree):
        fields: dict[object, ast.expr] = {}
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            fields = {key.value: value for key, value in pairs if isinstance(key, ast.Constant)}
        elif isinstance(node, ast.Call):
            fields = {keyword.arg: keyword.value for keyword in node.keywords}
        name = fields.get("name")
        if fields.keys() & _SCHEMA_KEYS and isinstance(name, ast.Constant) and isinstance(name.value, str):
            yield name.value


def _dispatched(tree: ast.Module) -> Iterator[tuple[str, str]]:
    """Each text that a branch tests for, with the function that the branch calls, where that is all that it does."""
    for node in ast.walk(tree):
        match node:
            case (
                ast.If(test=ast.Compare(ops=[ast.Eq()], comparators=[ast.Constant(value=str(name))]), body=[only])
                | ast.match_case(pattern=ast.MatchValue(value=ast.Constant(value=str(name))), body=[only])
            ):
                value = getattr(only, "value", None)
                call = value.value if isinstance(value, ast.Await) else value
                if isinstance(call, ast.Call):
                    yield name, getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _is_marked(function: Function, strictly: bool) -> bool:
    """Whether a decorator made a tool of it. Unless `strictly`, being in a module such as tools.py is enough."""
    if "Tool" in type(function.value).__name__:
        return True
    # Not a helper such as `get_tools` or `run_tool`.
    is_plain = "." not in function.name and not _ABOUT_TOOLS.search(function.name)
    return not strictly and is_plain and bool(_ABOUT_TOOLS.search(function.module.__name__))


def _names_used_by(agent: Any, functions: dict[str, Function], ends: dict[str, Function]) -> set[str]:
    """The project's functions that the agent may call, directly or not. What `ends` call is their own affair."""
    used: set[str] = set()
    waiting = [agent]
    for caller in waiting:
        codes = [function.__code__ for function, _ in python_functions(caller)]
        for code in codes:
            codes += [constant for constant in code.co_consts if inspect.iscode(constant)]
            new = (set(code.co_names) & functions.keys()) - used
            used |= new
            waiting += [functions[name].value for name in new if name not in ends]
    return used
