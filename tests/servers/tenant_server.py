"""The official SDK's server with skills for each tenant: tenant_server.py FOLDER FAULT PORT

FOLDER/NAME has the skills of the tenant whose token is `token(NAME)`. A token comes in a header, or from
the client credentials grant. The faults are `public-listing`, `public-reads` and `unguarded`. With
`challenge`, a read of another tenant's file gets HTTP 401, and is noted in FOLDER/../challenges.
"""

import sys
from base64 import b64decode
from pathlib import Path

from mcp.extensions.skills.catalog import SkillCatalog
from mcp.extensions.skills.server import Skills
from mcp.server import MCPServer
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from uvicorn import run

folder, fault, port = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
origin = f"http://127.0.0.1:{port}"
catalogs = {f"t0ken-of-{each.name}-8f3A9c": SkillCatalog(each) for each in folder.iterdir()}
everything = SkillCatalog(*{path.parent.name: path.parent for path in folder.glob("*/*/SKILL.md")}.values())


def token_in(request):
    return request.headers.get("authorization", "").removeprefix("Bearer ")


async def get_catalog(context):
    if fault == "unguarded" and not context.method.endswith("/list"):
        return everything
    return catalogs[token_in(context.request)]


async def mark_public(context, call_next):
    result = await call_next(context)
    if (fault, context.method) in (("public-listing", "skills/list"), ("public-reads", "resources/read")):
        result["cacheScope"] = "public"
    return result


server = MCPServer(
    "tenants",
    extensions=[Skills(get_catalog=get_catalog)],
    middleware=[mark_public],
    log_level="CRITICAL",
)


@server.custom_route("/.well-known/oauth-protected-resource/mcp", ["GET"])
async def resource_metadata(request):
    return JSONResponse({"resource": f"{origin}/mcp", "authorization_servers": [origin]})


@server.custom_route("/.well-known/oauth-authorization-server", ["GET"])
async def issuer_metadata(request):
    endpoints = {"authorization_endpoint": f"{origin}/authorize", "token_endpoint": f"{origin}/token"}
    return JSONResponse({"issuer": origin, "grant_types_supported": ["client_credentials"], **endpoints})


@server.custom_route("/token", ["POST"])
async def issue_token(request):
    client = b64decode(request.headers["authorization"].split()[1]).decode().partition(":")[0]
    token = f"t0ken-of-{client}-8f3A9c"
    return JSONResponse({"access_token": token, "token_type": "Bearer", "expires_in": 3600})


def challenge(request):
    token = token_in(request)
    if request.url.path != "/mcp":
        return None
    if token not in catalogs:
        return Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})
    uri = request.headers.get("mcp-name")
    if fault == "challenge" and uri in everything.resources and uri not in catalogs[token].resources:
        with (folder.parent / "challenges").open("a") as file:
            print(uri, file=file)
        return Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})
    return None


mcp_app = server.streamable_http_app()


async def app(scope, receive, send):
    refusal = scope["type"] == "http" and challenge(Request(scope))
    await (refusal or mcp_app)(scope, receive, send)


run(app, host="127.0.0.1", port=port, log_level="critical")
