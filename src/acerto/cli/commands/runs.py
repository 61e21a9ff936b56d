import click

from acerto.cli.outputs import store_option, suite_argument


@click.command("runs")
@suite_argument
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="How many to list.")
@store_option
def command(suite: str, limit: int, store: str | None) -> None:
    """List a suite's runs, newest first.

    \b
    Example:
      acerto runs suite.yaml
    """
    from acerto.cli.outputs import Outputs
    from acerto.report import wording
    from acerto.report.screen import Span
    from acerto.report.terminal import STYLES
    from acerto.store.store import open_store
    from acerto.suite.source import read_source

    screen, source = Outputs({}).screen, read_source(suite)
    with open_store(source.folder, store) as opened:
        runs = opened.runs.latest(source.name, limit)
    if not runs:
        screen.line(f"{source.name} has no run yet. Start one with `acerto run {suite}`.")
        return
    rows: list[list[Span]] = []
    for run in runs:
        report = run.report
        verdict = (report.verdict.upper(), STYLES[report.verdict]) if report else ("unfinished", "dim")
        rows.append([run.id, run.version[:6], verdict, wording.rate(report.summary.score if report else None)])
    screen.table(["run", "version", "verdict", "score"], rows)
