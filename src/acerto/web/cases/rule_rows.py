"""“What must come first”: the rules of `requires` as rows of a form, and back."""

import re
from typing import NamedTuple

from acerto.model.message import say
from acerto.model.values import Record
from acerto.web.errors import Unprocessable

_ANY_WORD = re.compile(r"\(\?i\)\\b\(([\w |]+)\)\\b")


class RuleRow(NamedTuple):
    tool: str = ""
    # The tool that must come first, if any, and the arguments of each that must agree, with commas between.
    after: str = ""
    own_arguments: str = ""
    after_arguments: str = ""
    # The words that count as the customer's yes, with commas between; or a pattern from the file.
    yes: str = ""


def rows_of(rules: list[Record]) -> list[RuleRow]:
    rows = []
    for rule in rules:
        same, pattern = rule.get("same") or {}, rule.get("confirmed") or ""
        words = _ANY_WORD.fullmatch(pattern)
        yes = words[1].replace("|", ", ") if words else pattern
        rows.append(RuleRow(rule["call"], rule.get("after") or "", ", ".join(same), ", ".join(same.values()), yes))
    return rows


def rules_in(rows: list[RuleRow], saved: list[Record]) -> list[Record]:
    """The rows as `requires`. A row that shows one of `saved` is that rule, exactly as it was written."""
    shown = rows_of(saved)
    patterns = {row.yes: rule["confirmed"] for row, rule in zip(shown, saved, strict=True) if row.yes}
    return [saved[shown.index(row)] if row in shown else _rule(row, patterns) for row in rows]


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _rule(row: RuleRow, patterns: dict[str, str]) -> Record:
    own, theirs, words = _split(row.own_arguments), _split(row.after_arguments), _split(row.yes)
    if not row.tool or not (row.after or words):
        raise Unprocessable(say("A rule needs a tool that comes first, or the words that mean yes. Give one."))
    if row.tool == row.after:
        raise Unprocessable(say("{tool} can't come after itself. Choose another tool.", tool=row.tool))
    rule: Record = {"call": row.tool}
    if row.after:
        if len(own) != len(theirs):
            raise Unprocessable(say("In the rule for {tool}, name a value of each tool, or of neither.", tool=row.tool))
        rule |= {"after": row.after} | ({"same": dict(zip(own, theirs, strict=True))} if own else {})
    if words and row.yes not in patterns and not all(re.fullmatch(r"[\w ]+", word) for word in words):
        raise Unprocessable(say("Write the words that mean yes with only commas between them."))
    return rule | ({"confirmed": patterns.get(row.yes, rf"(?i)\b({'|'.join(words)})\b")} if words else {})
