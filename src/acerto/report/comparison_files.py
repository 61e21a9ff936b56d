"""A comparison in each of the six formats."""

import codecs
import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, TypeAlias

from msgspec.structs import replace

from acerto.model.codec import encode_for_readers
from acerto.model.comparison import Comparison
from acerto.model.message import Message, clip, joined
from acerto.model.report import CaseReport, Report
from acerto.report.comparison import cell_text, figure_rows, findings
from acerto.report.json_report import write_json
from acerto.report.junit import write_junit
from acerto.report.markdown import fenced, literal
from acerto.report.sheets import inert
from acerto.report.wording import printable

# `reports` are those of agents that were run together, and empty for `compare`.
Writer: TypeAlias = Callable[[Comparison, Sequence[Report], IO[bytes]], None]

_ROWS_IN_MARKDOWN = 50
_ROWS_IN_HTML = 5000
_DIFF_CHARACTERS = 4000


def _json(comparison: Comparison, reports: Sequence[Report], out: IO[bytes]) -> None:
    out.write(encode_for_readers(comparison).removesuffix(b"}"))
    out.write(b',"findings":' + encode_for_readers(list(findings(comparison))) + b',"reports":[')
    for index, report in enumerate(reports):
        out.write(b"," if index else b"")
        write_json(report, out)
    out.write(b"]}\n")


def _junit(comparison: Comparison, reports: Sequence[Report], out: IO[bytes]) -> None:
    """A test for each case of each agent that was run, or else of each side after the first."""
    sides, cases = comparison.sides, list[CaseReport]()
    reasons: list[Message] = [joined([str(r.agent), reason], ": ") for r in reports for reason in r.reasons]
    for report in reports:
        cases += [replace(case, id=f"{report.agent}: {case.id}") for case in report.cases]
    for index, side in () if reports else list(enumerate(sides))[1:]:
        own = ((row.id, row.cells[index]) for row in comparison.cases)
        cases += [CaseReport(f"{side.name}: {id}", cell.status, change=cell.change) for id, cell in own if cell]
    verdict = comparison.verdict or sides[-1].verdict
    whole = Report(run=sides[-1].run, suite=comparison.suite, version=sides[-1].version, verdict=verdict, cases=cases)
    write_junit(replace(whole, reasons=[*reasons, *findings(comparison)], warnings=comparison.warnings), out)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    first, *rest = (f"| {' | '.join(map(literal, row))} |" for row in (header, *rows))
    return ["", first, "|---" * len(header) + "|", *rest]


def _markdown(comparison: Comparison, reports: Sequence[Report], out: IO[bytes]) -> None:
    names, verdict = [side.name for side in comparison.sides], comparison.verdict
    lines = [f"## {f'{verdict.upper()}: ' if verdict else ''}{literal(comparison.suite)}", ""]
    lines += [f"- **{literal(finding)}**" for finding in findings(comparison)]
    lines += [f"- {literal(f'{report.agent}: {reason}')}" for report in reports for reason in report.reasons]
    verdicts = ["verdict", *(side.verdict for side in comparison.sides)]
    lines += _table(["figure", *names], [verdicts, *([label, *values] for label, values in figure_rows(comparison))])
    lines += [f"\n> {literal(warning)}" for warning in comparison.warnings]
    shown = comparison.cases[:_ROWS_IN_MARKDOWN]
    lines += _table(["case", *names], ([clip(row.id, 100), *map(cell_text, row.cells)] for row in shown))
    if rest := len(comparison.cases) - len(shown):
        lines += ["", f"… and {rest} more cases."]
    for diff in [diff for side in comparison.sides for diff in side.diffs][:10]:
        lines += ["", f"### {literal(diff.name)}", "", fenced(clip(diff.text, _DIFF_CHARACTERS), "diff")]
    out.write("\n".join([*lines, ""]).encode())


def _html(comparison: Comparison, reports: Sequence[Report], out: IO[bytes]) -> None:
    from acerto.report.pages import write_page

    write_page(
        "comparison.html",
        out,
        comparison=comparison,
        reports=reports,
        findings=list(findings(comparison)),
        figures=list(figure_rows(comparison)),
        rows=comparison.cases[:_ROWS_IN_HTML],
    )


def _rows(comparison: Comparison) -> Iterator[list[str | int]]:
    columns = ("status", "passed", "trials", "change")
    yield ["case", *(printable(f"{side.name} {column}") for side in comparison.sides for column in columns)]
    for row in comparison.cases:
        values: list[str | int] = [printable(row.id)]
        for cell in row.cells:
            values += [cell.status, cell.passed, cell.trials, cell.change or ""] if cell else [""] * len(columns)
        yield values


def _csv(comparison: Comparison, reports: Sequence[Report], out: IO[bytes]) -> None:
    out.write(codecs.BOM_UTF8)
    csv.writer(codecs.getwriter("utf-8")(out)).writerows(map(inert, row) for row in _rows(comparison))


def _xlsx(comparison: Comparison, reports: Sequence[Report], out: IO[bytes]) -> None:
    import xlsxwriter

    figures: list[list[str | int]] = [["figure", *(printable(side.name) for side in comparison.sides)]]
    figures += [[str(label), *values] for label, values in figure_rows(comparison)]
    with xlsxwriter.Workbook(out, {"constant_memory": True}) as book:
        for title, rows in (("cases", _rows(comparison)), ("figures", iter(figures))):
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 1)
            sheet.set_column(0, 4 * len(comparison.sides), 20)
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if isinstance(cell, int):
                        sheet.write_number(number, column, cell)
                    elif cell:
                        # XlsxWriter would copy a text in <r> tags into the file as its own markup.
                        sheet.write_string(number, column, cell + " " * cell.endswith("</r>"))


WRITERS: dict[str, Writer] = {
    "json": _json,
    "junit": _junit,
    "markdown": _markdown,
    "html": _html,
    "csv": _csv,
    "xlsx": _xlsx,
}
