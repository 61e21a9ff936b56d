"""The table of agent kinds."""

from acerto.agents.agent import AgentKind
from acerto.model.table import LazyTable

AGENTS: LazyTable[type[AgentKind]] = LazyTable(
    "acerto.agents",
    {
        "python": "python:PythonKind",
        "http": "http:HttpKind",
        "command": "command:CommandKind",
        "prompt": "prompt:PromptKind",
        "recorded": "recorded:RecordedKind",
    },
)
