"""Figures and text as every report shows them."""

import math
import re
from collections.abc import Sequence

from acerto.model.message import Message, plural, say
from acerto.model.report import Cause, Report, Summary
from acerto.verdict.rules import percent

# Control characters, those that XML forbids, and those that turn the direction of text around.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


# A case's status and its change, for a table that is not HTML. In English each is its own key.
WORDS = {
    "pass": say("pass"),
    "fail": say("fail"),
    "error": say("error"),
    "inconclusive": say("inconclusive"),
    "improved": say("improved"),
    "worse": say("worse"),
    "same": say("same"),
    "new": say("new"),
    "unknown": say("unknown"),
}
NOT_RUN = say("not run")
HELD_OUT = say("A holdout case is reported by status alone.")


def printable(text: str) -> str:
    """Escape control characters, so that text can't steer a terminal or break a file."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ").replace("\t", " ")


def rate(value: float | None) -> str:
    return "–" if value is None else percent(value)


def money(value: float | None) -> str:
    return (
        "–"
        if value is None
        else f"{value:,.2f}"
        if value >= 0.1 or value == 0
        else f"{value:.2g}"
        if value >= 1e-4
        else f"{value:.6f}"
    )


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.00095 else "<1 ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{int(seconds // 60)} min {int(seconds % 60)} s"


def outward(interval: Sequence[float]) -> tuple[float, float]:
    """Round an interval outward to whole percents, so that it is never shown narrower than it is."""
    return math.floor(interval[0] * 100 + 1e-9) / 100, math.ceil(interval[1] * 100 - 1e-9) / 100


def score_line(summary: Summary) -> Message:
    if summary.score is None or summary.interval is None:
        return say("none: nothing was graded")
    low, high = outward(summary.interval)
    return say("{score} (95% interval {low:.0%} to {high:.0%})", score=rate(summary.score), low=low, high=high)


def cases_line(summary: Summary) -> Message:
    return plural(
        summary.cases_planned, "{passed} of 1 case passes", "{passed} of {n} cases pass", passed=summary.cases_passed
    )


def pass_line(summary: Summary) -> Message:
    return say("{cases}, and the gate is met.", cases=cases_line(summary))


def errors_line(summary: Summary) -> Message:
    return plural(
        summary.errors,
        "1 of {all} trials ended in an error, so nothing is known of it.",
        "{n} of {all} trials ended in an error, so nothing is known of them.",
        all=summary.trials + summary.missing,
    )


def verdict_title(report: Report, outdated: bool = False) -> Message:
    if report.verdict == "fail":
        return say("Fail: don't ship this version")
    if report.verdict == "inconclusive":
        return say("Inconclusive: there is not enough to go on")
    if outdated:
        return say("This run passed, but it is not the current verdict")
    if report.summary.errors:
        return say("Pass, with errors: look at them before you ship")
    return say("Pass: this version may ship")


def verdict_lines(report: Report) -> list[Message]:
    """What stands beside the verdict."""
    replayed = say("Replayed: the model's replies came from a recording, so this says nothing of the model today.")
    return [*(report.reasons or [pass_line(report.summary)]), *([replayed] if report.replayed else [])]


def graded_line(summary: Summary) -> Message | None:
    """The note that goes beside a score when errored trials were left out of it."""
    if not summary.errors:
        return None
    return say(
        "{n} of {all} graded; errors are left out of the score", n=summary.passed + summary.failed, all=summary.trials
    )


def notes(report: Report) -> list[Message]:
    """The warnings that are not already shown as doubts."""
    return [warning for warning in report.warnings if warning not in report.doubts]


def cause_count(cause: Cause) -> Message:
    cases = plural(len(cause.cases), "1 case", "{n} cases")
    if cause.trials == len(cause.cases):
        return cases
    return say("{trials} trials of {cases}", trials=cause.trials, cases=cases)


def against_line(report: Report) -> Message | None:
    if not report.baseline:
        return None
    changes, version = report.summary.changes, (report.baseline_version or report.baseline)[:6]
    worse, improved = changes.get("worse", 0), changes.get("improved", 0)
    if not (worse or improved or changes.get("same")):
        return say("against {version}: no case could be compared", version=version)
    if not worse and not improved:
        return say("against {version}: no case is worse", version=version)
    return say("against {version}: {worse} worse, {improved} improved", version=version, worse=worse, improved=improved)


def metric(value: float | None) -> str:
    """A check's mean score, which is a share for most checks and a grade of 1 to 5 for some."""
    return "–" if value is None else rate(value) if 0 <= value <= 1 else f"{value:.3g}"


def moment(when: str) -> str:
    return f"{when[:10]} {when[11:16]} UTC"
