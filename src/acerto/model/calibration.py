"""People's labels, and a measure of a judge against them."""

from msgspec import Struct, field

from acerto.model.case import CheckData
from acerto.model.message import Message
from acerto.model.values import Json, Record


class Label(Struct):
    """A person's verdict on one judged result. It holds the check and the judge's input, to outlive its run."""

    trial: str
    # The result's place among the trial's checks, from 0.
    index: int
    reviewer: str
    # Whether the check, with any `not` applied, should have passed.
    passed: bool
    note: str
    case: str
    check: CheckData
    judge_input: Record = field(name="dossier")  # Its name in stored labels.
    # What the judge had found. None in a label that was stored without it.
    judge_passed: bool | None = None


class Share(Struct):
    """`count` of `total`, with a 95% interval. With nothing to count, the rate is null."""

    count: int
    total: int
    rate: float | None = None
    interval: tuple[float, float] | None = None


class Agreement(Struct):
    agreement: Share
    # Null where both sides always gave one and the same answer.
    kappa: float | None
    kappa_interval: tuple[float, float] | None
    # Of what the labels fail, the share that the judge passes; and the reverse. Null for pairs.
    false_pass: Share | None = None
    false_fail: Share | None = None


class Bias(Struct):
    """Of `tried` examples, how many moved toward the longer or the first reply, and how many away."""

    tried: int
    toward: int
    away: int
    p_value: float
    found: bool


class Disagreement(Struct):
    id: str
    label: str
    judge: str
    reason: Message
    reply: Json
    note: str = ""


class Calibration(Struct, kw_only=True):
    format: int = 1
    suite: str
    judge: str
    at: str
    examples: int
    # Left out of the figures: those with no verdict, and those on which the reviewers tied.
    errors: int
    tied: int
    replies: Agreement | None
    pairs: Agreement | None
    length_bias: Bias | None
    position_bias: Bias | None
    # The share of examples with the same verdict on every repeat.
    stability: Share | None
    reviewers: int
    reviewer_alpha: float | None
    findings: list[Message]
    disagreements: list[Disagreement]
    cost: float | None
