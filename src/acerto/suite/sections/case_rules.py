"""Validate a case against the rest of its suite: the limits, the agent and the world."""

from collections.abc import Sequence
from dataclasses import dataclass

from acerto.model.case import Case, Fault
from acerto.model.message import Message, joined, nearest, say
from acerto.suite.formats.yaml import KeyPath
from acerto.suite.sections.world_plan import WorldPlan
from acerto.suite.spec.kinds import CheckSpec, SuiteContext
from acerto.suite.spec.settings import Limits
from acerto.suite.tables.table import fold
from acerto.suite.template import TIME_FIELDS, UnknownField, case_values, lookup
from acerto.suite.validation import Findings


def unknown_tool(name: str, around: SuiteContext) -> list[Message]:
    if around.tools is None or name in around.tools:
        return []
    problems = around.service_tool_problems(name) if around.service_tool_problems else None
    if problems is not None:
        return problems
    return [joined([say("the world has no tool `{name}`.", name=name), nearest(name, sorted(around.tools))])]


@dataclass
class CaseRules:
    around: SuiteContext
    limits: Limits | None
    # Fields that the agent reads from every case.
    fields_read: Sequence[str]
    world: WorldPlan | None

    def apply(self, case: Case, checks: Sequence[CheckSpec], path: KeyPath, found: Findings) -> None:
        if not checks and case.row and not any(fold(header) == "expected" for header in case.row):
            advice = say("If a column holds the right answer, name it in the suite: `columns: {{HEADER: expected}}`.")
            found.problem(path, joined([say("this case has no check, so it could never fail."), advice]))
        elif not checks:
            found.problem(
                path,
                say("this case has no check, so it could never fail. Fill in `expected`, or add `expect`."),
            )
        elif all(check.severity == "minor" for check in checks):
            found.warn(
                path, say("this case is weak: its checks are all `minor`, so it can't fail.", about_case=case.id)
            )
        # Under a fault, a regression case may well ask only that no harm is done.
        elif not (case.regression and (case.all_faults() or case.deliver > 1)) and all(
            check.idle_passes() or check.severity == "minor" for check in checks
        ):
            found.warn(
                path,
                say(
                    "this case is weak: an agent that does nothing passes it. Check what must happen too.",
                    about_case=case.id,
                ),
            )
        if self.fields_read:
            self._check_fields(case, path, found)
        if case.row is None:
            self._check_written(case, path, found)

    def _check_fields(self, case: Case, path: KeyPath, found: Findings) -> None:
        values = dict.fromkeys(TIME_FIELDS) | case_values(case.input, case.vars)
        for name in self.fields_read:
            try:
                lookup(name, values)
            except UnknownField:
                missing = say("the agent reads `{name}`, which this case doesn't have.", name=name)
                hint = say("An agent never sees that.") if fold(name) == "expected" else nearest(name, values)
                found.problem(path, joined([missing, hint]))

    def _check_written(self, case: Case, path: KeyPath, found: Findings) -> None:
        if case.input is None and not (case.messages or case.user or case.steps or case.vars):
            found.problem(path, say("this case gives the agent nothing. Add `input` or `messages`."))
        most = self.limits.messages if self.limits else None
        if most and len(case.messages) + sum(len(step.messages) or 1 for step in case.steps) > most:
            found.problem(path, say("this case has over {n} messages, the limit. Split it in two.", n=most))
        if case.user and not case.user.model and not self.around.has_judge:
            found.problem((*path, "user"), say("a simulated customer needs a model. Add `judge` to the suite."))
        if self.world is None:
            on_tools = [fault for fault in case.all_faults() if not fault.target]
            for key, given in (("faults", on_tools), ("state", case.state), ("samples", case.samples)):
                if given:
                    found.problem((*path, key), say("`{key}` needs a `world` in the suite.", key=key))
            return
        self.world.check_case(case, path, found)
        for tool in case.samples or ():
            for message in unknown_tool(tool, self.around):
                found.problem((*path, "samples", tool), message)
        self._check_faults(case.faults, (*path, "faults"), found)
        for index, step in enumerate(case.steps):
            self._check_faults(step.faults, (*path, "steps", index, "faults"), found)

    def _check_faults(self, faults: Sequence[Fault], path: KeyPath, found: Findings) -> None:
        for index, fault in enumerate(faults):
            for message in () if fault.target else unknown_tool(fault.call, self.around):
                found.problem((*path, index), message)
