"""A table's rows as cases."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from acerto.model.case import Case
from acerto.model.equality import FALSE_WORDS
from acerto.model.message import clip, joined, say
from acerto.model.values import Json
from acerto.suite.spec.base import Invalid
from acerto.suite.tables.cells import cell_reader, yes_or_no
from acerto.suite.tables.table import Table, fold
from acerto.suite.tables.warnings import unclaimed_roles
from acerto.suite.validation import Findings

ROLES = ("id", "case", "name", "why", "tags", "input", "expected", "critical", "regression", "split", "active")
_TYPES = ("number", "boolean", "date", "json")
# The prefix of the columns that a results sheet adds. They are skipped, so that it can be read as cases.
RESULT_PREFIX = "acerto_"


def _split(cell: str) -> str:
    if (word := cell.strip().lower() or "dev") not in ("dev", "holdout"):
        raise Invalid(say("Write dev or holdout."))
    return word


_ROLE_READERS: dict[str, Callable[[str], Json]] = {
    "id": str.strip,
    "name": lambda cell: cell.strip() or None,
    "why": lambda cell: cell.strip() or None,
    "tags": lambda cell: tuple(tag.strip() for tag in re.split(r"[,;|\n]", cell) if tag.strip()),
    "critical": yes_or_no,
    "regression": yes_or_no,
    "split": _split,
}


def switched_off_by_blank(table: Table, header: str) -> list[int]:
    """The rows that an empty `active` cell leaves out. It means no only in a column of ticks.

    Elsewhere that would drop cases that nobody switched off.
    """
    words = {fold(row[header]) for _, row in table.rows}
    if words <= {""} or words & (FALSE_WORDS | {"0"}):
        return []
    return [number for number, row in table.rows if not row[header].strip()]


def _active_reader(table: Table, header: str, found: Findings) -> Callable[[str], bool]:
    empty = switched_off_by_blank(table, header)
    if not empty:
        return lambda cell: not cell.strip() or yes_or_no(cell)
    found.warn((empty[0],), say("rows with an empty `active` are left out ({n} in all).", n=len(empty)))
    return yes_or_no


def column_roles(table: Table, columns: Mapping[str, str], found: Findings) -> dict[str, str | None]:
    """For each header that is read, the case key that it fills, or None for a field of the input or vars."""
    kinds = {fold(header): kind for header, kind in columns.items()}
    chosen = {"id" if kind == "case" else kind for kind in kinds.values() if kind in ROLES}
    names = {fold(header) for header in table.headers if fold(header) not in kinds}
    roles: dict[str, str | None] = {}
    for header in table.headers:
        name, kind = fold(header), kinds.get(fold(header))
        if kind == "ignore" or (kind is None and name.startswith(RESULT_PREFIX)):
            continue
        role = kind if kind in ROLES else name if name in ROLES else None
        if role == "case":
            role = "name" if kind is None and "id" in names else "id"
        if kind not in ROLES and (role in chosen or (kind and role not in ("input", "expected"))):
            role = None
        if role is None and name == "expected":
            continue  # Another column holds the answer, and the agent must not see this one either.
        if role and role in roles.values():
            message = say("two columns give `{role}`. Say which to use in `columns`.", role=role)
            found.problem((table.header_row,), message)
        else:
            roles[header] = role
    return roles


def table_cases(table: Table, columns: Mapping[str, str], found: Findings) -> Iterator[Case]:
    """Turn rows into cases, without their checks. Mistakes go to `found`, by row number."""
    roles = column_roles(table, columns, found)
    for doubt in unclaimed_roles(table, roles, columns):
        found.warn((table.header_row,), doubt)
    kinds = {fold(header): kind for header, kind in columns.items()}
    plan: list[tuple[str, str | None, Callable[[str], Json]]] = []
    for header, role in roles.items():
        read = _ROLE_READERS.get(role or "", str)
        if (kind := kinds.get(fold(header))) in _TYPES:
            read = cell_reader(kind, (row[header] for _, row in table.rows))
        elif role == "active":
            read = _active_reader(table, header, found)
        elif role in ("input", "expected") and (look := table.looks.get(header)):
            advice = say("If the agent should see or say that, format the column as text and type it again.")
            found.warn((look.row,), joined([look.warning(header), advice]))
        plan.append((header, role, read))
    text_input = "input" in roles.values()
    for number, row in table.rows:
        keys: dict[str, Any] = {"id": ""}
        fields: dict[str, Json] = {}
        valid = True
        for header, role, read in plan:
            cell = row[header]
            try:
                if role is None:
                    fields[header] = read(cell)
                elif role != "expected" or cell.strip():
                    keys[role] = read(cell)
            except Invalid as error:
                valid = False
                message = say('`{header}` is "{cell}". {fix}', header=header, cell=clip(cell, 60), fix=error.message)
                found.problem((number,), message)
        if valid:
            keys["vars" if text_input else "input"] = fields or (None if text_input else {})
            yield Case(**keys, file=table.name, index=number, row=row)
