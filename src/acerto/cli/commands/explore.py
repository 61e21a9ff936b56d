from pathlib import Path
from typing import Any

import click

from acerto.cli.outputs import Outputs, format_options, store_option, suite_argument
from acerto.cli.placement import placement_options


@click.command("explore")
@suite_argument
@click.option("--depth", type=int, metavar="N", help="The most faults at once. [default: 2]")
@click.option("--budget", type=int, metavar="TRIALS", help="The most trials, in all. [default: 200 for each case]")
@click.option("--seed", type=int, metavar="N", help="Seeds the order of equal choices, and typos. [default: 0]")
@click.option("--reruns", type=int, metavar="N", help="How often each finding is run again. [default: 4]")
@click.option("--vary", is_flag=True, help="Also change the input in ways that should not matter.")
@click.option("--also", metavar="NAME,…", help="More to try: unchecked, interrupt, overlap, model, inject, or all.")
@click.option("--save", type=click.Path(), metavar="FILE", help="Add the findings to this file, as regression cases.")
@click.option("--case", multiple=True, metavar="ID", help="Only this case: an id, a name or a glob. Repeatable.")
@click.option("--tag", multiple=True, metavar="TAG", help="Only cases with this tag. Repeatable.")
@click.option("--agent", metavar="NAME", help="Which of the suite's `agents` to explore.")
@click.option("--concurrency", type=int, metavar="N", help="Trials at once.")
@click.option("--timeout", type=float, metavar="SECONDS", help="Time for each trial.")
@click.option("--max-cost", type=float, metavar="AMOUNT", help="Stop once this much is spent.")
@click.option("--yes", is_flag=True, help="Make the suite's real writes without asking.")
@click.option("--no-reuse", is_flag=True, help="Send every call to the model, even one that an earlier trial made.")
@click.option("--dry-run", is_flag=True, help="Say the most that it could take, and call nothing.")
@placement_options
@store_option
@format_options("json", "html")
def command(suite: str, save: str | None, dry_run: bool, yes: bool, **given: Any) -> int:
    """Inject faults into passing cases, to find failures that no case covers.

    Exits 1 with findings, and 3 where it could not tell.

    \b
    Examples:
      acerto explore suite.yaml
      acerto explore suite.yaml --also all --vary --save found.yaml
      acerto explore suite.yaml --case publish --budget 50 --html explore.html
    """
    from acerto.cli.studying import agrees_to_writes, print_written, study_in_terminal, write_json, write_study
    from acerto.model.errors import UsageError
    from acerto.model.message import say
    from acerto.report.study_terminal import print_exploration, print_forecast
    from acerto.runner.open_suite import REGISTRY, open_suite
    from acerto.runner.options import read_options
    from acerto.shell import command_line
    from acerto.store.store import open_store
    from acerto.studies.estimate import forecast_exploration
    from acerto.studies.explore.engine import explore, take_reach
    from acerto.studies.explore.saving import regressions_added, save_recordings
    from acerto.studies.latest import keep
    from acerto.suite.editing.saving import save_edits

    outputs, reach = Outputs(given), take_reach(given)
    options, opened = read_options(given), open_suite(suite)
    outputs.protect(opened.protected_files())
    if save:
        if Path(save).resolve() in (Path(path).resolve() for path in outputs.paths.values()):
            raise UsageError(say("Two reports can't go to the same place. Give each its own path."))
        # A file that can't take findings is refused now, and not after the agent has been paid for.
        regressions_added(opened, Path(save), [])
    with open_store(opened.folder, options.store) as store:
        forecast = forecast_exploration(opened, store, options, reach)
        if dry_run:
            write_json(outputs, forecast)
            print_forecast(outputs.screen, forecast)
            return 0
        agreed = agrees_to_writes(forecast, outputs.screen, yes)
        result = study_in_terminal(lambda stop, show: explore(opened, store, options, reach, stop, show, agreed))
        # Printed first: findings must not be lost to a file that can't be written.
        print_exploration(outputs.screen, result)
        keep(store, result)
    write_study(outputs, "explore", result)
    print_written(outputs)
    if save:
        edit, added = regressions_added(opened, Path(save), result.regressions())
        save_edits(opened.path or Path(suite), [edit], REGISTRY)
        included = any(file and file.resolve() == Path(save).resolve() for file in opened.input_files())
        hint = "" if included or not added else " Name it under `cases:` to run them."
        outputs.screen.line(("  saved    ", "dim"), f"{added} new case{'s' * (added != 1)} in {save}.{hint}")
        folder, ids = save_recordings(Path(save), result, {case.id for case in opened.cases})
        if ids:
            agent = ["--agent", result.agent] if result.agent else []
            again = ["acerto", "run", suite, *agent, "--case", ids[0], "--repeat", "1", "--replay", str(folder)]
            outputs.screen.line(("  again    ", "dim"), f"with no model: {command_line(again)}", hang=11)
    elif result.verdict == "fail":
        outputs.screen.line(("  next     ", "dim"), "`--save found.yaml` keeps these as regression cases.")
    return result.exit_code
