"""A scripted agent whose answers are in a watched file, so that each edit of that file is a version."""

import io
import sys

import click

from acerto.cli import outputs
from acerto.cli.main import acerto
from acerto.model.errors import AcertoError
from support.project import Ran

AGENT = """
    import json
    from pathlib import Path

    HERE = Path(__file__).parent

    def reply(name, ctx):
        with (HERE / "calls.log").open("a") as log:
            log.write(f"{name}\\n")
        # `mood.json` is not watched: it stands for chance.
        answers = json.loads((HERE / "answers.json").read_text()) | json.loads((HERE / "mood.json").read_text())
        if "cost" in answers:
            ctx.report(cost=answers["cost"])
        if answers.get(name) == "crash":
            raise RuntimeError("down")
        return answers.get(name, "ok")
"""
SETTINGS = {"python": "agent.py:reply", "watch": "answers.json"}


def cases(names, **keys):
    return [{"id": name, "input": name, "expected": "ok", **keys} for name in names]


class Team:
    """A project that goes through versions. Each case is named by its input, and wants the answer `ok`."""

    def __init__(self, project, monkeypatch):
        self.project = project
        self._monkeypatch = monkeypatch
        project.write("agent.py", AGENT)
        self.answers()
        self.mood()
        self.suite()

    def suite(self, names="abc", **settings):
        agent = {} if "agents" in settings else {"agent": SETTINGS}
        self.project.write("suite.yaml", {**agent, "cases": cases(names), "gate": {"pass_rate": 0}, **settings})

    def answers(self, **answers):
        self.project.write("answers.json", answers)

    def mood(self, **answers):
        self.project.write("mood.json", answers)

    def run(self, **options):
        return self.project.run(**options)

    def version(self, **answers):
        self.answers(**answers)
        return self.run()

    @property
    def calls(self):
        return len((self.project / "calls.log").read_text().split())

    def cli(self, command, *args):
        """A command on the suite, in this process."""
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        words = [command, *([] if command == "stats" else ["suite.yaml"]), *map(str, args)]
        with self._monkeypatch.context() as patch:
            patch.setattr(outputs, "own_stdout", lambda: out)
            patch.setattr(sys, "stderr", err)
            try:
                code = acerto.main(words, standalone_mode=False) or 0
            except (AcertoError, click.ClickException) as error:
                code = 2
                err.write(error.message)
        return Ran(code, out.buffer.getvalue().decode(), err.getvalue())

    def json(self, command, *args):
        return self.cli(command, *args, "--json", "-").json

    def stored(self):
        return [run["run"] for run in self.json("runs")["runs"]]


def changes(report):
    return {case.id: case.change for case in report.cases}


def noted(warnings, words):
    return any(words in warning for warning in warnings)
