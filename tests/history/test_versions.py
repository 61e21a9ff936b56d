"""What makes a version, and what else a run records."""

import shutil
import subprocess

import pytest

from acerto import UsageError
from support.history import SETTINGS, noted
from support.programs import program
from support.scripted_model import ScriptedModel

TOOLS = {"tools": {"quote": {"sample": {"days": 3}}}}


@pytest.mark.parametrize(
    "edit",
    [
        lambda team: team.answers(a="no"),
        lambda team: team.project.write("agent.py", (team.project / "agent.py").read_text() + "# Tuned.\n"),
        lambda team: team.suite(agent=SETTINGS | {"version": "2"}),
        lambda team: team.suite(world=TOOLS),
    ],
    ids=["watched file", "python file", "label", "tools"],
)
def test_an_edit_of_the_agent_is_a_new_version(team, edit):
    first = team.run()
    edit(team)
    second = team.run()
    assert second.version != first.version
    assert second.baseline == first.run
    assert second.diffs


def test_cases_gate_and_folder_are_no_part_of_the_version(team, tmp_path_factory):
    first = team.run()
    team.suite("xy", gate={"pass_rate": 1}, repeat=2, agent=dict(reversed(SETTINGS.items())))
    team.project.folder = shutil.copytree(team.project.folder, tmp_path_factory.mktemp("other") / "copy")
    second = team.run()
    assert (second.version, second.baseline) == (first.version, None)
    assert second.setup.cases != first.setup.cases


def test_a_prompt_agent_records_its_prompt_model_and_judge_and_no_key(team, serve):
    model = ScriptedModel(["ok"]).settings(serve) | {"api_key": "sk-typed-into-the-suite"}
    team.project.write("prompt.md", "Be kind.\nRefunds end at 30 days.\n")
    team.suite("a", agent={"prompt": "prompt.md", **model}, judge=model, timeout=50, retries=2)
    team.run()
    team.project.write("prompt.md", "Be kind.\n")
    team.suite("a", agent={"prompt": "prompt.md", **model, "temperature": 0.5}, judge=model, timeout=50, retries=2)
    report = team.run()
    diffs = {diff.name: diff.text for diff in report.diffs}
    assert "-Refunds end at 30 days." in diffs["prompt.md"]
    assert "+temperature: 0.5" in diffs["settings"]
    assert (report.setup.judge["model"], report.setup.timeout, report.setup.retries) == (model["model"], 50, 2)
    assert not any(b"sk-typed" in file.read_bytes() for file in (team.project / ".acerto").iterdir())


def test_a_watched_env_file_changes_the_version_and_is_never_stored(team):
    team.suite(agent=SETTINGS | {"watch": [".env"]})
    team.project.write(".env", "REGION=first-hidden-value")
    team.run()
    team.project.write(".env", "REGION=second-hidden-value")
    assert [diff.name for diff in team.run().diffs] == [".env"]
    assert not any(b"hidden-value" in file.read_bytes() for file in (team.project / ".acerto").iterdir())


def test_a_watch_that_matches_nothing_is_refused(team):
    team.suite(agent=SETTINGS | {"watch": "promts/*.md"})
    with pytest.raises(UsageError, match="matches no file"):
        team.run()


def test_the_commit_is_recorded_from_a_loose_packed_or_detached_head_and_a_worktree(team, tmp_path_factory):
    def git(*words):
        who = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.run([program("git"), *who, *words], check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    assert team.run().setup.commit is None
    git("add", "agent.py", "answers.json", "mood.json", "suite.yaml")
    for step in (["commit", "-m", "first"], ["pack-refs", "--all"], ["checkout", "--detach"]):
        git(*step)
        assert team.run().setup.commit == git("rev-parse", "HEAD")
    team.project.folder = tmp_path_factory.mktemp("tree")
    git("worktree", "add", "-b", "other", str(team.project.folder))
    assert team.run().setup.commit == git("rev-parse", "HEAD")


def test_an_http_agent_with_no_version_gets_a_hint_and_then_a_warning(team, serve):
    async def handler(_):
        return "ok"

    url, advice = serve(handler), "Set its `version` or `watch`"
    team.suite(agent={"http": url})
    first, second = team.run(), team.run()
    assert noted(first.hints, advice)
    assert (noted(first.warnings, advice), noted(second.warnings, advice)) == (False, True)
    labelled = team.run(agent_version="2")
    assert not noted(labelled.hints + labelled.warnings, advice)
    assert labelled.baseline == second.run
