"""The options that say where trials run."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_workers = click.option(
    "--workers", type=int, metavar="N", help="Run trials in N processes: for code that needs the CPU, or may crash."
)
_cluster = click.option("--cluster", metavar="ADDRESS", help="Run trials on this Dask scheduler's workers.")


def placement_options(command: F) -> F:
    return _workers(_cluster(command))
