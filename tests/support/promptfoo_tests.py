"""Assertions, each with an output and whether promptfoo passes it. benchmarks/promptfoo_import.py asks it."""

import json

OUTCOMES = [
    ({"type": "equals", "value": "yes"}, {"yes": True, "Yes": False, "yes!": False}),
    ({"type": "equals", "value": 7}, {"7": True, "17": False}),
    ({"type": "equals", "value": {"a": 1}}, {'{"a": 1}': True, '{"a": 2}': False}),
    ({"type": "not-equals", "value": "1.5"}, {"1.5": False, "1x5": True}),
    ({"type": "contains", "value": "{{word}}"}, {"a refund": True, "a Refund": False}),
    ({"type": "icontains", "value": "AÑO"}, {"el año": True, "el mes": False}),
    ({"type": "not-icontains", "value": "sorry"}, {"SORRY": False, "fine": True}),
    ({"type": "contains-all", "value": ["a", "b"]}, {"a b": True, "a": False}),
    ({"type": "not-contains-all", "value": ["a", "b"]}, {"b\na": False, "a": True}),
    ({"type": "contains-any", "value": ["a.c", "(x"]}, {"(x": True, "abc": False}),
    ({"type": "not-icontains-any", "value": "one, two"}, {"TWO": False, "three": True}),
    ({"type": "starts-with", "value": "$5"}, {"$5 off": True, "off\n$5": False}),
    ({"type": "regex", "value": r"\d{3}-\d{2}"}, {"no. 123-45": True, "12-345": False}),
    ({"type": "regex", "value": r"^\w+$"}, {"ano": True, "año": False}),
    ({"type": "regex", "value": r"^[$]\$ok$", "transform": "JSON.parse(output)[0]"}, {r'["$$ok\n"]': False}),
    ({"type": "not-regex", "value": r"\bcaf\b"}, {"café": False, "cafe": True}),
    ({"type": "not-starts-with", "value": "No"}, {"No way": False, "Yes. No": True}),
    ({"type": "icontains-all", "value": "A, b"}, {"a B": True, "a": False}),
    ({"type": "levenshtein", "value": "kitten", "threshold": 2}, {"sittin": True, "sitting": False, "kitten!!": True}),
    ({"type": "is-json"}, {"[1]": True, "{a": False}),
    ({"type": "is-json", "value": {"required": ["id"]}}, {'{"id": 1}': True, "{}": False, "text": False}),
    (
        {"type": "equals", "value": "b", "transform": "JSON.parse(output).a[1]"},
        {'{"a": ["a", "b"]}': True, '{"a": ["b", "c"]}': False},
    ),
    ({"type": "assert-set", "assert": [{"type": "contains", "value": "a"}]}, {"a": True, "b": False}),
    ({"type": "contains", "value": "z", "weight": 0}, {"a": True}),
]
TESTS = [
    {"vars": {"text": output, "word": "refund"}, "assert": [assertion]}
    for assertion, outputs in OUTCOMES
    for output in outputs
]
CELLS = (
    'text,__expected\nok,ok\nok,Note: ok\nab,"contains-all: a,b"\nab,not-contains: a\n007,007\nab,levenshtein(1):abc\n'
)
PASSES = [passes for _, outputs in OUTCOMES for passes in outputs.values()] + [True, False, True, False, True, True]


def write_config(folder):
    (folder / "cells.csv").write_text(CELLS)
    config = {"prompts": ["{{text}}"], "providers": ["echo"], "tests": [*TESTS, "file://cells.csv"]}
    (folder / "promptfooconfig.json").write_text(json.dumps(config))
    return folder / "promptfooconfig.json"
