"""A test and its result in a few words, for a list or a heading."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from acerto.model.case import Case
from acerto.model.message import Message, clip, joined, plural, say
from acerto.model.report import CaseReport
from acerto.model.result import Result
from acerto.model.trial import Trial
from acerto.model.values import Record, as_text
from acerto.runner.results.build import case_line
from acerto.web.cases.form import read_draft
from acerto.web.cases.trouble_rows import trouble_title

_CHECK_TITLES = {
    "means": say("What should happen"),
    "calls": say("Must run"),
    "never_calls": say("Must not run"),
    "equals": say("The expected answer"),
    "contains": say("The reply contains"),
    "matches": say("The reply's pattern"),
    "similar": say("Close to the expected answer"),
    "schema": say("The reply's format"),
    "tools_used": say("Tools used"),
    "changes": say("What should change"),
    "same_effect": say("What should change"),
    "any_of": say("One of the right outcomes"),
    "requires": say("What must come first"),
    "sourced": say("Nothing invented"),
    "grounded": say("Backed by its sources"),
    "state": say("The final state"),
    "claims_true": say("What it claims is true"),
    "rubric": say("The rubric"),
    "correctness": say("A correct answer"),
    "helpfulness": say("A helpful answer"),
    "max_seconds": say("Time limit"),
    "max_cost": say("Cost limit"),
    "max_calls": say("Limit on tool calls"),
}
_BAN_TITLES = {
    "contains": say("The reply must never say"),
    "matches": say("The reply must never say"),
    "equals": say("The reply must never say"),
    "means": say("What must not happen"),
    "calls": say("Must not run"),
}


def opening(case: Case | CaseReport) -> str:
    first = (case_line(case, 0) if isinstance(case, Case) else case).input
    if isinstance(first, dict):
        return ", ".join(f"{name}: {as_text(value)}" for name, value in first.items())
    return "" if first is None else as_text(first)


def title(case: Case | CaseReport) -> str:
    """A test's heading. An id that a person chose is preferred to the message."""
    made_up = case.id.startswith(("test-", "case-", "trace-"))
    return clip(case.name or (opening(case) if made_up else "") or case.id, 90)


def gist(case: Case) -> Message:
    asked = read_draft({"expect": list(case.expect)})
    parts: list[str] = [f"“{clip(text, 160)}”"] if (text := opening(case)) and clip(text, 90) != title(case) else []
    if asked.should_happen:
        parts.append(clip(asked.should_happen, 160))
    if asked.must_run:
        parts.append(say("Must run {tools}", tools=", ".join(asked.must_run)))
    if asked.must_not_run:
        parts.append(say("Must not run {tools}", tools=", ".join(asked.must_not_run)))
    if asked.contains:
        parts.append(say("Contains “{text}”", text=clip(asked.contains, 80)))
    if asked.changes is not False:
        count = len(asked.changes) if isinstance(asked.changes, list) else 0
        parts.append(plural(count, "1 change", "{n} changes") if count else say("Nothing may change"))
    parts += [trouble_title(fault.fault) for fault in case.faults]
    if case.deliver > 1:
        parts.append(trouble_title("overlap" if case.overlap else "deliver"))
    if case.expected is not UNSET:
        parts.append(say("Expects “{text}”", text=clip(as_text(case.expected), 80)))
    return joined(parts, " · ")


def check_title(name: str) -> str:
    return _CHECK_TITLES.get(name, name)


def check_lines(checks: Sequence[Record]) -> list[Message]:
    """Checks as they are written in a test, each on a line that starts with its title."""
    return [
        joined([check_title(key), as_text(value)], ": ") if key != "not" else say("The opposite must hold")
        for check in checks
        for key, value in check.items()
    ]


def ban_title(name: str) -> str:
    """The title of a check that has `not`. A name that its author gave it is left as it is."""
    if name not in _CHECK_TITLES:
        return name
    return _BAN_TITLES.get(name) or say("The opposite of “{check}”", check=check_title(name))


def result_title(result: Result) -> str:
    return ban_title(result.name) if result.negated else check_title(result.name)


def in_plain_words(trial: Trial) -> Trial:
    """A copy with its checks named as the form names them."""
    return replace(trial, checks=[replace(each, name=result_title(each)) for each in trial.checks])


class PlainTrials(Sequence[Trial]):
    """Trials in plain words, still read from the store only when they are asked for."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self._trials = trials

    def __len__(self) -> int:
        return len(self._trials)

    def __iter__(self) -> Iterator[Trial]:
        return map(in_plain_words, self._trials)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]


def trouble(outcome: CaseReport) -> Message | None:
    """The first reason why a test did not pass."""
    if outcome.status == "pass" or outcome.hidden:
        return None
    trial = next((trial for trial in outcome.trials if trial.status == outcome.status), None)
    return cause(trial) if trial else None


def cause(trial: Trial) -> Message | None:
    wrong = [each for each in trial.checks if each.status == trial.status and each.severity != "minor"]
    return min(wrong, key=lambda each: not each.harm).reason if wrong else trial.error


def mentions(case: Case, words: str) -> bool:
    texts = (case.id, case.name, case.why, case.tags, case.input, [m.say for m in case.messages], case.expect, case.row)
    return _searchable(words) in _searchable(
        " ".join(as_text(list(t) if isinstance(t, tuple) else t) for t in texts if t)
    )


def _searchable(text: str) -> str:
    """In small letters, with no accents."""
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
