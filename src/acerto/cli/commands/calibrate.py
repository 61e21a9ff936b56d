from typing import Any

import click

from acerto.cli.outputs import Outputs, format_options, store_option, suite_argument


@click.command("calibrate")
@suite_argument
@click.argument("labels", type=click.Path(), required=False)
@click.option("--criterion", metavar="TEXT", help="What the labels are about, where the suite doesn't say.")
@click.option("--check", metavar="NAME", help="Which of the suite's judged checks the labels are about.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Use N examples, chosen at random.")
@click.option("--probes", type=click.IntRange(0), default=30, show_default=True, help="Examples for each bias test.")
@click.option(
    "--repeats", type=click.IntRange(1, 100), default=2, show_default=True, help="Times to grade each, for stability."
)
@click.option("--seed", type=int, default=0, help="The seed for choosing examples.")
@click.option("--strict", is_flag=True, help="Exit 1 where there is any finding against the judge.")
@store_option
@format_options("json")
def command(
    suite: str,
    labels: str | None,
    criterion: str | None,
    check: str | None,
    strict: bool,
    store: str | None,
    **given: Any,
) -> int:
    """Measure the suite's judge against people's labels.

    LABELS is a table or a JSON Lines file with `input`, `output` and `label`. Without it, the labels that were saved
    in the workbench are used.

    \b
    Examples:
      acerto calibrate suite.yaml labels.csv
      acerto calibrate suite.yaml labels.csv --criterion "It offers no refund after 30 days" --json -
    """
    import asyncio
    import sys
    from pathlib import Path

    from acerto.model.codec import encode_for_readers
    from acerto.model.errors import UsageError
    from acerto.model.message import say
    from acerto.report.calibration import print_calibration
    from acerto.runner.open_suite import open_suite
    from acerto.store.store import open_store
    from acerto.studies.calibration.calibrate import Effort, calibrate
    from acerto.studies.calibration.examples import read_examples, stored_examples
    from acerto.studies.calibration.labels import saved_labels

    outputs, opened = Outputs(given), open_suite(suite)
    outputs.protect([*opened.protected_files(), Path(labels) if labels else None])
    with open_store(opened.folder, store) as kept:
        if labels:
            examples = read_examples(Path(labels), opened, criterion, check)
        elif not (examples := stored_examples(saved_labels(kept, opened.name), check)):
            raise UsageError(say("No label is saved for this suite. Name a table of labels, or add some in `serve`."))
        dots = sys.stderr.isatty()
        tick = (lambda: click.echo(".", err=True, nl=False)) if dots else (lambda: None)
        calibration = asyncio.run(calibrate(opened, kept, examples, Effort(**given), tick))
    if dots:
        click.echo(err=True)
    outputs.write("json", lambda file: file.write(encode_for_readers(calibration) + b"\n"))
    print_calibration(outputs.screen, calibration)
    if not (calibration.replies or calibration.pairs):
        return 3
    return 1 if strict and calibration.findings else 0
