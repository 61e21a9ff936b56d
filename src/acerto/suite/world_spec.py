"""The `world` section of a suite."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from acerto.model.message import say
from acerto.suite.spec import Amount, Invalid, Reference, Seconds, Spec

TOOL_KINDS = ("get", "list", "create", "update", "delete", "batch", "action", "sample", "http", "python")


class Idempotency(Spec):
    retention: Amount | None = Field(None, description="Seconds for which a key is remembered.")
    on_mismatch: Literal["reject", "replay"] = Field(
        "reject", description="What a known key with other arguments gets."
    )


class ToolSpec(Spec):
    get: str | None = Field(None, description="Returns one record of this collection by `id`.")
    list: str | None = Field(None, description="Returns the records whose fields equal the arguments.")
    create: str | None = Field(None, description="Adds a record to this collection.")
    update: str | None = Field(None, description="Changes fields of the record with `id`.")
    delete: str | None = Field(None, description="Removes the record with `id`.")
    batch: str | None = Field(None, description="Runs this other tool for each of `items`.")
    action: Literal[True] | None = Field(None, description="Records its arguments, and does nothing else.")
    sample: Any = Field(None, description="A fixed reply.")
    http: str | None = Field(None, description="`METHOD URL`. Only a GET is really sent.")
    python: Reference | None = Field(None, description="`fn(state, **args)`.")
    description: str | None = None
    parameters: dict[str, Any] | None = Field(None, description="JSON Schema of its arguments.")
    rules: dict[str, Any] = Field({}, description="JSON Schemas by field, for the record as it would be.")
    idempotency: Idempotency | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_idempotency(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("idempotency"), bool):
            return {**value, "idempotency": {} if value["idempotency"] else None}
        return value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self._kinds()) != 1:
            raise Invalid(say("a tool needs exactly one of: {kinds}.", kinds=", ".join(TOOL_KINDS)))
        return self

    def _kinds(self) -> tuple[str, ...]:
        given = self.model_fields_set
        return tuple(k for k in TOOL_KINDS if k in given and (k == "sample" or getattr(self, k) is not None))

    @property
    def kind(self) -> str:
        return self._kinds()[0]


class WorldSpec(Spec):
    state: Any = Field(None, description="Collections of records, or a JSON or YAML file that holds them.")
    tools: dict[str, ToolSpec] = {}
    listen: str | None = Field(None, description="`HOST:PORT`, for an agent with a fixed base URL.")
    settle: Amount = Field(0, description="After a reply, wait until the world is quiet for this long.")
    call_timeout: Seconds = Field(5, description="How long `ctx.call` waits for a late reply.")
