"""Adding tests that a model drafts."""

import asyncio

from acerto.model.message import say
from acerto.web.case_edits import add_written
from acerto.web.case_rules import room_for
from acerto.web.folder import Entry
from acerto.web.refusals import Refusal

DRAFTS = 8


def generate_cases(entry: Entry) -> list[str]:
    """Fewer where the suite's limit leaves less room. Gives their ids."""
    from acerto.studies.generate import draft_cases

    suite = entry.fresh_suite()
    wanted = room_for(suite, DRAFTS)
    if not suite.judge and not any(agent.kind == "prompt" for agent in suite.agents[:1]):
        raise Refusal(say("Drafting tests needs a model. Choose the judge's under Agent."))
    drafts = asyncio.run(draft_cases(suite, wanted)).cases
    if not drafts:
        raise Refusal(say("The model gave no test that could be used. Try again."))
    return add_written(entry, drafts)
