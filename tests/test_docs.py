"""The manual's examples, run as they are written.

Each page has its own empty folder, with a copy of examples/. A fence opened with `file=NAME` writes that file.
In a `console` fence each `$` line is run, must exit 0 (or N, after `# exit N`), and must print the lines under it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.project import REPO

PAGES = [REPO / "README.md", *sorted((REPO / "docs").rglob("*.md"))]
FENCE = re.compile(r"^(`{3,})(\w*)([^\n]*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)


def folded(text):
    return " ".join(text.split())


def commands_in(block):
    for part in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, *printed = part.splitlines()
        code = re.search(r"# exit (\d)\s*$", command)
        yield command, int(code[1]) if code else 0, [line for line in printed if line.strip()]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```console" in p.read_text(encoding="utf-8")], ids=lambda p: p.name
)
def test_a_pages_examples_do_what_it_says(page, tmp_path):
    shutil.copytree(REPO / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns(".acerto", "node_modules"))
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "PYTHONUTF8": "1"}
    for _, language, info, block in FENCE.findall(page.read_text(encoding="utf-8")):
        if name := re.search(r"file=(\S+)", info):
            (tmp_path / name[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name[1]).write_text(block, encoding="utf-8")
        for command, code, lines in commands_in(block) if language == "console" else ():
            # The tests already run in the environment that `uv run` would make.
            typed = command.removeprefix("uv run ")
            ran = subprocess.run(
                ["bash", "-c", typed], cwd=tmp_path, env=env, capture_output=True, text=True, check=False
            )
            told = f"$ {command}\n{ran.stdout}{ran.stderr}"
            assert ran.returncode == code, told
            for line in lines:
                pattern = ".*".join(re.escape(folded(part)) for part in line.split("…"))
                assert re.search(pattern, folded(ran.stdout + ran.stderr)), f"not printed: {line}\n{told}"


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / path) if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if page.relative_to(REPO).as_posix() not in readme] == []


def test_the_reference_and_the_schema_are_those_of_todays_code():
    ran = subprocess.run(
        [sys.executable, REPO / "docs/generate.py", "--check"], capture_output=True, text=True, check=False
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
