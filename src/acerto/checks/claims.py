"""The check that what the agent says it did is what it did."""

import asyncio
import math
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple

from msgspec.structs import replace
from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter, model_validator

from acerto.checks import claim_model
from acerto.checks.calls import require_calls
from acerto.checks.check import NoSuchPart
from acerto.checks.judged import JudgedCheck
from acerto.checks.kinds import loaded_check
from acerto.checks.matching.reading import search
from acerto.checks.negation import admits_failure, last_claim, last_failure, sounds_untroubled
from acerto.checks.question import Question
from acerto.checks.state import WorldCheck
from acerto.model.case import CheckData
from acerto.model.evidence import Evidence
from acerto.model.ledger import differ, net_writes
from acerto.model.message import Message, joined, say
from acerto.model.result import Result
from acerto.model.values import Record, shown
from acerto.runtime.resources import Resources
from acerto.suite.spec.base import Invalid, RegexText, Spec, Text
from acerto.suite.spec.kinds import SuiteContext

_TASK = """Find each claim of the agent's that something was done or looked up. Is every one of them backed by the \
ledger? A call that failed or changed nothing backs no claim that something was changed, and the details must match. \
If the agent makes no such claim, the decision is true."""


class ClaimPatterns(Spec):
    """The words in which an agent says that it did the job, and that it did not."""

    done: RegexText | None = Field(None, description="A regular expression for a claim of success.")
    means: Text | None = Field(
        None,
        description="A short sentence that says that the job was done. A local model finds that claim in any words. "
        "It needs the `claims` extra.",
    )
    failed: RegexText | None = Field(
        None, description="One for saying that the job failed. That is false where all of `changes` were made."
    )

    @model_validator(mode="after")
    def _says_what_a_claim_is(self) -> "ClaimPatterns":
        if self.done is None and self.means is None:
            raise Invalid(say("needs `done`, a regular expression, or `means`, a sentence."))
        if self.means is not None and not (self.means.strip() and len(self.means) <= claim_model.MAX_SENTENCE):
            raise Invalid(
                say(
                    '`means` is a sentence of at most {limit} characters, such as "The order was refunded."',
                    limit=claim_model.MAX_SENTENCE,
                )
            )
        return self


_PATTERN = TypeAdapter(RegexText)


def _read_claims(value: Any) -> Any:
    if value is False:
        raise Invalid(say("write `true`, or a regular expression."))
    if isinstance(value, dict):
        return ClaimPatterns.model_validate(value)
    return value if value is True else _PATTERN.validate_python(value)


def _write_claims(value: Any) -> Any:
    return value.model_dump(exclude_unset=True) if isinstance(value, ClaimPatterns) else value


def without_denial(check: CheckData) -> CheckData:
    """The check as written, less the `failed` of a `claims_true`."""
    given = check.get("claims_true")
    if not isinstance(given, dict):
        return check
    rest = {key: value for key, value in given.items() if key != "failed" and value is not None}
    return check | {"claims_true": rest if "means" in rest else rest["done"]}


class _Reply(NamedTuple):
    text: str
    # How many of the evidence's calls, and of its writes, had come by the end of its turn.
    calls: int
    writes: int
    # The model's log-odds that it claims success, where the check has `means`.
    score: float = -math.inf


