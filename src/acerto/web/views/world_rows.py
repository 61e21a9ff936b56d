"""The parts of the test form that are about the world: reading them from a post, and what the page shows."""

from dataclasses import dataclass
from typing import Any

from multidict import MultiDict

from acerto.model.message import say
from acerto.model.values import Record
from acerto.suite.suite import Suite
from acerto.web.cases import change_rows, rule_rows, trouble_rows
from acerto.web.cases.change_rows import ChangeRow, Condition
from acerto.web.cases.form import CaseForm
from acerto.web.cases.rule_rows import RuleRow
from acerto.web.cases.trouble_rows import Trouble, TroubleRow
from acerto.web.errors import Unprocessable
from acerto.web.http.forms import columns, sections_of


@dataclass
class WorldRows:
    # "any" where changes are not checked, "none", or "listed".
    mode: str
    changes: list[ChangeRow]
    optional: bool
    trouble: list[TroubleRow]
    rules: list[RuleRow]


def _trouble_of(draft: CaseForm) -> Trouble:
    return Trouble(draft.faults or [], draft.deliver or 1, bool(draft.overlap))


def _listed_changes(draft: CaseForm) -> list[Record]:
    return draft.changes if isinstance(draft.changes, list) else []


def rows_of(draft: CaseForm) -> WorldRows:
    return WorldRows(
        mode="listed" if draft.changes else "none" if draft.changes == [] else "any",
        changes=change_rows.rows_of(_listed_changes(draft)),
        optional=bool(draft.optional),
        trouble=trouble_rows.rows_of(_trouble_of(draft)),
        rules=rule_rows.rows_of(draft.requires or []),
    )


def posted_rules(form: MultiDict[str]) -> list[RuleRow]:
    return [RuleRow(*map(str.strip, row)) for row in columns(form, *(f"rule_{name}" for name in RuleRow._fields))]


def posted_rows(form: MultiDict[str]) -> WorldRows | None:
    """None for a form that has no such parts."""
    if "changes_mode" not in form:
        return None
    changes = [
        ChangeRow(
            kind=part["change_kind"],
            table=part.get("change_table", ""),
            id=part.get("change_id", "").strip(),
            conditions=[
                Condition(column.strip(), matcher, text, was)
                for column, matcher, text, was in columns(part, *(f"condition_{name}" for name in Condition._fields))
                if column.strip() or text.strip()
            ],
        )
        for part in sections_of(form, "change_kind")
    ]
    trouble = [TroubleRow(*row) for row in columns(form, *(f"trouble_{name}" for name in TroubleRow._fields))]
    return WorldRows(form["changes_mode"], changes, "optional" in form, trouble, posted_rules(form))


def fill_draft(draft: CaseForm, rows: WorldRows, opened: CaseForm, suite: Suite) -> None:
    """Put the rows into the draft. `opened` is the test as its form first showed it."""
    # Taken for "any", it would remove the check.
    if rows.mode not in ("any", "none", "listed"):
        raise Unprocessable(say("The form could not be read. Load the page again."))
    if rows.mode == "listed":
        draft.changes = change_rows.changes_in(rows.changes, suite, _listed_changes(opened))
    else:
        draft.changes = [] if rows.mode == "none" else False
    draft.optional = rows.optional and rows.mode != "any"
    draft.faults, draft.deliver, draft.overlap = trouble_rows.trouble_in(rows.trouble, _trouble_of(opened))
    draft.requires = rule_rows.rules_in(rows.rules, suite, opened.requires or [])


def choices(suite: Suite) -> dict[str, Any]:
    """What the rows' lists offer."""
    tables = change_rows.columns_by_table(suite)
    base = suite.world.base if suite.world else {}
    return {
        "tables": tables,
        "ids": {name: list(base[name].records)[:200] if name in base else [] for name in tables},
        "change_kinds": change_rows.KINDS,
        "matchers": change_rows.MATCHERS,
        "troubles": trouble_rows.KINDS,
        "other_troubles": trouble_rows.OTHER_KINDS,
        "times": trouble_rows.TIMES,
        "tools": list(suite.world.tools) if suite.world else [],
    }
