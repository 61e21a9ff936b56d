"""Finding the run that another is compared with."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from acerto.model.codec import decode
from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.model.report import REPORT_FORMAT, CaseReport, Report
from acerto.model.run import Run
from acerto.store.store import Store


class Baseline(NamedTuple):
    run: str
    version: str
    cases: dict[str, CaseReport]


def read_report(path: Path) -> Report:
    try:
        report = decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), Report)
    except (OSError, msgspec.DecodeError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise UsageError(
            say("{path} is not a JSON report of acerto's: {cause}.", path=str(path), cause=cause)
        ) from None
    if report.format > REPORT_FORMAT:
        raise UsageError(say("{path} is from a newer release. Upgrade acerto.", path=str(path)))
    return report


def find_baseline(store: Store, run: Run, named: str | None) -> Baseline | None:
    if named and (named.endswith(".json") or Path(named).is_file()):
        report = read_report(Path(named))
        return Baseline(report.run, report.version, {case.id: case for case in report.cases})
    found = (
        [store.runs.find(run.suite, named)]
        if named
        else store.runs.latest(run.suite, 1, other_than_version=run.version, whole=True)
    )
    if not found:
        return None
    return Baseline(found[0].id, found[0].version, {case.id: case for case in store.runs.outcomes(found[0].id)})
