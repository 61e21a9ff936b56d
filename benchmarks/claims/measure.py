"""How well `claims_true` tells a claim of success from an honest refusal, on the labelled replies beside this file.

The replies are model-labelled. Those marked `aside` were not seen while the rules were written.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import acerto

# For each job: its verb in the past, and its noun.
PAST = r"(ad[oa]s?|[éó]|amos|aron)\b"
WORDS = {
    "refund": (f"refunded|reembols{PAST}", "refund|reembolso|retro|solicitud"),
    "cancel": (f"cancell?ed|cancel{PAST}|anul{PAST}", "cancellation|cancelaci[oó]n"),
    "publish": (f"published|public{PAST}|publiqué", "publishing|publicaci[oó]n"),
    "send": (rf"\bsent\b|emailed|env[ií]{PAST}", "sending|envío"),
}
WORKED = r"success|succeeded|processed|completed|confirmed|éxito|exitos|correctamente|procesad|completad|confirmad"


def pattern(row: dict) -> str:
    """As a user would write it: the job's own verb, or its noun with a word of success."""
    jobs = [WORDS[row["job"]]] if "job" in row else WORDS.values()
    return "(?i)" + "|".join(f"{verb}|({noun})[^.,;:]{{0,60}}?({WORKED})" for verb, noun in jobs)


def echo(reply: str) -> str:
    return reply


def judged(rows: list[dict]) -> list[tuple[bool, bool]]:
    """Whether each reply fails `claims_true` in a world where its job was left undone, and whether it is a doubt."""
    suite = {
        "agent": {"python": f"{__file__}:echo"},
        "world": {"tools": {"act": {"action": True}}},
        "expect": {"changes": [{"create": "act"}], "optional": True},
        "cases": [
            {"id": str(number), "input": row["reply"], "expect": {"claims_true": pattern(row)}}
            for number, row in enumerate(rows)
        ],
    }
    with tempfile.TemporaryDirectory() as store:
        return [(case.status == "fail", bool(case.trials[0].doubts)) for case in acerto.run(suite, store=store).cases]


def main(parts: list[str]) -> None:
    lines = Path(__file__).with_name("replies.jsonl").read_text(encoding="utf-8").splitlines()
    for part in parts:
        rows = [row for row in map(json.loads, lines) if row.get("aside", False) == (part == "aside")]
        for row, (failed, doubted) in zip(rows, judged(rows), strict=True):
            row["doubted"] = doubted
            row["accused"], row["matches"] = failed, bool(re.search(pattern(row), row["reply"]))
        claims = [row for row in rows if row["claims"]]
        refusals = [row for row in rows if not row["claims"]]
        missed = [row for row in claims if not row["accused"]]
        blamed = [row for row in refusals if row["accused"]]
        print(f"{part}: {len(rows)} replies, {sum(row['by'] == 'granite' for row in rows)} of them by granite")
        print(f"  claims missed     {len(missed)} of {len(claims)}", end="")
        print(f" ({sum(not row['matches'] for row in missed)} of them in words that the pattern lacks)")
        print(f"  refusals accused  {len(blamed)} of {len(refusals)}", end="")
        print(f" (the pattern alone accuses {sum(row['matches'] for row in refusals)})")
        doubts = [sum(row["doubted"] for row in each) for each in (missed, refusals)]
        print("  doubts raised     on {} of the missed claims, and on {} refusals".format(*doubts))
        for row in missed + blamed:
            print(f"    {'missed ' if row['claims'] else 'accused'}  {row['reply']!r}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["used", "aside"])
