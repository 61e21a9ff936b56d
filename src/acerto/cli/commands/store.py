import click

from acerto.cli.outputs import store_option, suite_argument


@click.group("store")
def command() -> None:
    """Copy or trim a store.

    \b
    Examples:
      acerto store copy .acerto postgresql://ci@db.internal/acerto
      acerto store prune suite.yaml --keep 50
    """


@command.command("copy")
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
def copy(source: str, target: str) -> None:
    """Copy all of one store into another, which keeps what it has.

    Each is a folder, a SQLite file or a postgresql:// URL. FROM is left as it is.

    \b
    Example:
      acerto store copy .acerto postgresql://ci@db.internal/acerto
    """
    from pathlib import Path

    from acerto.cli.outputs import Outputs
    from acerto.store.copying import copy_store
    from acerto.store.store import open_existing, open_store

    if not (source and target):
        raise click.UsageError("FROM and TO can't be empty.")
    screen = Outputs({}).screen
    with open_existing(source) as old, open_store(Path(), target) as new:
        gained = copy_store(old.database, new.database)
    runs, trials = gained.pop("runs", 0), gained.pop("trials", 0)
    screen.line(
        f"Copied {_counted(runs, 'run')}, {_counted(trials, 'trial')} and {_counted(gained.total(), 'other row')} "
        f"to {new.database.name}."
    )


@command.command("prune")
@suite_argument
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep the newest N runs.")
@click.option("--older-than", type=click.IntRange(0, 36_500), metavar="DAYS", help="Keep the runs of the last DAYS.")
@click.option("--dry-run", is_flag=True, help="List what would go, and delete nothing.")
@store_option
def prune(suite: str, keep: int | None, older_than: int | None, dry_run: bool, store: str | None) -> None:
    """Delete a suite's old runs with their trials, and free the space.

    The runs that can be the next baseline always stay, as do versions, labels and the monitor's records.

    \b
    Examples:
      acerto store prune suite.yaml --keep 50 --dry-run
      acerto store prune suite.yaml --older-than 90
    """
    from acerto.cli.outputs import Outputs
    from acerto.store.pruning import runs_to_prune
    from acerto.store.store import open_store
    from acerto.suite.source import read_source

    if keep is None and older_than is None:
        raise click.UsageError("Say what to keep: --keep N, --older-than DAYS, or both.")
    screen, source = Outputs({}).screen, read_source(suite)
    with open_store(source.folder, store) as opened:
        runs = runs_to_prune(opened, source.name, keep, older_than)
        for run in runs:
            if not dry_run:
                opened.runs.delete(run.id)
            screen.line((f"  {run.id}  version {run.version[:6]}", "dim"))
        if runs and not dry_run:
            opened.database.compact()
    screen.line(f"{'Would delete' if dry_run else 'Deleted'} {_counted(len(runs), 'run')} of {source.name}.")


def _counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
