"""`acerto.run` and `acerto.arun`: the door for Python programs and notebooks."""

import html
import io
import os
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from acerto.model import report as nouns
from acerto.model.codec import to_plain
from acerto.model.values import Record
from acerto.report.formats import FORMATS, refuse_inputs, write_file
from acerto.run import api
from acerto.suite.source import SuiteLike, read_source


class Report(nouns.Report, kw_only=True):
    """A run's report, with the fields of the JSON one. In a notebook it draws itself."""

    def to_dict(self) -> Record:
        plain: Record = to_plain(self)
        return plain

    def __repr__(self) -> str:
        return f"<acerto.Report {self.suite}: {' '.join([self.verdict.upper(), *self.reasons])}>"

    def _repr_html_(self) -> str:
        FORMATS["html"](self, page := io.BytesIO())
        # In a frame, the page's style can't spill into the notebook.
        return (
            f'<iframe title="acerto report" sandbox="allow-scripts" style="width:100%;height:640px;border:0" '
            f'srcdoc="{html.escape(page.getvalue().decode())}"></iframe>'
        )


def _take_paths(suite: SuiteLike, options: dict[str, Any]) -> dict[str, Path]:
    paths = {name: Path(os.fspath(path)) for name in FORMATS if (path := options.pop(name, None))}
    if paths:
        refuse_inputs(paths.values(), read_source(suite).named_files())
    return paths


def _delivered(report: nouns.Report, paths: dict[str, Path]) -> Report:
    for name, path in paths.items():
        write_file(path, partial(FORMATS[name], report))
    return Report(**asdict(report))


def run(suite: SuiteLike, **options: Any) -> Report:
    """Run a suite, given as a path or a dict. Options are those of `acerto run`: `repeat=3`, `html="out.html"`.

    Raises SuiteError for a bad suite and StoreError where results can't be saved. A failing run is no
    exception: read `report.verdict`.
    """
    paths = _take_paths(suite, options)
    return _delivered(api.run(suite, **options), paths)


async def arun(suite: SuiteLike, **options: Any) -> Report:
    """As `run`. An async agent runs on the caller's loop, so it can use the caller's clients."""
    paths = _take_paths(suite, options)
    return _delivered(await api.arun(suite, **options), paths)
