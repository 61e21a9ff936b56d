import sys

import click

from acerto.cli.outputs import Outputs, store_option, suite_argument


@click.command("restore")
@suite_argument
@click.argument("version")
@click.option("--agent", metavar="NAME", help="Which of the suite's `agents` gets it. [default: the one that ran it]")
@click.option("--dry-run", is_flag=True, help="Show the diff, and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Don't ask first. Only a terminal is ever asked.")
@store_option
def command(suite: str, version: str, agent: str | None, dry_run: bool, yes: bool, store: str | None) -> int:
    """Bring back a version's prompt, files, settings and tools.

    VERSION is the start of its id, its label, or a run. What is replaced is stored first, so it can be
    restored in turn. Cases are never touched.

    \b
    Example:
      acerto restore suite.yaml 3f9c1a
    """
    from acerto.history.restoring import plan_restore
    from acerto.report.evolution import print_diffs
    from acerto.shell import command_line
    from acerto.store.store import open_store
    from acerto.suite.source import read_source

    screen, source = Outputs({}).screen, read_source(suite)
    with open_store(source.folder, store) as opened:
        plan = plan_restore(source, opened, version, agent)
        name = plan.version.id[:6]
        screen.line(f"From what is here now to version {name}:" if plan.edits else "There is nothing to write.")
        print_diffs(screen, plan.diffs)
        screen.line()
        for note in plan.notes:
            screen.line(("  note     ", "yellow"), note, hang=11)
        if plan.edits and (dry_run or not (yes or not sys.stdin.isatty() or click.confirm("Restore it?", err=True))):
            screen.line("Nothing was changed.")
            return 0
        plan.apply(opened)
    screen.line(f"Version {name} is in place." if plan.complete else f"Version {name} is only partly in place.")
    if plan.edits:
        undo = ["acerto", "restore", suite, plan.current.id[:6]]
        undo += ["--agent", plan.current.agent] if plan.current.agent else []
        screen.line((f"To undo: {command_line(undo)}" + " (with the same --store)" * bool(store), "dim"))
    return 0 if plan.complete else 3
