"""Access control: the token, the Host and Origin checks, and the security headers on every reply."""

import hmac
import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from aiohttp import web

from acerto.model.message import clip, say
from acerto.web.errors import Forbidden, Unauthorized

SESSION_COOKIE = "acerto_session"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_BEFORE_SIGNING_IN = ("/static/", "/sign-in", "/sign-out", "/preferences")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _same(a: str, b: str) -> bool:
    return hmac.compare_digest(a.encode(errors="replace"), b.encode(errors="replace"))


@dataclass(frozen=True)
class Guard:
    token: str | None = None
    # Names that the server is reached by, beside loopback's.
    hosts: tuple[str, ...] = ()

    @property
    def session(self) -> str:
        """The cookie of a browser that has signed in. It is not the token, and ends when the token changes."""
        return hmac.new((self.token or "").encode(), b"session", "sha256").hexdigest()

    def accepts(self, token: str) -> bool:
        return bool(self.token) and _same(token, self.token or "")

    def signed_in(self, request: web.Request) -> bool:
        return bool(self.token) and _same(request.cookies.get(SESSION_COOKIE, ""), self.session)

    def check(self, request: web.Request) -> None:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        bearer = scheme.lower() == "bearer" and self.accepts(given.strip())
        if not bearer:
            self._check_host(request.headers.get("Host", ""))
        self._check_origin(request)
        if not self.token or bearer or request.path.startswith(_BEFORE_SIGNING_IN):
            return
        if not self.signed_in(request):
            raise Unauthorized(say("This server needs its token. Send it as `Authorization: Bearer TOKEN`."))
        if request.method not in ("GET", "HEAD") and "Origin" not in request.headers:
            raise Forbidden(say("This request came from another site, so it was refused."))

    def _check_host(self, header: str) -> None:
        """Refuse an unknown Host header, since another site can point its own name at this address."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            name = ""
        ours = bool(self.token) and (_address(name) is not None or name == socket.gethostname().lower())
        if "@" in header or not (ours or is_loopback(name) or name in map(str.lower, self.hosts)):
            raise Forbidden(
                say(
                    "This server doesn't answer to the name `{name}`. To allow it, start it with --allow-host.",
                    name=clip(name, 80),
                )
            )

    def _check_origin(self, request: web.Request) -> None:
        """Refuse a browser's request from another site. A program sends no origin, and needs no such guard."""
        origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site", "none")
        foreign = origin is not None and origin.partition("://")[2].lower() != request.headers.get("Host", "").lower()
        following_link = request.method == "GET" and request.headers.get("Sec-Fetch-Mode") == "navigate"
        if foreign or (site not in ("same-origin", "none") and not following_link):
            raise Forbidden(say("This request came from another site, so it was refused."))


GUARD = web.AppKey("guard", Guard)
