"""The steps of action.yml and of the GitLab job, run by bash against stand-ins for the two APIs."""

import io
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from aiohttp import web

import acerto
from support.programs import program
from support.project import REPO
from support.scripted_model import ScriptedModel

ACTION = yaml.safe_load((REPO / "action.yml").read_text())
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
SUITE = """
    agent: {python: agent.py:agent}
    gate: {pass_rate: 0.3, no_worse: true}
    cases:
      - {id: kept, input: a, expected: a}
      - {id: "inline, 100%", input: b, expected: b}
      - rows.csv
"""
WORSE = "def agent(input):\n    print('::error::from the agent')\n    return 'a'\n"


@pytest.fixture
def main_report(project):
    """The report of the main branch, where all passed."""
    project.write("evals/suite.yaml", SUITE)
    project.write("evals/rows.csv", "id,input,expected\nfine,a,a\nrow,c,c\n")
    project.write("evals/agent.py", "def agent(input): return input\n")
    acerto.run("evals/suite.yaml", store="elsewhere", json="main.json")
    project.write("evals/agent.py", WORSE)
    return (project / "main.json").read_text()


def artifact(id, branch="main", repository=1, expired=False):
    run = {"id": id, "repository_id": 1, "head_repository_id": repository, "head_branch": branch}
    return {"id": id, "expired": expired, "created_at": f"2026-01-{id:02}T00:00:00Z", "workflow_run": run}


def run_step(project, name, api="", **given):
    [step] = [step for step in ACTION["runs"]["steps"] if step["name"] == name]
    inputs = {key: about.get("default") for key, about in ACTION["inputs"].items()}
    inputs |= {"suite": "evals/suite.yaml", "baseline-branch": "main", "token": "t0ken", **given}
    env = {key: re.sub(r"\$\{\{ inputs\.(\S+) }}", lambda m: inputs[m[1]], text) for key, text in step["env"].items()}
    files = {name: project.write(name, "") for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    env |= {"PATH": given.get("PATH", PATH), "GITHUB_API_URL": api, "GITHUB_REPOSITORY": "shop/agent", **files}
    env |= {
        "GITHUB_RUN_ID": "9",
        "GITHUB_ACTION_PATH": REPO,
        "GITHUB_WORKSPACE": project.folder,
        "RUNNER_TEMP": project.folder,
    }
    ran = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=env, capture_output=True, text=True)
    assert not ran.stderr
    obeyed = re.sub(r"(?s)::stop-commands::(\w+)\n.*\n::\1::\n", "", ran.stdout)
    outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
    return SimpleNamespace(code=ran.returncode, log=ran.stdout, commands=obeyed.splitlines(), outputs=outputs)


def test_a_case_that_is_worse_than_on_main_fails_the_job_on_its_line(project, serve, main_report):
    async def storage(request):
        assert "Authorization" not in request.headers
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as files:
            files.writestr("report.json", main_report)
        return web.Response(body=packed.getvalue())

    async def api(request):
        assert request.headers["Authorization"] == "Bearer t0ken"
        if request.path == "/repos/shop/agent/actions/artifacts/2/zip":
            raise web.HTTPFound(elsewhere)
        assert request.path == "/repos/shop/agent/actions/artifacts"
        assert request.query["name"] == "acerto-evals-suite.yaml"
        unfit = [artifact(9), artifact(5, "topic"), artifact(4, repository=2), artifact(3, expired=True)]
        return {"artifacts": [*unfit, artifact(1), artifact(2)]}

    elsewhere = serve(storage)
    ran = run_step(project, "Run the suite", serve(api), args="--agent-version 'a b; $(id)'")
    assert (ran.code, ran.outputs["verdict"]) == (1, "fail")
    assert [command.split("::")[1] for command in ran.commands] == [
        "error title=FAIL%3A suite",
        "error file=evals/suite.yaml,line=5,title=inline%2C 100%25%3A worse",
        "error file=evals/rows.csv,line=3,title=row%3A worse",
    ]
    assert "::error::from the agent" in ran.log
    assert "a b; $(id)" in ran.log
    assert "FAIL" in (project / "GITHUB_STEP_SUMMARY").read_text()
    assert "<html" in Path(ran.outputs["reports"], "report.html").read_text()


def test_with_no_report_on_main_it_says_so_and_tolerated_failures_are_warnings(project, serve, main_report):
    async def api(request):
        return {"artifacts": []}

    ran = run_step(project, "Run the suite", serve(api))
    levels = [command.split()[0] for command in ran.commands]
    assert (ran.code, levels) == (0, ["::notice", "::notice", "::warning", "::warning"])
    assert "`no_worse` had nothing to compare with" in ran.commands[1]


