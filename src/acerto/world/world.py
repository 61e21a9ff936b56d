"""One trial's world. Every door leads to `call`."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping

from acerto.model.case import Case, Fault
from acerto.model.ceilings import CALLS_PER_TRIAL
from acerto.model.errors import HarnessError, ToolError
from acerto.model.ledger import Call
from acerto.model.state import Base, State
from acerto.model.values import Json, Record, as_text
from acerto.world.answer import Answer
from acerto.world.faults import FaultSchedule, refusal_by, spoil
from acerto.world.idempotency import KeyMemory
from acerto.world.tool import Rejected, Tool, Transaction


class World:
    def __init__(self, tools: Mapping[str, Tool], base: Base, case: Case) -> None:
        self.tools = tools
        self.base = base
        self.state = State(base)
        self.ledger: list[Call] = []
        self.faults = FaultSchedule(case.faults)
        self.ended = False
        self.last_call_at = 0.0
        # Set where the world itself broke, which makes the trial an error whatever the agent did next.
        self.broken: HarnessError | None = None
        self.on_call: Callable[[Call], None] | None = None
        self._samples = case.samples or {}
        self._keys = KeyMemory()
        self._last_ids: dict[str, int] = {}
        self._lock = threading.RLock()

    def call(self, tool: str, args: Record, key: str | None = None) -> Answer:
        """`args` becomes the world's own. `key` is an idempotency key that came beside the arguments."""
        with self._lock:
            if self.ended:
                return Answer.refusal(ToolError("this trial has ended", 410, code="trial_ended"))
            if len(self.ledger) >= CALLS_PER_TRIAL:
                return Answer.refusal(ToolError("this trial has made too many calls", 429, code="call_limit"))
            line = Call(tool, args)
            fault = self.faults.count_call(tool)
            try:
                answer = Answer(200, self._perform(line, key, fault))
            except ToolError as error:
                line.outcome = "rejected" if isinstance(error, Rejected) else "failed"
                answer = Answer.refusal(error)
            line.reply, line.status = answer.body, answer.status
            if fault and (spoiled := spoil(answer, fault)):
                line.fault, answer = fault.fault, spoiled
            if fault and line.fault:
                self.faults.fired(fault)
            self.ledger.append(line)
            self.last_call_at = time.monotonic() + answer.delay
            if self.on_call:
                self.on_call(line)
            return answer

    async def acall(self, tool: str, args: Record, key: str | None = None) -> Answer:
        return self.call(tool, args, key)

    def _perform(self, line: Call, key: str | None, fault: Fault | None) -> Json:
        kind = fault.fault if fault else None
        tool = self.tools.get(line.tool)
        if tool is None:
            raise ToolError(f"there is no tool {line.tool}", 404, code="unknown_tool")
        if fault and (refusal := refusal_by(fault)):
            line.fault = kind
            raise refusal
        args = line.args
        if "idempotency_key" in args:
            args = dict(args)
            given = args.pop("idempotency_key")
            key = key if given is None else as_text(given)
        policy = tool.spec.idempotency if key else None
        if key and policy and (first := self._keys.recall(tool.name, key, args, policy)):
            line.outcome = "replayed"
            return first.reply
        if tool.name in self._samples and tool.reads_only:
            return self._samples[tool.name]
        state = self.state
        if kind == "stale_read" and tool.reads_only and (stale := self._before_latest_write(tool)):
            line.fault, state = kind, stale
        failing = (fault.items or (-1,)) if fault and kind == "partial" else ()
        transaction = Transaction(state, self._last_ids, failing)
        try:
            reply = tool.run(transaction, args)
        except BaseException:
            transaction.undo()
            raise
        line.items = tuple(transaction.items)
        if any(item.fault for item in line.items):
            line.fault = kind
        if kind == "drop_write" and transaction.writes:
            line.fault = kind
            transaction.undo()
        elif key and policy:
            self._keys.remember(tool.name, key, args, reply)
        line.writes = tuple(transaction.writes)
        return self._samples.get(tool.name, reply)

    def _before_latest_write(self, reader: Tool) -> State | None:
        collection = getattr(reader, "collection", None)
        for missed in reversed(self.ledger):
            if any(collection in (None, write.collection) for write in missed.writes):
                return State(self.base, (w for call in self.ledger if call is not missed for w in call.writes))
        return None

    async def settle(self, quiet: float) -> None:
        """Wait until no call has come for `quiet` seconds."""
        since = time.monotonic()
        while (left := max(since, self.last_call_at) + quiet - time.monotonic()) > 0:
            await asyncio.sleep(left)

    def end(self) -> None:
        with self._lock:
            self.ended = True
