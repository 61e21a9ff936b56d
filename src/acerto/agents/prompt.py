"""An agent that is a prompt and a model: acerto runs its tool-calling loop."""

import asyncio
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, PrivateAttr

from acerto.agents.agent import AgentKind, Conversation, Usage
from acerto.agents.model_tools import ModelTools
from acerto.llm.catalogue import PROVIDERS
from acerto.llm.chat import Completion, Request, Said, total_cost
from acerto.llm.model import Model
from acerto.llm.pool import open_model
from acerto.llm.providers.client import ModelError
from acerto.llm.recorded import complete_or_replay
from acerto.llm.replies import without_thoughts
from acerto.model.errors import AgentError, SuiteError
from acerto.model.message import Message, joined, nearest, say
from acerto.model.trial import Tokens
from acerto.model.values import Json, as_text
from acerto.runtime.resources import Resources
from acerto.suite.formats.text import read_text
from acerto.suite.sections.services import is_listed
from acerto.suite.spec.base import PositiveCount, Texts
from acerto.suite.spec.kinds import SuiteContext
from acerto.suite.spec.model import ModelSpec
from acerto.suite.template import UnknownField, case_values, fields_in, render_text, time_values

if TYPE_CHECKING:
    from acerto.gateway.trial_models import TrialModels

_CALL_AS_TEXT = re.compile(r'<tool_call>|\[TOOL_CALLS\]|<function=|"name":\s*"[^"]+",\s*"(arguments|parameters)":')


class PromptKind(AgentKind, ModelSpec):
    """A system prompt and a model, with the world's tools."""

    prompt: str = Field(description="The file that holds the prompt. `{{name}}` in it takes one of the case's `vars`.")
    vars: dict[str, Any] = Field({}, description="Values for the variables that a case doesn't set.")
    tools: Texts | None = Field(
        None, description="The world's tools that the model is given, where not all. `*` is any text."
    )
    max_steps: Annotated[PositiveCount, Field(le=1000)] = Field(
        12, description="The most requests to the model in one turn."
    )
    _fields: list[str] = PrivateAttr([])

    def text(self, folder: Path) -> str:
        return read_text(folder / self.prompt, self.prompt)

    def problems(self, around: SuiteContext) -> list[Message]:
        try:
            self._fields = fields_in(self.text(around.folder))
        except SuiteError as error:
            return [error.message]
        # A service's tools are known only once it runs.
        known = sorted(around.tools or ())
        return [
            joined([say("the world has no tool `{name}`.", name=pattern), nearest(pattern, known)])
            for pattern in self.tools or ()
            if not around.service_tool_problems and not any(is_listed(name, [pattern]) for name in known)
        ]

    def is_given(self, tool: str) -> bool:
        return self.tools is None or is_listed(tool, self.tools)

    def warnings(self, around: SuiteContext) -> list[Message]:
        most = PROVIDERS[self.provider].most_tools if self.provider in PROVIDERS else None
        given = sum(map(self.is_given, around.tools or ()))
        if most is None or given <= most:
            return []
        # Only a warning: another server with the same API may take more.
        return [
            say(
                "the model is given {n} tools, and {provider} takes at most {most}. Pick some with `agent.tools`.",
                n=given,
                provider=self.provider,
                most=most,
            )
        ]

    def columns_read(self) -> list[str]:
        return [name for name in self._fields if name.removeprefix("vars.").split(".")[0] not in self.vars]

    def own_files(self, folder: Path) -> list[Path]:
        return [folder / self.prompt]

    def connect(self, resources: Resources, text: str | None = None) -> "PromptAgent":
        """Open the agent. `text`, if given, is used in place of the prompt's file."""
        return PromptAgent(self, self.text(resources.folder) if text is None else text, open_model(self, resources))


class PromptAgent:
    def __init__(self, spec: PromptKind, prompt: str, model: Model) -> None:
        self._spec = spec
        self._prompt = prompt
        self._model = model

    async def reply(self, input: Json, conversation: Conversation) -> Json:
        tools = ModelTools(conversation, self._spec.tools)
        if "request" not in conversation.memory:
            earlier = [Said(message["role"], as_text(message["content"])) for message in conversation.messages[:-1]]
            conversation.memory["request"] = Request(self._system(input, conversation), earlier, tools.definitions)
        # Put back with the answer, so that a chat's turn that fails leaves no half of itself behind.
        request: Request = conversation.memory.pop("request")
        request.messages.append(Said("user", as_text(input)))
        for _ in range(self._spec.max_steps):
            completion = await self._step(request, conversation)
            if completion.ending == "malformed":
                tools.record_malformed(completion.text)
                continue
            request.messages.append(Said.by_model(completion))
            if not completion.calls:
                conversation.memory["request"] = request
                return self._answer(completion, request, conversation)
            replies = [await tools.call(call) for call in completion.calls]
            request.messages.append(Said("tool", replies=tuple(replies)))
        raise AgentError(
            say("the model was still calling tools after {n} steps, its `max_steps`.", n=self._spec.max_steps)
        )

    def _system(self, input: Json, conversation: Conversation) -> str:
        try:
            values = case_values(input, self._spec.vars | conversation.vars)
            return render_text(self._prompt, {**time_values(conversation.now), **values})
        except UnknownField as error:
            raise AgentError(error.message) from None

    async def _step(self, request: Request, conversation: Conversation) -> Completion:
        usage, model = conversation.usage, self._spec.model
        if usage.models:
            completion = await self._complete_despite_faults(request, usage, usage.models)
        else:
            completion = await self._complete(request, usage)
        if completion.ending == "cut_off":
            raise ModelError(say("the reply of {model} was cut off. Raise its `max_tokens`.", model=model))
        if completion.ending == "refused" and (completion.calls or not completion.text.strip()):
            raise ModelError(say("the provider of {model} blocked the request or its reply.", model=model))
        return completion

    async def _complete(self, request: Request, usage: Usage) -> Completion:
        completion, replayed = await complete_or_replay(self._model, request, "agent", usage.waiting)
        # Tokens are set from the first request on, which tells "nothing yet" from "unknown".
        usage.cost = total_cost([usage.cost, completion.cost]) if usage.tokens else completion.cost
        usage.tokens = (usage.tokens or Tokens()) + (completion.tokens or Tokens())
        if usage.models:
            usage.models.count(replayed)
            usage.models.pay(completion, replayed)
        return completion

    async def _complete_despite_faults(self, request: Request, usage: Usage, models: "TrialModels") -> Completion:
        """A request that an injected fault spoils is sent again at once, up to the model's `max_retries`."""
        for _ in range(self._spec.max_retries + 1):
            disturbance = models.next_disturbance()
            completion = await self._complete(request, usage) if disturbance.reaches_model else None
            models.strike(disturbance)
            await asyncio.sleep(disturbance.delay)
            if completion and not disturbance.spoils_reply:
                return completion
        raise AgentError(say("its model still failed after {n} retries, its `max_retries`.", n=self._spec.max_retries))

    def _answer(self, completion: Completion, request: Request, conversation: Conversation) -> str:
        text, model, note = without_thoughts(completion.text), self._spec.model, conversation.usage.note
        if completion.ending == "refused":
            note(say("{model} refused to answer, and its refusal was graded as the reply.", model=model))
        elif not text.strip():
            note(say("{model} gave an empty reply.", model=model))
        elif request.tools and _CALL_AS_TEXT.search(text):
            note(
                say(
                    "{model} wrote a tool call as text, so it was not made. This model or server may not be able "
                    "to call tools.",
                    model=model,
                )
            )
        return text
