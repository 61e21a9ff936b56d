"""What an existing agent is, and which tools it has."""

import inspect
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_origin

from pydantic import PydanticUserError, ValidationError

from acerto.agents.frameworks.agent import context_from, seems_to_read
from acerto.agents.frameworks.kinds import framework_of, is_agent_object
from acerto.agents.frameworks.loading import is_factory, load_framework, project_files, run_at_import
from acerto.importers.adopt.failures import returned_on_error
from acerto.importers.adopt.functions import UNDECLARED, Function, find_tools
from acerto.importers.adopt.services import services_for
from acerto.model.errors import UsageError
from acerto.model.values import Json, Record
from acerto.suite.environment import Environment
from acerto.suite.functions import load_object
from acerto.suite.imports import entry_of, find_module
from acerto.suite.spec.external import is_url
from acerto.suite.validation import Findings

_N8N_CHAT = re.compile(r"/webhook/[^/]+/chat$")
_HISTORY = re.compile(r"messages|mensajes|(chat_|conversation_|message_)?history")
_USUAL_NAMES = ("root_agent", "agent", "graph", "app")


@dataclass
class Tool:
    name: str
    # Its function, for an agent that is not a framework's object.
    wrap: str | None = None
    # It runs where acerto can't stand in for it, such as at the model's provider.
    hosted: bool = False
    # What its function returns for any error, if it raises none.
    fails_with: Json = None

    def settings(self, real: bool) -> Record:
        """Its line in the world. Whether it reads or writes is a guess from its name."""
        reads = seems_to_read(self.name)
        simulated = {"sample": {"ok": True}} if reads else {"action": True}
        kind: Record = {"real": "read" if reads else "write"} if real else simulated
        kind |= {} if self.fails_with is None else {"fails_with": self.fails_with}
        return {"wrap": self.wrap, **kind} if self.wrap else kind


@dataclass
class Hints:
    """What the user said of the agent, by `adopt`'s options."""

    tools: tuple[str, ...] = ()
    # A reference to a function, or the context's values.
    context: str | Record | None = None
    args: Record | None = None
    input_prompt: str | None = None
    server: list[str] | None = None
    hosts: tuple[str, ...] = ()
    mcp: tuple[list[str], ...] = ()
    reads: tuple[str, ...] = ()

    def allow_only(self, kind: str, *names: str) -> None:
        for name, value in vars(self).items():
            if name not in names and value not in (None, ()):
                option = {"tools": "tool", "hosts": "host"}.get(name, name.replace("_", "-"))
                raise UsageError(f"`--{option}` is not for {kind}.")


@dataclass
class Target:
    # The suite's `agent`.
    agent: Record
    tools: list[Tool] = field(default_factory=list)
    # Why a run may do real things that acerto can't replace.
    unreplaceable: str | None = None
    is_framework: bool = False
    notes: list[str] = field(default_factory=list)
    # The world's keys of these names.
    services: dict[str, Record] = field(default_factory=dict)
    hosts: dict[str, str] = field(default_factory=dict)


def _is_command(words: tuple[str, ...]) -> bool:
    return len(words) > 1 or (
        not words[0].endswith(".py") and Path(words[0]).is_file() and os.access(words[0], os.X_OK)
    )


def risk_of_importing(words: tuple[str, ...]) -> str | None:
    """Why merely importing the target may do something real."""
    if is_url(words[0]) or _is_command(words):
        return None
    place = run_at_import(project_files(_split(words[0])[0], Path.cwd()))
    return place and f'{place} seems to run as it is imported, since it is not under `if __name__ == "__main__":`.'


