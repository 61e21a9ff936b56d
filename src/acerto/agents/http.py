"""An agent behind a URL."""

import re
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from acerto.agents.agent import AgentKind
from acerto.agents.reply import ReplyPaths
from acerto.model.message import Message, say
from acerto.runtime.resources import Resources
from acerto.suite.kinds import Surroundings
from acerto.suite.spec import Text, UrlText
from acerto.suite.template import fields_in

if TYPE_CHECKING:
    from acerto.agents.http_client import HttpAgent

# What a template may name beside the case's own fields.
CONVERSATION_FIELDS = ("input", "vars", "messages", "session_id", "event_id", "trial_id", "world_url", "mcp_url")

_PRESETS: dict[str, dict[str, Any]] = {
    "n8n-chat": {
        "body": {"action": "sendMessage", "chatInput": "{{input}}", "sessionId": "{{session_id}}"},
        "output": "$.output",
    },
    "openai": {"body": {"messages": "{{messages}}"}, "output": "$.choices[0].message.content"},
}


class Endpoint(ReplyPaths):
    """The request that is sent for each turn, and where the parts of its reply are."""

    url: UrlText = Field(description="`{{field}}` may stand in its path and query.")
    method: Literal["POST", "GET", "PUT", "PATCH", "DELETE"] = Field(
        "POST", description="With GET, the body's fields go in the query."
    )
    headers: dict[str, Text] = Field({}, description="Headers, whose values may hold `{{field}}`.")
    body: Any = Field(None, description="A JSON template for the request.")
    preset: Literal["n8n-chat", "openai"] | None = Field(
        None, description="The `body` and `output` for n8n's Chat Trigger, or for a chat-completions API."
    )

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("method"), str):
            return {**value, "method": value["method"].upper()}
        return {"url": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _apply_preset(self) -> Self:
        if self.preset:
            preset = _PRESETS[self.preset]
            self.output = self.output or preset["output"]
            if isinstance(self.body, dict | None):
                self.body = preset["body"] | (self.body or {})
        return self


class HttpKind(AgentKind):
    """A webhook or an API, called once a turn."""

    http: Endpoint = Field(description="A URL, or a mapping that describes the request and the reply.")

    def problems(self, around: Surroundings) -> list[Message]:
        problems = [
            say("the header `{name}` has a character that a header can't hold.", name=name)
            for name, value in self.http.headers.items()
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or re.search(r"[\0-\x1f]", value.strip())
        ]
        if re.match(r"[^/]*//[^/?#]*\{\{", self.http.url):
            problems.append(say("a case can't choose the host. Keep `{{{{…}}}}` to the path and the query."))
        return problems

    def columns_read(self) -> list[str]:
        fields = fields_in([self.http.url, self.http.headers, self.http.body])
        return [name for name in fields if name.split(".")[0] not in CONVERSATION_FIELDS]

    def connect(self, resources: Resources) -> "HttpAgent":
        from acerto.agents.http_client import HttpAgent

        return HttpAgent(self.http, resources)
