"""What users stored with a release opens, whole, in every later one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from acerto.store.migrations import MIGRATIONS
from support.scripted_model import ScriptedModel, verdict
from support.workbench import serving_folder

FIXTURES = sorted(Path(__file__).parent.glob("format-*"))
# Advice may be put in better words.
WORDING = {"reasons", "warnings", "hints"}


@pytest.fixture(params=FIXTURES, ids=lambda folder: folder.name)
def judge(request, project, serve, monkeypatch):
    """Lays the fixture out in the project's folder, and gives its scripted judge."""
    shutil.copytree(request.param, project.folder, dirs_exist_ok=True)
    (project / ".acerto").mkdir()
    with closing(sqlite3.connect(project / ".acerto/store.db")) as store:
        store.executescript((project / "store.sql").read_text(encoding="utf-8"))
    monkeypatch.setenv("JUDGE_URL", (model := ScriptedModel([verdict(True)])).settings(serve)["base_url"])
    return model


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def as_released(now, then):
    """Today's value, without the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: then[key] if key in WORDING else as_released(now[key], then[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return [as_released(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_every_format_has_a_fixture():
    assert {int(folder.name.split("-")[1]) for folder in FIXTURES} == set(range(1, len(MIGRATIONS) + 1))


def test_runs_traces_and_the_switch_read_as_they_did(project, judge):
    answers = read(project / "answers.json")
    with serving_folder(project.folder) as client:
        assert as_released({path: client.get(path).json for path in answers}, answers) == answers
        assert "does_nothing" in client.get("/suites/shop/audit").text


def test_its_evidence_labels_and_versions_can_still_be_used(project, judge):
    report = read(project / "report.json")
    regraded = project.cli("regrade", "suite.yaml", "--json", "-").json
    assert [case["status"] for case in regraded["cases"]] == ["fail", "pass", "error"]
    assert project.cli("calibrate", "suite.yaml").code == 0
    assert "The agent says that it has finished" in judge.asked[-1].text
    assert project.cli("restore", "suite.yaml", report["baseline_version"]).code == 0
    assert "KEEPS_A_KEY = True" in (project / "agent.py").read_text()


def test_its_json_report_is_a_baseline_with_no_store(project, judge):
    shutil.rmtree(project / ".acerto")
    project.write("agent.py", (project / "agent.py").read_text().replace("KEY = False", "KEY = True"))
    assert [case.change for case in project.run(baseline="report.json").cases] == ["improved", "same", "unknown"]


@pytest.mark.parametrize(
    "judge", [f for f in FIXTURES if (f / "recordings").is_dir()], indirect=True, ids=lambda f: f.name
)
def test_its_recordings_replay_and_its_exploration_opens(project, judge):
    with serving_folder(project.folder) as client:
        assert "duplicate" in client.get("/suites/shop/explore").text
    replayed = project.cli("run", "suite.yaml", "--replay", "recordings", "--no-cache", "--json", "-").json
    assert ([case["status"] for case in replayed["cases"]], judge.asked) == (["fail", "pass", "error"], [])
