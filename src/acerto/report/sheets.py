"""The user's own rows written back, with the output, the status and each check's score beside them."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from typing import IO, TypeAlias

from msgspec.structs import replace

from acerto.model.message import clip
from acerto.model.report import CaseReport, NotRun, Report
from acerto.model.values import Json, as_text, is_number
from acerto.report import story, wording
from acerto.report.audience import PLAIN, Audience
from acerto.report.wording import printable
from acerto.suite.tables.cases import RESULT_PREFIX

Cell: TypeAlias = str | int | float

# Excel's limit for one cell.
_CELL_CHARACTERS = 32_767
_PLAIN_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def _cell(value: Json) -> Cell:
    if is_number(value) and abs(value) < 10**15:
        number: float = value
        return number
    return clip(printable(as_text(value)), _CELL_CHARACTERS)


def _own_cells(case: CaseReport | NotRun) -> dict[str, Json]:
    if case.row is not None:
        return {header: cell for header, cell in case.row.items() if not header.startswith(RESULT_PREFIX)}
    written = {"id": case.id, "name": case.name, "input": case.input, "expected": case.expected}
    return {header: value for header, value in written.items() if value is not None}


def _numbered(texts: Iterable[Json]) -> str:
    return "\n".join(f"{number}. {as_text(text)}" for number, text in enumerate(texts, 1))


def _results(case: CaseReport, audience: Audience) -> dict[str, Json]:
    """The cells that a case's trials give, by header."""
    telling, tell = story.telling_trial(case), audience.tell
    scores: dict[str, list[float]] = {}
    for result in (result for trial in case.trials for result in trial.checks):
        if result.score is not None:
            scores.setdefault(result.name, []).append(result.score)
    reasons = [wording.HELD_OUT] if case.hidden else []
    if telling and not case.hidden:
        titled = [replace(result, name=audience.check_title(result)) for result in telling.checks]
        reasons = story.trouble(replace(telling, checks=titled))
    turns = story.exchanges(telling) if telling else []
    added: dict[str, Json] = {
        "output": telling.output if telling and telling.answered and telling.turns else "",
        "status": tell(wording.WORDS[case.status]),
        "passed": case.passed,
        "trials": case.passed + case.failed + case.errors,
        "change": tell(wording.WORDS.get(case.change or "", "")),
        "reason": "\n".join(map(tell, reasons)),
        **{f"score_{name}": round(sum(each) / len(each), 6) for name, each in scores.items()},
    }
    if turns:
        added["output"] = _numbered(turn.output if turn.answered else "" for turn in turns)
    # Each reply stands beside the message that it answers.
    said = {"input": _numbered(turn.input for turn in turns)} if turns and case.row is None else {}
    return said | {RESULT_PREFIX + name: value for name, value in added.items()}


def _rows(report: Report, audience: Audience) -> Iterator[list[Cell]]:
    cases: list[CaseReport | NotRun] = [*report.cases, *report.not_run]
    cases.sort(key=lambda case: case.position if report.not_run else 0)
    own = list({header: None for case in cases if not case.hidden for header in _own_cells(case)}) or ["id"]
    id_header = next((header for header in own if header.lower() in ("id", "case")), own[0])
    scores = [f"score_{name}" for name in report.summary.by_check]
    added = ["output", "status", "passed", "trials", "change", "reason", *scores]
    warning = {f"{RESULT_PREFIX}warning": audience.tell(audience.outdated)} if audience.outdated else {}
    headers = [*own, *(RESULT_PREFIX + name for name in added), *warning]
    yield [_cell(header) for header in headers]
    for case in cases:
        cells = ({id_header: case.id} if case.hidden else _own_cells(case)) | warning
        if isinstance(case, NotRun):
            cells[f"{RESULT_PREFIX}status"] = audience.tell(wording.NOT_RUN)
        else:
            cells |= _results(case, audience)
        yield [_cell(cells.get(header, "")) for header in headers]


def inert(cell: Cell) -> Cell:
    """Put an apostrophe before a CSV cell that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and not _PLAIN_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def write_csv(report: Report, out: IO[bytes], audience: Audience = PLAIN) -> None:
    # Without the mark, Excel reads UTF-8 as the local code page.
    out.write(codecs.BOM_UTF8)
    csv.writer(codecs.getwriter("utf-8")(out)).writerows(
        [inert(cell) for cell in row] for row in _rows(report, audience)
    )


def write_xlsx(report: Report, out: IO[bytes], audience: Audience = PLAIN) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(out, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("results")
        bold = book.add_format({"bold": True})
        fills = {"pass": "#E4F5EB", "fail": "#FDEBEA", "error": "#FDF2D9"}
        if audience.outdated:
            del fills["pass"]
        tones = {
            audience.tell(wording.WORDS[status]): book.add_format({"bg_color": colour})
            for status, colour in fills.items()
        }
        rows = _rows(report, audience)
        header = next(rows)
        status = header.index(f"{RESULT_PREFIX}status")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(header) - 1, 20)
        sheet.autofilter(0, 0, len(report.cases) + len(report.not_run), len(header) - 1)
        for column, title in enumerate(header):
            sheet.write_string(0, column, title, bold)
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row):
                if not isinstance(cell, str):
                    sheet.write_number(number, column, cell)
                elif cell.startswith("<r>") and cell.endswith("</r>"):
                    # XlsxWriter would copy such a text into the file as its own markup.
                    sheet.write_rich_string(number, column, cell[:1], cell[1:2], cell[2:])
                elif cell:
                    sheet.write_string(number, column, cell, tones.get(cell) if column == status else None)
