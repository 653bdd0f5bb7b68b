"""Refuses every request that is not a local program's request for the relay's one URL."""

import hmac
from typing import NamedTuple

from aiohttp import web

from inspector.model.secrets.detect import utf8

_VERBS = ("POST", "GET", "DELETE")
_NAMES = ("127.0.0.1", "localhost")
# Where a host that got a 401 looks for an authorization server, if the response names none.
SIGN_IN_PATHS = ("/.well-known/", "/authorize", "/register", "/token")

SIGN_IN_ADVICE = (
    "A host cannot sign in through the relay, since a token is issued only for the server's own URL."
    " Restart the relay from a terminal or the window, so that it signs in, and give the host the new URL."
    " Or put a token in an `Authorization` header in the host's config."
)


class RefusedRequest(NamedTuple):
    status: int
    reason: str

    def response(self) -> web.Response:
        text = f"Skills Inspector relay: {self.reason}\n"
        response = web.Response(status=self.status, text=text, headers={"Allow": ", ".join(_VERBS)})
        response.force_close()
        return response


def refusal(request: web.BaseRequest, port: int, path: str) -> RefusedRequest | None:
    """Return why a request is refused, or `None` if it may be passed on."""
    own = [f"{name}:{port}" for name in _NAMES]
    if port == 80:
        own += _NAMES
    if not request.raw_path.startswith("/"):
        return RefusedRequest(400, "The relay is not a general proxy.")
    # A web page reaches loopback either under its own host name (DNS rebinding), or with its own origin.
    if request.headers.get("Host", "").lower() not in own:
        return RefusedRequest(403, "Only the host names 127.0.0.1 and localhost are accepted.")
    origins = {origin.lower() for origin in request.headers.getall("Origin", ())}
    is_from_other_site = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if is_from_other_site or not origins <= {f"http://{name}" for name in own}:
        return RefusedRequest(403, "Requests from other origins are refused.")
    requested = request.raw_path.partition("?")[0]
    if not hmac.compare_digest(utf8(requested), utf8(path)):
        if requested.startswith(SIGN_IN_PATHS):
            return RefusedRequest(404, SIGN_IN_ADVICE)
        return RefusedRequest(
            404, "The path is not the relay's. Give the host the URL that the relay shows now."
        )
    if request.method not in _VERBS:
        return RefusedRequest(405, "Only POST, GET and DELETE are passed on.")
    return None
