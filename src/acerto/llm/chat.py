"""What is asked of a model and what comes back, in no provider's terms."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from acerto.model.trial import Tokens
from acerto.model.values import Json, Record, as_text

Ending: TypeAlias = Literal["done", "cut_off", "refused"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    # As the model wrote them: an object, or text that may or may not be JSON.
    arguments: Json


@dataclass(frozen=True, slots=True)
class ToolReply:
    call: ToolCall
    body: Json
    failed: bool = False


@dataclass(slots=True)
class Said:
    """One message: the user's, the model's, or the replies to the model's tool calls."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    replies: tuple[ToolReply, ...] = ()
    # The provider's own form of a model's message. Signed thoughts must go back exactly as they came.
    original: Any = None


@dataclass(slots=True)
class Request:
    system: str
    messages: list[Said]
    # Each with `name`, `description` and `parameters`.
    tools: list[Record] = field(default_factory=list)
    # A JSON Schema for the reply. This and `temperature` are wishes, dropped for a server that refuses them.
    schema: Record | None = None
    temperature: float | None = None

    def characters(self) -> int:
        parts = [self.system, *(as_text(tool) for tool in self.tools)]
        for message in self.messages:
            parts += [message.text, *(as_text(call.arguments) for call in message.calls)]
            parts += [as_text(reply.body) for reply in message.replies]
        return sum(map(len, parts))


@dataclass(slots=True)
class Completion:
    said: Said
    ending: Ending = "done"
    # None where the server doesn't count them.
    tokens: Tokens | None = None
    # The part of the input that was written to a cache, which some providers charge more for.
    cache_writes: int = 0
    cost: float | None = None

    @property
    def text(self) -> str:
        return self.said.text


def tokens_in(characters: int) -> int:
    """A rough count, for use before a provider has given its own."""
    return -(-characters // 4)


def total_cost(costs: list[float | None]) -> float | None:
    """A sum with an unknown part is unknown."""
    return None if None in costs else sum(filter(None, costs), 0.0)
