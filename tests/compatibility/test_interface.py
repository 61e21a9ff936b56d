"""A program written against a release keeps working in every later one."""

from compatibility.interface import current, released


def test_nothing_that_was_released_is_gone():
    assert sorted(released() - current()) == []


def test_whatever_is_public_is_on_record():
    assert sorted(current() - released()) == [], "If these are meant to stay, run tests/compatibility/interface.py"
