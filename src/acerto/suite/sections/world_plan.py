"""A checked world: its tools, and the state that every trial starts from."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from acerto.model.case import Case, Fault, Say, Step, with_inner_checks
from acerto.model.faults import FAULTS, ToolTraits, wrong_option
from acerto.model.ledger import Call
from acerto.model.message import Message, say
from acerto.model.state import Collection
from acerto.suite.formats.yaml import KeyPath
from acerto.suite.sections.initial_state import read_state
from acerto.suite.spec.kinds import SuiteContext
from acerto.suite.spec.world import ToolSpec, WorldSpec
from acerto.suite.validation import Findings

if TYPE_CHECKING:
    from acerto.suite.openapi.api import Api
    from acerto.suite.sections.services import ServiceTools

_RECORDS_SAMPLED = 100


@dataclass
class WorldPlan:
    spec: WorldSpec
    tools: dict[str, ToolSpec]
    base: dict[str, Collection]
    api: "Api | None" = None
    # Files that decide how it behaves: its Python tools and hooks, and its API's description.
    files: list[Path] = field(default_factory=list)
    # Where it has `services` or `hosts`.
    service_tools: "ServiceTools | None" = None

    @property
    def one_at_a_time(self) -> bool:
        """Whether its trials share an address or a backend, so that no two may overlap in any process."""
        return bool(self.spec.listen or self.spec.external or any(s.reset for s in self.spec.services.values()))

    def add_to_context(self, around: SuiteContext) -> SuiteContext:
        """Add this world's tools and collections to the context. A hook's are known only once it has run."""
        names: frozenset[str] | None = frozenset(self.base)
        if external := self.spec.external:
            names = frozenset([*self.base, *external.snapshot.tables]) if external.snapshot.sql else None
        if self.service_tools:
            around = replace(around, service_tool_problems=self.service_tools.accept)
        return replace(around, tools=frozenset(self.tools), collections=names, fields=frozenset(self._field_names()))

    def _field_names(self) -> Iterator[str]:
        for collection in self.base.values():
            yield from collection.columns
            for record in islice(collection.records.values(), _RECORDS_SAMPLED):
                yield from record
        for tool in self.tools.values():
            yield from tool.rules
            if isinstance(properties := (tool.parameters or {}).get("properties"), dict):
                yield from properties

    def spec_of(self, call: Call) -> ToolSpec | None:
        """The tool of a call in a ledger, which may be a service's."""
        if call.tool in self.tools or not self.service_tools:
            return self.tools.get(call.tool)
        return self.service_tools.spec_of(call, state_unseen=bool(self.spec.external))

    @property
    def reaches_real_tools(self) -> bool:
        return bool(self.service_tools) or any(tool.real for tool in self.tools.values())

    def check_without_python_agent(self, found: Findings) -> None:
        """An agent in another process keeps its own functions, whatever the world says of them."""
        for name, tool in self.spec.tools.items():
            if tool.real and not tool.wrap:
                found.problem(("world", "tools", name), needs_wrap(name))
            elif tool.wrap and not tool.real:
                message = say("`wrap` replaces a function only in a `python` agent. In any other it still runs.")
                found.warn(("world", "tools", name, "wrap"), message)

    def case_state(self, case: Case, path: KeyPath, found: Findings) -> dict[str, Collection]:
        return read_state(case.state, Path(), path, found, self.base)

    def check_case(self, case: Case, path: KeyPath, found: Findings) -> None:
        """Validate a case's state and faults against this world."""
        own = self.case_state(case, (*path, "state"), found)
        if (external := self.spec.external) and not (external.reset and not external.reset.sql):
            for name in own.keys() - (self.base.keys() - set(external.snapshot.tables)):
                message = say("only a `reset` by URL, command or Python can load a case's `{name}`.", name=name)
                found.problem((*path, "state", name), message)
        if self.service_tools:
            self.service_tools.check_files(own, (*path, "state"), found)
        if case.repeats_event and _changes_only_on_turns(case):
            message = say(
                "a turn's `changes` sees only the first delivery, so a duplicate would pass. "
                "Give the case a `changes` of its own."
            )
            found.problem((*path, "deliver") if case.deliver > 1 else path, message)
        scripts = [(path, case.faults), *(((*path, "steps", i), step.faults) for i, step in enumerate(case.steps))]
        for where, faults in scripts:
            for index, fault in enumerate(faults):
                if problem := self.misfit(fault):
                    found.problem((*where, "faults", index), problem)

    def misfit(self, fault: Fault) -> Message | None:
        """Why a fault could never strike its tool as written. The case would then pass, having tested nothing."""
        tool = self.tools.get(fault.call) or (self.service_tools and self.service_tools.spec_by_name(fault.call))
        if not tool:
            return None
        single = self.tools.get(tool.batch or "", tool)
        kind = FAULTS[fault.fault]
        reads_state = single.kind in ("get", "list", "python") or single.real == "read"
        if problem := kind.misfit(ToolTraits(fault.call, bool(tool.batch), reads_state, not single.reads_only)):
            return problem
        return wrong_option(fault)


def needs_wrap(name: str) -> Message:
    return say(
        "`{name}` has `real` and no `wrap`, so its calls would not be seen. Name its function under `wrap`. "
        "Only a framework's agent object needs none.",
        name=name,
    )


def _changes_only_on_turns(case: Case) -> bool:
    def has_changes(part: Case | Step | Say) -> bool:
        return any(check.keys() & {"changes", "same_effect"} for check in with_inner_checks(part.expect))

    scripts: tuple[Case | Step, ...] = case.steps or (case,)
    return not has_changes(case) and any(not has_changes(s) and any(map(has_changes, s.messages)) for s in scripts)
