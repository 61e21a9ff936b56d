from typing import Any

import click

from acerto.cli.outputs import Outputs, format_options, store_option, suite_argument


@click.command("show")
@suite_argument
@click.argument("run", required=False)
@click.option("--all", "everything", is_flag=True, help="Show every case in full, even those that passed.")
@click.option("--case", metavar="ID", help="Show every trial of this case, in full.")
@click.option("--reveal", is_flag=True, help="Show holdout cases in full.")
@store_option
@format_options()
def command(
    suite: str, run: str | None, everything: bool, case: str | None, reveal: bool, store: str | None, **given: Any
) -> int:
    """Show a stored run again, by default the latest.

    \b
    Examples:
      acerto show suite.yaml --html report.html
      acerto show suite.yaml --case lost-response
    """
    from acerto.model.errors import UsageError
    from acerto.model.message import joined, nearest, say
    from acerto.report.terminal import print_case
    from acerto.runner.results.build import stored_report
    from acerto.store.store import open_store
    from acerto.suite.source import read_source

    outputs, source = Outputs(given), read_source(suite)
    outputs.protect(source.named_files())
    with open_store(source.folder, store) as opened:
        report = stored_report(opened, opened.runs.find(source.name, run), reveal)
        if case is None:
            return outputs.deliver(report, everything)
        lines = {line.id: line for line in report.cases}
        if case not in lines:
            raise UsageError(joined([say("This run has no case `{name}`.", name=case), nearest(case, lines)]))
        outputs.write_report(report)
        for trial in lines[case].trials:
            outputs.screen.line((f"trial {trial.id}: {trial.status}", "dim"))
            print_case(outputs.screen, report, lines[case], trial, in_full=True)
        return report.exit_code
