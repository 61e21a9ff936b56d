"""Which of a suite's cases a run takes."""

from fnmatch import fnmatchcase

from acerto.model.case import Case
from acerto.model.errors import UsageError
from acerto.model.message import joined, nearest, say
from acerto.run.options import Options
from acerto.store.store import Store
from acerto.suite.suite import Suite


def select_cases(suite: Suite, options: Options, store: Store) -> list[Case]:
    cases = [case for case in suite.cases if case.active and options.split in ("all", case.split)]
    if options.case:
        named = [_named(pattern, cases, suite) for pattern in options.case]
        # One mistyped name among several must not pass in silence. With none found, no case runs.
        if any(named) and not all(named):
            pattern = options.case[named.index(set())]
            missing = say("No active case of this split is named `{name}`.", name=pattern)
            raise UsageError(joined([missing, nearest(pattern, [case.id for case in cases[:5000]])]))
        wanted = set().union(*named)
        cases = [case for case in cases if case.id in wanted]
    if options.tag:
        cases = [case for case in cases if not set(options.tag).isdisjoint(case.tags)]
    if options.failed:
        last = store.runs.find(suite.name)
        unwell = {case.id for case in store.runs.outcomes(last.id) if case.status != "pass"}
        cases = [case for case in cases if case.id in unwell]
    if shard := options.shard_numbers():
        cases = cases[shard[0] - 1 :: shard[1]]
    return cases


def _named(pattern: str, cases: list[Case], suite: Suite) -> set[str]:
    if any(case.id == pattern for case in suite.cases):
        return {case.id for case in cases if case.id == pattern}
    return {case.id for case in cases if case.name == pattern or fnmatchcase(case.id, pattern)}
