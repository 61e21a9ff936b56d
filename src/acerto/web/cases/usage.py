"""Finding what needs a table or a tool, so that a refusal to rename or remove it can name those tests."""

from collections.abc import Iterable
from typing import Literal

from acerto.checks.matching.syntax import mappings_in
from acerto.model.case import Case, CheckData
from acerto.model.message import listed, say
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
