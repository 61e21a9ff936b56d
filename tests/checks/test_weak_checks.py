"""Checks that can hardly fail are pointed out, and sound ones are not."""

import pytest

import acerto

pytestmark = pytest.mark.usefixtures("project")
NOT = {"not": True}


def warnings_of(*checks):
    report = acerto.run({"agent": {"python": str}, "cases": [{"input": "x", "expect": list(checks)}]})
    return " ".join(report.warnings)


@pytest.mark.parametrize(
    ("check", "warning"),
    [
        ({"equals": "", **NOT}, "only that there is an output"),
        ({"contains": ["x", " "]}, "every output contains empty text"),
        ({"matches": ".+"}, "matches almost anything"),
        ({"similar": "x", "min": 0.1}, "too low"),
        ({"schema": {}}, "allows almost any output"),
        ({"schema": {"type": "object"}}, "allows almost any output"),
        ({"schema": {"type": "object", "properties": {"a": {"minLenght": 3}}}}, "Did you mean `minLength`?"),
        ({"schema": {"type": "array", "items": {"format": "iban"}}}, "`format: iban`, which is not checked"),
        ({"equals": ""}, "weak"),
        ({"equals": "y", **NOT}, "weak"),
        ({"max_seconds": 9}, "weak"),
        ({"equals": "x", "severity": "minor"}, "can't fail"),
    ],
)
def test_a_weak_check_is_pointed_out(check, warning):
    assert warning in warnings_of(check)


@pytest.mark.parametrize(
    "check",
    [
        {"equals": "x"},
        {"matches": r"\d"},
        {"matches": ".+", **NOT},
        {"similar": "x", "min": 0.2},
        {"schema": {"type": "array"}},
        {"schema": {"required": ["a"], "type": "object", "properties": {"minLenght": {"format": "date"}}}},
        {"schema": {"$schema": "http://json-schema.org/draft-04/schema#", "type": "array", "items": [{"minimum": 1}]}},
    ],
)
def test_a_sound_check_is_left_alone(check):
    assert warnings_of({"contains": "x"}, check) == ""
