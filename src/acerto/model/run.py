"""A run as the store knows it, and the version of the agent that it ran."""

from typing import Literal, TypeAlias

from msgspec import Struct, field

from acerto.model.gate import Gate
from acerto.model.message import Message
from acerto.model.report import Report
from acerto.model.shard import Shard
from acerto.model.values import Record

# A run that was killed stays `running` until it is resumed.
RunState: TypeAlias = Literal["running", "stopped", "finished"]


class Version(Struct):
    id: str
    label: str | None = None
    # As written, with `${VAR}` unexpanded and literal secrets masked.
    settings: Record = {}
    tools: Record = {}
    # Path, relative to the suite, to the SHA-256 of its content.
    files: dict[str, str] = {}


class Run(Struct, kw_only=True):
    id: str
    suite: str
    version: str
    started: str
    state: RunState = "running"
    agent: str | None = None
    label: str | None = None
    path: str | None = None
    repeat: int = 1
    gate: Gate = field(default_factory=Gate)
    filters: Record = {}
    split: str = "dev"
    reveal: bool = False
    # Time spent, over all its sittings.
    seconds: float = 0.0
    stopped: Message | None = None
    warnings: list[Message] = []
    # Of what is outside both the cases and the version, and can change a result: the state and the judge.
    setting_fingerprint: str = ""
    shard: Shard | None = None
    # Once it has ended: the report without its cases.
    report: Report | None = None
