"""Turn an uploaded spreadsheet into tests: guess each column's role, then read the rows."""

import re
from collections.abc import Mapping

from acerto.model.message import Message, plural, say
from acerto.model.values import Record
from acerto.suite.editing.cases import REMOVE
from acerto.suite.spec.base import Invalid
from acerto.suite.tables.cases import RESULT_PREFIX, switched_off_by_blank
from acerto.suite.tables.cases import ROLES as CASE_KEYS
from acerto.suite.tables.cells import yes_or_no
from acerto.suite.tables.headers import meaning_of
from acerto.suite.tables.table import Table, fold
from acerto.web.cases.edits import add_written
from acerto.web.cases.form import CaseForm, changed_keys
from acerto.web.cases.limits import check_written
from acerto.web.errors import Refusal, Unprocessable
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.sheets import Upload, read_sheet, sheet_problem

ROLES = {
    "message": say("Customer's message"),
    "should_happen": say("What should happen"),
    "must_run": say("Must run"),
    "must_not_run": say("Must not run"),
    "expected": say("The expected answer"),
    "name": say("Name"),
    "critical": say("Critical"),
    "active": say("Active"),
    "data": say("Test data"),
    "ignore": say("Leave out"),
}
_LEFT_OUT = ("why", "tags", "split", "regression")
_REPEATABLE = ("message", "data", "ignore")


def read_upload(upload: Upload, choice: Mapping[str, str]) -> Table:
    return read_sheet(upload, choice, CASE_KEYS)


def guess_roles(table: Table) -> dict[str, str]:
    roles: dict[str, str] = {}
    meanings = {header: meaning_of(header) for header in table.headers}
    for header, meaning in meanings.items():
        # "Customer" is the customer's name, unless nothing else is what they write.
        speaks = fold(header) == "customer" and "message" not in meanings.values()
        role = "message" if speaks else meaning or "data"
        taken = role in roles.values() and role not in _REPEATABLE
        left_out = fold(header) in _LEFT_OUT or fold(header).startswith(RESULT_PREFIX)
        roles[header] = "ignore" if taken or left_out else role
    return roles


def _switched_off(table: Table, roles: Mapping[str, str]) -> list[int]:
    return [row for header, role in roles.items() if role == "active" for row in switched_off_by_blank(table, header)]


def doubts(table: Table, roles: Mapping[str, str]) -> list[Message]:
    """What the person should know before adding the rows with these roles."""
    off = len(_switched_off(table, roles))
    return (
        [
            plural(
                off,
                "1 row has no tick under Active, so its test will be inactive.",
                "{n} rows have no tick under Active, so their tests will be inactive.",
            )
        ]
        if off
        else []
    )


def import_rows(entry: ServedSuite, table: Table, roles: Mapping[str, str]) -> list[str]:
    """Add the rows as tests: all of them, or none."""
    if problem := sheet_problem(table):
        raise Unprocessable(problem)
    for role in set(roles.values()) - set(_REPEATABLE):
        if list(roles.values()).count(role) > 1:
            raise Unprocessable(say("Only one column can be “{role}”.", role=ROLES[role]))
    suite, cases, off = entry.suite(), [], set(_switched_off(table, roles))
    for number, row in table.rows:
        try:
            cases.append(_written(row, roles, number not in off))
            check_written(suite, cases[-1])
        except (Refusal, Invalid) as error:
            raise Unprocessable(say("Row {n}: {cause}", n=number, cause=error.message)) from None
    return add_written(entry, cases)


def _written(row: Mapping[str, str], roles: Mapping[str, str], blank_is_active: bool) -> Record:
    data = {header: cell for header, cell in row.items() if roles[header] == "data"}
    messages = [cell for header, cell in row.items() if roles[header] == "message" and cell.strip()]
    draft = CaseForm(messages=messages, vars=data) if "message" in roles.values() else CaseForm(input=data or None)
    if draft.messages == []:
        raise Unprocessable(say("Write at least one message from the customer."))
    for header, cell in row.items():
        role = roles[header]
        if role in ("must_run", "must_not_run"):
            setattr(draft, role, re.findall(r"[^,;\s]+", cell))
        elif role == "critical":
            draft.critical = yes_or_no(cell)
        elif role == "active":
            draft.active = yes_or_no(cell) if cell.strip() else blank_is_active
        elif role not in _REPEATABLE:
            setattr(draft, role, cell.strip())
    return {key: value for key, value in changed_keys({}, draft).items() if value is not REMOVE}
