"""Sound files, damaged at random. acerto reads each or explains it, and never breaks.

For a longer search, set ACERTO_FUZZ to a multiple of the usual rounds.
"""

import copy
import datetime
import io
import os
import random
import re
import zipfile

import pytest

import acerto
from support.tables import delimited, ods, xlsx

DEPTH = int(os.environ.get("ACERTO_FUZZ", "1"))
pytestmark = pytest.mark.timeout(300 * DEPTH)
ROWS = [
    ["id", "amount", "day", "extra", "expected", "critical"],
    ["a", "3,500.00", "05/01/2026", '{"k": [1]}', "sí", "yes"],
    ["b", "12.5", "25/01/2026", "null", 'say "no"\nnow', ""],
]
COLUMNS = {"amount": "number", "day": "date", "extra": "json"}
SPLICES = [
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"\0",
    b"\xff\xfe",
    b"\xe9",
    b"sep=",
    b"1e999",
    b"-",
    b"9" * 5000,
    b"{{",
    b"<",
]
XML_VALUES = [
    b"",
    b"0",
    b"-1",
    b"1e999",
    b"NaN",
    b"99999999999",
    b"A0",
    b"ZZZZ1",
    b"e",
    b"s",
    b"d",
    b"&#0;",
    b"\xc2\xb2",
]
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 10**30, 1e308, "", " ", "x", "é\0", "\ud800", "90%", "$", "$[", "(", "a:b"),
    *("{{", "{{}}", "{{input}}", "{{input.0}}", "{{expected.x}}", "${", "${ACERTO_UNSET}", "notes", "add", "always"),
    *([], [[]], [None], [{}], ["x", "x"], [1], {}, {"": None}, {"x": {}}, {"id": []}, {"$ref": "#"}),
]
SUITE = {
    "agent": {"python": "agent.py:answer", "version": "1", "watch": ["*.py"], "cost": "$.cost"},
    "world": {
        "state": {"notes": [{"id": "N1", "text": "a"}]},
        "tools": {
            "add": {"create": "notes", "idempotency": {"retention": 5}, "rules": {"text": {"minLength": 1}}},
            "many": {"batch": "add", "parameters": {"type": "object"}},
            "quote": {"sample": {"days": 3}},
        },
    },
    "expect": [{"contains": "{{word}}", "ignore_case": True, "at": "$.said"}],
    "cases": [
        {
            "id": "one",
            "input": {"word": "ok"},
            "tags": ["t"],
            "pass_rate": 0.5,
            "deliver": 2,
            "samples": {"quote": 1},
            "state": {"notes": {"N2": {"text": "b"}}},
            "faults": [{"call": "add", "fault": "fail", "nth": 2, "times": 1, "status": 500}],
            "expect": [
                {"changes": [{"create": "notes", "with": {"text": "ok"}}], "severity": "normal"},
                {"state": [{"in": "notes", "where": {"text": "ok"}, "count": 1, "has": {"text": "ok"}}]},
                {"calls": [{"tool": "add", "args": {"text": "ok"}, "min": 1, "max": 3}], "ordered": True},
                {"never_calls": ["many"], "tools_used": ["add"], "claims_true": "ok", "max_cost": 1},
                {"schema": {"properties": {"said": {"pattern": "o"}}}, "matches": "o+", "name": "shape"},
                {"similar": "ok", "min": 0.5, "not": True},
            ],
        },
        {"id": "two", "vars": {"word": "ok"}, "messages": ["a", {"say": "b", "expect": {"equals": 1}}]},
        {"id": "three", "vars": {"word": "ok"}, "steps": [{"input": "a", "expect": {"changes": []}}], "expected": 1},
    ],
    "gate": {"pass_rate": "90%", "tags": {"t": 0.5}, "metrics": {"shape": 0.5}, "warn": {"max_p95_seconds": 1}},
    "limits": {"cases": 9, "messages": 9},
    "costs": {"review_minutes": 1, "failure": {"normal": 2}},
}


def spliced(chance, data):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        data = data[:at] + chance.choice([*SPLICES, b"", chance.randbytes(1)]) + data[at + chance.choice([0, 1, 9]) :]
    return data


def with_damaged_xml(chance, data):
    """Damage to the archive itself stops at its checksums, so this reaches what is inside."""
    source, out = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    target = chance.choice([n for n in source.namelist() if re.search("sheet1|content|styles|workbook|shared", n)])
    with zipfile.ZipFile(out, "w") as copied:
        for name in source.namelist():
            xml = source.read(name)
            if name == target:
                value = chance.choice(list(re.finditer(rb'(?<==")[^"]*|(?<=>)[^<>]+', xml)))
                xml = xml[: value.start()] + chance.choice(XML_VALUES) + xml[value.end() :]
            copied.writestr(name, xml)
    return out.getvalue()


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def was_read(suite):
    try:
        return acerto.run(suite).verdict in ("pass", "fail", "inconclusive")
    except (acerto.SuiteError, acerto.UsageError) as error:
        assert str(error).strip()
        return False


TYPED = [ROWS[0], ["a", 3500, datetime.date(2026, 1, 5), 7, 0.25, True]]
TABLES = {
    "csv": lambda: (delimited(ROWS).encode(), spliced),
    "tsv": lambda: (delimited(ROWS, "\t").encode("utf-16"), spliced),
    "xlsx": lambda: (xlsx(TYPED, {"B2": "00000", "E2": "0%"}), with_damaged_xml),
    "ods": lambda: (ods(ROWS), with_damaged_xml),
}


@pytest.mark.parametrize("suffix", TABLES)
def test_a_damaged_table_is_read_or_explained(project, suffix):
    (sound, damage), read = TABLES[suffix](), set()
    for seed in range(60 * DEPTH):
        project.write(f"cases.{suffix}", damage(random.Random(seed), sound))
        read.add(was_read({"agent": {"python": str}, "cases": f"cases.{suffix}", "columns": COLUMNS}))
    assert read == {True, False}


def test_a_suite_with_a_strange_value_runs_or_is_explained(project):
    project.write(
        "agent.py",
        """
        def answer(_, ctx):
            ctx.call("add", text="ok", idempotency_key=ctx.event_id)
            return {"said": "ok", "cost": 0}
        """,
    )
    assert was_read(SUITE)
    read = set()
    for seed in range(200 * DEPTH):
        chance, suite = random.Random(seed), copy.deepcopy(SUITE)
        holder, key = chance.choice(list(places(suite)))
        if chance.random() < 0.1:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
        read.add(was_read(suite))
    assert read == {True, False}
