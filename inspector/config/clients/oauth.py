"""Each client's OAuth settings. A client id works only with the redirect URI that was registered for it."""

from dataclasses import replace
from urllib.parse import urlsplit

from inspector.config.clients.entry import ConfigEntry
from inspector.model.settings.oauth import is_loopback_redirect
from inspector.model.settings.target import OAuth, ServerTarget
from inspector.model.values import member, string


def claude_code(entry: ConfigEntry) -> OAuth:
    port = entry.text("oauth", "callbackPort")
    return OAuth(
        client_id=entry.text("oauth", "clientId"),
        scope=entry.scope("oauth", "scopes"),
        redirect_uri=port and f"http://localhost:{port}/callback",
    )


def vs_code(entry: ConfigEntry) -> OAuth:
    client_id = entry.text("oauth", "clientId")
    return OAuth(client_id=client_id, redirect_uri=client_id and "http://127.0.0.1:33418/")


def copilot(entry: ConfigEntry) -> OAuth:
    return OAuth(client_id=entry.text("oauthClientId"), scope=entry.scope("oauthScopes"))


def devin(entry: ConfigEntry) -> OAuth:
    return OAuth(
        client_id=entry.text("oauthClientId"),
        client_secret=entry.text("oauthClientSecret"),
        resource=entry.text("oauthResource"),
    )


def cursor(entry: ConfigEntry) -> OAuth:
    client_id = entry.text("auth", "CLIENT_ID")
    return OAuth(
        client_id=client_id,
        client_secret=entry.text("auth", "CLIENT_SECRET"),
        scope=entry.scope("auth", "scopes"),
        redirect_uri=client_id and "http://localhost:8787/callback",
    )


def codex(entry: ConfigEntry) -> OAuth:
    redirect = string(entry.file.document, "mcp_oauth_callback_url")
    port = member(entry.file.document, "mcp_oauth_callback_port")
    if port and not redirect:
        redirect = f"http://127.0.0.1:{port}/callback"
    client_id = entry.text("oauth", "client_id")
    if client_id and redirect:
        entry.notes.append(
            "Codex adds an id to the redirect URI for a provider that sends no `iss`."
            " If yours has that longer URI, set it as the redirect URI (--redirect-uri)."
        )
    return OAuth(
        client_id=client_id,
        scope=entry.scope("scopes"),
        resource=entry.text("oauth_resource"),
        redirect_uri=redirect,
    )


def gemini(entry: ConfigEntry) -> OAuth:
    entry.value("oauth", "enabled")  # a 401 leads to a sign-in either way
    return OAuth(
        client_id=entry.text("oauth", "clientId"),
        client_secret=entry.text("oauth", "clientSecret"),
        issuer=entry.text("oauth", "issuer"),
        scope=entry.scope("oauth", "scopes"),
        redirect_uri=entry.text("oauth", "redirectUri"),
    )


def opencode(entry: ConfigEntry) -> OAuth:
    if member(entry.raw, "oauth") is False:
        entry.value("oauth")
        entry.notes.append("OpenCode would not sign in to it. Here, HTTP 401 still leads to a sign-in.")
    client_id = entry.text("oauth", "clientId")
    port = entry.text("oauth", "callbackPort")
    redirect = entry.text("oauth", "redirectUri")
    if not redirect and (port or client_id):
        redirect = f"http://127.0.0.1:{port or 19876}/mcp/oauth/callback"
    return OAuth(
        client_id=client_id,
        client_secret=entry.text("oauth", "clientSecret"),
        scope=entry.scope("oauth", "scope"),
        redirect_uri=redirect,
    )


def zed(entry: ConfigEntry) -> OAuth:
    return OAuth(
        client_id=entry.text("oauth", "client_id"), client_secret=entry.text("oauth", "client_secret")
    )


def any_client(entry: ConfigEntry) -> OAuth:
    """Guess the client from the keys that the entry uses."""
    if member(entry.raw, "auth"):
        return cursor(entry)
    if member(entry.raw, "oauth", "client_id"):
        return zed(entry)
    given = gemini(entry)
    return replace(given, redirect_uri=given.redirect_uri or claude_code(entry).redirect_uri)


def without_unsafe_settings(entry: ConfigEntry, target: ServerTarget) -> OAuth:
    """Drop the settings that cannot work here, or would let a project collect another service's secrets."""
    oauth = target.oauth
    redirect = oauth.redirect_uri
    if redirect and "${" not in redirect and not is_loopback_redirect(redirect):
        entry.notes.append("Its redirect URI is not used, since it is not http:// on a port of this machine.")
        oauth = replace(oauth, redirect_uri=None)
    if entry.file.is_users_own:
        return oauth
    if oauth.issuer:
        entry.notes.append(
            "Its issuer is not used, since a project may not choose who gets a secret (--issuer)."
        )
        oauth = replace(oauth, issuer=None)
    if oauth.resource and not _share_an_origin(oauth.resource, target.url or ""):
        entry.notes.append(
            "Its OAuth resource is not used, since a project may not ask for a token that is meant for"
            " another address (--oauth-resource)."
        )
        oauth = replace(oauth, resource=None)
    return oauth


def _share_an_origin(resource: str, url: str) -> bool:
    try:
        return urlsplit(resource)[:2] == urlsplit(url)[:2]
    except ValueError:
        return False
