"""acerto as a user gets it: built, and installed into an empty environment outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from urllib.request import urlopen

import pytest

from acerto.llm.catalogue import SUGGESTED_MODELS
from support.programs import program, running
from support.project import REPO
from support.servers import free_port, wait_for_port

pytestmark = [pytest.mark.installs, pytest.mark.timeout(900)]
ENV = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV", "ACERTO_STORE")}
# An error where a file is opened in the locale's encoding, which on Windows is not UTF-8.
ENV |= {"PYTHONWARNDEFAULTENCODING": "1", "PYTHONWARNINGS": "default::EncodingWarning"}


def sh(*command, cwd, code=0, env=ENV):
    ran = subprocess.run([str(word) for word in command], cwd=cwd, env=env, capture_output=True, text=True)
    assert ran.returncode == code, ran.stdout + ran.stderr
    assert not re.search(r"site-packages/acerto/.*EncodingWarning", ran.stderr), ran.stderr
    return ran.stdout + ran.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository with only what the Dockerfile copies."""
    folder = tmp_path_factory.mktemp("source")
    for line in re.findall(r"(?m)^COPY (.+) \S+$", (REPO / "Dockerfile").read_text()):
        for name in line.split():
            if (REPO / name).is_dir():
                shutil.copytree(REPO / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".acerto"))
            else:
                shutil.copy(REPO / name, folder)
    shutil.copy(REPO / ".gitignore", folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Source"]):
        sh(program("git"), *words, cwd=folder)
    return folder


def test_the_image_has_the_extras_for_the_models_that_are_suggested():
    extras = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    needed = {model.partition(":")[0] for model in SUGGESTED_MODELS} & extras.keys()
    in_image = re.search(r'"/source\[(.+)\]"', (REPO / "Dockerfile").read_text())[1].split(",")
    assert needed and needed <= set(in_image) <= extras.keys()


def built(source, folder):
    sh(program("uv"), "build", "--quiet", "--out-dir", folder, source, cwd=folder)
    return next(folder.glob("*.whl"))


def installed(folder, python, requirement):
    """Its dependencies are resolved afresh, as a user's are, and not taken from the lock file."""
    sh(program("uv"), "venv", "--quiet", "--python", python, "env", cwd=folder)
    sh("uv", "pip", "install", "--quiet", "--python", "env/bin/python", requirement, cwd=folder)
    return folder / "env/bin/acerto"


def first_five_minutes(acerto, folder):
    assert "PASS" in sh(acerto, "demo", cwd=folder)
    sh(acerto, "init", "new", cwd=folder)
    assert "PASS" in sh(acerto, "run", "new/suite.yaml", "--html", "report.html", "--xlsx", "report.xlsx", cwd=folder)
    port = free_port()
    with running([acerto, "serve", "--port", port], folder / "serve.log", cwd=folder):
        wait_for_port(port)
        with urlopen(f"http://127.0.0.1:{port}/") as page:
            html = page.read().decode()
        assert "new" in html
        linked = re.findall(r'<(?:script|link)[^>]+(?:src|href)="(/[^"]+)"', html)
        assert linked
        for path in linked:
            urlopen(f"http://127.0.0.1:{port}{path}").close()


def add_the_extra_as_it_says(acerto, folder, origin):
    """The command in the message is run as it is printed."""
    (folder / "store").mkdir()
    ask = [acerto, "runs", "new/suite.yaml", "--store", f"postgresql:///acerto?host={folder / 'store'}"]
    command = sh(*ask, cwd=folder, code=2).partition("Run: ")[2]
    assert origin in command
    sh(*shlex.split(command), cwd=folder / "new")
    # It now gets as far as the server, and that folder has none.
    assert "extra" not in sh(*ask, cwd=folder, code=4).replace(str(folder), "")


def test_the_wheel_holds_every_file_and_runs_on_the_newest_python(source, tmp_path):
    python = os.environ.get("ACERTO_TEST_NEWEST_PYTHON") or pytest.skip("see .ci/provide/newest-python.sh")
    wheel = built(source, tmp_path)
    files = {path.relative_to(source / "src").as_posix() for path in (source / "src").rglob("*") if path.is_file()}
    assert {"acerto/py.typed", "acerto/lab/suite.yaml"} < files <= set(zipfile.ZipFile(wheel).namelist())
    acerto = installed(tmp_path, python, wheel)
    first_five_minutes(acerto, tmp_path)
    add_the_extra_as_it_says(acerto, tmp_path, f"acerto[postgres] @ {wheel.as_uri()}")


def test_an_install_from_a_git_url_runs(source, tmp_path):
    acerto = installed(tmp_path, sys.executable, f"git+{source.as_uri()}")
    names = {p["name"] for p in json.loads(sh("uv", "pip", "list", "-q", "--format=json", "-p", "env", cwd=tmp_path))}
    assert names.isdisjoint({"anthropic", "google-genai", "psycopg", "distributed", "pytest", "numpy"})
    first_five_minutes(acerto, tmp_path)
    add_the_extra_as_it_says(acerto, tmp_path, f"acerto[postgres] @ git+{source.as_uri()}@")
