"""Find the tests that need a table, column, row or tool, to refuse to rename or remove it."""

from collections.abc import Iterable, Iterator, Set
from typing import Literal

from acerto.checks.matching.syntax import mappings_in
from acerto.model.case import Case, CheckData
from acerto.model.message import listed, say
from acerto.model.values import as_text
from acerto.suite.spec.base import as_list
from acerto.suite.suite import Suite
from acerto.web.cases.labels import title
from acerto.web.errors import Unprocessable

Named = Literal["table", "tool"]
# The keys of a check whose values name one.
_NAMING_KEYS = {
    "table": ("create", "update", "delete", "in"),
    "tool": ("calls", "never_calls", "tools_used", "tool", "call", "after"),
}


def _named_in(checks: Iterable[CheckData], name: str, what: Named) -> bool:
    return any(name in as_list(part.get(key)) for part in mappings_in(list(checks)) for key in _NAMING_KEYS[what])


def _uses(case: Case, name: str, what: Named) -> bool:
    own = case.state or () if what == "table" else [*(case.samples or ()), *(f.call for f in case.all_faults())]
    return name in own or _named_in(case.outer_checks(), name, what)


def _parts_named(checks: Iterable[CheckData], table: str, tools: Set[str]) -> Iterator[tuple[str, str]]:
    """The columns and rows of a table that these checks name. `tools` take its columns as arguments."""
    for part in mappings_in(list(checks)):
        if any(part.get(key) == table for key in _NAMING_KEYS["table"]):
            for key in ("with", "set", "where"):
                if isinstance(part.get(key), dict):
                    yield from (("column", name) for name in part[key])
            if "id" in part:
                yield "row", as_text(part["id"])
        if isinstance(part.get("same"), dict):
            for tool, names in ((part.get("call"), part["same"]), (part.get("after"), part["same"].values())):
                if as_text(tool) in tools:
                    yield from (("column", as_text(name)) for name in names)


def refuse_if_parts_used(suite: Suite, table: str, columns: Iterable[str], rows: Iterable[str]) -> None:
    """Refuse to take these columns and rows from a table while a check names one."""
    lost = {*(("column", name) for name in columns), *(("row", id) for id in rows)}
    if not (lost and suite.world):
        return
    tools = {name for name, tool in suite.world.tools.items() if tool.collection == table}
    for _, name in lost.intersection(_parts_named(filter(None, as_list(suite.settings.expect)), table, tools)):
        raise Unprocessable(say("A rule for every test uses {name}. Change it first, under Settings.", name=name))
    users: dict[tuple[str, str], list[str]] = {}
    for case in suite.cases:
        for part in sorted(lost.intersection(_parts_named(case.outer_checks(), table, tools))):
            users.setdefault(part, []).append(f"“{title(case)}”")
    for (what, name), tests in users.items():
        values = {"name": name, "tests": listed(tests)}
        raise Unprocessable(
            say("These tests use the row {name}: {tests}. Edit them under Tests first, or keep the row.", **values)
            if what == "row"
            else say(
                "These tests use the column “{name}”: {tests}. Edit them under Tests first, or keep its name and kind.",
                **values,
            )
        )


def refuse_if_used(suite: Suite, name: str, what: Named) -> None:
    if _named_in(filter(None, as_list(suite.settings.expect)), name, what):
        raise Unprocessable(say("A rule for every test uses {name}. Change it first, under Settings.", name=name))
    if _named_in(suite.monitor_checks, name, what):
        raise Unprocessable(say("The monitor uses {name}. Change its settings first, under Monitor.", name=name))
    if tests := [f"“{title(case)}”" for case in suite.cases if _uses(case, name, what)]:
        raise Unprocessable(
            say(
                "These tests use {name}: {tests}. Edit them under Tests first, or keep the name.",
                name=name,
                tests=listed(tests),
            )
        )
