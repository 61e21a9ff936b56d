"""How each tool is set up, started and read."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.speed.workloads import Workload, orders, write_listings, write_orders

ENTRANTS = Path(__file__).parent / "entrants"


class Tool:
    name: str
    version: str

    def prepare(self, folder: Path, workload: Workload, url: str) -> list[str]:
        """Write its files, and give its command."""
        raise NotImplementedError

    def passes(self, output: str, folder: Path, workload: Workload) -> int | None:
        counts = re.findall(r"([\d,]+) passed", output)
        return int(counts[-1].replace(",", "")) if counts else None


class Script(Tool):
    def __init__(self, name: str, python: Path, script: str, package: str) -> None:
        self.name, self._command = name, [str(python), str(ENTRANTS / script)]
        ask = f"from importlib.metadata import version; print(version({package!r}))"
        self.version = subprocess.check_output([python, "-c", ask], text=True).strip()

    def prepare(self, folder: Path, workload: Workload, url: str) -> list[str]:
        write_orders(folder, workload.cases)
        return [*self._command, url, str(workload.concurrency)]


class Acerto(Tool):
    name = "acerto"

    def __init__(self) -> None:
        self.version = subprocess.check_output([sys.executable, "-m", "acerto", "--version"], text=True).split()[-1]

    def prepare(self, folder: Path, workload: Workload, url: str) -> list[str]:
        suite: dict[str, object] = {"repeat": workload.repeat, "concurrency": workload.concurrency}
        if workload.in_world:
            write_listings(folder, workload.cases)
            shutil.copy(ENTRANTS / "world_agent.py", folder)
            tools = {"get_account": {"get": "accounts"}, "create_listing": {"create": "listings", "idempotency": True}}
            world = {"state": {"accounts": [{"id": "A1"}], "listings": []}, "tools": tools}
            suite |= {"agent": {"python": "world_agent.py:publish"}, "world": world, "cases": "cases.jsonl"}
        else:
            write_orders(folder, workload.cases)
            suite |= {"agent": {"http": {"url": url, "output": "$.status"}}, "cases": "cases.csv"}
        (folder / "suite.yaml").write_text(json.dumps(suite))
        return [sys.executable, "-m", "acerto", "run", "suite.yaml"]

    def passes(self, output: str, folder: Path, workload: Workload) -> int | None:
        """A pass counts only where every trial is in the store too."""
        printed = super().passes(output, folder, workload)
        if printed is None:
            return None
        with closing(sqlite3.connect(folder / ".acerto" / "store.db")) as store:
            (stored,) = store.execute("SELECT count(*) FROM trials").fetchone()
        return printed if stored == workload.trials else None


class Promptfoo(Tool):
    name = "promptfoo"

    def __init__(self, modules: Path, node: str) -> None:
        self._command = [node, str(modules / ".bin" / "promptfoo")]
        self.version = json.loads((modules / "promptfoo" / "package.json").read_text())["version"]

    def prepare(self, folder: Path, workload: Workload, url: str) -> list[str]:
        request = {
            "url": url,
            "method": "POST",
            "headers": {"Content-Type": "application/json"},
            "body": {"amount": "{{amount}}", "customer": "{{customer}}"},
            "transformResponse": "json.status",
        }
        rows = [f"{row['amount']},{row['customer']},{row['expected']}" for row in orders(workload.cases)]
        (folder / "cases.csv").write_text("\n".join(["amount,customer,__expected", *rows]) + "\n")
        config = {"prompts": ["{{amount}}"], "providers": [{"id": "http", "config": request}]}
        (folder / "promptfooconfig.json").write_text(json.dumps(config | {"tests": "file://cases.csv"}))
        quiet = ["--no-cache", "--no-table", "--no-progress-bar", "--no-share"]
        return [*self._command, "eval", "-c", "promptfooconfig.json", "-j", str(workload.concurrency), *quiet]


def floor() -> Tool:
    return Script("floor", Path(sys.executable), "floor.py", "aiohttp")


def installed_peers(folder: Path, node: str) -> list[Tool]:
    scripts = [
        ("pydantic-evals", "pydantic-evals", "with_pydantic_evals.py"),
        ("DeepEval", "deepeval", "with_deepeval.py"),
        ("Inspect", "inspect-ai", "with_inspect.py"),
    ]
    peers: list[Tool] = [
        Script(name, python, script, package)
        for name, package, script in scripts
        if (python := folder / package / "bin" / "python").exists()
    ]
    modules = folder / "promptfoo" / "node_modules"
    return [*peers, Promptfoo(modules, node)] if modules.is_dir() else peers


def environment(home: Path) -> dict[str, str]:
    """None of the caller's keys, a home of its own, and each tool's telemetry and update check off."""
    switches = ["DEEPEVAL_TELEMETRY_OPT_OUT", "PROMPTFOO_DISABLE_TELEMETRY", "PROMPTFOO_DISABLE_UPDATE"]
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"} | dict.fromkeys(switches, "1")
