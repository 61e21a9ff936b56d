"""How a case stands against the baseline."""

from acerto.model.report import CaseReport, Change


def change_of(case: CaseReport, before: CaseReport | None) -> Change:
    if before is None or (before.fingerprint and before.fingerprint != case.fingerprint):
        return "new"
    if "error" in (before.status, case.status):
        return "unknown"
    if before.status == case.status:
        return "same"
    return "improved" if case.status == "pass" else "worse"
