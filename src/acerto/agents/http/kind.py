"""An agent behind a URL."""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from acerto.agents.agent import AgentKind
from acerto.agents.http.settings import HttpTarget, RequestSettings, Server
from acerto.agents.programs import scripts_in
from acerto.model.message import Message, say
from acerto.runtime.resources import Resources
from acerto.suite.spec.kinds import SuiteContext
from acerto.suite.template import fields_in

if TYPE_CHECKING:
    from acerto.agents.http.agent import HttpAgent

# What a template may name beside the case's own fields.
CONVERSATION_FIELDS = ("input", "vars", "messages", "session_id", "event_id", "trial_id", "world_url", "mcp_url")


class HttpKind(AgentKind):
    """A webhook or an API, called once a turn."""

    http: HttpTarget = Field(description="A URL, or a mapping that describes the request and the reply.")
    server: Server | None = Field(
        None,
        description="The command that starts the agent's server. acerto then runs it, one trial at a time, "
        "with `hosts`, `env` and the gateway in front of it.",
    )

    def own_files(self, folder: Path) -> list[Path]:
        return scripts_in(self.server.command, folder) if self.server else []

    def problems(self, around: SuiteContext) -> list[Message]:
        problems = [problem for request in self.http.requests for problem in _problems_of(request)]
        if self.http.login and fields_in(self.http.login.templates):
            problems.append(say("`login` is sent once for all cases, so it can't hold `{{{{…}}}}`. Use `${{NAME}}`."))
        return problems

    def columns_read(self) -> list[str]:
        given = {*CONVERSATION_FIELDS, *(name for request in self.http.requests for name in request.keep)}
        fields = fields_in([request.templates for request in self.http.requests])
        return [name for name in fields if name.split(".")[0] not in given]

    def import_libraries(self) -> None:
        import_module("acerto.agents.http.agent")

    def connect(self, resources: Resources) -> "HttpAgent":
        from acerto.agents.http.agent import HttpAgent

        return HttpAgent(self.http, resources)


def _problems_of(request: RequestSettings) -> list[Message]:
    problems = [
        say("the header `{name}` has a character that a header can't hold.", name=name)
        for name, value in request.headers.items()
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or re.search(r"[\0-\x1f]", value.strip())
    ]
    if re.match(r"[^/]*//[^/?#]*\{\{", request.url):
        problems.append(say("a case can't choose the host. Keep `{{{{…}}}}` to the path and the query."))
    return problems
