"""The `world` section of a suite."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from acerto.model.case import FaultKind
from acerto.model.message import say
from acerto.suite.spec.base import Amount, Invalid, Reference, RegexText, Seconds, Spec, Text
from acerto.suite.spec.external import ExternalSpec, split_request
from acerto.suite.spec.services import HostName, ServiceSpec

RECORD_KINDS = ("get", "list", "create", "update", "delete")
TOOL_KINDS = (*RECORD_KINDS, "batch", "action", "sample", "http", "python", "real")
FieldKind = Literal["text", "number", "boolean", "json"]
URL_ARGUMENT = re.compile(r"(?<!\$)\{([^{}/]+)\}")


def split_address(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:]+)\]|([A-Za-z0-9_.-]*)):([0-9]{1,5})", text)
    if not found or not 0 < int(found[3]) < 65536:
        raise Invalid(say("write it as HOST:PORT, such as `127.0.0.1:8800`."))
    return found[1] or found[2] or "127.0.0.1", int(found[3])


def _check_address(text: str) -> str:
    split_address(text)
    return text


class Idempotency(Spec):
    """How a tool treats a key that it has seen. `true` is short for the defaults."""

    retention: Amount | None = Field(None, description="Seconds for which a key is remembered; the whole trial.")
    on_mismatch: Literal["reject", "replay"] = Field(
        "reject", description="What a known key with other arguments gets: a 422, or the first reply."
    )


def _short_idempotency(value: Any) -> Any:
    return ({} if value else None) if isinstance(value, bool) else value


IdempotencySetting = Annotated[Idempotency | None, BeforeValidator(_short_idempotency)]


class ToolSpec(Spec):
    """One tool of the world: exactly one kind, and its options."""

    get: str | None = Field(None, description="Returns one record of this collection by `id`.")
    list: str | None = Field(None, description="Returns the records whose fields equal the arguments.")
    create: str | None = Field(None, description="Adds a record to this collection.")
    update: str | None = Field(None, description="Changes fields of the record with `id`.")
    delete: str | None = Field(None, description="Removes the record with `id`.")
    batch: str | None = Field(None, description="Runs this other tool for each of `items`.")
    action: Literal[True] | None = Field(None, description="Records its arguments, and does nothing else.")
    sample: Any = Field(None, description="A fixed reply.")
    http: str | None = Field(None, description="`METHOD URL`, with `{argument}` in it. Only a GET is really sent.")
    headers: dict[str, Text] = Field({}, description="Headers for an `http` tool's request.")
    python: Reference | None = Field(None, description="`file.py:function`, called as `fn(state, **args)`.")
    wrap: Reference | None = Field(
        None, description="`module:function`, the agent's own. Its calls go through the world, to this tool."
    )
    real: Literal["read", "write"] | None = Field(
        None, description="The agent's own tool really runs. With `write`, each run is recorded as a write."
    )
    idempotent: StrictBool = Field(
        False, description="For a real write or an action: identical calls count as one write."
    )
    raises: Reference | dict[FaultKind, Reference] | None = Field(
        None, description="`module:Exception` that a fault raises in the agent's own code, or one for each fault."
    )
    fails_with: Any = Field(
        None,
        description="For a function of the agent's that catches every error: what it then returns. "
        "A fault gives the agent this in place of an exception, with the error's text for `{{error}}`.",
    )
    in_memory: StrictBool = Field(
        False,
        description="For a `real` tool: it reaches nothing but the agent's own memory, such as its context. "
        "It is not recorded, and runs in a replay too.",
    )
    fails_when: RegexText | None = Field(
        None, description="A reply that matches, such as `^Error`, is a failed call. The agent still gets it."
    )
    description: str | None = Field(None, description="What agents and models are told that it does.")
    parameters: dict[str, Any] | None = Field(None, description="JSON Schema of its arguments, as agents are told.")
    rules: dict[str, Any] = Field({}, description="JSON Schemas by field, for the record as it would be written.")
    idempotency: IdempotencySetting = Field(None, description="Apply a call once for each idempotency key.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.wrap and not self._kinds():
            raise Invalid(
                say(
                    "`wrap` needs `real: read` or `real: write`, which run the function, "
                    "or a kind such as `action: true`, which answers in its place."
                )
            )
        if len(self._kinds()) != 1:
            raise Invalid(say("a tool needs exactly one of: {kinds}.", kinds=", ".join(TOOL_KINDS)))
        if self.in_memory and not self.real:
            raise Invalid(say("only a tool with `real` takes `in_memory`."))
        if self.raises and self.fails_with is not None:
            raise Invalid(say("a tool has `raises` or `fails_with`, not both."))
        return self

    def _kinds(self) -> tuple[str, ...]:
        given = self.model_fields_set
        return tuple(k for k in TOOL_KINDS if k in given and (k == "sample" or getattr(self, k)))

    @property
    def kind(self) -> str:
        """The kind of tool. An `http` tool that is not a GET is an action: its request is never sent."""
        kind = self._kinds()[0]
        return "action" if kind == "http" and split_request(self.http or "")[0] != "GET" else kind

    @property
    def collection(self) -> str | None:
        return self.get or self.list or self.create or self.update or self.delete

    @property
    def reads_only(self) -> bool:
        return self.kind in ("get", "list", "sample", "http") or self.real == "read"

    @property
    def exception_references(self) -> tuple[str, ...]:
        return (self.raises,) if isinstance(self.raises, str) else tuple((self.raises or {}).values())

    def exception_for(self, fault: FaultKind) -> str | None:
        return self.raises.get(fault) if isinstance(self.raises, dict) else self.raises

    @property
    def url(self) -> str:
        return split_request(self.http or "")[1]


class WorldSpec(Spec):
    """A simulated backend, fresh for every trial."""

    state: Any = Field(None, description="Collections of records, or a JSON or YAML file that holds them.")
    columns: dict[str, dict[str, FieldKind]] = Field(
        {}, description="By collection: fields that no record has yet, with their kinds, for its tools to offer."
    )
    tools: dict[str, ToolSpec] = Field({}, description="What the agent can call, by name.")
    openapi: str | None = Field(None, description="An OpenAPI or Swagger file to derive tools and paths from.")
    idempotency: IdempotencySetting = Field(
        None, description="Every write of the `openapi` file is applied once for each `Idempotency-Key`."
    )
    defaults: dict[str, dict[str, Any]] = Field(
        {}, description="By collection of the `openapi` file: fields that the server gives each new record."
    )
    external: ExternalSpec | None = Field(None, description="A real test backend whose state is checked.")
    services: dict[str, ServiceSpec] = Field({}, description="Real backends that the agent reaches through the world.")
    hosts: dict[HostName, str] = Field(
        {}, description="Sends a Python or command agent's requests for a host to a service, or to `world`."
    )
    listen: Annotated[Text, AfterValidator(_check_address)] | None = Field(
        None, description="`HOST:PORT`, for an agent with a fixed base URL. Trials then run one at a time."
    )
    settle: Amount = Field(0, description="After a reply, wait until the world is quiet for this many seconds.")
    call_timeout: Seconds = Field(5, description="How long `ctx.call` waits for a late reply.")
