import pytest

from support.history import Team


@pytest.fixture
def team(project, monkeypatch):
    return Team(project, monkeypatch)
