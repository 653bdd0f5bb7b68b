"""Checks of the OAuth settings, so that a typo is reported before any server is contacted."""

import re
from urllib.parse import urlsplit

from inspector.model.errors import InputError
from inspector.model.settings.target import OAuth

_LOOPBACK_REDIRECT = re.compile(r"http://(localhost|127\.0\.0\.1|\[::1\]):([0-9]{1,5})([/?][^\s#{}]*)?")


def is_loopback_redirect(uri: str) -> bool:
    found = _LOOPBACK_REDIRECT.fullmatch(uri)
    return found is not None and 0 < int(found[2]) < 65536


def _is_metadata_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    has_extras = "@" in parts.netloc or "#" in url or bool({".", ".."} & set(parts.path.split("/")))
    return parts.scheme == "https" and bool(parts.hostname) and bool(parts.path.strip("/")) and not has_extras


def check_oauth(oauth: OAuth) -> None:
    """Raise `InputError` for invalid settings. A value with a variable is checked after it is expanded."""
    if oauth.client_credentials and not (oauth.client_id and oauth.client_secret):
        raise InputError("Client credentials need a client id and a client secret.")
    if oauth.client_id and oauth.client_metadata_url:
        raise InputError("Give a client id or a client metadata URL, not both: the URL is the client id.")
    redirect = oauth.redirect_uri
    if redirect and "${" not in redirect and not is_loopback_redirect(redirect):
        raise InputError(
            "The redirect URI must be http:// on localhost, 127.0.0.1 or [::1], with a port,"
            " as in http://localhost:8080/callback."
        )
    document = oauth.client_metadata_url
    if document and "${" not in document and not _is_metadata_url(document):
        raise InputError(
            "The client metadata URL must be https:// with a path, and without a user, `#` or `..`,"
            " as in https://example.com/client.json."
        )
