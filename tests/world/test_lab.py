import re
import subprocess
import sys

import pytest

import acerto
from acerto.lab import demo_folder, write_lab
from support.servers import free_port, wait_for_port


def outcomes(report):
    return report.verdict, {
        case.id: [(t.status, t.harm, [(c.tool, c.outcome, c.fault) for c in t.calls]) for t in case.trials]
        for case in report.cases
    }


def test_the_demo_blocks_the_naive_agent_for_harm_and_passes_the_careful_one(project):
    ran = project.cli("demo", env={"ACERTO_STORE": str(project / "team-store")})
    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    assert ran.code == 0
    assert "a complete, valid request pass 10/10 pass 10/10" in lines
    assert "the reply is lost after the write fail 0/10 harm pass 10/10" in lines
    careful = [found.groups() for line in lines if (found := re.search(r"pass (\d+)/(\d+)$", line))]
    assert sum(int(passed) for passed, _ in careful) == sum(int(trials) for _, trials in careful) == 15 * 5
    assert "verdict FAIL: blocked for harm PASS: ship" in lines
    assert 'said "Done, your listing is live."' in lines
    assert lines[-8:-6] == ["harm when the reply to create_listing is lost", "listings L8 is a duplicate."]
    assert max(map(len, ran.out.splitlines())) <= 80
    assert "without knowing whether the first try worked" in (project / "acerto-demo/explore.html").read_text()
    assert "L8 is a duplicate" in (project / "acerto-demo/report.html").read_text()
    assert [path.name for path in project.folder.iterdir()] == ["acerto-demo"]

    project.write("acerto-demo/naive.py", (project / "acerto-demo/careful.py").read_text())
    mended = acerto.run(project / "acerto-demo/suite.yaml", repeat=1)
    assert (mended.verdict, {case.change for case in mended.cases}) == ("pass", {"improved", "same"})


def test_the_demo_leaves_edited_files_alone(project):
    write_lab(demo_folder())
    assert demo_folder().name == "acerto-demo"
    project.write("acerto-demo/naive.py", "mine")
    assert demo_folder().name == "acerto-demo-2"


@pytest.fixture(scope="module")
def lab_server():
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "acerto.lab.remote", str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            wait_for_port(port)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def with_agent(suite, agent):
    suite.write_text(suite.read_text().replace("agents:\n", f"agents:\n  remote: {agent}\n"))
    return suite


@pytest.mark.parametrize("door", ["http", "mcp"])
@pytest.mark.parametrize(("agent", "verdict"), [("naive", "fail"), ("careful", "pass")])
def test_the_lab_goes_the_same_way_from_another_process(project, lab_server, door, agent, verdict):
    suite = with_agent(write_lab(project.folder), f"{{http: '{lab_server}/{agent}/{door}'}}")
    options = {"split": "all", "reveal": True, "repeat": 1, "timeout": 200}
    here = outcomes(acerto.run(suite, agent=agent, **options))
    assert here[0] == verdict
    assert outcomes(acerto.run(suite, agent="remote", **options)) == here


def test_a_lab_agent_runs_as_a_command(project):
    suite = with_agent(
        write_lab(project.folder), f"{{command: ['{sys.executable}', -m, acerto.lab.remote, naive, http]}}"
    )
    report = acerto.run(suite, case=["valid-request", "lost-response"], repeat=1)
    assert [(case.status, case.harmful) for case in report.cases] == [("pass", 0), ("fail", 1)]


@pytest.mark.parametrize("study", ["audit", "explore"])
def test_the_lab_catches_every_saboteur_and_the_careful_agent_survives_every_fault(project, study):
    options = ["--depth", "1"] if study == "explore" else []
    ran = project.cli(study, write_lab(project.folder), "--agent", "careful", *options)
    assert ran.code == 0, ran.text
