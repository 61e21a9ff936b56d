"""The settings of an agent that is a program."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from acerto.agents.agent import AgentKind
from acerto.agents.body import BodyPaths
from acerto.agents.command_agent import CommandAgent
from acerto.agents.programs import Command, find_program, scripts_in
from acerto.model.message import say
from acerto.runtime.resources import Resources
from acerto.suite.spec.base import Invalid, Text


class CommandKind(AgentKind, BodyPaths):
    """A program, started once a turn in the suite's folder, with no shell."""

    command: Command = Field(description="The program and its arguments.")
    input_prompt: Annotated[Text, Field(pattern=r"\S")] | None = Field(
        None,
        description="For a chat in the terminal: the line that it prints when it waits for a message, such as `You:`. "
        "It is then started once for each conversation, and gets each message as a line of text.",
    )

    @model_validator(mode="after")
    def _a_chat_is_no_stream(self) -> Self:
        if self.input_prompt and self.stream:
            raise Invalid(say("a command has `input_prompt` or `stream`, not both."))
        return self

    def own_files(self, folder: Path) -> list[Path]:
        return scripts_in(self.command, folder)

    def connect(self, resources: Resources) -> CommandAgent:
        argv = [find_program(self.command[0], resources.folder), *self.command[1:]]
        if self.input_prompt is None:
            return CommandAgent(self, argv, resources)
        from acerto.agents.terminal_chat import TerminalChat

        return TerminalChat(self, argv, self.input_prompt, resources)
