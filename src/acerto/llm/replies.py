"""Reading a model's reply: its words without its thoughts, and the one JSON object that it was asked for."""

import json
import re
from typing import Any

from acerto.model.values import NotJson, Record, to_json

_TAG = r"(?:think|thinking|thought|reasoning)"
_OPENING = re.compile(rf"<({_TAG})>", re.IGNORECASE)
_CLOSING = re.compile(rf"</{_TAG}>", re.IGNORECASE)
_FENCE = re.compile(r"```[A-Za-z]{0,10}")
_MOST_CLOSINGS = 20


def without_thoughts(text: str) -> str:
    """The text outside thinking tags. A tag that is never closed hides nothing."""
    kept, position = [], 0
    while opening := _OPENING.search(text, position):
        closing = re.compile(f"</{opening[1]}>", re.IGNORECASE).search(text, opening.end())
        if closing is None:
            break
        kept.append(text[position : opening.start()])
        position = closing.end()
    return "".join([*kept, text[position:]]).strip() if position else text


def sole_object(text: str) -> Record | None:
    """The object that is the whole reply, apart from thoughts and a code fence.

    An object is never picked out of prose: there it may be one that the model only quotes.
    """
    # Some chat templates open the thoughts themselves, so only the closing tag is in the reply.
    closings = [closing.end() for closing in _CLOSING.finditer(text)][-_MOST_CLOSINGS:]
    found = [value for start in (0, *closings) if (value := _object_at_start(text[start:].strip())) is not None]
    return found[0] if len(found) == 1 else None


def _object_at_start(text: str) -> Record | None:
    fence = _FENCE.match(text)
    body = text[fence.end() :].lstrip() if fence else text
    try:
        value, end = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False).raw_decode(body)
        value = to_json(value)
    except (ValueError, RecursionError, NotJson):
        return None
    rest = without_thoughts(body[end:]).strip()
    return value if isinstance(value, dict) and rest == ("```" if fence else "") else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return record
