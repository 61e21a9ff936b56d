"""The settings under `agent.http`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from acerto.agents.body import BodyPaths, Condition
from acerto.agents.http.presets import PRESETS
from acerto.agents.programs import Command
from acerto.suite.spec.base import PathText, Seconds, Spec, Text, UrlText

Method = Literal["POST", "GET", "PUT", "PATCH", "DELETE"]


class ReplyHeader(Spec):
    """A value that is in a header of the reply."""

    header: str = Field(description="The header's name.")


Keep = dict[
    str,
    Annotated[
        Annotated[PathText, Tag("str")] | Annotated[ReplyHeader, Tag("dict")],
        Discriminator(lambda value: "str" if isinstance(value, str) else "dict"),
    ],
]


class RequestSettings(Spec):
    url: UrlText = Field(description="`{{field}}` may stand in its path and query.")
    method: Method = Field("POST", description="With GET, the body's fields go in the query.")
    headers: dict[str, Text] = Field(
        {},
        description="Headers, whose values may hold `{{field}}`. A form's `Content-Type` sends the body as a form.",
    )
    body: Any = Field(None, description="A JSON template for the request.")
    keep: Keep = Field(
        {},
        description="Names for values in the reply, each a JSONPath or `{header: NAME}`. "
        "Later requests use them as `{{name}}`.",
    )

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("method"), str):
            return {**value, "method": value["method"].upper()}
        return {"url": value} if isinstance(value, str) else value

    @property
    def templates(self) -> list[Any]:
        return [self.url, self.headers, self.body]


class Login(RequestSettings):
    """A request sent once a run, and again after a 401. Its cookies and what it keeps are secrets."""

    url: UrlText = Field(description="Where to log in.")
    headers: dict[str, Text] = Field({}, description="Its headers. With a form's `Content-Type`, it sends a form.")
    body: Any = Field(None, description="Its body.")


class Start(RequestSettings):
    """A request sent before each conversation, such as one that makes a thread. It has the agent's headers too."""


class Poll(RequestSettings):
    """A request that is repeated until the agent's answer is ready. It has the first request's headers too."""

    method: Method = Field("GET", description="With GET, the body's fields go in the query.")
    until: Condition = Field(
        description="JSONPaths and their values in a reply that is ready, as in `{$.status: done}`. "
        "A list means any of its values."
    )
    failed: Condition | None = Field(None, description="The same for a job that failed, which is an error at once.")
    every: Seconds = Field(1.0, description="Seconds between requests.")


class Server(Spec):
    """The agent's own server, which acerto starts for the run and then ends."""

    command: Command = Field(description="The program and its arguments. It runs in the suite's folder.")
    ready: Annotated[str, Field(pattern="^/")] | None = Field(
        None, description="A path that answers a GET with 2xx once it is ready. By default an open port is enough."
    )
    timeout: Seconds = Field(120, description="Seconds to wait for it to be ready.")

    @model_validator(mode="before")
    @classmethod
    def _command_alone(cls, value: Any) -> Any:
        return {"command": value} if isinstance(value, list | str) else value


class HttpTarget(RequestSettings, BodyPaths):
    """The request that is sent for each turn, and where the parts of its reply are."""

    preset: Literal["n8n-chat", "openai", "vercel", "ag-ui"] | None = Field(
        None,
        description="The `body` and `output` for n8n's Chat Trigger, a chat-completions API, "
        "a chat route of the Vercel AI SDK, or an AG-UI server.",
    )
    login: Login | None = Field(None, description="How to get a token or a cookie.")
    start: Start | None = Field(None, description="How to open a conversation, where that takes a request of its own.")
    poll: Poll | None = Field(None, description="How to fetch an answer that is not in the first reply.")

    @model_validator(mode="after")
    def _apply_preset(self) -> Self:
        if self.preset:
            preset = PRESETS[self.preset]
            self.output = self.output or preset.output
            if isinstance(self.body, dict | None):
                self.body = preset.body | (self.body or {})
        return self

    @property
    def output_is_preset(self) -> bool:
        return self.preset is not None and self.output == PRESETS[self.preset].output

    @property
    def requests(self) -> list[RequestSettings]:
        return [request for request in (self, self.login, self.start, self.poll) if request]
