"""Drafting tests for an agent whose instructions acerto can't see, from a person's description of it."""

from aiohttp import web

from acerto.model.errors import AcertoError
from acerto.model.message import Message, plural, say
from acerto.web.cases.generating import describe_agent, description_of, generate_cases
from acerto.web.http.error_handler import status_of
from acerto.web.http.request import RequestContext, threaded, threaded_apart
from acerto.web.http.section import Section

routes = web.RouteTableDef()


def _page(x: RequestContext, about: str, status: int = 200, problem: Message | None = None) -> web.Response:
    return x.page("describe.html", status, entry=x.entry, tab="", about=about, problem=problem, judge=x.suite.judge)


@routes.get("/suites/{suite}/describe")
@threaded
def form(x: RequestContext) -> web.Response:
    return _page(x, description_of(x.entry))


@routes.post("/suites/{suite}/describe")
@threaded_apart
def generate(x: RequestContext) -> web.Response:
    about = x.form.get("about", "").strip()
    if not about:
        return _page(x, about, 422, say("Say what the agent does first."))
    describe_agent(x.entry, about)
    try:
        count = len(generate_cases(x.entry))
    except AcertoError as error:
        return _page(x, about, status_of(error)[0], error.message)
    added = plural(count, "1 test was added for you to review.", "{n} tests were added for you to review.")
    return x.redirect(f"{x.entry.url}?only=to_review", added)


SECTION = Section(routes)
