"""JUnit XML, a test for each case. It keeps to what both the Jenkins and the Ant schemas allow."""

import shutil
from collections import Counter
from tempfile import SpooledTemporaryFile
from typing import IO
from xml.sax.saxutils import escape, quoteattr

from acerto.model.message import clip
from acerto.model.report import Report
from acerto.model.size_limits import MB
from acerto.report import story
from acerto.report.wording import notes, one_line, printable

_TAGS = {"fail": "failure", "error": "error", "inconclusive": "error"}


def _attributes(**values: object) -> str:
    return "".join(f" {name}={quoteattr(one_line(str(value)))}" for name, value in values.items())


def _test(suite: str, name: str, seconds: float, status: str, message: str = "", text: str = "") -> bytes:
    head = f"  <testcase{_attributes(name=name, classname=suite, time=f'{seconds:.3f}')}"
    if status == "pass":
        return f"{head}/>\n".encode()
    tag, about = _TAGS[status], _attributes(message=clip(message, 500), type=status)
    return f"{head}>\n    <{tag}{about}>{escape(printable(text))}</{tag}>\n  </testcase>\n".encode()


def write_junit(report: Report, out: IO[bytes]) -> None:
    counts: Counter[str] = Counter()
    doubts = [f"Doubt: {doubt}" for doubt in report.doubts]
    with SpooledTemporaryFile(8 * MB) as tests:
        for case in report.cases:
            trial = story.telling_trial(case) if case.status != "pass" else None
            message = " ".join(story.trouble(trial)) if trial else ""
            text = story.story_text(report, case, trial) if trial else ""
            seconds = sum(trial.seconds for trial in case.trials if not trial.replayed)
            tests.write(_test(report.suite, case.id, seconds, case.status, message or case.status, text))
            counts[_TAGS.get(case.status, "")] += 1
        for left in report.not_run:
            tests.write(f"  <testcase{_attributes(name=left.id, classname=report.suite, time=0)}>".encode())
            tests.write(b"<skipped/></testcase>\n")
            counts["skipped"] += 1
        # A CI server reads only this file, and must not show green where the gate is not met.
        if report.verdict != "pass" and not counts["failure"] and not counts["error"]:
            reasons = "\n".join([*report.reasons, *doubts])
            tests.write(_test(report.suite, "gate", 0, report.verdict, reasons, reasons))
            counts[_TAGS[report.verdict]] += 1
        suite = _attributes(
            name=report.suite,
            package=report.suite,
            id=0,
            tests=counts.total(),
            failures=counts["failure"],
            errors=counts["error"],
            skipped=counts["skipped"],
            time=f"{report.seconds or 0:.3f}",
            timestamp=(report.started or "1970-01-01T00:00:00")[:19],
            hostname="localhost",
        )
        facts = {"verdict": report.verdict, "run": report.run, "version": report.version}
        properties = "".join(f"<property{_attributes(name=name, value=value)}/>" for name, value in facts.items())
        out.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n')
        out.write(f"<testsuite{suite}>\n  <properties>{properties}</properties>\n".encode())
        tests.seek(0)
        shutil.copyfileobj(tests, out)
    summary = escape(printable("\n".join([report.verdict.upper(), *report.reasons, *doubts, *notes(report)])))
    out.write(f"  <system-out>{summary}</system-out>\n  <system-err/>\n</testsuite>\n</testsuites>\n".encode())
