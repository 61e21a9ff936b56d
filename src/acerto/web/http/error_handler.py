"""Turn any error in a request into a page for a person, or JSON for a program."""

import asyncio
import logging
import re
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from acerto.model.errors import AcertoError, StoreError, SuiteError, describe
from acerto.model.message import say
from acerto.model.size_limits import FILE_BYTES, MB
from acerto.runner.results.limits import LimitReached
from acerto.suite.editing.cases import EditConflict
from acerto.web.errors import Conflict, NotFound, OverLimit, Refusal, TooLarge, Unauthorized, WrongMethod
from acerto.web.http.request import POSTED, RequestContext, json_reply
from acerto.web.http.security import GUARD

_log = logging.getLogger("acerto.web")


def status_of(error: AcertoError) -> tuple[int, str]:
    if isinstance(error, Refusal):
        return error.status, error.code
    if isinstance(error, LimitReached):
        return OverLimit.status, OverLimit.code
    if isinstance(error, EditConflict):
        return Conflict.status, Conflict.code
    if isinstance(error, StoreError):
        return 503, "store"
    return (422, "invalid_suite") if isinstance(error, SuiteError) else (400, "bad_request")


@web.middleware
async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
    admitted = False
    POSTED.set(None)
    try:
        request.app[GUARD].check(request)
        admitted = True
        return await handler(request)
    except AcertoError as error:
        failure, (status, code) = error, status_of(error)
    except web.HTTPNotFound:
        failure = NotFound(say("There is nothing at this address."))
        status, code = status_of(failure)
    except web.HTTPMethodNotAllowed as error:
        allowed = error.headers["Allow"]
        if request.method == "GET" and "text/html" in request.headers.get("Accept", "") and request.path[:5] != "/api/":
            # A page that a form led to, loaded again: after signing in, or from the browser's history.
            suite = re.match(r"/suites/[^/]+", request.rel_url.raw_path)
            return RequestContext(request).redirect(suite[0] if suite else "/")
        failure = WrongMethod(say("This address takes only {methods}.", methods=allowed))
        reply = await asyncio.to_thread(_tell, RequestContext(request), failure, *status_of(failure), admitted)
        reply.headers["Allow"] = allowed
        return reply
    except web.HTTPRequestEntityTooLarge:
        failure = TooLarge(say("That is over the limit of {n} MB. Split it.", n=FILE_BYTES // MB))
        status, code = status_of(failure)
    except web.RequestPayloadError:
        failure = Refusal(say("The request's body is cut short or wrongly compressed."))
        status, code = status_of(failure)
    except (web.HTTPException, ConnectionError):
        raise
    except Exception as error:
        _log.exception("%s %s failed", request.method, request.path)
        failure = AcertoError(say("acerto could not finish this: {cause}", cause=describe(error)))
        status, code = 500, "crash"
    return await asyncio.to_thread(_tell, RequestContext(request), failure, status, code, admitted)


def _page_of(x: RequestContext) -> str:
    """The page that the person is on, or was opening. A button's own address is no page."""
    if x.request.method in ("GET", "HEAD") and not x.from_htmx:
        return x.request.rel_url.raw_path_qs
    with suppress(ValueError):
        page = urlsplit(x.request.headers.get("HX-Current-URL") or x.request.headers.get("Referer", "/"))
        return f"{page.path}?{page.query}" if page.query else page.path
    return "/"


def _tell(x: RequestContext, failure: AcertoError, status: int, code: str, admitted: bool) -> web.Response:
    pressed = x.request.method not in ("GET", "HEAD")
    if x.for_program:
        reply = json_reply({"error": {"code": code, "message": x.tell(failure.message)}}, status)
    elif isinstance(failure, Unauthorized) and x.from_htmx:
        query = {"back": _page_of(x), **({"pressed": "1"} if pressed else {})}
        reply = x.redirect(f"/sign-in?{urlencode(query)}")
    elif isinstance(failure, Unauthorized):
        reply = x.page("sign_in.html", status, wrong=False, back=_page_of(x), pressed=pressed)
    elif x.from_htmx:
        reply = x.page("toast.html", status, refusal=x.tell(failure.message))
        reply.headers.update({"HX-Retarget": "#toasts", "HX-Reswap": "innerHTML"})
    else:
        entry = None
        if admitted and "suite" in x.request.match_info:
            with suppress(AcertoError):
                entry = x.entry
        # Every editor sends a revision. What was typed in one outlives any error.
        form = POSTED.get()
        typed = form if form and "revision" in form else None
        problem = x.tell(failure.message, about_file=code == "invalid_suite")
        reply = x.page("problem.html", status, problem=problem, code=code, entry=entry, tab=None, typed=typed)
    if isinstance(failure, Unauthorized):
        reply.headers["WWW-Authenticate"] = "Bearer"
    return reply
