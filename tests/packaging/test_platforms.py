import json
import shlex
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest

from acerto import installation, shell
from acerto.suite.functions import source_file

GIT = {"url": "https://git.example/acerto", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
RECEIPT = '[tool]\nrequirements = [{name = "acerto", extras = ["google"]}]'


@pytest.mark.parametrize(
    ("origin", "files", "wanted"),
    [
        (GIT, {}, "-m pip install 'acerto[postgres] @ git+https://git.example/acerto@abc'"),
        ({"url": "file:///", "dir_info": {"editable": True}}, {}, "-m pip install -e '/[postgres]'"),
        ({"url": "file:///deleted/acerto.whl", "archive_info": {}}, {}, "-m pip install 'psycopg[binary]>=3.2'"),
        (GIT, {"pipx_metadata.json": "{}"}, "pipx inject acerto 'psycopg[binary]>=3.2'"),
        (
            GIT,
            {"uv-receipt.toml": RECEIPT},
            "uv tool install 'acerto[google,postgres] @ git+https://git.example/acerto@abc'",
        ),
    ],
)
def test_the_command_for_an_extra_fits_how_acerto_was_installed(project, monkeypatch, origin, files, wanted):
    needs = "Name: acerto\nRequires-Dist: click\nRequires-Dist: psycopg[binary]>=3.2; extra == 'postgres'\n"
    for name, text in {"METADATA": needs, "INSTALLER": "pip", "direct_url.json": json.dumps(origin), **files}.items():
        project.write(name, text)
    monkeypatch.setattr(metadata, "distribution", lambda name: metadata.Distribution.at(project.folder))
    monkeypatch.setattr(sys, "prefix", str(project.folder))
    monkeypatch.setattr(installation.util, "find_spec", lambda name: name == "pip")
    assert installation.install_command("postgres").removeprefix(f"{shlex.quote(sys.executable)} ") == wanted


def test_bash_completes_commands_and_options(project):
    script = """
        eval "$(_ACERTO_COMPLETE=bash_source acerto)" 2>/dev/null
        COMP_WORDS=(acerto imp); COMP_CWORD=1; _acerto_completion acerto
        COMP_WORDS=(acerto run --wat); COMP_CWORD=2; _acerto_completion acerto
        echo "${COMPREPLY[@]}"
    """
    env = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    assert subprocess.check_output(["bash", "-c", script], env=env, text=True).split() == ["import", "--watch"]


def test_a_drive_letter_is_part_of_the_files_name(project):
    assert source_file(r"C:\proj\agent.py:run", project.folder) == project / r"C:\proj\agent.py"


def test_a_run_needs_no_posix_module_and_no_utf8_locale(project):
    """What Windows lacks is taken away before acerto starts."""
    project.write(
        "start.py",
        """
        import asyncio, os, signal, sys

        for name in ("fcntl", "resource", "termios", "pwd", "grp"):
            sys.modules[name] = None
        for name in ("fork", "killpg", "setsid", "getuid", "sched_getaffinity", "fchmod", "O_NOFOLLOW", "O_NONBLOCK"):
            delattr(os, name)
        for name in ("SIGKILL", "SIGHUP", "SIGPIPE", "SIGALRM", "SIGUSR1", "pthread_sigmask"):
            delattr(signal, name)
        del asyncio.SelectorEventLoop.add_signal_handler

        from acerto.cli.main import main
        main()
        """,
    )
    project.write("agent.py", "def agent(input): return '茶'")
    project.write("suite.yaml", "agent: {python: agent.py:agent}\ncases: [{input: añejo, expected: 咖啡}]")
    formats = [word for name in ("json", "html", "junit", "csv", "markdown") for word in (f"--{name}", f"out.{name}")]
    env = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}
    ran = subprocess.run([sys.executable, "start.py", "run", "suite.yaml", *formats], env=env, capture_output=True)
    assert (ran.returncode, b"Traceback" in ran.stderr) == (1, False), ran.stderr
    assert "añejo".encode("cp1252") in ran.stdout
    assert all("茶" in file.read_text(encoding="utf-8") for file in project.folder.glob("out.*"))


def test_a_command_is_written_and_read_as_windows_does(monkeypatch):
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform="win32"))
    words = ["acerto", r"new\suite.yaml", r"C:\my tests\año.yaml", "psycopg>=3.2"]
    assert shell.command_line(words) == r'acerto new\suite.yaml "C:\my tests\año.yaml" "psycopg>=3.2"'
    assert shell.words_of(shell.command_line(words)) == words