@pytest.mark.parametrize(
    ("agent", "code", "verdict"),
    [
        ("def agent(input): raise OSError('down')", 3, "inconclusive"),
        ("import atexit, posix\natexit.register(posix._exit, 0)\ndef agent(input): return 'no'", 1, "fail"),
        ("import posix\ndef agent(input): posix._exit(0)", 4, None),
    ],
)
def test_only_a_pass_is_a_green_job(project, agent, code, verdict):
    project.write("evals/suite.yaml", "agent: {python: agent.py:agent}\ncases: [{input: a, expected: a}]")
    project.write("evals/agent.py", agent)
    ran = run_step(project, "Run the suite", args="--shard=1/1", **{"baseline-branch": "none"})
    assert (ran.code, ran.outputs.get("verdict")) == (code, verdict)
    assert ran.outputs.get("name") == (verdict and "acerto-evals-suite.yaml-1-1")


def test_a_baseline_that_cannot_be_fetched_or_a_missing_suite_is_never_green(project, serve):
    async def api(request):
        return web.Response(status=403)

    refused = run_step(project, "Run the suite", serve(api))
    assert (refused.code, refused.outputs) == (2, {})
    assert "actions: read" in refused.commands[0]
    missing = run_step(project, "Run the suite", **{"baseline-branch": "none"})
    assert (missing.code, missing.outputs) == (2, {})
    unread = run_step(project, "Run the suite", args="--tag 'open")
    assert (unread.code, "`args` can't be read" in unread.log) == (2, True)


@pytest.mark.parametrize(("extras", "suffix"), [("", ""), ("anthropic,postgres", "[anthropic,postgres]")])
def test_the_install_step_names_the_actions_own_checkout(project, extras, suffix):
    project.write("bin/python", '#!/bin/sh\necho "$@"\n').chmod(0o755)
    ran = run_step(project, "Install acerto", extras=extras, PATH=f"{project / 'bin'}{os.pathsep}{PATH}")
    assert ran.log == f"-m pip install --quiet {REPO}{suffix}\n"


def test_actionlint_accepts_the_action_its_steps_and_the_example(project):
    subprocess.run([program("git"), "init", "-q"], check=True)
    shutil.copy(REPO / "action.yml", project.folder)
    example = (REPO / "examples/pull-request/github.yml").read_text()
    project.write(".github/workflows/example.yml", example.replace("OWNER/acerto@main", "./"))
    # actionlint reads an action's inputs, and not its steps, so they are given to it as a workflow too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    project.write(".github/workflows/steps.yml", {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})
    ran = subprocess.run([program("actionlint", "ACERTO_TEST_ACTIONLINT")], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout + ran.stderr) == (0, "")


@pytest.mark.parametrize(("status", "code"), [(200, 1), (404, 0), (401, 2)])
def test_the_gitlab_job_compares_with_the_default_branch(project, serve, main_report, status, code):
    async def api(request):
        assert request.path == "/projects/7/jobs/artifacts/main/raw/report.json"
        return web.Response(status=status, text=main_report)

    program("curl")
    job = yaml.safe_load((REPO / "examples/pull-request/gitlab.yml").read_text())["acerto"]
    env = {"PATH": PATH, "CI_API_V4_URL": serve(api), "CI_PROJECT_ID": "7", "CI_DEFAULT_BRANCH": "main"}
    assert subprocess.run(["bash", "-ec", "\n".join(job["script"])], env=env).returncode == code
    kept = [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]]
    assert all((project / name).exists() for name in kept) == (code != 2)


def test_a_replay_needs_no_key_and_is_kept_apart_from_live_reports(project, serve):
    project.write("evals/prompt.md", "Be brief.")
    agent = {"prompt": "prompt.md", **ScriptedModel(["Hi"]).settings(serve)}
    suite = {"agent": agent, "cases": [{"input": "Hello", "expected": "Hi"}]}
    project.write("evals/suite.yaml", suite)
    project.cli("run", "evals/suite.yaml", "--record", "evals/recorded replies")
    project.write("evals/suite.yaml", suite | {"agent": agent | {"base_url": "${UNSET}", "api_key": "${UNSET}"}})
    ran = run_step(project, "Run the suite", replay="evals/recorded replies", **{"baseline-branch": "none"})
    assert (ran.code, ran.outputs["name"]) == (0, "acerto-evals-suite.yaml-replay")
