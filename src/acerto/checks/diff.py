"""A diff of what was wanted against what came, where the two are too long to compare by eye."""

import difflib
import json

from acerto.model.message import clip
from acerto.model.values import Json

_MOST_LINES = 40
# difflib is quadratic.
_MOST_COMPARED = 1000


def diff_of(wanted: Json, got: Json) -> str | None:
    if isinstance(wanted, dict | list) and isinstance(got, dict | list):
        before, after = (json.dumps(v, indent=1, sort_keys=True, ensure_ascii=False) for v in (wanted, got))
    elif isinstance(wanted, str) and isinstance(got, str) and (len(wanted) > 60 or "\n" in wanted.strip()):
        before, after = (text if "\n" in wanted else text.replace(". ", ".\n") for text in (wanted, got))
    else:
        return None
    changed = difflib.unified_diff(
        before.splitlines()[:_MOST_COMPARED], after.splitlines()[:_MOST_COMPARED], lineterm="", n=1
    )
    lines = [clip(line, 300) for line in list(changed)[2:] if not line.startswith("@@")]
    return "\n".join(lines[:_MOST_LINES]) or None
