"""What every kind of tool has in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from acerto.model.errors import ToolError
from acerto.model.ledger import Call, Write
from acerto.model.state import Base, Collection, State
from acerto.model.values import Json, Record, as_text
from acerto.suite.world_spec import ToolSpec


class Rejected(ToolError):
    """A rule stopped the call: the tool protected its data, whatever the agent meant."""

    def __init__(self, message: str, code: str = "rule_broken") -> None:
        super().__init__(message, 422, code=code)


class Transaction:
    """One call's view of the state. Its writes reach the world only if the call succeeds."""

    def __init__(self, state: State, last_ids: dict[str, int], failing_items: tuple[int, ...] = ()) -> None:
        self.state = state
        self.writes: list[Write] = []
        # A batch's own lines, and those of its items that a `partial` fault strikes (-1 is the last).
        self.items: list[Call] = []
        self.failing_items = failing_items
        self.last_ids = last_ids

    def put(self, collection: str, id: Json, record: Record | None) -> None:
        """Write a record, or delete it with None."""
        write = Write(collection, as_text(id), self.state.get(collection, id), record)
        self.writes.append(write)
        self.state.apply(write)

    def undo(self, keep: int = 0) -> None:
        while len(self.writes) > keep:
            write = self.writes.pop()
            self.state.apply(Write(write.collection, write.id, write.after, write.before))

    def new_id(self, collection: str) -> str | int:
        initial = self.state.base.get(collection) or Collection(collection, {})
        while True:
            self.last_ids[collection] = self.last_ids.get(collection, 0) + 1
            id = initial.new_id(self.last_ids[collection])
            if self.state.get(collection, id) is None:
                return id


@dataclass
class Tool:
    """Built once for a run and shared by all its worlds, so it keeps no state of a trial's."""

    name: str
    spec: ToolSpec
    base: Base
    folder: Path
    others: Mapping[str, "Tool"]

    @property
    def blocking(self) -> bool:
        """Whether it may wait on something, and so must be kept off the event loop."""
        return False

    @property
    def reads_only(self) -> bool:
        return False

    def run(self, transaction: Transaction, args: Record) -> Json:
        """The reply. Raises ToolError for a refusal."""
        raise NotImplementedError

    def describe(self) -> str:
        return self.name.replace("_", " ").capitalize() + "."

    def infer_parameters(self) -> Record:
        return {"type": "object", "properties": {}}

    @cached_property
    def definition(self) -> Record:
        """`name`, `description` and `parameters`, as agents and models are told them."""
        parameters = self.spec.parameters or self.infer_parameters()
        if self.spec.idempotency:
            key = {"type": "string", "description": "Send the same key when repeating a call, to apply it once."}
            parameters = {**parameters, "properties": {"idempotency_key": key, **parameters.get("properties", {})}}
        return {
            "name": self.name,
            "description": self.spec.description or self.describe(),
            "parameters": {"type": "object", **parameters},
        }

    @cached_property
    def _rule_validators(self) -> dict[str, Any]:
        from acerto.model.schemas import validator_for

        return {field: validator_for(schema) for field, schema in self.spec.rules.items()}

    def enforce_rules(self, record: Record) -> None:
        if not self.spec.rules:
            return
        for field, validator in self._rule_validators.items():
            if field in record and (breach := next(validator.iter_errors(record[field]), None)):
                raise Rejected(f"{field}: {breach.message}")
