"""The report as Markdown, short enough for a pull request's comment."""

import re
from collections.abc import Iterator
from typing import IO

from acerto.model.message import clip, joined, say
from acerto.model.report import Report
from acerto.report import story, wording
from acerto.report.audience import PLAIN, Audience
from acerto.report.figures import figures

_SIGNS = {"pass": "✅", "fail": "❌", "error": "⚠️", "inconclusive": "⚠️"}
_FLAGS = {"critical": say("critical"), "regression": say("regression"), "flaky": say("flaky")}
_CASES_LISTED = 50
_CASES_TOLD = 10
_CAUSES_LISTED = 20
_STORY_CHARACTERS = 2500


def literal(text: str) -> str:
    """Escape text so that it shows as typed: no markup, link, mention or broken table."""
    text = wording.one_line(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return re.sub(r"@(?=[A-Za-z])", "@&#8203;", text)


def fenced(text: str, kind: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{kind}\n{wording.printable(text)}\n{fence}"


def write_markdown(report: Report, out: IO[bytes], audience: Audience = PLAIN) -> None:
    parts = (_verdict, _causes, _cases)
    out.write("\n".join([*(line for part in parts for line in part(report, audience)), ""]).encode())


def _row(audience: Audience, *cells: str) -> str:
    return f"| {' | '.join(literal(audience.tell(cell)) for cell in cells)} |"


def _head(audience: Audience, *titles: str) -> list[str]:
    return [_row(audience, *titles), "|---" * len(titles) + "|"]


def _verdict(report: Report, audience: Audience) -> Iterator[str]:
    def told(text: str) -> str:
        return literal(audience.tell(text))

    sign, title = _SIGNS[report.verdict], told(wording.WORDS[report.verdict]).upper()
    reasons = wording.verdict_lines(report)
    if report.verdict == "pass" and audience.outdated:
        sign, title = _SIGNS["error"], told(wording.verdict_title(report, outdated=True))
    elif report.verdict == "pass" and report.summary.errors:
        sign, reasons = _SIGNS["error"], [wording.errors_line(report.summary), *reasons]
        title = told(say("PASS, with errors"))
    yield from [f"## {sign} {title}: {literal(report.suite)}", ""]
    yield from (f"- **{told(reason)}**" for reason in reasons)
    yield from (f"- {told(say('Doubt: {doubt}', doubt=doubt))}" for doubt in report.doubts)
    about = [
        report.agent and say("agent {name}", name=report.agent),
        report.version and say("version {version}", version=report.version[:6]),
        wording.against_line(report),
    ]
    yield from ["", told(joined(filter(None, about), ", ")), "", *_head(audience, say("figure"), say("value"))]
    yield from (_row(audience, name, text) for name, text in figures(report, audience.title))
    yield ""
    yield from (f"> {told(warning)}\n" for warning in wording.notes(report))


def _causes(report: Report, audience: Audience) -> Iterator[str]:
    if not report.causes:
        return
    yield from _head(audience, say("cause"), say("in"), say("example"))
    by_id = {case.id: case for case in report.cases}
    for cause in report.causes[:_CAUSES_LISTED]:
        what = say("{cause} (harm)", cause=cause.cause) if cause.harm else cause.cause
        yield _row(audience, what, wording.cause_count(cause), clip(audience.title(by_id[cause.cases[0]]), 100))
    rest = len(report.causes) - _CAUSES_LISTED
    yield from ["", audience.tell(say("… and {n} more causes.", n=rest)), ""] if rest > 0 else [""]


def _cases(report: Report, audience: Audience) -> Iterator[str]:
    shown = story.worst_first(report.cases) + [case for case in report.cases if case.status == "pass"]
    stories = []
    for diff in report.diffs[:3]:
        title = literal(audience.tell(say("Changed: {name}", name=diff.name)))
        stories += ["", f"### {title}", "", fenced(clip(diff.text, _STORY_CHARACTERS), "diff")]
    yield from _head(audience, say("case"), say("status"), say("passed"), say("change"), say("what went wrong"))
    for index, case in enumerate(shown[:_CASES_LISTED]):
        trial = story.telling_trial(case) if case.status != "pass" else None
        trouble = clip(audience.tell(joined(story.trouble(trial))), 200) if trial else ""
        flags = [word for name, word in _FLAGS.items() if getattr(case, name)]
        yield _row(
            audience,
            clip(audience.title(case), 100),
            joined([joined([_SIGNS[case.status], wording.WORDS[case.status]]), *flags], ", "),
            f"{case.passed}/{case.passed + case.failed + case.errors}",
            wording.WORDS.get(case.change or "", ""),
            wording.HELD_OUT if case.hidden else trouble,
        )
        if trial and index < _CASES_TOLD and not case.hidden:
            told = clip(story.story_text(report, case, trial, audience.tell), _STORY_CHARACTERS)
            stories += ["", f"### {literal(audience.title(case))}", "", fenced(told)]
    for left in report.not_run[: max(0, _CASES_LISTED - len(shown))]:
        yield _row(audience, clip(audience.title(left), 100), wording.NOT_RUN, "", "", "")
    if (rest := len(shown) + len(report.not_run) - _CASES_LISTED) > 0:
        yield from ["", audience.tell(say("… and {n} more cases.", n=rest))]
    yield from stories
