"""The marketplace lab: a suite on synthetic data, with a naive and a careful scripted agent."""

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
