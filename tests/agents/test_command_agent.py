import sys

import psutil
import pytest

import acerto
from support.servers import wait_until


def first_trial(project, source, case, *arguments, **suite):
    project.write("sub/agent.py", source)
    project.write(
        "sub/suite.yaml", {"agent": {"command": [sys.executable, "agent.py", *arguments]}, "cases": [case], **suite}
    )
    return acerto.run(project / "sub/suite.yaml").cases[0].trials[0]


def test_it_gets_json_on_stdin_in_the_suites_folder_with_no_shell(project):
    source = """
        import json, os, sys
        told = [os.environ["ACERTO_EVALUATING"], bool(os.environ["ACERTO_TRIAL"]), bool(os.environ["ACERTO_EVENT"])]
        print("noise", file=sys.stderr)
        print(json.dumps([json.load(sys.stdin)["input"], sys.argv[1], os.path.basename(os.getcwd()), *told]))
    """
    wanted = ["你好 $(id)", "$HOME; *", "sub", "true", True, True]
    assert first_trial(project, source, {"input": wanted[0], "expected": wanted}, wanted[1]).status == "pass"


def test_text_is_an_answer_even_where_stdin_is_never_read(project):
    assert first_trial(project, "print('plain text')", {"input": "x" * 500_000, "expected": "x"}).output == "plain text"


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("print('a'); raise SystemExit('no key')", "exited with 1. no key"),
        ("while True: print('x' * 99999)", "over the limit"),
    ],
)
def test_a_failing_or_endless_command_is_an_error(project, source, told):
    trial = first_trial(project, source, {"input": "a", "expected": "a"})
    assert trial.status == "error"
    assert told in trial.error


def test_a_timed_out_commands_children_end_with_it(project):
    source = """
        import subprocess, time
        children = [subprocess.Popen(["sleep", "600"], start_new_session=apart) for apart in (False, True)]
        open("pids", "w").write(" ".join(str(child.pid) for child in children))
        time.sleep(600)
    """
    assert "timeout" in first_trial(project, source, {"input": "a", "expected": "a"}, timeout=4).error

    def ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    pids = [int(pid) for pid in (project / "sub/pids").read_text().split()]
    assert len(pids) == 2
    wait_until(lambda: all(map(ended, pids)), 20, "the children to end")


def test_a_missing_program_is_bad_usage(project):
    with pytest.raises(acerto.UsageError, match="was not found"):
        project.run({"agent": {"command": ["no-such-program"]}, "cases": [{"input": "a", "expected": "a"}]})
