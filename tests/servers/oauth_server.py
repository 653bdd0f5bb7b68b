"""The official SDK's server behind its own OAuth endpoints: oauth_server.py FOLDER PORT

It approves every request. Each token request is noted in FOLDER/../grants, and an access token is
accepted only while it is in FOLDER/../valid. FOLDER/../asked gets each authorization request, and
FOLDER/../metadata.json amends its metadata. FOLDER/../clients.json has the redirect URI of each client
that is known beforehand; it also replaces fetching a client ID metadata document. While
FOLDER/../no-refresh exists, no refresh token is accepted.
"""

import json
import secrets
import sys
import time
from pathlib import Path

import uvicorn
from mcp.extensions.skills.server import Skills
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.routes import build_metadata
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.requests import Request
from starlette.responses import JSONResponse

folder, port = Path(sys.argv[1]), int(sys.argv[2])
origin = f"http://127.0.0.1:{port}"
grants, valid = folder.parent / "grants", folder.parent / "valid"


def note(path, line):
    with path.open("a") as file:
        print(line, file=file)


def prepared(name):
    path = folder.parent / name
    if path.exists():
        return json.loads(path.read_text())
    return {}


def issue(grant):
    note(grants, grant)
    note(valid, token := secrets.token_hex(16))
    return OAuthToken(access_token=token, expires_in=3600, refresh_token=secrets.token_hex(16))


class Provider:
    def __init__(self):
        self.clients, self.codes = {}, {}

    async def get_client(self, client_id):
        known = prepared("clients.json")
        if client_id in known:
            return OAuthClientInformationFull(
                client_id=client_id,
                redirect_uris=[known[client_id]],
                token_endpoint_auth_method="none",
                scope="read write",
            )
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_hex(16)
        given = params.model_dump(
            include={"code_challenge", "redirect_uri", "redirect_uri_provided_explicitly", "resource"}
        )
        asked = params.model_dump(mode="json", include={"redirect_uri", "scopes", "resource"})
        note(folder.parent / "asked", json.dumps(asked | {"client_id": client.client_id}))
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **given
        )
        return construct_redirect_uri(
            str(params.redirect_uri),
            code=code,
            state=params.state,
            iss=prepared("metadata.json").get("issuer"),
        )

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return issue("code")

    async def load_refresh_token(self, client, token):
        if (folder.parent / "no-refresh").exists():
            return None
        return RefreshToken(token=token, client_id=client.client_id, scopes=[])

    async def exchange_refresh_token(self, client, token, scopes):
        return issue("refresh")

    async def load_access_token(self, token):
        is_valid = valid.exists() and token in valid.read_text().split()
        return (
            AccessToken(token=token, client_id="any", scopes=[], resource=f"{origin}/mcp")
            if is_valid
            else None
        )

    async def revoke_token(self, token):
        note(grants, "revoked")


settings = AuthSettings(
    issuer_url=origin,
    resource_server_url=f"{origin}/mcp",
    client_registration_options=ClientRegistrationOptions(enabled=True),
    revocation_options=RevocationOptions(enabled=True),
)
sdk_app = MCPServer(
    "guarded", extensions=[Skills(folder)], auth_server_provider=Provider(), auth=settings
).streamable_http_app()


async def app(scope, receive, send):
    """The SDK's token endpoint has no client credentials grant, so that one is answered here."""
    if scope["type"] == "http" and scope["path"] == "/token" and (folder.parent / "machine").exists():
        request = Request(scope, receive)
        form = await request.form()
        is_known = (
            request.headers.get("authorization") == "Basic Y2k6Y2ktc2VjcmV0LTE="
            or form.get("client_secret") == "ci-secret-1"
        )
        body = (
            issue(form["grant_type"]).model_dump(exclude_none=True)
            if is_known
            else {"error": "invalid_client"}
        )
        await JSONResponse(body, 200 if is_known else 401)(scope, receive, send)
    elif scope.get("path") == "/.well-known/oauth-authorization-server" and prepared("metadata.json"):
        metadata = build_metadata(
            settings.issuer_url, None, settings.client_registration_options, settings.revocation_options
        )
        body = metadata.model_dump(mode="json", exclude_none=True) | prepared("metadata.json")
        await JSONResponse(body)(scope, receive, send)
    else:
        await sdk_app(scope, receive, send)


uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")
