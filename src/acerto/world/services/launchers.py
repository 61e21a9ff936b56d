"""Stand-ins for the programs that start MCP services, for an agent that starts its own server.

Each has its program's name, and comes first on the agent's PATH. Given a service's arguments it runs `acerto mcp`,
and given any others it runs the real program.
"""

import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shlex import quote

from acerto.suite.spec.services import DIR


@contextmanager
def launchers_for(commands: Mapping[str, list[str]], home: Path) -> Iterator[Path]:
    """The folder that holds them. `commands` are by the name of their service, and run in `home`."""
    with tempfile.TemporaryDirectory(prefix="acerto-launchers-") as folder:
        # A program that is named by its path is never looked for on PATH.
        for program in {command[0] for command in commands.values() if Path(command[0]).name == command[0]}:
            relays = [_relay(name, command[1:], home) for name, command in commands.items() if command[0] == program]
            launcher = Path(folder, program)
            launcher.write_text("\n".join(["#!/bin/sh", *relays, _real(program, folder), ""]))
            launcher.chmod(0o700)
        yield Path(folder)


def _relay(service: str, arguments: list[str], home: Path) -> str:
    tests = [f"[ $# = {len(arguments)} ]"]
    for number, word in enumerate(arguments, 1):
        # The agent names its own folder where the service has the trial's copy, and may write a path in another way.
        if DIR not in word:
            given = f'"${{{number}}}"'
            tests.append(f"{{ [ {given} = {quote(word)} ] || [ {given} -ef {quote(str(home.resolve() / word))} ]; }}")
    return f"{' && '.join(tests)} && exec {quote(sys.executable)} -m acerto mcp --service {quote(service)}"


def _real(program: str, folder: str) -> str:
    """The next program of that name on PATH. It keeps this PATH, since it may be the one to start the server."""
    return (
        f'set -f; IFS=:; for place in $PATH; do real="$place"/{quote(program)}; '
        f'[ "$place" != {quote(folder)} ] && [ -f "$real" ] && [ -x "$real" ] && exec "$real" "$@"; done; exit 127'
    )
