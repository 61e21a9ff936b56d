"""One request, with what a handler needs to answer it. Handlers run in threads, so they may block."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import msgspec
from aiohttp import web
from multidict import MultiDict
from yarl import URL

from acerto.llm.catalogue import SUGGESTED_MODELS
from acerto.model.codec import encode_for_readers
from acerto.model.message import Message, clip, say
from acerto.report.language import LANGUAGES, translator
from acerto.report.pages import environment
from acerto.store.store import Store
from acerto.suite.suite import Suite
from acerto.web.agent.webhook import PRESETS
from acerto.web.cases import labels as case_labels
from acerto.web.cases.advice import for_people
from acerto.web.errors import Refusal
from acerto.web.http.forms import pair_rows
from acerto.web.http.section import sections
from acerto.web.http.security import GUARD
from acerto.web.recent import RecentItems
from acerto.web.workspace.folder import Folder, ServedSuite

T = TypeVar("T")

TEMPLATES = Path(__file__).parents[1] / "templates"
FOLDER = web.AppKey("folder", Folder)
# The form that the request being handled sent, for the error page to keep.
POSTED: ContextVar[MultiDict[str] | None] = ContextVar("posted", default=None)
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


class Note(NamedTuple):
    """A message about an action for the next page to show, with the address that undoes it."""

    message: Message
    undo: str | None = None
    refused: bool = False


NOTES = web.AppKey("notes", RecentItems[Note])


def language_of(request: web.Request) -> str:
    if (chosen := request.cookies.get("acerto_language", "")) in LANGUAGES:
        return chosen
    wanted = []
    for part in request.headers.get("Accept-Language", "").lower().split(",")[:20]:
        tag, _, weight = part.replace(" ", "").partition(";q=")
        if tag.split("-")[0] in LANGUAGES and weight.replace(".", "", 1).strip("0123456789") == "" and weight != ".":
            wanted.append((float(weight or 1), tag.split("-")[0]))
    weight_of_best, best = max(wanted, key=lambda pair: pair[0], default=(0, "en"))
    return best if weight_of_best else "en"


def json_reply(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=encode_for_readers(value), status=status, content_type="application/json")


class RequestContext:
    def __init__(self, request: web.Request) -> None:
        self.request = request
        self.folder = request.app[FOLDER]
        self.language = language_of(request)
        self.query = request.query
        self.body = b""
        self.form: MultiDict[str] = MultiDict()
        self.uploads: dict[str, web.FileField] = {}

    async def read(self) -> None:
        if self.request.content_type not in _FORMS or self.for_program:
            self.body = await self.request.read()
            return
        try:
            fields = await self.request.post()
        except (ValueError, LookupError, AssertionError):
            raise Refusal(say("The form could not be read. Load the page again.")) from None
        POSTED.set(self.form)
        for name, value in fields.items():
            if isinstance(value, str):
                self.form.add(name, value.replace("\r\n", "\n"))
            elif isinstance(value, web.FileField):
                self.uploads[name] = value

    @property
    def for_program(self) -> bool:
        return self.request.path.startswith(("/api/", "/v1/"))

    @property
    def from_htmx(self) -> bool:
        return "HX-Request" in self.request.headers

    @cached_property
    def entry(self) -> ServedSuite:
        """The suite that the route's `{suite}` names."""
        return self.folder.find(self.request.match_info["suite"])

    @property
    def suite(self) -> Suite:
        return self.entry.suite()

    @property
    def store(self) -> Store:
        return self.entry.store

    def part(self, name: str) -> str:
        """A part of the path, by its name in the route."""
        return self.request.match_info[name]

    def number(self, name: str, default: int, least: int = 0, most: int = 10**9) -> int:
        """A whole number from the query, kept within its bounds."""
        text = self.query.get(name, "")
        return min(max(int(text), least), most) if text.isascii() and text.isdigit() and len(text) < 12 else default

    def json(self, as_type: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body or b"{}", type=as_type)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise Refusal(say("The body is not the JSON that this needs: {cause}.", cause=clip(str(error)))) from None

    def translate(self, text: str) -> str:
        return translator(self.language)(text)

    def tell(self, message: Message, about_file: bool = False) -> str:
        """Translate a message, with relative paths. Advice names the pages, unless it is on mending a file."""
        return self.translate(message if self.for_program or about_file else for_people(message)).replace(
            f"{self.folder.root}{os.sep}", ""
        )

    def page(self, template: str, status: int = 200, **values: Any) -> web.Response:
        """Render a template under web/templates. One that extends suite.html also needs `tab`."""
        theme = self.request.cookies.get("acerto_theme")
        shared = {
            # Whichever was found while answering: an error page must not fail to find it again.
            "entry": vars(self).get("entry"),
            "tabs": [tab for section in sections() for tab in section.tabs],
            "note": self.request.app[NOTES].take(self.query.get("note", "")),
            "theme": theme if theme in ("light", "dark") else None,
            "languages": LANGUAGES,
            "here": self.request.rel_url.without_query_params("note"),
            "cases": case_labels,
            "suggested_models": SUGGESTED_MODELS,
            "presets": PRESETS,
            "typed_pairs": partial(pair_rows, self.form),
            "signed_in": self.request.app[GUARD].signed_in(self.request),
            "posted": self.request.method != "GET",
        }
        if "suite" in self.request.match_info and status < 400:
            shared["entry"] = self.entry
        text = environment(self.language, TEMPLATES, reword=for_people).get_template(template).render(shared | values)
        return web.Response(
            body=text.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
        )

    def redirect(
        self, path: str, note: Message | None = None, undo: str | None = None, refused: bool = False
    ) -> web.Response:
        """Redirect to a page of this server, which then shows the note."""
        url = URL(path, encoded=True)
        if note:
            url = url.extend_query(note=self.request.app[NOTES].put(Note(note, undo, refused)))
        if self.from_htmx:
            return web.Response(headers={"HX-Redirect": str(url)})
        return web.Response(status=303, headers={"Location": str(url)})


Answer: TypeAlias = Callable[[RequestContext], web.Response]


def threaded(answer: Answer, threads: Executor | None = None) -> Callable[[web.Request], Awaitable[web.Response]]:
    """Make a blocking function into a handler that runs in a thread."""

    @wraps(answer)
    async def handle(request: web.Request) -> web.Response:
        x = RequestContext(request)
        await x.read()
        return await asyncio.get_running_loop().run_in_executor(threads, answer, x)

    return handle


# For a handler that waits on a model or an agent. A few of those would take all the threads that the pages share.
threaded_apart = partial(threaded, threads=ThreadPoolExecutor(64, "acerto-waiting"))