def inspect_target(words: tuple[str, ...], hints: Hints) -> Target:
    """`words` are a reference, a URL or a command. It imports a Python agent, and does not run it."""
    if _is_command(words):
        hints.allow_only("a command", "input_prompt", "hosts", "mcp", "reads")
        found = Target({"command": list(words)} | ({"input_prompt": hints.input_prompt} if hints.input_prompt else {}))
        found.unreplaceable = "acerto can't replace a program's tools. Name its backends with `--host` or `--mcp`."
    elif is_url(words[0]):
        found = _url_target(words[0], hints)
    else:
        hints.allow_only("a Python agent", "tools", "context", "args", "hosts", "mcp", "reads")
        found = _python_target(words[0], hints)
    found.services, found.hosts = services_for(hints.hosts, hints.mcp, hints.reads)
    if found.services and found.unreplaceable:
        found.unreplaceable = None
        found.notes.append("Whatever the agent does outside these tools and services is real, and is not seen.")
    return found


def _url_target(url: str, hints: Hints) -> Target:
    if hints.server:
        hints.allow_only("a URL", "server", "hosts", "mcp", "reads")
    else:
        hints.allow_only("a URL without `--server`")
    is_n8n_chat = _N8N_CHAT.search(url)
    agent: Record = {"http": {"url": url} | ({"preset": "n8n-chat"} if is_n8n_chat else {})}
    if hints.server:
        # n8n opens its port long before its workflows are there.
        is_n8n = is_n8n_chat or any(Path(word).name == "n8n" for word in hints.server)
        agent["server"] = {"command": hints.server, "ready": "/healthz/readiness"} if is_n8n else hints.server
    return Target(agent, unreplaceable="acerto can't replace the tools of an agent behind a URL.")


def _python_target(target: str, hints: Hints) -> Target:
    folder = Path.cwd()
    where, name = _split(target)
    reference = f"{where}:{name or _only_agent(where, folder)}"
    found = Target({"python": reference} | ({"args": hints.args} if hints.args else {}))
    found.tools = [Tool(each.rpartition(":")[2].split(".")[-1].lstrip("_"), each) for each in hints.tools]
    named, context = {tool.name for tool in found.tools}, hints.context
    args = Environment(folder).expand(hints.args or {}, ("args",), Findings(str))
    if framework := load_framework(reference, folder, args):
        found.is_framework = True
        listed = {tool.name: Tool(tool.name, hosted=tool.hosted) for tool in framework.tools()}
        found.tools += [tool for name, tool in listed.items() if name not in named]
        context = _default_context(framework.context_type(), found.notes) if context is None else context
    else:
        agent = load_object(reference, folder)
        if inspect.isclass(agent) or not callable(agent):
            raise UsageError(
                f"{reference} is neither a function nor an agent object of a framework that acerto knows. "
                f"Name the method that takes a message, as in {reference}.chat, or write a function that does."
            )
        tools, doubt = find_tools(agent, project_files(where, folder))
        # A guess is no use beside the user's own list.
        kept = {} if doubt == UNDECLARED and (hints.tools or hints.hosts or hints.mcp) else tools
        wrapped = {_reference_to(function): name for name, function in kept.items()}
        found.tools += [Tool(name, wrap) for wrap, name in wrapped.items() if name not in named]
        found.unreplaceable = None if hints.tools else doubt
        first = next((name for name in inspect.signature(agent).parameters if name != "self"), "")
        found.agent |= {"takes": "messages"} if _HISTORY.fullmatch(first) else {}
    for tool in found.tools:
        tool.fails_with = returned_on_error(load_object(tool.wrap, folder)) if tool.wrap else None
    found.agent |= {} if context is None else {"context": context}
    return found


def _split(target: str) -> tuple[str, str]:
    """The file or module, and the name in it if one is given."""
    where, colon, name = target.rpartition(":")
    if not colon or not all(part.isidentifier() for part in name.split(".")):
        where, name = target, ""
    if Path(where).is_dir() and (not name or os.sep in where or "/" in where):
        files = [file for each in ("agent.py", "graph.py", "main.py") if (file := Path(where, each)).is_file()]
        where = files[0].as_posix() if files else where
    if not entry_of(where, Path.cwd()).file or (where.endswith(".py") and not Path(where).is_file()):
        raise UsageError(
            f"There is no Python file or module {where}. "
            "Give `file.py:NAME`, `module:NAME`, a URL, or a whole command such as `-- node agent.js`."
        )
    return where, name


