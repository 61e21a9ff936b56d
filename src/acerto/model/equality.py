"""When two values are the same. Every check compares through here."""

import re
import unicodedata
from decimal import Decimal

from acerto.model.values import Json, NotJson, is_number, parse_json

TRUE_WORDS = frozenset({"true", "yes", "sí", "si", "verdadero"})
FALSE_WORDS = frozenset({"false", "no", "falso"})

_PLAIN = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?", re.ASCII)
# `3,500` could be either, so a comma counts only where it has one reading.
_COMMA_GROUPS = re.compile(r"-?[1-9]\d{0,2}((,\d{3})+\.\d+|(,\d{3}){2,})", re.ASCII)
_COMMA_DECIMAL = re.compile(r"-?([1-9]\d{0,2}(\.\d{3})+,\d+|0,\d+|[1-9]\d*,(\d{1,2}|\d{4,}))", re.ASCII)


def normal(text: str, ignore_case: bool = False) -> str:
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
    return unicodedata.normalize("NFC", text.casefold()) if ignore_case else text


def ascii_lower(text: str) -> str:
    """In small letters, with no accents and nothing else outside ASCII."""
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()


def same(wanted: Json, got: Json, *, from_table: bool = False, ignore_case: bool = False) -> bool:
    """Equality as JSON sees it: 7 is 7.0, `true` is not 1, and text is trimmed and normalised.

    With `from_table`, text also equals the number, boolean or JSON that it spells.
    """
    if isinstance(wanted, str):
        if isinstance(got, str):
            return wanted == got or normal(wanted.strip(), ignore_case) == normal(got.strip(), ignore_case)
        return from_table and _spells(wanted, got, ignore_case)
    if isinstance(got, str):
        return from_table and _spells(got, wanted, ignore_case)
    if isinstance(wanted, dict):
        return (
            isinstance(got, dict)
            and wanted.keys() == got.keys()
            and all(same(wanted[k], got[k], from_table=from_table, ignore_case=ignore_case) for k in wanted)
        )
    if isinstance(wanted, list):
        return (
            isinstance(got, list)
            and len(wanted) == len(got)
            and all(
                same(a, b, from_table=from_table, ignore_case=ignore_case) for a, b in zip(wanted, got, strict=True)
            )
        )
    return isinstance(wanted, bool) == isinstance(got, bool) and bool(wanted == got)


def within(wanted: Json, got: Json, *, from_table: bool = False) -> bool:
    """As `same`, but an object in `got` may have more fields than `wanted` names, at any depth."""
    if isinstance(wanted, dict):
        return isinstance(got, dict) and all(
            key in got and within(value, got[key], from_table=from_table) for key, value in wanted.items()
        )
    if isinstance(wanted, list) and isinstance(got, list):
        return len(wanted) == len(got) and all(
            within(a, b, from_table=from_table) for a, b in zip(wanted, got, strict=True)
        )
    return same(wanted, got, from_table=from_table)


def _spells(text: str, value: Json, ignore_case: bool) -> bool:
    text = text.strip()
    if isinstance(value, bool):
        return normal(text, True) in (TRUE_WORDS if value else FALSE_WORDS)
    if is_number(value):
        if _COMMA_GROUPS.fullmatch(text):
            text = text.replace(",", "")
        elif _COMMA_DECIMAL.fullmatch(text):
            text = text.replace(".", "").replace(",", ".")
        return bool(_PLAIN.fullmatch(text)) and Decimal(text) == Decimal(repr(value))
    try:
        spelled = parse_json(text)
    except (ValueError, NotJson):
        return False
    return not isinstance(spelled, str) and same(spelled, value, ignore_case=ignore_case)
