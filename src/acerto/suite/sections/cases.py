"""Gathering a suite's cases from its files, tables and own list, each with all of its checks."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from msgspec import UNSET

from acerto.model.case import Case, CheckData, Say, Step, User
from acerto.model.errors import Problem, SuiteError
from acerto.model.message import joined, nearest, say
from acerto.model.size_limits import CASES
from acerto.model.values import Json
from acerto.suite.formats.document import Document, decode_document
from acerto.suite.formats.download import download, is_url, public_name
from acerto.suite.formats.text import read_bytes
from acerto.suite.formats.yaml import KeyPath
from acerto.suite.sections.case_rules import CaseRules
from acerto.suite.sections.expectations import Checked, ExpectReader, SharedChecks
from acerto.suite.spec.case import CaseSpec, SaySpec
from acerto.suite.spec.settings import Settings
from acerto.suite.tables.cases import ROLES, table_cases
from acerto.suite.tables.table import fold, parse_table, unread_sheets
from acerto.suite.validation import Findings

DOCUMENT_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson")
_SHEET_NAMED = re.compile(r"(?i)(.+\.(?:xls[xmb]?|ods))#(.+)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_MOST_SHARED = 256


class CaseGatherer:
    def __init__(
        self,
        folder: Path,
        settings: Settings,
        reader: ExpectReader,
        shared: SharedChecks,
        rules: CaseRules,
    ) -> None:
        self.cases: list[Case] = []
        # Local files that cases came from, which a report must never overwrite.
        self.files: list[Path] = []
        self._folder = folder
        self._columns = settings.columns
        self._encoding = settings.encoding
        self._reader = reader
        self._shared = shared
        self._rules = rules
        self._first_with_id: dict[str, tuple[Findings, KeyPath]] = {}
        self._headers: dict[str, str] = {}
        self._by_expected: dict[str, Checked] = {}

    def gather(self, suite: Document, written: Json, found: Findings) -> None:
        entries = written if isinstance(written, list) else [] if written is None else [written]
        for index, entry in enumerate(entries):
            path: KeyPath = ("cases", index) if isinstance(written, list) else ("cases",)
            if not isinstance(entry, str):
                self.add_written(entry, suite, path, None, found)
                continue
            try:
                self._add_source(entry, found)
            except SuiteError as error:
                found.problems += error.problems
        self._name_the_unnamed()
        for column in self._columns if self._headers else ():
            if fold(column) not in self._headers:
                missing = say("no table has a column `{name}`.", name=column)
                found.problem(("columns", column), joined([missing, nearest(column, self._headers.values())]))

    def _add_source(self, source: str, suite_findings: Findings) -> None:
        sheet = None
        if is_url(source):
            name, data = public_name(source), download(source)
            suffix = PurePosixPath(urlsplit(source).path).suffix.lower()
        else:
            name, sheet = named.groups() if (named := _SHEET_NAMED.fullmatch(source)) else (source, None)
            self.files.append(self._folder / name)
            data, suffix = read_bytes(self._folder / name, name), Path(name).suffix.lower()
        before = (len(self.cases), len(suite_findings.problems))
        if suffix in DOCUMENT_SUFFIXES:
            self._add_document(decode_document(data, name, suffix, self._encoding), suite_findings)
        else:
            self._add_table(data, name, sheet, suite_findings)
        if before == (len(self.cases), len(suite_findings.problems)):
            Findings(lambda _: name, suite_findings).doubt((), say("holds no case."))

    def _make_room(self, count: int, name: str) -> None:
        if len(self.cases) + count > CASES:
            raise SuiteError.at(name, say("takes the suite over the limit of {n:,} cases. Split it.", n=CASES))

    def _add_document(self, document: Document, suite_findings: Findings) -> None:
        found = Findings(document.place, suite_findings)
        found.warnings += document.warnings
        found.notes += document.notes
        entries, path = document.data, KeyPath()
        if isinstance(entries, dict) and entries.keys() == {"cases"}:
            entries, path = entries["cases"], ("cases",)
        if not isinstance(entries, list | None):
            found.problem(path, say("must hold a list of cases."))
            return
        self._make_room(len(entries or []), document.name)
        for index, entry in enumerate(entries or []):
            self.add_written(entry, document, (*path, index), document.name, found)

    def _add_table(self, data: bytes, name: str, sheet: str | None, suite_findings: Findings) -> None:
        known = [*ROLES, *self._columns, *self._shared.fields, *self._rules.fields_read]
        table = parse_table(data, name, known, sheet, self._encoding)
        self._make_room(len(table.rows), name)
        self._headers.update({fold(header): header for header in table.headers})
        found = Findings(lambda path: table.place(int(path[0])), suite_findings)
        found.problems += table.problems
        found.warnings += [Problem(name, note) for note in [*table.notes, *([] if sheet else unread_sheets(table))]]
        found.notes += [Problem(name, table.encoding_note)] if table.encoding_note else []
        for case in table_cases(table, self._columns, found):
            self._complete(case, Checked(), True, (case.index,), found, len(found.problems))

    def add_written(self, entry: Json, document: Document, path: KeyPath, file: str | None, found: Findings) -> None:
        if not isinstance(entry, dict):
            found.problem(path, say("a case is a mapping with keys such as `input` and `expected`."))
            return
        before = len(found.problems)
        # A log's own field that the agent reads, such as a recorded answer, may stand beside `input`.
        if loose := {
            key: entry[key] for key in self._rules.fields_read if key in entry and key not in CaseSpec.model_fields
        }:
            given = entry.get("vars") or {}
            entry = {key: value for key, value in entry.items() if key not in loose}
            entry["vars"] = given | loose if isinstance(given, dict) else given
        spec = found.validate(CaseSpec, entry, path)
        reader = self._reader.with_collections(spec.state) if spec and spec.state else self._reader
        checked = reader.read(entry.get("expect"), (*path, "expect"), found)
        if spec is None:
            return
        inner = Checked()

        def checks(written: Json, *where: str | int) -> tuple[CheckData, ...]:
            part = reader.read(written, (*path, *where, "expect"), found)
            inner.specs += part.specs
            return tuple(part.data)

        def says(messages: Sequence[SaySpec] | None, *where: str | int) -> tuple[Say, ...]:
            return tuple(Say(m.say, checks(m.expect, *where, "messages", i)) for i, m in enumerate(messages or ()))

        steps = tuple(
            Step(
                s.input, says(s.messages, "steps", i), tuple(f.value() for f in s.faults), checks(s.expect, "steps", i)
            )
            for i, s in enumerate(spec.steps or ())
        )
        case = Case(
            id=document.typed((*path, "id"), entry["id"]).strip() if spec.id else "",
            name=spec.name,
            why=spec.why,
            tags=tuple(dict.fromkeys(spec.tags)),
            input=spec.input,
            messages=says(spec.messages),
            user=User(**spec.user.model_dump()) if spec.user else None,
            vars=spec.vars,
            expected=entry.get("expected", UNSET),
            critical=spec.critical,
            regression=spec.regression,
            pass_rate=spec.pass_rate,
            split=spec.split,
            active=spec.active,
            generated=spec.generated,
            state=spec.state,
            samples=spec.samples,
            faults=tuple(fault.value() for fault in spec.faults),
            deliver=spec.deliver,
            overlap=spec.overlap,
            approve=spec.approve,
            steps=steps,
            file=file,
            index=path[-1] if isinstance(path[-1], int) else 0,
        )
        checked.specs += inner.specs
        self._complete(case, checked, spec.suite_expect, path, found, before)

    def _complete(
        self, case: Case, checked: Checked, shares: bool, path: KeyPath, found: Findings, problems_before: int
    ) -> None:
        """Add `expected`, and the suite's checks if the case `shares` them, and hold it to the suite's rules."""
        if case.expected is not UNSET and not (shares and self._shared.use_expected):
            self._add_expected(case.expected, checked, path, found)
        if shares:
            self._shared.add_to(checked, case, path, found)
        case.expect = tuple(checked.data)
        if case.id:
            self._claim_id(case.id, path, found)
        if case.active and len(found.problems) == problems_before and not self._shared.broken:
            self._rules.apply(case, checked.specs, path, found)
        self.cases.append(case)

    def _add_expected(self, expected: Json, checked: Checked, path: KeyPath, found: Findings) -> None:
        """Many rows of a table expect one of a few texts, and share its check. Others are built when they are used."""
        known = self._by_expected.get(expected) if isinstance(expected, str) else None
        if known is None:
            known, remarks = Checked(), len(found.problems) + len(found.warnings)
            keep = isinstance(expected, str) and len(self._by_expected) < _MOST_SHARED
            self._reader.add({"equals": expected}, path, found, known, keep)
            if keep and remarks == len(found.problems) + len(found.warnings):
                self._by_expected[expected] = known
        checked.data += known.data
        checked.specs += known.specs

    def _claim_id(self, id: str, path: KeyPath, found: Findings) -> None:
        if _CONTROL.search(id):
            found.problem(path, say("an id is one line of ordinary characters."))
        elif id in self._first_with_id:
            source, first = self._first_with_id[id]
            message = say("the id `{id}` is already used at {place}. Change one.", id=id, place=source.place(first))
            found.problem((*path, "id"), message)
        else:
            self._first_with_id[id] = (found, path)

    def _name_the_unnamed(self) -> None:
        taken = set(self._first_with_id)
        for number, case in enumerate(self.cases, 1):
            if not case.id:
                usable = case.name and case.name not in taken and not _CONTROL.search(case.name)
                case.id = case.name if case.name and usable else f"case-{number}"
                while case.id in taken:
                    case.id += "+"
                taken.add(case.id)
