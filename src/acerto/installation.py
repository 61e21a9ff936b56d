"""The command that adds an extra to this very installation of acerto."""

import json
import sys
import tomllib
from importlib import metadata, util
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from acerto.shell import command_line


def install_command(extra: str) -> str:
    try:
        words = _words(metadata.distribution("acerto"), Path(sys.prefix), extra)
    except metadata.PackageNotFoundError:  # Run from a checkout that was never installed.
        words = [sys.executable, "-m", "pip", "install", "-e", f"{Path(__file__).parents[2]}[{extra}]"]
    return command_line(words)


def _words(installed: metadata.Distribution, prefix: Path, extra: str) -> list[str]:
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if (prefix / "pipx_metadata.json").is_file():
        return ["pipx", "inject", "acerto", *_needs_of(installed, extra)]
    if (receipt := prefix / "uv-receipt.toml").is_file():
        # `uv tool install` replaces the environment, so the extras that it has are named again.
        asked = tomllib.loads(receipt.read_text(encoding="utf-8"))["tool"]["requirements"]
        had = [name for entry in asked if entry["name"] == "acerto" for name in entry.get("extras", ())]
        if len(asked) == 1 and (source := _source(origin, ",".join(sorted({*had, extra})))):
            return ["uv", "tool", "install", *source]
    by_uv = (installed.read_text("INSTALLER") or "").strip() == "uv"
    installer = (
        ["uv", "pip", "install", "--python", sys.executable]
        if by_uv or not util.find_spec("pip")
        else [sys.executable, "-m", "pip", "install"]
    )
    return [*installer, *(_source(origin, extra) or _needs_of(installed, extra))]


def _source(origin: dict[str, Any], extras: str) -> list[str]:
    """acerto from where it came, at the same commit; nothing where that is unknown or gone."""
    if not (url := origin.get("url")):
        return []
    path = Path(url2pathname(urlsplit(url).path))
    if url.startswith("file:") and not path.exists():
        return []
    if origin.get("dir_info", {}).get("editable"):
        return ["-e", f"{path}[{extras}]"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return [f"acerto[{extras}] @ {url}"]


def _needs_of(installed: metadata.Distribution, extra: str) -> list[str]:
    needs = (line.replace('"', "'").partition(";") for line in installed.requires or ())
    return [need.strip() for need, _, marker in needs if f"extra == '{extra}'" in marker]
