from typing import Any

import click

from acerto.cli.outputs import Outputs, format_options, store_option, suite_argument


@click.command("generate")
@suite_argument
@click.option("--count", "-n", type=int, default=8, show_default=True, help="How many cases to draft.")
@click.option("--out", metavar="FILE", help="The file that gets them. [default: generated.yaml beside the suite]")
@click.option("--add", is_flag=True, help="Also name that file under the suite's `cases`, so that they run.")
@click.option("--model", metavar="PROVIDER:NAME", help="The model. [default: the judge, or else the agent's model]")
@click.option("--agent", metavar="NAME", help="Which of the suite's `agents` they are for.")
@click.option("--about", metavar="TEXT", help="What the agent is for, where acerto can't read its prompt.")
@click.option("--for-survivors", is_flag=True, help="Draft a case for each paragraph that `audit` finds unprotected.")
@store_option
@format_options("json")
def command(suite: str, out: str | None, add: bool, for_survivors: bool, store: str | None, **given: Any) -> int:
    """Draft cases from the prompt and the tools, for you to review.

    Exits 3 where the model gave fewer sound cases than were asked for. Those that it gave are saved.

    \b
    Examples:
      acerto generate suite.yaml
      acerto generate suite.yaml --count 16 --add
    """
    import asyncio

    from acerto.llm.providers.client import ModelError
    from acerto.model.codec import encode_for_readers
    from acerto.model.errors import StopRun
    from acerto.report.wording import money
    from acerto.runner.open_suite import open_suite
    from acerto.store.store import open_store
    from acerto.studies.audit.survivors import draft_for_survivors
    from acerto.studies.generation.generate import draft_cases
    from acerto.studies.generation.output_file import DraftFile

    outputs, opened = Outputs(given), open_suite(suite)
    screen, file = outputs.screen, DraftFile(opened, out, add)
    outputs.protect([*opened.protected_files(), file.path])
    try:
        if for_survivors:
            del given["count"]
            with open_store(opened.folder, store) as kept:
                drafts = asyncio.run(draft_for_survivors(opened, kept, earlier=file.cases, **given))
        else:
            drafts = asyncio.run(draft_cases(opened, earlier=file.cases, **given))
    except (ModelError, StopRun) as error:
        screen.line(("No case was drafted. ", "yellow"), error.message)
        return 3
    file.save(drafts.cases)
    outputs.write("json", lambda stream: stream.write(encode_for_readers({"format": 1, **vars(drafts)}) + b"\n"))
    rows = [(c["id"], c["tags"][0], (c.get("input") or c["messages"][0])[:70]) for c in drafts.cases]
    screen.table(["case", "kind", "the customer writes"] if rows else [], rows, indent=2)
    for reason in dict.fromkeys(drafts.dropped):
        screen.line(("  dropped  ", "dim"), reason, hang=11)
    cost = "" if drafts.cost is None else f", at a cost of {money(drafts.cost)}"
    screen.line(f"Drafted {len(drafts.cases)} of {drafts.wanted} cases{cost}.")
    if drafts.cases:
        screen.line(file.next_step(), hang=0)
    return 0 if len(drafts.cases) == drafts.wanted else 3
