"""What can go wrong, named by the user's situation."""

from collections.abc import Sequence
from typing import NamedTuple

from acerto.model.message import Message, joined, say


class Problem(NamedTuple):
    """One mistake, and where it is: `suite.yaml:14` or `orders.csv, row 7`."""

    place: str
    message: Message

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else str(self.message)


class AcertoError(Exception):
    """A failure that acerto can explain. The command line prints it with no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message if isinstance(message, Message) else Message(message)


class UsageError(AcertoError):
    """What was asked for can't be done as asked."""


class SuiteError(AcertoError):
    """The suite or its cases have mistakes; `problems` holds them all."""

    SHOWN = 100

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(dict.fromkeys(problems))
        lines = [joined([place, message], ": ") if place else message for place, message in self.problems[: self.SHOWN]]
        if (rest := len(self.problems) - self.SHOWN) > 0:
            lines.append(say("… and {n} more.", n=rest))
        super().__init__(joined(lines, "\n"))

    def __reduce__(self) -> tuple[type, tuple[list[Problem]]]:
        return type(self), (self.problems,)

    @classmethod
    def at(cls, place: str, message: Message) -> "SuiteError":
        return cls([Problem(place, message)])


class StoreError(AcertoError):
    """Results can't be read or saved, so there is no verdict."""


class MissingExtra(UsageError):
    """A feature needs an optional dependency."""

    @classmethod
    def named(cls, extra: str) -> "MissingExtra":
        from acerto.installation import install_command

        return cls(say("This needs the `{extra}` extra. Run: {command}", extra=extra, command=install_command(extra)))


class AgentError(AcertoError):
    """The agent gave no answer in this trial."""


class HarnessError(AcertoError):
    """Something beside the agent broke in this trial, so it never counts against the agent."""


class CheckError(AcertoError):
    """A check could not tell whether the trial was right."""


class StopRun(AcertoError):
    """No further trial can work (a refused key, say), so the run stops once and says why."""


class ToolError(Exception):
    """A call to the world failed. A Python tool raises it to refuse a call."""

    def __init__(
        self, message: str = "", status: int = 400, *, code: str = "error", retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.retry_after = retry_after


class ToolTimeout(ToolError):
    """No reply came. The write may have happened all the same."""

    def __init__(self, message: str = "no reply came", status: int = 504) -> None:
        super().__init__(message, status, code="timeout")


def describe(error: BaseException) -> str:
    """An exception from someone else's code as one line."""
    # A task group's own text says only that something in it failed.
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    try:
        text = str(error)
    except Exception:
        text = ""
    line = f"{type(error).__name__}: {text}" if text else type(error).__name__
    return line.encode("utf-8", "replace").decode()
