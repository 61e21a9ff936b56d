"""A webhook's fields in a posted form, and “Try it”."""

from aiohttp import web
from multidict import MultiDict

from acerto.model.errors import AcertoError
from acerto.model.message import say
from acerto.model.secrets import Secrets
from acerto.model.values import Record
from acerto.suite.suite import Suite
from acerto.web.agent.changes import checked_timeout, refuse_to_tell_secrets
from acerto.web.agent.form import as_mapping
from acerto.web.agent.try_it import Tried, suite_for_a_try, try_webhook
from acerto.web.agent.webhook import WebhookForm, with_webhook
from acerto.web.errors import Unprocessable
from acerto.web.http.forms import as_input, check_names, number_in, pair_rows
from acerto.web.http.request import RequestContext, threaded_apart
from acerto.web.http.section import Section
from acerto.web.workspace.scheduling import make_way_for_chat
from acerto.web.workspace.secret_rules import UnsavedKeys

routes = web.RouteTableDef()


def posted_webhook(form: MultiDict[str]) -> WebhookForm:
    texts = {name: form[name].strip() for name in WebhookForm.__struct_fields__ if name in form}
    headers = {name.strip(): value for name, value in pair_rows(form, "headers") if name.strip()}
    return WebhookForm(**texts | {"headers": headers if "body" in form else None})  # type: ignore[arg-type]


def posted_timeout(form: MultiDict[str]) -> float | None:
    return number_in(form, "timeout", say("The time limit is a number of seconds, such as 60."))


def _suite_to_try(x: RequestContext) -> Suite:
    check_names(pair_rows(x.form, "headers"))
    url, form, keys, timeout = (
        x.form.get("url", "").strip(),
        posted_webhook(x.form),
        UnsavedKeys(),
        posted_timeout(x.form),
    )
    if "suite" not in x.request.match_info:
        return suite_for_a_try(
            with_webhook({"url": ""}, url, form, keys, Secrets()), None, x.folder.root, {}, keys.typed
        )
    suite = x.suite
    written: Record = suite.agent(x.query.get("agent") or None).written
    if "http" not in written:
        raise Unprocessable(say("This agent is not a webhook."))
    endpoint = with_webhook(as_mapping(written["http"], "url"), url, form, keys, suite.secrets)
    refuse_to_tell_secrets(suite, written, {"http": endpoint})
    make_way_for_chat(x.entry, suite)
    if timeout not in (None, suite.settings.timeout):
        timeout = checked_timeout(timeout or 0)
    return suite_for_a_try(endpoint, timeout, suite.folder, suite.document.data, keys.typed)


@routes.post("/webhook")
@routes.post("/suites/{suite}/webhook")
@threaded_apart
def try_it(x: RequestContext) -> web.Response:
    try:
        tried = try_webhook(_suite_to_try(x), as_input(x.form.get("try_message", "")))
    except AcertoError as error:
        tried = Tried(0, error.message)
    problem = tried.error and x.tell(tried.error)
    return x.page("webhook_reply.html", tried=tried, problem=problem, form=posted_webhook(x.form))


SECTION = Section(routes)
