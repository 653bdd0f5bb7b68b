"""Refuses every request that is not a local program's request for the relay's one URL."""

import hmac

from aiohttp import web

from inspector.model.secrets.detect import utf8

_VERBS = ("POST", "GET", "DELETE")
_NAMES = ("127.0.0.1", "localhost")
# Where a host that got a 401 looks for an authorization server, if the response names none.
_SIGN_IN_PATHS = ("/.well-known/", "/authorize", "/register", "/token")

SIGN_IN_ADVICE = (
    "A host cannot sign in through the relay, since a token is issued only for the server's own URL."
    " Restart the relay from a terminal or the window, so that it signs in, and give the host the new URL."
    " Or put a token in the host's config, as the header `Authorization: Bearer …`."
)


def refusal(request: web.BaseRequest, port: int, path: str) -> web.Response | None:
    """Return the response that refuses a request, or `None` if it may be passed on."""
    own = [f"{name}:{port}" for name in _NAMES]
    if port == 80:
        own += _NAMES
    if not request.raw_path.startswith("/"):
        return _refuse(400, "This is not a general proxy.")
    # A web page reaches loopback either under its own host name (DNS rebinding), or with its own origin.
    if request.headers.get("Host", "").lower() not in own:
        return _refuse(403, "Only the host names 127.0.0.1 and localhost are accepted.")
    origins = {origin.lower() for origin in request.headers.getall("Origin", ())}
    is_from_other_site = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if is_from_other_site or not origins <= {f"http://{name}" for name in own}:
        return _refuse(403, "Requests from other origins are refused.")
    requested = request.raw_path.partition("?")[0]
    if not hmac.compare_digest(utf8(requested), utf8(path)):
        if requested.startswith(_SIGN_IN_PATHS):
            return _refuse(404, SIGN_IN_ADVICE)
        return _refuse(404, "This is not the relay's URL. Give the host the URL that the relay shows now.")
    if request.method not in _VERBS:
        response = _refuse(405, "Only POST, GET and DELETE are passed on.")
        response.headers["Allow"] = ", ".join(_VERBS)
        return response
    return None


def _refuse(status: int, reason: str) -> web.Response:
    response = web.Response(status=status, text=f"Skills Inspector relay: {reason}\n")
    response.force_close()
    return response
