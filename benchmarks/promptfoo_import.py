"""Does an imported suite pass and fail where promptfoo does?

    python -m benchmarks.promptfoo_import PATH/TO/node_modules/.bin/promptfoo

The tests hold the import to a table of outcomes. This asks promptfoo itself whether that table is right.
"""

import json
import os
import runpy
import subprocess
import tempfile
from pathlib import Path

import click
from benchmarks.speed.__main__ import leave_the_network

import acerto
from acerto.importers.formats import import_file

TABLE = runpy.run_path(str(Path(__file__).parents[1] / "tests/support/promptfoo_tests.py"))


def by_promptfoo(program: Path, config: Path) -> list[bool]:
    quiet = {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1", "PROMPTFOO_CONFIG_DIR": "home"}
    command = [program, "eval", "--no-table", "-c", config, "-o", "out.json"]
    subprocess.run(command, cwd=config.parent, env=os.environ | quiet, stdout=subprocess.DEVNULL, timeout=900)
    results = json.loads((config.parent / "out.json").read_bytes())["results"]["results"]
    return [result["success"] for result in sorted(results, key=lambda result: result["testIdx"])]


@click.command(help=__doc__)
@click.argument("promptfoo", type=click.Path(exists=True, path_type=Path))
def main(promptfoo: Path) -> None:
    leave_the_network()
    with tempfile.TemporaryDirectory() as folder:
        config = TABLE["write_config"](Path(folder))
        theirs, draft = by_promptfoo(promptfoo.absolute(), config), import_file(config)
        draft.write(Path(folder))
        ours = [case.status == "pass" for case in acerto.run(folder).cases]
    rows = list(zip(draft.cases, theirs, ours, TABLE["PASSES"], strict=True))
    unlike = [(case, passes) for case, *passes in rows if len(set(passes)) > 1]
    for case, passes in unlike:
        click.echo(f"{case['input']!r} {case['expect']}: promptfoo, acerto and the table say {passes}")
    click.echo(f"The same result on {len(rows) - len(unlike)} of {len(rows)}; promptfoo passes {sum(theirs)}.")
    raise SystemExit(bool(unlike))


if __name__ == "__main__":
    main()
