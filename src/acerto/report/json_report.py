"""The JSON report, written a case at a time."""

from typing import IO

from msgspec.structs import replace

from acerto.model.codec import encode_for_readers
from acerto.model.report import Report


def write_json(report: Report, out: IO[bytes]) -> None:
    # `cases` is the last field, so the head ends in `[]}`.
    out.write(encode_for_readers(replace(report, cases=[])).removesuffix(b"]}"))
    for index, case in enumerate(report.cases):
        out.write((b",\n" if index else b"\n") + encode_for_readers(case))
    out.write(b"\n]}\n")
