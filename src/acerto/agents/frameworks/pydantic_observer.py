"""The capability by which acerto watches a run of Pydantic AI 2. Version 1 can't import it."""

from collections.abc import Callable
from typing import Any

from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailed

from acerto.agents.frameworks.framework import error_for_model
from acerto.model.errors import ToolError


class Observer(AbstractCapability):  # type: ignore[misc]
    def __init__(self, on_response: Callable[[Any], None]) -> None:
        self._on_response = on_response

    def get_ordering(self) -> Any:
        # The agent's own handlers see an error first.
        return CapabilityOrdering(position="outermost")

    async def after_model_request(self, ctx: Any, *, request_context: Any, response: Any) -> Any:
        self._on_response(response)
        return response

    async def wrap_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any, handler: Any) -> Any:
        try:
            return await handler(args)
        except ToolError as error:
            raise ToolFailed(error_for_model(call.tool_name, error)) from None
