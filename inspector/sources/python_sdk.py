"""Runs the official Python SDK's client against a server, to list the skills and read every file."""

import contextlib
import os
from collections.abc import AsyncIterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.extensions.skills.client import SkillsClientExtension

from inspector.model.results.sdk_trial import SdkTrial
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget, Transport
from inspector.model.text import shorten
from inspector.sources.wire.http.oauth import token_location
from inspector.sources.wire.http.oauth.sign_in import SignIn
from inspector.sources.wire.http.sdk_transport import TargetTransport
from inspector.sources.wire.monitor import Monitor
from inspector.sources.wire.process.launch import launch_of
from inspector.sources.wire.recorder import Recorder


async def try_python_sdk(target: ServerTarget, transport: str | None, secrets: Secrets) -> SdkTrial:
    """Load every skill with the SDK's defaults. `transport` is the transport detected for this server."""
    outcomes: dict[str, str | None] = {}
    error = None
    try:
        async with (
            _connection(target, transport, secrets) as connection,
            Client(
                connection, extensions=[SkillsClientExtension()], read_timeout_seconds=target.timeout
            ) as client,
        ):
            skills = client.extension(SkillsClientExtension)
            for skill in (await skills.list_skills()).skills:
                outcomes[skill.uri] = await _load(skills, skill, secrets)
    except Exception as raised:  # any exception from the SDK is the result of the trial
        error = _error_text(raised, secrets)
    return SdkTrial(version("mcp"), error, outcomes)


async def _load(skills: Any, skill: Any, secrets: Secrets) -> str | None:
    try:
        await skills.read_file(skill)
        for row in skill.resources:
            if row.uri != skill.uri:
                await skills.read_file(skill, row.uri)
    except Exception as raised:
        return _error_text(raised, secrets)
    return None


def _error_text(error: BaseException, secrets: Secrets) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return shorten(secrets.mask_log(str(error)) or type(error).__name__, 600)


@contextlib.asynccontextmanager
async def _connection(target: ServerTarget, transport: str | None, secrets: Secrets) -> AsyncIterator[Any]:
    if target.url is None:
        launch = await launch_of(target)
        command, *arguments = launch.words
        server = StdioServerParameters(
            command=command, args=arguments, env=launch.environment, cwd=target.cwd
        )
        with Path(os.devnull).open("w") as nowhere:
            yield stdio_client(server, errlog=nowhere)
        return
    client = await _http_client(target, secrets)
    if transport == Transport.SSE:
        yield sse_client(target.url, httpx_client_factory=lambda **_: client)  # type: ignore[arg-type]
        return
    async with client:
        yield streamable_http_client(target.url, http_client=client)


async def _http_client(target: ServerTarget, secrets: Secrets) -> httpx2.AsyncClient:
    async def note_token(request: httpx2.Request) -> None:
        secrets.add(request.headers.get("authorization", "").partition(" ")[2])

    headers = httpx2.Headers({name.encode(): value.encode() for name, value in target.headers.items()})
    auth = None
    if "authorization" not in headers and token_location.uses_oauth(target):
        auth = await SignIn(target, Recorder(Monitor(), secrets)).auth()
    return httpx2.AsyncClient(
        headers=headers,
        auth=auth,
        transport=TargetTransport(target),
        trust_env=False,
        timeout=httpx2.Timeout(None, connect=target.timeout),
        event_hooks={"request": [note_token]},
    )
