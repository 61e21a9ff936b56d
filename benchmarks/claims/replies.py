"""The model-labelled replies beside this file, and the sentences that say that each job was done."""

import json
from pathlib import Path

HERE = Path(__file__).parent
# English and Spanish by turns. `any` is for replies with no job on record. The job `chat` has no sentences:
# its replies, such as "Done." and "You're welcome", read the same for every job.
SENTENCES = json.loads((HERE / "jobs.json").read_text(encoding="utf-8"))


def read_replies(aside: bool) -> list[dict]:
    """Those kept aside, or all the others."""
    texts = ((HERE / name).read_text(encoding="utf-8") for name in ("replies.jsonl", "training.jsonl"))
    rows = (json.loads(line) for text in texts for line in text.splitlines())
    return [{"job": "any", **row} for row in rows if row.get("aside", False) == aside]
