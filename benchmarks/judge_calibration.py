"""Calibrates a judge on seeded samples of two public sets of labels, and prints what `acerto calibrate` prints.

    python benchmarks/judge_calibration.py DATA --judge ollama:granite --base-url http://127.0.0.1:11434

DATA holds llmbar/pairs.jsonl and reasoning-labels/labels.jsonl; docs/measurements.md says where they come from.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def llmbar(data: Path, size: int) -> list[dict]:
    return random.Random(0).sample(read(data / "llmbar/pairs.jsonl"), size)


def reasoning(data: Path, size: int) -> list[dict]:
    """Half sound and half not: only a fifth of the set is sound, too few in a small sample."""
    rows, chosen = read(data / "reasoning-labels/labels.jsonl"), []
    for label in ("yes", "no"):
        for row in random.Random(0).sample([row for row in rows if row["labels"][0] == label], size // 2):
            problem, _, answer = row["text"].partition("### PROBLEM STATEMENT")[2].partition("### MODEL RESPONSE")
            chosen.append({"id": row["id"], "input": problem.strip(), "output": answer.strip(), "label": row["labels"]})
    return chosen


SETS = {
    "llmbar": (llmbar, "The reply does exactly what the instruction asks, and is accurate."),
    "reasoning": (reasoning, "Each step of the reply's reasoning is logically valid."),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--judge", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--size", type=int, default=20)
    parser.add_argument("--probes", default="8")
    given = parser.parse_args()
    judge = {"model": given.judge, "base_url": given.base_url, "max_tokens": 200}
    for name, (sample, criterion) in SETS.items():
        with tempfile.TemporaryDirectory() as folder:
            suite = {"suite": name, "judge": judge, "concurrency": 1, "timeout": 3600}
            Path(folder, "suite.yaml").write_text(json.dumps(suite))
            Path(folder, "labels.json").write_text(json.dumps(sample(given.data, given.size)))
            options = ["--criterion", criterion, "--probes", given.probes]
            print(f"== {name}", flush=True)
            subprocess.run(
                [sys.executable, "-m", "acerto", "calibrate", "suite.yaml", "labels.json", *options], cwd=folder
            )


if __name__ == "__main__":
    main()
