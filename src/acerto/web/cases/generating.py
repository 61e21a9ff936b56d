"""Adding tests that a model drafts."""

import asyncio

from acerto.model.message import say
from acerto.suite.suite import Suite
from acerto.web.cases.edits import add_written
from acerto.web.cases.limits import room_for
from acerto.web.errors import Refusal
from acerto.web.workspace.folder import ServedSuite

DRAFTS = 8


def needs_description(suite: Suite) -> bool:
    """Whether a model has nothing to draft from: acerto sees neither the agent's instructions nor its tools."""
    return not suite.world and not any(agent.kind == "prompt" for agent in suite.agents[:1])


def description_of(entry: ServedSuite) -> str:
    """What a person last wrote about the agent, for drafting."""
    return entry.store.records.get(entry.name, "workbench", "about", str) or ""


def describe_agent(entry: ServedSuite, about: str) -> None:
    entry.store.records.save(entry.name, "workbench", "about", entry.suite().secrets.mask_text(about))


def generate_cases(entry: ServedSuite) -> list[str]:
    """Draft tests, as many as the suite's limit allows, add them, and return their ids."""
    from acerto.studies.generation.generate import draft_cases

    suite = entry.fresh_suite()
    wanted = room_for(suite, DRAFTS)
    if not suite.judge and not any(agent.kind == "prompt" for agent in suite.agents[:1]):
        raise Refusal(say("Drafting tests needs a model. Choose the judge's under Agent."))
    drafts = asyncio.run(draft_cases(suite, wanted, about=description_of(entry))).cases
    if not drafts:
        raise Refusal(say("The model gave no test that could be used. Try again."))
    return add_written(entry, drafts)
