"""Sending each call of an agent's own tool through its trial's world."""

import asyncio
import os
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acerto.agents.agent import Conversation
from acerto.agents.own_tools.errors import as_expected, as_named, as_returned
from acerto.model.case import FaultKind
from acerto.model.errors import HarnessError, ToolError, ToolTimeout
from acerto.model.faults import fault_type
from acerto.model.ledger import Call
from acerto.model.message import say
from acerto.model.values import Json, Record
from acerto.recording.recorder import Recorder
from acerto.runtime.evaluating import called_by_acerto
from acerto.suite.functions import blame, load_function
from acerto.suite.spec.world import ToolSpec
from acerto.world.answer import ENDED, Answer
from acerto.world.current import CurrentTrial, current_trial
from acerto.world.own_function import Outcome, OwnFunction, arun_own, is_running, run_own
from acerto.world.real import RealReply, RealTool
from acerto.world.recorded_calls import arun_or_replay, run_or_replay


@dataclass(slots=True)
class OwnCall:
    name: str
    args: Record
    # Part of the framework itself, such as a hand-off, which needs no place in the world.
    internal: bool = False
    # Gives a reply that the tool did not make itself the form that its caller expects.
    adapt: Callable[[Json], Any] | None = None
    # Whether a value that the tool returned is its framework's way of reporting a failure.
    is_failure: Callable[[Any], bool] | None = None


class Router:
    """One run's knowledge of its agent's tools."""

    def __init__(self, tools: Mapping[str, ToolSpec], folder: Path, all_real: bool) -> None:
        self.tools = tools
        # Tools that the world doesn't name may run as they are.
        self.all_real = all_real
        self.open = True
        # The names of the calls that could not be traced to a trial.
        self.untraced: list[str] = []
        self._folder = folder
        self._process = os.getpid()
        self._unnamed: dict[tuple[str, bool], RealTool] = {}
        self._raises = {
            reference: load_function(reference, folder)
            for tool in tools.values()
            for reference in tool.exception_references
        }

    def call(self, trial: "AgentTrial", call: OwnCall, function: Callable[[], Any]) -> Any:
        if is_running(call.name):
            return function()

        def run() -> RealReply:
            return _judged(call, run_own(call.name, function))

        own = self._prepare(trial, call)
        if trial.session is None:
            recorder = _recorder_for(trial, call)
            reply = run_or_replay(recorder, self._unnamed_tool(call), call.args, None, run) if recorder else run()
            return _reported(trial, call, reply)
        answer = trial.session.world.call(call.name, call.args, run=run if own else None)
        if answer.delay:
            time.sleep(min(answer.delay, trial.session.call_timeout))
        return self._result(trial, call, answer)

    async def acall(self, trial: "AgentTrial", call: OwnCall, function: Callable[[], Awaitable[Any]]) -> Any:
        if is_running(call.name):
            return await function()

        async def run() -> RealReply:
            return _judged(call, await arun_own(call.name, function))

        own = self._prepare(trial, call)
        if trial.session is None:
            recorder = _recorder_for(trial, call)
            running = arun_or_replay(recorder, self._unnamed_tool(call), call.args, None, run) if recorder else run()
            return _reported(trial, call, await running)
        answer = await trial.session.world.acall(call.name, call.args, run=run if own else None)
        if answer.delay:
            await asyncio.sleep(min(answer.delay, trial.session.call_timeout))
        return self._result(trial, call, answer)

    def _prepare(self, trial: "AgentTrial", call: OwnCall) -> bool:
        """Whether the agent's own code may answer the call. Without a world, raises where it may not."""
        if os.getpid() != self._process:
            raise UntracedCall(call.name)
        trial.callers.add(threading.current_thread())
        world = trial.session.world if trial.session else None
        tool = world.tools.get(call.name) if world else None
        if world and world.find_tool and not (tool or call.internal):
            tool = world.find_tool(call.name)
        if tool is not None:
            return isinstance(tool, OwnFunction)
        usage = trial.conversation.usage
        if call.internal or self.all_real:
            if trial.session:
                trial.session.world.add_tool(self._unnamed_tool(call))
                if not call.internal:
                    usage.note(say("`{name}` is not in the world, so `changes` can't see its writes.", name=call.name))
            elif trial.ended:
                ENDED.result()
            return True
        usage.doubt(say("the agent's tool `{name}` is not in the world, so it was refused.", name=call.name))
        if trial.session is None:
            error = ToolError(f"there is no tool {call.name}", 404, code="unknown_tool")
            _reported(trial, call, RealReply(Answer.refusal(error).body, 404, Outcome(error=error)))
        return False

    def _unnamed_tool(self, call: OwnCall) -> RealTool:
        key = call.name, call.internal
        if key not in self._unnamed:
            spec = ToolSpec(real="read" if call.internal else "write")
            self._unnamed[key] = OwnFunction(
                call.name, spec, {}, self._folder, {}, state_judged=True, recorded=not call.internal
            )
        return self._unnamed[key]

    def _result(self, trial: "AgentTrial", call: OwnCall, answer: Answer) -> Any:
        assert trial.session
        too_late = trial.session.times_out(answer)
        if isinstance(answer.native, Outcome) and not (answer.wire or too_late):
            return answer.native.result()
        try:
            if too_late:
                raise ToolTimeout("the reply came too late")
            reply = answer.result()
        except ToolError as error:
            # A reply that is only late, or stale, may hold the tool's own refusal.
            kind = fault_type(answer.fault)
            if too_late or kind.stops_work or (kind.hides_outcome and not kind.only_slows):
                spec = self.tools.get(call.name)
                if spec and spec.fails_with is not None:
                    failure = as_returned(spec.fails_with, error)
                    return call.adapt(failure) if call.adapt else failure
                raise self._fault_error(trial, call.name, kind.name, error) from None
            raise
        return call.adapt(reply) if call.adapt else reply

    def _fault_error(self, trial: "AgentTrial", name: str, fault: FaultKind, error: ToolError) -> BaseException:
        reference = self.tools[name].exception_for(fault) if name in self.tools else None
        if reference is None:
            return as_expected(error)
        try:
            return as_named(self._raises[reference], error)
        except Exception as broken:
            assert trial.session
            message = say("`raises` of `{name}` made no exception: {cause}", name=name, cause=blame(broken))
            trial.session.world.broken = HarnessError(message)
            return error


