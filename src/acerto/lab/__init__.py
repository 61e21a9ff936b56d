"""The marketplace lab: a suite on synthetic data, with a naive and a careful scripted agent."""

import os
import tempfile
from itertools import count
from pathlib import Path

FOLDER = Path(__file__).parent
# What a user gets to read and edit. The rest is imported from the package.
FILES = ("suite.yaml", "naive.py", "careful.py", "lab_checks.py")


def write_lab(folder: Path) -> Path:
    """Copy the lab into a folder, keeping any file that is there already. Returns the suite's path."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        if not (folder / name).exists():
            (folder / name).write_bytes((FOLDER / name).read_bytes())
    return folder / "suite.yaml"


def demo_folder() -> Path:
    """./acerto-demo, or the next name where that holds edited files: they are neither overwritten nor run."""
    home = Path() if os.access(".", os.W_OK) else Path(tempfile.mkdtemp())
    folders = (home / ("acerto-demo" if number == 1 else f"acerto-demo-{number}") for number in count(1))
    return next(folder for folder in folders if not os.path.lexists(folder) or _is_untouched(folder))


def _is_untouched(folder: Path) -> bool:
    try:
        there = (name for name in FILES if (folder / name).exists())
        same = all((folder / name).read_bytes() == (FOLDER / name).read_bytes() for name in there)
    except OSError:
        return False
    return same and folder.is_dir() and os.access(folder, os.W_OK)
