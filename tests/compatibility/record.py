"""Record a release's fixture: `PYTHONPATH=tests python tests/compatibility/record.py format-N-release-X.Y`.

The folder holds a suite and its agent. This adds a store that has been put to every use, as SQL, a JSON report,
recordings, and what the API said of that store. A released fixture is never recorded again.
"""

import json
import os
import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from support.monitored import Monitored, agent_span, trace_id, traces
from support.project import Project
from support.scripted_model import ScriptedModel, verdict
from support.servers import serving
from support.workbench import serving_folder

API = "/api/suites/shop"


def use(project):
    """Two versions, studies, a label, a calibration and production traffic. Returns what the API says of them."""
    agent = (project / "agent.py").read_text()
    project.write("agent.py", agent.replace("KEY = False", "KEY = True"))
    first = project.cli("run", "suite.yaml", "--split", "all", "--json", "-").json
    project.write("agent.py", agent)
    assert project.cli("run", "suite.yaml", "--json", "report.json", "--record", "recordings").code == 1
    second = json.loads((project / "report.json").read_text())
    assert project.cli("audit", "suite.yaml").code in (0, 1, 3)
    # Without its own fault the case passes, and so can be explored.
    suite = (project / "suite.yaml").read_text()
    project.write("suite.yaml", re.sub(r" +faults: .*\n", "", suite))
    assert project.cli("explore", "suite.yaml").code == 1
    project.write("suite.yaml", suite)
    with serving_folder(project.folder) as client:
        judged = second["cases"][1]["trials"][0]
        label = {"check": [check["name"] for check in judged["checks"]].index("means"), "agree": True}
        assert client.post(f"{API}/trials/{judged['id']}/label", label).status == 200, judged
        assert project.cli("calibrate", "suite.yaml").code == 0
        monitored, posted = Monitored(client), traces(2, "Done") + traces(1, "No")
        monitored.export(agent_span("Done"))
        assert monitored.send(posted)["switch"]["state"] == "stopped"
        paths = [f"{API}/runs", f"{API}/switch", f"{API}/traces/{trace_id(1)}"]
        paths += [f"{API}/traces/{trace['id']}" for trace in posted]
        paths += [f"{API}/runs/{run['run']}/report/json" for run in (first, second)]
        return {path: client.get(path).json for path in paths}


if __name__ == "__main__":
    fixture = Path(__file__).with_name(sys.argv[1])
    if (fixture / "store.sql").exists():
        sys.exit(f"{fixture.name} is already recorded.")
    with tempfile.TemporaryDirectory() as folder, serving(ScriptedModel([verdict(True)]).handle) as judge:
        os.environ["JUDGE_URL"] = f"{judge}/v1"
        shutil.copytree(fixture, folder, dirs_exist_ok=True)
        answers = use(project := Project(Path(folder)))
        with closing(sqlite3.connect(project / ".acerto/store.db")) as store:
            (fixture / "store.sql").write_text("\n".join(store.iterdump()) + "\n", encoding="utf-8")
        shutil.copy(project / "report.json", fixture)
        shutil.copytree(project / "recordings", fixture / "recordings")
    (fixture / "answers.json").write_text(json.dumps(answers, ensure_ascii=False) + "\n", encoding="utf-8")