def _only_agent(where: str, folder: Path) -> str:
    names = load_object(f"{where}:__dict__", folder)
    agents = _outermost({name: value for name, value in names.items() if is_agent_object(value) and name[0] != "_"})
    agents = agents or [name for name, value in names.items() if is_factory(name, value)]
    usual = [name for name in _USUAL_NAMES if name in agents]
    if usual or len(agents) == 1:
        return str((usual or agents)[0])
    choices = "".join(f"\n  {where}:{name}" for name in (agents or list(_functions_of_a_message(names)))[:20])
    raise UsageError(f"Name the agent that gets the customer's first message, as {where}:NAME.{choices}")


def _outermost(agents: dict[str, Any]) -> list[str]:
    """Leaves out each agent that is a part of another. Those that hand off to each other all stay."""
    parts: dict[str, set[int]] = {}
    for name, agent in agents.items():
        # One that can't be run, such as a graph that is not finished, has its error when it is chosen.
        with suppress(Exception):
            parts[name] = {id(part) for part in framework.parts()} if (framework := framework_of(agent)) else set()

    def holds(outer: str, inner: str) -> bool:
        return id(agents[inner]) in parts.get(outer, ())

    return [name for name in agents if not any(holds(other, name) and not holds(name, other) for other in agents)]


def _functions_of_a_message(names: dict[str, Any]) -> Iterator[str]:
    """A module's own functions and methods that have a parameter to take one."""

    def takes_one(name: str, value: Any, besides: int) -> bool:
        is_own = inspect.isfunction(value) and inspect.unwrap(value).__globals__ is names and name[0] != "_"
        return is_own and len(inspect.signature(value).parameters) > besides

    for name, value in names.items():
        if takes_one(name, value, 0):
            yield name
        elif inspect.isclass(value):
            yield from (f"{name}.{method}" for method, each in vars(value).items() if takes_one(method, each, 1))


def _default_context(kind: Any, notes: list[str]) -> str | Record | None:
    """The agent's own class of context, or its values, where it can be made with nothing that only the user knows."""
    cls = get_origin(kind) or kind
    if not inspect.isclass(cls) or cls.__module__ in ("builtins", "typing", "types"):
        return None
    try:
        parameters = inspect.signature(cls).parameters.values()
        needed = [each.name for each in parameters if each.default is each.empty and each.kind is not each.VAR_KEYWORD]
    except ValueError:  # A TypedDict has no signature.
        needed = list(getattr(cls, "__required_keys__", ()))
    if not needed and "<locals>" not in cls.__qualname__:
        return _reference_to(Function(sys.modules[cls.__module__], cls.__qualname__))
    # Each part may be an object whose own fields all have defaults.
    empty: Record = {name: {} for name in needed}
    with suppress(ValidationError, PydanticUserError):
        context_from(empty, kind)
        return empty
    notes.append(
        f"The agent takes a {cls.__name__}, which needs {', '.join(needed) or 'to be made'}. "
        "Give `--context` its values as a JSON object, or a function that returns one, as `module:function`."
    )
    return None


def _reference_to(function: Function) -> str:
    module, folder = function.module, Path.cwd()
    file = Path(str(module.__file__)).resolve()
    by_name = find_module(module.__name__, [folder])
    # A module that is importable only because of where the agent's file is must be named by its path.
    in_folder = (folder / module.__name__.partition(".")[0]).is_dir() or file.parent == folder.resolve()
    if by_name and by_name.resolve() == file and (in_folder or not file.is_relative_to(folder.resolve())):
        return f"{module.__name__}:{function.name}"
    return f"{Path(os.path.relpath(file, folder.resolve())).as_posix()}:{function.name}"
