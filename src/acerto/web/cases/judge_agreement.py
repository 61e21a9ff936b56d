"""How often the judge agreed with the answers that people gave with Agree and Disagree."""

import asyncio
from typing import NamedTuple

from acerto.model.calibration import Calibration, Label, Share
from acerto.model.message import say
from acerto.model.trial import TrialKey
from acerto.runner.planning.judge_notes import last_calibration
from acerto.studies.calibration.labels import saved_labels
from acerto.verdict.agreement import share
from acerto.web.errors import Refusal
from acerto.web.workspace.folder import ServedSuite

_DISAGREEMENTS_LISTED = 10
_MOST_ASKED = 100


class Disputed(NamedTuple):
    label: Label
    # None once its run has been pruned.
    key: TrialKey | None


class JudgeAgreement(NamedTuple):
    agreed: Share
    # Of what people failed, the share that the judge passed; and the reverse.
    false_pass: Share
    false_fail: Share
    # Newest first.
    disputed: list[Disputed]
    # The latest measure of the judge as it is set now.
    calibration: Calibration | None


def _judge_passed(entry: ServedSuite, label: Label) -> bool | None:
    if label.judge_passed is not None:
        return label.judge_passed
    key = TrialKey.parse(label.trial)
    trial = entry.store.trials.get(key) if key else None
    return {"pass": True, "fail": False}.get(trial.checks[label.index].status) if trial else None


def judge_agreement(entry: ServedSuite) -> JudgeAgreement:
    """Counted from the decisions that people saw, so no model is asked."""
    judged = [(label, _judge_passed(entry, label)) for label in reversed(saved_labels(entry.store, entry.name))]
    pairs = [(label.passed, passed) for label, passed in judged if passed is not None]
    should_pass = sum(wanted for wanted, _ in pairs)
    disputed = []
    for label in [label for label, passed in judged if passed not in (None, label.passed)][:_DISAGREEMENTS_LISTED]:
        key = TrialKey.parse(label.trial)
        disputed.append(Disputed(label, key if key and entry.store.runs.get(key.run) else None))
    return JudgeAgreement(
        share(sum(wanted == passed for wanted, passed in pairs), len(pairs)),
        share(pairs.count((False, True)), len(pairs) - should_pass),
        share(pairs.count((True, False)), should_pass),
        disputed,
        last_calibration(entry.store, entry.suite()),
    )


def measure_judge(entry: ServedSuite) -> None:
    """Ask today's judge about the answered results again, as `acerto calibrate` does without its probes."""
    from acerto.studies.calibration.calibrate import Effort, calibrate
    from acerto.studies.calibration.examples import stored_examples

    suite, examples = entry.fresh_suite(), stored_examples(saved_labels(entry.store, entry.name))
    if not (suite.judge and examples):
        raise Refusal(say("Open a result that the judge decided, and press Agree or Disagree first."))
    found = asyncio.run(calibrate(suite, entry.store, examples, Effort(_MOST_ASKED, probes=0, repeats=1)))
    if not found.replies:
        raise Refusal(next(iter(found.findings), say("The judge gave no verdict. Try again.")))
