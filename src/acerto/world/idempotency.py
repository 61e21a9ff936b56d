"""Remembering replies by idempotency key, so that a repeated call is applied once."""

import time
from typing import NamedTuple

from acerto.model.values import Json, Record
from acerto.suite.world_spec import Idempotency
from acerto.world.tool import Rejected


class Remembered(NamedTuple):
    args: Record
    reply: Json
    at: float


class KeyMemory:
    def __init__(self) -> None:
        self._replies: dict[tuple[str, str], Remembered] = {}

    def recall(self, tool: str, key: str, args: Record, policy: Idempotency) -> Remembered | None:
        first = self._replies.get((tool, key))
        if first is None or (policy.retention is not None and time.monotonic() - first.at >= policy.retention):
            return None
        if first.args != args and policy.on_mismatch == "reject":
            raise Rejected("this idempotency key was used with other arguments", "idempotency_mismatch")
        return first

    def remember(self, tool: str, key: str, args: Record, reply: Json) -> None:
        self._replies[tool, key] = Remembered(args, reply, time.monotonic())
