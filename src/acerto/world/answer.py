"""A world's answer to a call: the reply, and what the wire should do with it."""

from typing import Literal

from msgspec import Struct

from acerto.model.errors import ToolError, ToolTimeout
from acerto.model.values import Json, Record, copied


def error_body(error: ToolError) -> Record:
    return {"error": {"code": error.code, "message": str(error)}}


class Answer(Struct, gc=False):
    status: int
    body: Json
    # `close`: end the connection with no reply. `cut`: send only the start of the body.
    wire: Literal["close", "cut"] | None = None
    delay: float = 0.0
    retry_after: float | None = None

    @classmethod
    def refusal(cls, error: ToolError) -> "Answer":
        return cls(error.status, error_body(error), retry_after=error.retry_after)

    def result(self) -> Json:
        """What a caller in this process gets: its own copy of the reply, or the exception."""
        if self.wire == "close" or self.status == 504:
            raise ToolTimeout
        if self.wire == "cut":
            raise ToolError("the reply was cut off", 502, code="malformed")
        if self.status >= 400:
            error = self.body["error"]
            raise ToolError(error["message"], self.status, code=error["code"], retry_after=self.retry_after)
        return copied(self.body)
