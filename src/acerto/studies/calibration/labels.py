"""Store people's labels: what a judged check should have found."""

from hashlib import sha256

from acerto.checks.grading import part_for
from acerto.checks.judged import JudgedCheck
from acerto.checks.kinds import build_check
from acerto.model.calibration import Label
from acerto.model.errors import CheckError, UsageError
from acerto.model.message import say
from acerto.model.result import Result
from acerto.model.trial import TrialKey
from acerto.runner.trial.grading import evidence_of
from acerto.store.store import Store
from acerto.suite.suite import Suite

_KIND = "label"


def is_judged(result: Result) -> bool:
    return "check" in (result.detail or {})


def save_label(
    store: Store, suite: Suite, trial_id: str, index: int, passed: bool, reviewer: str, note: str = ""
) -> Label:
    """Save a label, replacing this reviewer's earlier one on the same result."""
    key = TrialKey.parse(trial_id)
    run = store.runs.get(key.run) if key else None
    trial = store.trials.get(key) if key and run and run.suite == suite.name else None
    if key is None or trial is None:
        raise UsageError(say("This suite has no trial `{id}`.", id=trial_id))
    if not 0 <= index < len(trial.checks) or not is_judged(result := trial.checks[index]):
        raise UsageError(say("Only a check that a judge graded can be labelled."))
    data, case = (result.detail or {})["check"], store.runs.cases(key.run)[key.position]
    check = build_check(data)
    assert isinstance(check, JudgedCheck)
    try:
        judge_input = check.judge_input(part_for(result, case, evidence_of(trial, case, {} if suite.world else None)))
    except CheckError as error:
        raise UsageError(error.message) from None
    label = Label(trial_id, index, reviewer.strip(), passed, suite.secrets.mask_text(note), case.id, data, judge_input)
    label.judge_passed = result.status == "pass" if result.status != "error" else None
    store.records.save(suite.name, _KIND, _key(trial_id, index, reviewer), label)
    return label


def saved_labels(store: Store, suite: str) -> list[Label]:
    return store.records.latest(suite, _KIND, Label)[::-1]


def labels_on(store: Store, suite: str, trial_id: str) -> list[Label]:
    return [label for label in saved_labels(store, suite) if label.trial == trial_id]


def _key(trial_id: str, index: int, reviewer: str) -> str:
    return f"{trial_id}/{index}/{sha256(reviewer.strip().casefold().encode()).hexdigest()[:16]}"
