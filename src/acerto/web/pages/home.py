"""The start page, a new agent, signing in, and the choice of language."""

import re

from aiohttp import web

from acerto.model.errors import AcertoError
from acerto.model.message import say
from acerto.monitor.switch import POSITIONS, Move
from acerto.report.language import LANGUAGES
from acerto.web.agent.new_suite import SuiteDraft, create_suite
from acerto.web.api.monitor import monitors_of
from acerto.web.errors import Refusal
from acerto.web.http.forms import check_names, pair_rows
from acerto.web.http.request import RequestContext, threaded
from acerto.web.http.section import Section
from acerto.web.http.security import GUARD, SESSION_COOKIE
from acerto.web.pages.webhook import posted_webhook
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.status import SuiteStatus, status_of_suite

routes = web.RouteTableDef()
_YEAR = 365 * 24 * 3600


def _status_if_valid(entry: ServedSuite) -> SuiteStatus | None:
    try:
        return status_of_suite(entry)
    except AcertoError:
        return None


def _switch_of(x: RequestContext, entry: ServedSuite) -> Move:
    try:
        return monitors_of(x.folder).switches.find(entry.key).current()
    except AcertoError:
        return Move()


def _own_page(path: str) -> str:
    """The page to go to next, as the form names it, but never on another site."""
    return path if re.fullmatch(r"/(?![/\\])[!-\[\]-~]*", path) else "/"


@routes.get("/")
@threaded
def home(x: RequestContext) -> web.Response:
    cards = [(entry, _status_if_valid(entry), _switch_of(x, entry)) for entry in x.folder.entries()]
    cards.sort(key=lambda card: -POSITIONS.index(card[2].state))
    if not cards:
        return x.page("new_suite.html", draft=SuiteDraft(), first=True, problem=None)
    return x.page("home.html", cards=cards, folder=x.folder.root.name)


@routes.get("/new")
@threaded
def new_form(x: RequestContext) -> web.Response:
    return x.page("new_suite.html", draft=SuiteDraft(), first=not x.folder.entries(), problem=None)


@routes.post("/new")
@threaded
def create(x: RequestContext) -> web.Response:
    draft = SuiteDraft(**{name: x.form.get(name, "").strip() for name in ("name", "model", "base_url", "api_key")})  # type: ignore[arg-type]
    if x.form.get("kind") == "http":
        draft.url = x.form.get("url", "")
        draft.webhook = posted_webhook(x.form)
    else:
        draft.prompt = x.form.get("prompt", "")
    try:
        check_names(pair_rows(x.form, "headers"))
        return x.redirect(create_suite(x.folder, draft).url, say("Agent created."))
    except Refusal as error:
        first = not x.folder.entries()
        return x.page("new_suite.html", error.status, draft=draft, first=first, problem=error.message)


@routes.get("/sign-in")
@threaded
def sign_in_form(x: RequestContext) -> web.Response:
    back = _own_page(x.query.get("back", ""))
    if not x.request.app[GUARD].token:
        return x.redirect(back)
    return x.page("sign_in.html", wrong=False, back=back, pressed="pressed" in x.query)


@routes.post("/sign-in")
@threaded
def sign_in(x: RequestContext) -> web.Response:
    guard, back = x.request.app[GUARD], _own_page(x.form.get("back", ""))
    pressed = "pressed" in x.form
    if not guard.accepts(x.form.get("token", "").strip()):
        return x.page("sign_in.html", 401, wrong=True, back=back, pressed=pressed)
    not_done = say("You were signed out, so what you pressed was not done. Do it again.")
    reply = x.redirect(back, not_done if pressed else None, refused=True)
    over_tls = x.request.headers.get("Origin", "").startswith("https:")
    reply.set_cookie(SESSION_COOKIE, guard.session, httponly=True, samesite="Lax", secure=over_tls)
    return reply


@routes.post("/sign-out")
@threaded
def sign_out(x: RequestContext) -> web.Response:
    reply = x.redirect("/sign-in", say("You are signed out."))
    reply.del_cookie(SESSION_COOKIE)
    return reply


@routes.post("/preferences")
@threaded
def choose_language(x: RequestContext) -> web.Response:
    reply = x.redirect(_own_page(x.form.get("back", "")))
    if (language := x.form.get("language", "")) in LANGUAGES:
        reply.set_cookie("acerto_language", language, max_age=_YEAR, samesite="Lax")
    return reply


SECTION = Section(routes)
