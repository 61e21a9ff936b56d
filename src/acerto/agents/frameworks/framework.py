"""The protocol between acerto and a framework's agent object, and what every framework's file shares."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from acerto.agents.own_tools.errors import CallTimedOut, ReplyCutOff, ServiceUnavailable
from acerto.agents.own_tools.router import AgentTrial, OwnCall, Router, calling_trial
from acerto.llm.prices import listed_cost
from acerto.model.errors import AgentError, ToolError
from acerto.model.ledger import Call
from acerto.model.message import listed, say
from acerto.model.trial import Tokens
from acerto.model.values import Json, Record
from acerto.runtime.patches import SharedPatch
from acerto.world.current import current_trial
from acerto.world.real import Paused


class FoundTool(NamedTuple):
    name: str
    # It runs at the model's provider, or in some other way that acerto can't stand in front of.
    hosted: bool = False


@dataclass
class Chat:
    """One conversation with a framework's agent."""

    trial: AgentTrial
    # What the suite's `context` function gave.
    context: Any
    # The framework's own history, which its file keeps here between turns.
    history: Any = None
    paused: bool = False
    _counted: Tokens = field(default_factory=Tokens)

    def approves(self, names: list[str]) -> bool:
        """The case's answer to a pause for approval."""
        self.paused = True
        approve = self.trial.conversation.approve
        if approve is None:
            raise AgentError(
                say(
                    "the agent paused for approval of {names}. Give the case `approve: true` or `approve: false`.",
                    names=listed(names),
                )
            )
        return approve

    def count(self, model: str | None, tokens: Tokens) -> None:
        """Add one reply of a model to the trial's tokens and cost."""
        if not (tokens.input or tokens.output):
            return
        usage = self.trial.conversation.usage
        cost = listed_cost(model, tokens) if model else None
        # A total that leaves out one reply would be too low, so it is unknown.
        unknown = cost is None or (usage.tokens is not None and usage.cost is None)
        usage.cost = None if unknown else (usage.cost or 0.0) + (cost or 0.0)
        usage.tokens = (usage.tokens or Tokens()) + tokens
        self._counted += tokens

    @contextmanager
    def counting_up_to(self, total: Callable[[], Tokens]) -> Iterator[None]:
        """Afterwards, add what a run used beyond the replies that were counted, such as in a nested agent."""
        self._counted = Tokens()
        try:
            yield
        finally:
            used, seen = total(), self._counted
            self.count(None, Tokens(max(used.input - seen.input, 0), max(used.output - seen.output, 0)))

    def report_hosted(self, name: str, args: Record) -> None:
        self.trial.report(Call(name, args, reported=True))


class Framework:
    """Runs one agent object. A framework's file has one subclass, and a line in `kinds.py`."""

    # Puts `call_tool` or `acall_tool` in front of every tool of the framework.
    patch: ClassVar[SharedPatch]

    def __init__(self, agent: Any) -> None:
        self.agent = agent

    def tools(self) -> Iterator[FoundTool]:
        """The tools that can be seen without running it, those of its sub-agents too."""
        raise NotImplementedError

    def parts(self) -> Iterator[Any]:
        """The agent object and what can be reached from it, which includes the agents that it calls or hands off to."""
        yield self.agent

    def context_type(self) -> object:
        """The class of context that the agent says it takes, if any."""
        return None

    async def reply(self, input: Json, chat: Chat) -> Any:
        raise NotImplementedError


# The runs whose agents are frameworks' objects.
routers: list[Router] = []


def trial_for(name: str) -> AgentTrial | None:
    """The trial whose world must see this call. None where the tool should run as it is."""
    trial = calling_trial(name, routers)
    tool = trial.router.tools.get(name) if trial else None
    # A tool with `wrap` is intercepted further in, at its function.
    return None if tool and tool.wrap else trial


def call_tool(call: OwnCall, run: Callable[[], Any], pauses: tuple[type[Exception], ...] = ()) -> Any:
    """`pauses` are the exceptions by which a tool suspends the run. A paused call is made again later."""
    trial = trial_for(call.name)
    if trial is None:
        return run()

    def run_or_pause() -> Any:
        try:
            return run()
        except pauses as pause:
            raise Paused(pause) from None

    try:
        return trial.router.call(trial, call, run_or_pause)
    except Paused as paused:
        raise paused.signal from None


async def acall_tool(call: OwnCall, run: Callable[[], Awaitable[Any]], pauses: tuple[type[Exception], ...] = ()) -> Any:
    trial = trial_for(call.name)
    if trial is None:
        return await run()

    async def run_or_pause() -> Any:
        try:
            return await run()
        except pauses as pause:
            raise Paused(pause) from None

    try:
        return await trial.router.acall(trial, call, run_or_pause)
    except Paused as paused:
        raise paused.signal from None


def error_for_model(name: str, error: ToolError) -> str:
    """The text of a world's error that nothing in the agent caught, and that would otherwise end its run.

    The error is raised outside the tool's body, which may well have caught it. So the model is told.
    """
    trial = current_trial()
    if isinstance(trial, AgentTrial) and isinstance(error, CallTimedOut | ReplyCutOff | ServiceUnavailable):
        trial.conversation.usage.note(
            say(
                "A fault on `{name}` was given to the model as the tool's error. An exception that the tool lets out "
                "would end the run: name it in `raises` to test that.",
                name=name,
            )
        )
    kind = "TimeoutError" if isinstance(error, TimeoutError) else "Error"
    return f"{kind}: {error}"


class MethodPatches:
    """Replaces methods of classes, each once, and puts them back."""

    def __init__(self) -> None:
        self._originals: dict[tuple[type, str], Any] = {}

    def replace(self, cls: type, name: str, make: Callable[[Any], Any]) -> None:
        """`make` takes the method that the class itself defines, and gives its replacement."""
        original = vars(cls).get(name)
        # setdefault is atomic, so two threads can't both patch it.
        if original is not None and (cls, name) not in self._originals:
            entry = [original]
            if self._originals.setdefault((cls, name), entry) is entry:
                setattr(cls, name, make(original))

    def __enter__(self) -> "MethodPatches":
        return self

    def __exit__(self, *exception: object) -> None:
        for (cls, name), (original,) in self._originals.items():
            setattr(cls, name, original)
        self._originals.clear()


def subclasses(cls: type[object]) -> Iterator[type]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from subclasses(subclass)


def unvisited(item: object, seen: set[int]) -> bool:
    """Whether a walk meets this object for the first time. Agents may hand off in a circle."""
    first = id(item) not in seen
    seen.add(id(item))
    return first
