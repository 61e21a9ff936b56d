import json
import signal

from support.programs import running
from support.project import ACERTO
from support.servers import wait_until

SUITE = "agent: {python: agent.py:agent, watch: [parts]}\ncases: cases.csv\n"


def test_each_save_runs_todays_files_and_a_mistake_does_not_end_it(project):
    project.write("suite.yaml", SUITE)
    project.write("cases.csv", "input,expected\nhi,yes\n")
    project.write("agent.py", "from parts import word\ndef agent(input): return word.WORD\n")
    project.write("parts/word.py", "WORD = 'yes'\n")
    log = project / "log.txt"

    def after(name, content):
        runs = log.read_text().count("Watching")
        project.write(name, content)
        wait_until(lambda: log.read_text().count("Watching") > runs)
        return log.read_text().rpartition("changed.")[2]

    with running([*ACERTO, "run", "suite.yaml", "--watch", "--json", "out.json"], log) as watcher:
        wait_until(lambda: "Watching" in log.read_text())
        assert "PASS" in log.read_text()
        assert "FAIL" in after("parts/word.py", "WORD = 'no'\n")
        assert "cases.csv" in after("cases.csv", 'input,expected\n"hi,no\n')
        assert "FAIL" in after("cases.csv", "input,expected\nhi,maybe\n")
        watcher.send_signal(signal.SIGINT)
        assert watcher.wait(90) == 1
    assert log.read_text().count("Watching") == 4
    assert json.loads((project / "out.json").read_text())["cases"][0]["expected"] == "maybe"


def test_an_agent_that_writes_to_a_watched_file_is_not_run_without_end(project):
    project.write("suite.yaml", SUITE)
    project.write("cases.csv", "input,expected\nhi,1\n")
    project.write("agent.py", "def agent(input): return open('parts/notes', 'a').write('x')\n")
    project.write("parts/notes", "")
    with running([*ACERTO, "run", "suite.yaml", "--watch"], project / "log.txt") as watcher:
        wait_until(lambda: "Does the agent write to it?" in (project / "log.txt").read_text(), 200)
        watcher.terminate()
        assert watcher.wait(90) == 0
    assert (project / "parts/notes").read_text() == "xxx"
