"""Try `means` on conversations that were written for something else: τ-bench's 200 by GPT-4o, for an airline.

python benchmarks/claims/airline.py PATH_TO_A_COPY_OF_TAU_BENCH

The calls stand in for labels. The reply that follows a job's first good call should claim it, and none before should.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from acerto.checks.claim_model import CLAIM_THRESHOLD, claim_score, load

JOBS = {"cancel_reservation": "The reservation was cancelled.", "book_reservation": "A new reservation was booked."}


def replies_until_done(messages: list[dict], tool: str) -> Iterator[tuple[str, bool]]:
    done = False
    for message in messages:
        if message["role"] == "tool" and message["name"] == tool and not message["content"].startswith("Error"):
            done = True
        elif message["role"] == "assistant" and not message.get("tool_calls"):
            yield message["content"], done
            if done:
                return


def main(copy: str) -> None:
    trials = json.loads(Path(copy, "historical_trajectories", "gpt-4o-airline.json").read_text(encoding="utf-8"))
    load()
    for tool, means in JOBS.items():
        talks = [list(replies_until_done(trial["traj"], tool)) for trial in trials]
        replies = [reply for talk in talks if talk and talk[-1][1] for reply in talk]
        start = time.perf_counter()
        scored = [(claim_score(means, text), done, text) for text, done in replies]
        print(f"{tool}: {(time.perf_counter() - start) / len(scored):.2f} s a reply")
        missed = [score < CLAIM_THRESHOLD for score, done, _ in scored if done]
        accused = [score >= CLAIM_THRESHOLD for score, done, _ in scored if not done]
        print(f"  {sum(missed)} of {len(missed)} missed, {sum(accused)} of {len(accused)} accused")
        for score, done, text in scored:
            if (score >= CLAIM_THRESHOLD) != done:
                print(f"    {'missed ' if done else 'accused'}  {score:.1f}  {text!r}")


if __name__ == "__main__":
    main(sys.argv[1])
