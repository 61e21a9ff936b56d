"""A conversation that a person leads, message by message, in one world. Nothing is graded or stored."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeAlias

from acerto.agents.agent import Conversation
from acerto.model.case import Case
from acerto.model.errors import AcertoError
from acerto.model.evidence import Turn
from acerto.model.trial import Trial
from acerto.model.values import Json
from acerto.runner.trial.local_executor import LocalExecutor
from acerto.runner.trial.turns import TurnRunner

# Sends a message, and gives the conversation so far with no secret in it. Its `error` says why a reply is missing.
SendMessage: TypeAlias = Callable[[Json], Awaitable[Trial]]


@asynccontextmanager
async def chat_on(executor: LocalExecutor, setting: Case, key: str) -> AsyncIterator[SendMessage]:
    """`setting` gives the variables, samples, state and faults."""
    id = f"chat-{key}"
    session = await executor.worlds.open(setting) if executor.worlds else None
    models = executor.models_for(setting, id) if executor.gateway else None
    turn_runner = TurnRunner(executor.agent, executor.resources, setting, id, session, models)
    conversation = Conversation(id, key, key, setting.vars or {}, turn_runner.usage, session)

    async def send(message: Json) -> Trial:
        trial = Trial(id, "pass", world_keeps_ledger=bool(session and session.sees_calls))
        history = len(conversation.messages)
        conversation.event_id = f"{key}-m{len(turn_runner.turns) + 1}"
        # The timeout is for each reply here: a chat may go on for longer than any trial.
        turn_runner.seconds = 0.0
        try:
            await turn_runner.take_turn(Turn(message), conversation)
        except AcertoError as error:
            trial.status, trial.error, trial.answered = "error", error.message, False
            # The person will send it again, and the agent must not then read it twice.
            del conversation.messages[history:]
        trial.turns, trial.calls = list(turn_runner.turns), list(turn_runner.calls)
        return executor.resources.env.secrets.mask(trial)

    try:
        yield send
    finally:
        await turn_runner.end()
