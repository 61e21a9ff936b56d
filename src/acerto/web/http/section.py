"""A section of the workbench: a module with routes, and perhaps a tab on each suite and a task of its own."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from aiohttp import web

from acerto.model.message import Message
from acerto.web.workspace.folder import Folder

# Each holds a `SECTION`. Tabs come in this order.
_MODULES = (
    "pages.home",
    "pages.cases",
    "pages.runs",
    "pages.chat",
    "pages.upload",
    "pages.describing",
    "pages.data",
    "pages.agent",
    "pages.webhook",
    "pages.history",
    "pages.studies",
    "pages.monitor",
    "pages.monitor_settings",
    "pages.settings",
    "api.suites",
    "api.tests",
    "api.agent",
    "api.runs",
    "api.chats",
)


@dataclass(frozen=True)
class Tab:
    # The page's path under the suite's: "monitor" is /suites/NAME/monitor.
    path: str
    label: Message


@dataclass(frozen=True)
class Section:
    routes: web.RouteTableDef
    tabs: tuple[Tab, ...] = ()
    # Runs on the server's loop from its start, and is cancelled before the stores close.
    background: Callable[[Folder], Coroutine[Any, Any, None]] | None = None


@cache
def sections() -> list[Section]:
    return [import_module(f"acerto.web.{name}").SECTION for name in _MODULES]
