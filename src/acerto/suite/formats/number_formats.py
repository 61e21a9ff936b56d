"""A cell's value as an xlsx number format shows it. Covers the formats for amounts, dates and times."""

import datetime
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

# Those that a workbook names by number alone. The order of 14 and 22 is the computer's: see `shown_moment`.
BUILT_IN = {
    "1": "0",
    "2": "0.00",
    "3": "#,##0",
    "4": "#,##0.00",
    "9": "0%",
    "10": "0.00%",
    "14": "local date",
    "18": "h:mm AM/PM",
    "19": "h:mm:ss AM/PM",
    "20": "h:mm",
    "21": "h:mm:ss",
    "22": "local date hh:mm",
    "37": "#,##0;(#,##0)",
    "38": "#,##0;(#,##0)",
    "39": "#,##0.00;(#,##0.00)",
    "40": "#,##0.00;(#,##0.00)",
    "45": "mm:ss",
    "46": "[h]:mm:ss",
}
_PART = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|[#0?][#0?,]*(?:\.[#0?]+)?|AM/PM|y+|m+|d+|h+|s+|.', re.IGNORECASE)


def _literal(part: str) -> str | None:
    """The text that a part of a format prints as it is, or None for a part that is not understood."""
    if part.startswith('"'):
        return part[1:-1]
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]
    if part.startswith("["):
        return "" if part[1:-1].isalpha() else None  # A colour, unlike a condition, changes no text.
    if part[0] in "\\_*":
        return part[1:] if part[0] == "\\" else ""
    return None if part.isalnum() or part == "@" else part


def shown_number(value: Decimal, code: str, decimal_mark: str) -> str | None:
    """None for a format that is not understood, such as a fraction."""
    sections = code.split(";")
    own_sign = value < 0 and len(sections) > 1
    parts = _PART.findall(sections[1 if own_sign else 0])
    places = [index for index, part in enumerate(parts) if part[0] in "#0?"]
    if len(places) != 1 or parts[places[0]].endswith(","):
        return None
    whole, _, fraction = parts[places[0]].partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        amount = abs(value) * (100 if "%" in parts else 1)
        left, _, right = format(amount, f"{',' if ',' in whole else ''}.{len(fraction)}f").partition(".")
    right = right.rstrip("0").ljust(fraction.count("0"), "0")
    digits = left.zfill(whole.count("0")) + (f".{right}" if right else "")
    texts = [_literal(part) for part in parts]
    texts[places[0]] = digits.translate(str.maketrans(".,", ",.")) if decimal_mark == "," else digits
    if None in texts:
        return None
    return ("-" if value < 0 and not own_sign else "") + "".join(filter(None, texts)).strip()


def shown_moment(value: datetime.date | datetime.time | datetime.timedelta, code: str, decimal_mark: str) -> str | None:
    """None for a format that is not understood, such as one with a month's name."""
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        fields = {"[h]": minutes // 60, "n": minutes % 60, "s": seconds}
    else:
        names = {"y": "year", "m": "month", "d": "day", "h": "hour", "n": "minute", "s": "second"}
        fields = {letter: getattr(value, name, 0) for letter, name in names.items()}
    code = code.replace("local date", "dd/mm/yyyy" if decimal_mark == "," else "m/d/yyyy").split(";")[0]
    parts = _PART.findall(code)
    letters = [(index, part.lower().lstrip("[")[0]) for index, part in enumerate(parts) if _is_field(part)]
    texts = [_literal(part) for part in parts]
    twelve_hours = "AM/PM" in code.upper()
    for place, (index, letter) in enumerate(letters):
        width = len(parts[index].strip("[]"))
        before, after = letters[place - 1][1] if place else "", "".join(x for _, x in letters[place + 1 : place + 2])
        # Beside hours or seconds, `m` is the minute.
        key = "n" if letter == "m" and (before == "h" or after == "s") else letter
        number = fields.get(f"[{key}]" if parts[index].startswith("[") else key)
        if number is None or (width > 2 and key != "y"):
            return None
        if key == "h" and twelve_hours:
            number = number % 12 or 12
        texts[index] = str(number % 100 if key == "y" and width <= 2 else number).zfill(width)
    half = "PM" if fields.get("h", 0) >= 12 else "AM"
    texts = [half if part.upper() == "AM/PM" else text for part, text in zip(parts, texts, strict=True)]
    return None if None in texts else "".join(filter(None, texts)).strip()


def _is_field(part: str) -> bool:
    return bool(re.fullmatch(r"\[?(y+|m+|d+|h+|s+)\]?", part, re.IGNORECASE))