@dataclass(slots=True, eq=False, kw_only=True)
class AgentTrial(CurrentTrial):
    conversation: Conversation
    router: Router
    # The threads from which it called a tool.
    callers: set[threading.Thread] = field(default_factory=set)

    def end(self) -> None:
        self.ended = True
        if any(thread.is_alive() for thread in self.callers.intersection(self.threads)):
            self.conversation.usage.doubt(
                say("a thread that called a tool is still running. If it serves other trials, their calls are mixed.")
            )

    def report(self, call: Call) -> None:
        """Add a call that did not go through the world."""
        if self.conversation.reported_calls is not None:
            self.conversation.reported_calls.append(call)


class UntracedCall(RuntimeError):
    def __init__(self, name: str) -> None:
        super().__init__(f"acerto can't tell which trial called {name}, so it did not run")


def calling_trial(name: str, routers: list[Router]) -> AgentTrial | None:
    """The trial that is calling a tool, or None where the call is no concern of these routers' runs."""
    trial = current_trial()
    if isinstance(trial, AgentTrial):
        return trial if trial.router in routers else None
    running = [router for router in routers if router.open]
    if not running or called_by_acerto.get() or is_running(name):
        return None
    for router in running:
        router.untraced.append(name)
    raise UntracedCall(name)


def _recorder_for(trial: AgentTrial, call: OwnCall) -> Recorder | None:
    """For a real tool that runs with no world. A world records its own."""
    models = trial.conversation.usage.models
    return models.recorder if models and not call.internal else None


def _judged(call: OwnCall, reply: RealReply) -> RealReply:
    outcome = reply.native
    if call.is_failure and isinstance(outcome, Outcome) and not outcome.error and call.is_failure(outcome.value):
        reply.status = 500
    return reply


def _reported(trial: AgentTrial, call: OwnCall, reply: RealReply) -> Any:
    """With no world there is no ledger, so the call is kept with the conversation."""
    trial.report(Call(call.name, call.args, "failed" if reply.status >= 400 else "ok", reply=reply.body, reported=True))
    assert isinstance(reply.native, Outcome)
    return reply.native.result()
