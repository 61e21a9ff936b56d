"""A command as a suite writes it, for an agent or its server: its program, and its scripts."""

import shutil
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.suite.spec.base import Invalid, Text

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".php", ".rb", ".sh", ".pl", ".ps1")


def _no_shell(value: Any) -> Any:
    if isinstance(value, str):
        raise Invalid(say("no shell is used, so write a list, such as [python, agent.py]."))
    return value


Command = Annotated[list[Text], Field(min_length=1), BeforeValidator(_no_shell)]


def scripts_in(command: list[str], folder: Path) -> list[Path]:
    """Arguments that name a file beside the suite: its script, most likely."""
    named = (folder / argument for argument in command if len(argument) < 200 and "\0" not in argument)
    return [path for path in named if path.suffix in _SCRIPTS and path.is_file()]


def find_program(program: str, folder: Path) -> str:
    found = shutil.which(str(folder / program) if Path(program).name != program else program)
    if found is None:
        raise UsageError(
            say(
                "The agent's program `{name}` was not found, or can't be run. Write ./NAME for one beside the suite.",
                name=program,
            )
        )
    return found
