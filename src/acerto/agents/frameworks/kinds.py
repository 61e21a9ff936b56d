"""The table of frameworks. One is imported only when the agent is an object of it."""

from typing import TYPE_CHECKING

from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.model.registry import LazyRegistry

if TYPE_CHECKING:
    from acerto.agents.frameworks.framework import Framework

_RUNNABLE = "langchain_core.runnables.base.Runnable"

# By a base class of the agent object.
FRAMEWORKS: "LazyRegistry[type[Framework]]" = LazyRegistry(
    "acerto.agents.frameworks",
    {
        "agents.agent.AgentBase": "openai_agents:OpenAIAgents",
        "pydantic_ai.agent.abstract.AbstractAgent": "pydantic_agents:PydanticAI",
        "langgraph.graph.state.StateGraph": "langchain_agents:LangChain",
        _RUNNABLE: "langchain_agents:LangChain",
        "google.adk.agents.base_agent.BaseAgent": "google_adk:GoogleADK",
        "google.adk.workflow._base_node.BaseNode": "google_adk:GoogleADK",
        "google.adk.apps.app.App": "google_adk:GoogleADK",
    },
)
_PACKAGES = {
    "agents": "openai-agents",
    "pydantic_ai": "pydantic-ai-slim",
    "lang": "langchain-core",
    "google": "google-adk",
}


def _known_base(agent: object) -> str | None:
    names = (f"{base.__module__}.{base.__qualname__}" for base in type(agent).__mro__)
    return next((name for name in names if name in FRAMEWORKS), None)


def too_old(package: str, cause: str) -> UsageError:
    from importlib.metadata import version

    return UsageError(
        say(
            "acerto can't run an agent of {package} {version}: {cause}. Upgrade {package}, or name a function "
            "that runs the agent, and `wrap` its tools.",
            package=package,
            version=version(package),
            cause=cause,
        )
    )


def framework_of(agent: object) -> "Framework | None":
    base = _known_base(agent)
    if base is None:
        return None
    try:
        framework = FRAMEWORKS[base]
    except ImportError as error:
        package = next(name for start, name in _PACKAGES.items() if base.startswith(start))
        raise too_old(package, str(error)) from None
    return framework(agent)


def is_agent_object(value: object) -> bool:
    """Whether it is plainly an agent. To LangChain, every model, prompt and tool is a runnable too."""
    base = _known_base(value)
    return bool(base) and (base != _RUNNABLE or hasattr(value, "checkpointer") or hasattr(value, "tools"))
