"""The manual's examples, run as they are written.

Each page has its own empty folder, with a copy of examples/. A fence opened with `file=NAME` writes that file.
In a `console` fence each `$` line is run, must exit 0 (or N, after `# exit N`), and must print the lines under it.
An `sh` fence needs more than that, such as a server, so it runs only where its page has a test of its own.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import program, program_that_calls_home
from support.project import REPO
from support.scripted_model import ScriptedModel, call
from support.servers import free_port

PAGES = [REPO / "README.md", *sorted((REPO / "docs").rglob("*.md"))]
FENCE = re.compile(r"^(`{3,})(\w*)([^\n]*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
CONNECT_SECTIONS = [s for s in (REPO / "docs/connect.md").read_text(encoding="utf-8").split("\n## ") if "```sh" in s]


def folded(text):
    return " ".join(text.split())


def commands_in(block):
    for part in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, *printed = part.splitlines()
        code = re.search(r"# exit (\d)\s*$", command)
        yield command, int(code[1]) if code else 0, [line for line in printed if line.strip()]


def run_examples(text, folder, env, fences="console"):
    for _, language, info, block in FENCE.findall(text):
        if name := re.search(r"file=(\S+)", info):
            (folder / name[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / name[1]).write_text(block, encoding="utf-8")
        for command, code, lines in commands_in(block) if language == fences else ():
            # The tests already run in the environment that `uv run` would make.
            typed = command.removeprefix("uv run ")
            ran = subprocess.run(["bash", "-c", typed], cwd=folder, env=env, capture_output=True, text=True)
            told = f"$ {command}\n{ran.stdout}{ran.stderr}"
            assert ran.returncode == code, told
            for line in lines:
                pattern = ".*".join(re.escape(folded(part)) for part in line.split("…"))
                assert re.search(pattern, folded(ran.stdout + ran.stderr)), f"not printed: {line}\n{told}"


def environment(*folders):
    path = os.pathsep.join(map(str, [*folders, Path(sys.executable).parent, os.environ["PATH"]]))
    return {**os.environ, "PATH": path, "PYTHONUTF8": "1"}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```console" in p.read_text(encoding="utf-8")], ids=lambda p: p.name
)
def test_a_pages_examples_do_what_it_says(page, tmp_path):
    shutil.copytree(REPO / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns(".acerto", "node_modules"))
    run_examples(page.read_text(encoding="utf-8"), tmp_path, environment())


def refunds_the_order(asked):
    replies = sum(message["role"] == "tool" for message in asked.messages)
    return [call("get_order", order_id="O7"), call("refund", order_id="O7", amount=30), "It is refunded."][replies]


@pytest.mark.parametrize("section", CONNECT_SECTIONS, ids=lambda section: section.splitlines()[0])
def test_each_way_to_connect_an_agent_works(section, tmp_path, serve):
    """The agents that the page takes the reader to have are in connect_page/. Their model is scripted."""

    async def shop(request):
        if request.path == "/chat":
            return {"answer": f"{(await request.json())['message'][-2:]} is refunded."}
        return {"total": 30}

    shutil.copytree(REPO / "tests/connect_page", tmp_path, dirs_exist_ok=True)
    first_on_path = []
    if section.startswith("A Node"):
        first_on_path = [Path(program("node", "ACERTO_TEST_NODE")).parent]
    if section.startswith("A framework"):
        python = program_that_calls_home("ACERTO_TEST_FRAMEWORKS", "see .ci/provide/frameworks.sh")
        (tmp_path / "acerto").write_text(f'#!/bin/sh\nPYTHONPATH="{REPO / "src"}" exec "{python}" -m acerto "$@"\n')
        (tmp_path / "acerto").chmod(0o755)
        first_on_path = [tmp_path]
    shop_url, model_url = serve(shop), ScriptedModel(refunds_the_order).settings(serve)["base_url"]
    addresses = {"SHOP_TEST_URL": shop_url, "BOT_URL": shop_url, "OPENAI_BASE_URL": model_url, "OPENAI_API_KEY": "none"}
    run_examples(section, tmp_path, environment(*first_on_path) | addresses | {"PORT": str(free_port())}, fences="sh")


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_and_the_index_list_every_page():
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
    index = (REPO / "docs/README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES if page.name != "README.md" and f"]({page.name})" not in index] == []


def test_everything_in_the_reference_has_a_description():
    reference = (REPO / "docs/reference.md").read_text(encoding="utf-8")
    # An option that has only its `[default: …]` or its range is not described.
    rows = re.findall(r"^\| `.*(?<!\\)\| (?:\[.*\])? \|$", reference, re.MULTILINE)
    kinds = re.findall(r"^### (.*)\n\n(?:`acerto .*`: )?$", reference, re.MULTILINE)
    assert rows + kinds == []


def test_the_reference_and_the_schema_are_those_of_todays_code():
    ran = subprocess.run(
        [sys.executable, REPO / "docs/generate.py", "--check"], capture_output=True, text=True, check=False
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
