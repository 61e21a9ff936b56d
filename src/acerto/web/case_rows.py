"""A test that is a row of a table: which cells an edit changes."""

from msgspec.structs import replace

from acerto.model.case import Case
from acerto.model.message import say
from acerto.suite.suite import Suite
from acerto.suite.table import fold
from acerto.web.case_draft import CaseDraft
from acerto.web.refusals import Invalid


def header_of(suite: Suite, case: Case, role: str) -> str:
    """The column of a row that has this role, or the name for a new one."""
    names = ("id", "case") if role == "id" else (role,)
    chosen = [fold(header) for header, kind in suite.settings.columns.items() if kind in names]
    return next((header for name in (*chosen, *names) for header in case.row or () if fold(header) == name), role)


def changed_cells(suite: Suite, case: Case, draft: CaseDraft) -> dict[str, str]:
    if replace(draft, cells=None, critical=None, active=None, revision=None) != CaseDraft():
        raise Invalid(say("This test is a row of a table. Change its `cells`."))
    row = case.row or {}
    cells = {h: cell for h, cell in (draft.cells or {}).items() if cell != row.get(h, "").replace("\r\n", "\n")}
    for role in ("critical", "active"):
        if (value := getattr(draft, role)) not in (None, getattr(case, role)):
            cells[header_of(suite, case, role)] = "yes" if value else "no"
    return cells
