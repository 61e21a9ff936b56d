import os
import pty
import subprocess
import sys

import pytest

import acerto
from support.project import REPO


@pytest.mark.parametrize(
    ("variant", "code", "told"),
    [([], 0, "PASS"), (["--broken"], 1, "Critical case missing-customer-name"), (["--down"], 3, "INCONCLUSIVE")],
)
def test_the_triage_example_through_its_real_webhook(project, variant, code, told):
    command = [sys.executable, REPO / "examples/order-triage/gate.py", *variant, "--store", "store"]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (ran.returncode, told in ran.stdout) == (code, True), ran.stdout + ran.stderr


def test_init_writes_a_starter_that_passes_and_overwrites_nothing(project):
    project.write("new/agent.py", "mine")
    assert project.cli("init", "new").code == 0
    assert project.cli("init", "new").code == 2
    assert (project / "new/agent.py").read_text() == "mine"
    assert project.cli("check", "new/suite.yaml", "--strict").code == 0
    ran = project.cli("run", "new/suite.yaml", "--json", "-")
    assert (ran.code, ran.err.splitlines()[0]) == (0, "Running 4 trials.")
    assert ran.json["run"] in project.cli("runs", "new/suite.yaml").out
    assert project.cli("show", "new/suite.yaml", ran.json["run"], "--json", "-").json == ran.json


def test_check_flags_what_can_hardly_fail_and_calls_nothing(project):
    project.write("agent.py", "open('imported', 'w')\ndef f(x): ...\n")
    weak = [
        'contains: ""',
        'matches: ".*"',
        'matches: ".+"',
        "schema: {}",
        'equals: "", not: true',
        "never_calls: [refund]",
    ]
    cases = "".join(f"  - {{input: a, expect: {{{check}}}}}\n" for check in [*weak, "contains: refund"])
    project.write("suite.yaml", "agent: {python: agent.py:f}\ncases:\n" + cases)
    ran = project.cli("check", "suite.yaml")
    assert ran.code == 0
    assert [line.split()[1] for line in ran.out.splitlines()[:-1]] == [f"suite.yaml:{n}:" for n in range(3, 9)]
    assert sorted(file.name for file in project.folder.iterdir()) == ["agent.py", "suite.yaml"]


@pytest.mark.parametrize(
    "words",
    [
        ["run"],
        ["rnu", "x"],
        ["run", "absent.yaml"],
        ["run", "suite.yaml", "--repeat", "0"],
        ["run", "suite.yaml", "--json", "-", "--csv", "-"],
        ["show", "suite.yaml"],
    ],
)
def test_bad_usage_is_exit_2_and_prints_nothing_on_stdout(project, words):
    project.write("suite.yaml", {"agent": {"recorded": "input"}, "cases": [{"input": "a", "expected": "a"}]})
    ran = project.cli(*words)
    assert (ran.code, ran.out, bool(ran.err)) == (2, "", True)


def test_a_crash_of_acerto_itself_is_neither_0_nor_1(project):
    project.write("agent.py", "from acerto.store import trials\ntrials.insert = None\ndef f(x): return x\n")
    project.write("suite.yaml", {"agent": {"python": "agent.py:f"}, "cases": [{"input": "a", "expected": "a"}]})
    ran = project.cli("run", "suite.yaml")
    assert (ran.code, ran.out) == (4, "")
    assert "no verdict" in ran.err


def test_help_has_examples_and_version_is_the_packages(project):
    assert "acerto run my-agent/suite.yaml" in project.cli("--help").out
    assert project.cli("--version").out == f"acerto {acerto.__version__}\n"


def test_a_terminal_gets_a_bar_with_running_counts(project):
    project.write(
        "suite.yaml", {"agent": {"recorded": "input"}, "cases": [{"input": "a", "expected": "a"}], "repeat": 3}
    )
    ours, theirs = pty.openpty()
    with project.start("run", "suite.yaml", stderr=theirs, env={"CI": "", "TERM": "xterm"}) as process:
        process.communicate()
    drawn = os.read(ours, 100_000).decode()
    os.close(ours), os.close(theirs)
    assert "3/3" in drawn and "3 passed, 0 failed" in drawn


def test_filters_choose_cases_and_one_that_matches_nothing_fails(project):
    cases = [{"id": id, "tags": [id[0]], "input": "a", "expected": "a"} for id in ("a1", "a2", "b1")]
    project.write("suite.yaml", {"agent": {"recorded": "input"}, "cases": cases})
    assert [case.id for case in project.run(tag="a").cases] == ["a1", "a2"]
    assert [case.id for case in project.run(case=["b1", "*2"]).cases] == ["a2", "b1"]
    assert project.run(tag="none").verdict == project.run(case="none").verdict == "fail"
    with pytest.raises(acerto.UsageError, match="`typo`"):
        project.run(case=["a1", "typo"])
    with pytest.raises(acerto.UsageError, match="Did you mean `repeat`"):
        project.run(repaet=2)
