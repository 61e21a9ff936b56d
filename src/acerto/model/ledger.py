"""The entries of a ledger: tool calls, and the writes that they made."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from msgspec import Struct

from acerto.model.equality import same_number
from acerto.model.message import Message
from acerto.model.values import Json, Record, is_number

Outcome: TypeAlias = Literal["ok", "failed", "rejected", "replayed"]


def differ(a: Json, b: Json) -> bool:
    """Whether two values differ. Unlike `!=`, `true` is not 1, and floating-point rounding is ignored."""
    if a is b:
        return False
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() != b.keys() or any(differ(value, b[key]) for key, value in a.items())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) != len(b) or any(map(differ, a, b))
    if is_number(a) and is_number(b):
        return not same_number(a, b)
    return bool(a != b) or isinstance(a, bool) != isinstance(b, bool)


class Write(Struct, frozen=True):
    """One record before and after. A create has no `before`, and a delete no `after`."""

    collection: str
    id: str
    before: Record | None
    after: Record | None

    @property
    def kind(self) -> Literal["create", "update", "delete"]:
        return "create" if self.before is None else "delete" if self.after is None else "update"

    def changed_fields(self) -> list[str]:
        before, after = self.before or {}, self.after or {}
        return [
            field
            for field in {**before, **after}
            if (field in before) != (field in after) or differ(before[field], after[field])
        ]


class Call(Struct):
    """One tool call in the ledger: its arguments, reply, outcome and writes."""

    tool: str
    args: Record
    outcome: Outcome = "ok"
    fault: str | None = None
    reply: Json = None
    status: int | None = None
    writes: tuple[Write, ...] = ()
    # What a batch did for each of its items.
    items: "tuple[Call, ...]" = ()
    # The agent's own word, not something that the world saw.
    reported: bool = False
    # Why `args` may not be all that the call had. A check that needs an argument which is not there is an error.
    unreadable: Message | None = None
    # Its reply was late, and the caller is known to have stopped waiting.
    timed_out: bool = False

    @property
    def guarded(self) -> bool:
        return self.outcome in ("rejected", "replayed") or any(item.guarded for item in self.items)


def net_writes(writes: Iterable[Write]) -> list[Write]:
    """Each record that was written, from its first `before` to its last `after`, even where those match."""
    net: dict[tuple[str, str], Write] = {}
    for write in writes:
        first = net.get((write.collection, write.id))
        net[write.collection, write.id] = (
            write if first is None else Write(write.collection, write.id, first.before, write.after)
        )
    return list(net.values())
