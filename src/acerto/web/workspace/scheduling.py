"""Starting and stopping a suite's runs and chats, so that they never get in each other's way."""

from acerto.model.case import Case
from acerto.model.message import say
from acerto.runner.options import Options
from acerto.suite.suite import Suite
from acerto.web.errors import Busy, NotFound, Refusal
from acerto.web.workspace.chat import Chat
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.jobs import RunJob

_CHATS_KEPT = 8


def _has_one_backend(suite: Suite) -> bool:
    """Whether the world can serve only one conversation at a time: a fixed address, or a real backend."""
    return bool(suite.world and suite.world.one_at_a_time)


def _refuse_during_study(entry: ServedSuite) -> None:
    if entry.study and entry.study.running:
        raise Busy(say("This suite is busy. Wait for its run, exploration or audit to end."))


def start_run(entry: ServedSuite, agent: str | None = None, resume: bool = False) -> RunJob:
    with entry.starting:
        if entry.running:
            raise Busy(say("These tests are already running. Wait for the run to end, or cancel it."))
        _refuse_during_study(entry)
        suite = entry.fresh_suite()
        if not any(case.active and case.split == "dev" for case in suite.cases):
            raise Refusal(say("There is no active test to run. Add one, or switch one on."))
        if _has_one_backend(suite):
            entry.close_chats()
        entry.job = RunJob(suite, entry.store, Options(agent=agent, resume=resume))
        return entry.job


def cancel_run(entry: ServedSuite) -> None:
    if job := entry.running:
        job.stop(say("The run was cancelled."))


def make_way_for_chat(entry: ServedSuite, suite: Suite) -> None:
    if _has_one_backend(suite):
        _refuse_during_study(entry)
        if entry.running:
            raise Busy(say("This suite's backend serves one conversation at a time. Wait for the run to end."))
        entry.close_chats()


def start_chat(entry: ServedSuite, setting: Case | None, agent: str | None = None, key: str | None = None) -> Chat:
    with entry.starting:
        if key in entry.chats:
            return entry.chats[key]
        suite = entry.fresh_suite()
        make_way_for_chat(entry, suite)
        while len(entry.chats) >= _CHATS_KEPT:
            entry.chats.pop(next(iter(entry.chats))).close()
        chat = Chat(suite, setting or Case(""), agent, key)
        entry.chats[chat.key] = chat
        return chat


def find_chat(entry: ServedSuite, key: str) -> Chat:
    if key not in entry.chats:
        raise NotFound(say("This chat has ended. Start a new one."))
    return entry.chats[key]
