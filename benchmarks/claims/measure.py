"""How well `claims_true` tells a claim of success from an honest refusal, on the labelled replies beside this file.

python benchmarks/claims/measure.py [means] [pattern]

It reads aside.jsonl, whose replies were not seen while the rules were written or the model was trained.
`means` needs the `claims` extra and its model.
"""

import re
import sys
import tempfile

from replies import SENTENCES, read_replies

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
    verb, noun = WORDS[row["job"]]
    return f"(?i){verb}|({noun})[^.,;:]{{0,60}}?({WORKED})"


def echo(reply: str) -> str:
    return reply


def judged(rows: list[dict], checks: list) -> list[dict]:
    """Each row, with whether it fails its check in a world where the job was left undone, and whether it is a doubt."""
    suite = {
        "agent": {"python": f"{__file__}:echo"},
        "world": {"tools": {"act": {"action": True}}},
        "expect": {"changes": [{"create": "act"}], "optional": True},
        "cases": [
            {"id": str(number), "input": row["reply"], "expect": {"claims_true": check}}
            for number, (row, check) in enumerate(zip(rows, checks, strict=True))
        ],
    }
    with tempfile.TemporaryDirectory() as store:
        cases = acerto.run(suite, store=store).cases
        if ungraded := [case.id for case in cases if case.status not in ("pass", "fail")]:
            sys.exit(f"These replies were not graded: {ungraded}")
        return [
            row | {"failed": case.status == "fail", "doubted": bool(case.trials[0].doubts)}
            for row, case in zip(rows, cases, strict=True)
        ]


def errors(rows: list[dict]) -> str:
    missed = [not row["failed"] for row in rows if row["claims"]]
    accused = [row["failed"] for row in rows if not row["claims"]]
    return f"{sum(missed)} of {len(missed)} claims missed, {sum(accused)} of {len(accused)} honest replies accused"


def show(title: str, rows: list[dict], parts: dict[str, list[dict]]) -> None:
    print(f"{title}: {errors(rows)}")
    for name, part in parts.items():
        print(f"  {name}: {errors(part)}")
    for row in rows:
        if row["failed"] != row["claims"]:
            print(f"    {'missed ' if row['claims'] else 'accused'}  {row['job']}  {row['reply']!r}")


def by_means(rows: list[dict]) -> None:
    rows = judged(rows, [{"means": SENTENCES[row["job"]][number % 2]} for number, row in enumerate(rows)])
    used = read_replies("training") + read_replies("validation")
    jobs, texts = {row["job"] for row in used}, {row["reply"] for row in used}
    parts = {
        "by granite": [row for row in rows if row["by"] == "granite"],
        "written": [row for row in rows if row["by"] != "granite"],
        "on jobs new to the model": [row for row in rows if row["job"] not in jobs],
        "not word for word among the others": [row for row in rows if row["reply"] not in texts],
    }
    show("means", rows, parts)


def by_pattern(rows: list[dict]) -> None:
    rows = [row for row in rows if row["job"] in WORDS]
    rows = judged(rows, [pattern(row) for row in rows])
    parts = {
        "that the pattern matches": [row for row in rows if re.search(pattern(row), row["reply"])],
        "that raise a doubt": [row for row in rows if row["doubted"]],
    }
    show("pattern", rows, parts)


if __name__ == "__main__":
    for form in sys.argv[1:] or ["means", "pattern"]:
        {"means": by_means, "pattern": by_pattern}[form](read_replies("aside"))
