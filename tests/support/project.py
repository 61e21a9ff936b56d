"""A user's folder, and acerto run in it as a user would."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import acerto

REPO = Path(__file__).parents[2]
ACERTO = [sys.executable, "-m", "acerto"]


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)


class Project:
    def __init__(self, folder):
        self.folder = folder

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, content):
        """Text is dedented; a dict or a list is written as JSON, which is YAML too."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict | list):
            content = json.dumps(content, indent=1, ensure_ascii=False)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    def run(self, suite=None, **options):
        """Run `suite.yaml` through the Python API, writing it first if it is given."""
        if suite is not None:
            self.write("suite.yaml", suite)
        return acerto.run(self.folder / "suite.yaml", **options)

    def start(self, *args, env=None, **options):
        return subprocess.Popen(
            [*ACERTO, *map(str, args)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL, **options},
        )

    def cli(self, *args, env=None, timeout=200, **options):
        """Run the command line in its own process. A traceback fails the test."""
        with self.start(*args, env=env, **options) as process:
            try:
                out, err = process.communicate(timeout=timeout)
            finally:
                process.kill()
        ran = Ran(process.returncode, out.decode(errors="replace"), err.decode(errors="replace"))
        assert "Traceback (most recent call last)" not in ran.text, ran.text
        return ran


def outcome(check, output, **case):
    """The result of one check on one reply, through a real run."""
    return trial_of({"input": "x", "expect": [check], **case}, lambda _: output).checks[0]


def trial_of(case, agent, **suite):
    """The one trial of an inline case against a Python function. Needs the `project` fixture's folder."""
    return acerto.run({"agent": {"python": agent}, "cases": [case], **suite}).cases[0].trials[0]
