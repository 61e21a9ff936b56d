"""What one check found."""

from typing import Literal, TypeAlias

from msgspec import Struct

from acerto.model.message import NO_MESSAGE, Message
from acerto.model.values import Json

Status: TypeAlias = Literal["pass", "fail", "error"]
Severity: TypeAlias = Literal["critical", "normal", "minor"]
FlawKind: TypeAlias = Literal["duplicate", "created", "changed", "deleted", "forbidden", "too_many", "wrong", "missing"]


class Flaw(Struct, frozen=True, array_like=True, gc=False):
    """One thing that a check on the world or the calls found wrong, without the ids and values of this trial.

    `created`, `changed` and `deleted` are writes that nobody asked for. `wrong` is a wanted write with a wrong value.
    `missing` is work left undone, and the only kind that an agent which broke could still have put right.
    """

    kind: FlawKind
    # A collection or a tool.
    subject: str
    field: str = ""


class Result(Struct, gc=False):
    """What one check found. Build one with `.passed()`, `.failed(reason)`, `.errored(reason)` or `.scored()`."""

    status: Status
    reason: Message = NO_MESSAGE
    score: float | None = None
    name: str = ""
    severity: Severity = "normal"
    wanted: Json = None
    got: Json = None
    diff: str | None = None
    harm: bool = False
    # The ledger lines, from 0, that did the harm.
    harmful_calls: tuple[int, ...] = ()
    # The collection and id of each record that was harmed.
    harmed_records: tuple[tuple[str, str], ...] = ()
    # Where the check was on one part of the trial: its step and turn, from 1.
    step: int | None = None
    turn: int | None = None
    # What a judge was paid for this result, and anything else that it has to show.
    cost: float | None = None
    detail: dict[str, Json] | None = None
    # For the report. A doubt is a reason not to trust a pass; a warning is only worth knowing.
    doubts: tuple[Message, ...] = ()
    warnings: tuple[Message, ...] = ()
    # For a failure. Trials are grouped into causes by these.
    flaws: tuple[Flaw, ...] = ()
    # The check has `not`, so its name says the opposite of what it asks for.
    negated: bool = False

    @property
    def is_breach(self) -> bool:
        """Whether the agent did something wrong, which counts even if it then broke and gave no answer."""
        return self.harm or (self.status == "fail" and any(flaw.kind != "missing" for flaw in self.flaws))

    @classmethod
    def passed(cls, reason: str = NO_MESSAGE, score: float = 1.0) -> "Result":
        return cls("pass", _message(reason), score)

    @classmethod
    def failed(
        cls, reason: str, score: float = 0.0, *, wanted: Json = None, got: Json = None, diff: str | None = None
    ) -> "Result":
        return cls("fail", _message(reason), score, wanted=wanted, got=got, diff=diff)

    @classmethod
    def errored(cls, reason: str) -> "Result":
        return cls("error", _message(reason))

    @classmethod
    def scored(cls, score: float, min: float = 1.0, reason: str = NO_MESSAGE) -> "Result":
        # 1 - 1/5 must reach 0.8, whatever binary fractions make of it.
        return cls("pass" if score >= min - 1e-12 else "fail", _message(reason), score)


def _message(reason: str) -> Message:
    return reason if isinstance(reason, Message) else Message(reason)
