"""The status of a trial and of a case."""

from collections.abc import Iterable

from acerto.model.result import Result, Status


def trial_status(results: Iterable[Result], answered: bool = True, broke_on_fault: bool = False) -> Status:
    counted = {result.status for result in results if result.severity != "minor"}
    if "fail" in counted or broke_on_fault:
        return "fail"
    return "error" if "error" in counted or not answered else "pass"


def case_status(passed: int, failed: int, errors: int) -> Status:
    return "fail" if failed else "error" if errors or not passed else "pass"
