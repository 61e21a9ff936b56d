"""The model-labelled replies beside this file, and the sentences that say that each job was done."""

import json
from pathlib import Path

HERE = Path(__file__).parent
# English and Spanish by turns. `any` is for replies with no job on record. The job `chat` has no sentences:
# its replies, such as "Done." and "You're welcome", read the same for every job.
SENTENCES = json.loads((HERE / "jobs.json").read_text(encoding="utf-8"))


def read_replies(part: str) -> list[dict]:
    """`training` makes the adapter, `validation` sets its threshold, and `aside` is only measured."""
    lines = (HERE / f"{part}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]