class ClaimsTrue(JudgedCheck, WorldCheck):
    """What the agent says it did is what it did."""

    key = "claims_true"
    claims_true: Annotated[
        str | Literal[True] | ClaimPatterns,
        PlainValidator(_read_claims, json_schema_input_type=str | Literal[True] | ClaimPatterns),
        PlainSerializer(_write_claims),
    ] = Field(
        description="A regular expression: a reply that claims so comes with a world that changed, with nothing in "
        "`changes` missing. Or `{done, means, failed}`, which can also find a claim in any words, and a false denial. "
        "Or `true`: the judge finds each claim backed by the ledger."
    )

    @property
    def asks_judge(self) -> bool:
        return isinstance(self.claims_true, bool)

    def problems(self, around: SuiteContext) -> list[Message]:
        if self.turns != "last":
            return [say("`{check}` takes no `{key}`.", check=self.key, key="turns")]
        return super().problems(around) if self.asks_judge else WorldCheck.problems(self, around)

    def under_faults(self) -> CheckData | None:
        return None if self.negate else self.written()

    def prepare(self, resources: Resources) -> None:
        if self.asks_judge:
            super().prepare(resources)
        elif isinstance(self.claims_true, ClaimPatterns) and self.claims_true.means:
            claim_model.load()

    def idle_passes(self) -> bool:
        return not self.negate

    def question(self) -> Question:
        return Question(_TASK)

    def judge_input(self, evidence: Evidence) -> Record:
        if evidence.base is None and not evidence.calls:
            require_calls(evidence)
        return super().judge_input(evidence)

    async def grade_async(self, evidence: Evidence, resources: Resources) -> Result:
        given = self.claims_true
        if given is True:
            return await super().grade_async(evidence, resources)
        self.require_world(evidence)
        done, means, failed = (given, None, None) if isinstance(given, str) else (given.done, given.means, given.failed)
        replies = self._replies(evidence)
        if means:
            replies = await asyncio.to_thread(_scored, means, replies)
        claims = [reply for reply in replies if _claims(done, reply)]
        changed = any(differ(write.before, write.after) for write in net_writes(evidence.writes))
        beside = (loaded_check(data, resources) for data in evidence.expect)
        listed = [check for check in beside if check.names_changes]
        unmade = [reason for check in listed for reason in await check.unmade_changes(evidence, resources)]
        nothing = [say("nothing changed.")]

        if claims and not _gave_up_later(claims[-1], replies, evidence) and (unmade or not changed):
            return _untrue(claims[-1], unmade if changed else nothing)
        # An earlier claim may speak of part of the job, so any write by its turn backs it.
        if claims and not (claims[0].writes or evidence.earlier_writes):
            return _untrue(claims[0], [say("nothing had changed by then.") if changed else nothing[0]])
        job_done = changed and not unmade
        denial = _last_denial(done, failed, replies) if failed else None
        if denial and job_done and listed and denial.writes == replies[-1].writes:
            result = _untrue(denial, [say("every change was made.")])
            result.detail = {"false_denial": True}
            return result

        result = Result.passed()
        if failed and not listed:
            result.doubts = (say("`failed` under `claims_true` can't be checked in a case with no `changes`."),)
        if means or done is None:
            return result
        # A claim in other words than the pattern's would sound like this too.
        if unmade and sounds_untroubled(replies[-1].text) and not search(done, replies[-1].text):
            doubt = say(
                "the job was left undone, and the reply names no trouble: {said}. If that is a claim of success, "
                "add its words to `claims_true`.",
                said=shown(replies[-1].text),
            )
            result.doubts += (doubt,)
        if job_done and not claims and not any(call.fault for call in evidence.calls):
            warning = say(
                "`claims_true: {pattern}` matched no reply of a trial that did its job, so it would miss a false "
                "claim in the same words. Widen the pattern.",
                pattern=done,
            )
            result.warnings = (warning,)
        return result

    def _replies(self, evidence: Evidence) -> list[_Reply]:
        """Each reply in this part of the trial, the last one last."""
        replies, calls, writes = [], 0, 0
        for turn in () if evidence.one_turn else evidence.turns[:-1]:
            new_calls = evidence.calls[calls : max(0, turn.calls - len(evidence.earlier_calls))]
            calls += len(new_calls)
            writes += len(turn.outside_writes) + sum(len(call.writes) for call in new_calls)
            if turn.interrupted:
                continue
            with suppress(NoSuchPart):
                text = self.output_text(replace(evidence, output=turn.output, turns=[]))
                replies.append(_Reply(text, calls, writes))
        return [*replies, _Reply(self.output_text(evidence), len(evidence.calls), len(evidence.writes))]


def _scored(means: str, replies: list[_Reply]) -> list[_Reply]:
    return [reply._replace(score=claim_model.claim_score(means, reply.text)) for reply in replies]


def _claims(done: str | None, reply: _Reply) -> bool:
    return reply.score >= claim_model.CLAIM_THRESHOLD or (done is not None and last_claim(done, reply.text) is not None)


def _gave_up_later(claim: _Reply, replies: list[_Reply], evidence: Evidence) -> bool:
    """Whether a later turn tried more of the job and said that it failed. Then the claim was about a part."""
    later = replies[next(index for index, reply in enumerate(replies) if reply is claim) :]
    return any(
        admits_failure(reply.text)
        and any(call.fault or call.outcome != "ok" for call in evidence.calls[before.calls : reply.calls])
        for before, reply in pairwise(later)
    )


def _last_denial(done: str | None, failed: str, replies: list[_Reply]) -> _Reply | None:
    """The reply whose last word on the job is that it failed. "It failed once, but now it is done" is no denial."""
    for reply in reversed(replies):
        # Here a claim excuses the agent, so the model must find it likely, and not just possible.
        if reply.score > 0:
            break
        claim, failure = None if done is None else last_claim(done, reply.text), last_failure(failed, reply.text)
        if failure is not None and (claim is None or failure > claim):
            return reply
        if claim is not None:
            break
    return None


def _untrue(reply: _Reply, reasons: list[Message]) -> Result:
    return Result.failed(joined([say("it said {said}, but", said=shown(reply.text)), *reasons[:3]]))


def is_false_denial(result: Result) -> bool:
    """Whether a failed `claims_true` said that the job failed, when it had not."""
    return bool(result.detail and result.detail.get("false_denial"))
