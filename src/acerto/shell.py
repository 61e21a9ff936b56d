"""Command lines as this platform's shell reads them. cmd.exe knows no single quotes, and `\\` is part of a path."""

import shlex
import sys
from collections.abc import Iterable


def command_line(words: Iterable[str]) -> str:
    if sys.platform != "win32":
        return shlex.join(words)
    # Not `list2cmdline`, which leaves the `>` of `psycopg>=3.2` for the shell to redirect.
    return " ".join(word if _is_plain(word) else '"' + word.replace('"', '""') + '"' for word in words)


def _is_plain(word: str) -> bool:
    return bool(word) and all(letter.isalnum() or letter in "-_./\\:=" for letter in word)


def words_of(command: str) -> list[str]:
    """Raises ValueError where a quote is never closed."""
    return shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command)
