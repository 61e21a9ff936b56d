"""The exceptions by which a fault reaches an agent's own code. Each is also one that such code would expect."""

from collections.abc import Callable
from typing import Any

from acerto.model.errors import ToolError, ToolTimeout
from acerto.model.values import Json


class CallTimedOut(ToolTimeout, TimeoutError):
    """No reply came. The call may have worked."""


class ReplyCutOff(ToolTimeout, TimeoutError, ValueError):
    """The reply never came whole, and can't be parsed. The call may have worked."""


class ServiceUnavailable(ToolError, ConnectionError):
    """The call was turned away, and did not run."""


def as_expected(error: ToolError) -> ToolError:
    """The error that a fault caused, as the built-in exception that a real client would raise."""
    if isinstance(error, ToolTimeout):
        return CallTimedOut(str(error), error.status)
    if error.code == "malformed":
        cut = ReplyCutOff(str(error), error.status)
        cut.code = error.code
        return cut
    return ServiceUnavailable(str(error), error.status, code=error.code, retry_after=error.retry_after)


def as_named(make: Callable[..., Any], error: ToolError) -> BaseException:
    """The exception that the tool's `raises` names."""
    try:
        made = make(str(error))
    except TypeError:
        if not isinstance(make, type):
            raise
        # Some libraries' exceptions need a request or a response, which no fault has.
        made = make.__new__(make)  # type: ignore[call-overload]
        made.args = (str(error),)
    if not isinstance(made, BaseException):
        raise TypeError(f"`raises` gave a {type(made).__name__}, which is not an exception")
    return made


def as_returned(template: Json, error: ToolError) -> Json:
    """The value that the tool's `fails_with` describes."""
    if isinstance(template, dict):
        return {name: as_returned(value, error) for name, value in template.items()}
    if isinstance(template, list):
        return [as_returned(value, error) for value in template]
    return template.replace("{{error}}", str(error)) if isinstance(template, str) else template
