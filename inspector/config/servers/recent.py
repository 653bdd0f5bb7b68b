"""The settings of commands and URLs that were typed and never saved, as text that holds no secret."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from inspector.config.servers.masked import shown_for_editing
from inspector.content import strict_json
from inspector.model.secrets.detect import MASK, masked_address
from inspector.model.target import ServerTarget

FORMAT_VERSION = 1

_MOST = 30
_NO_ID = "typed"


@dataclass(frozen=True)
class TypedServer:
    address: str  # masked
    folder: Path  # in which it was typed, since a command's relative paths count from there
    settings: ServerTarget  # with neither URL nor command
    left_out: tuple[str, ...] = ()  # the settings that held a secret

    @classmethod
    def of(cls, target: ServerTarget) -> "TypedServer":
        shown = shown_for_editing(target)
        pairs = (*shown.headers.items(), *shown.env.items())
        left_out = [name for name, value in pairs if MASK in value]
        settings = replace(
            shown,
            name="",
            url=None,
            command=(),
            headers={name: value for name, value in shown.headers.items() if MASK not in value},
            env={name: value for name, value in shown.env.items() if MASK not in value},
            cwd=shown.cwd and shown.cwd.absolute(),
            source=shown.source and shown.source.absolute(),
            ca_file=shown.ca_file and shown.ca_file.absolute(),
            watched=tuple(path.absolute() for path in shown.watched),
        )
        if MASK in " ".join(shown.build):
            left_out.append("the build command")
            settings = replace(settings, build=())
        if MASK in (shown.proxy or ""):
            left_out.append("the proxy")
            settings = replace(settings, proxy=None)
        if shown.oauth.client_secret:
            left_out.append("the client secret")
            oauth = replace(shown.oauth, client_secret=None, client_credentials=False)
            settings = replace(settings, oauth=oauth)
        return cls(masked_address(target), Path.cwd(), settings, tuple(left_out))

    @property
    def is_empty(self) -> bool:
        return self.settings == ServerTarget("")

    def applied_to(self, typed: ServerTarget) -> ServerTarget:
        """Variables that were typed before the command outrank those of last time."""
        settings = self.settings
        return replace(
            settings,
            name=typed.name,
            url=typed.url,
            command=typed.command,
            env={**settings.env, **typed.env},
            passed_env=tuple(name for name in settings.passed_env if name.rstrip("?") not in typed.env),
        )


def decode(text: str) -> list[TypedServer] | None:
    """Newest first. `None` if a later release wrote it, so that it must be left as it is."""
    if not text:
        return []
    from inspector.config.servers import to_json

    try:
        document = strict_json.load_file(text.encode())
        if document["format_version"] > FORMAT_VERSION:
            return None
        return [
            TypedServer(
                str(row["address"]),
                Path(row["folder"]),
                replace(to_json.decode(row["settings"] | {"saved_id": _NO_ID}), saved_id=None),
                tuple(map(str, row["left_out"])),
            )
            for row in document["servers"]
        ]
    except (KeyError, ValueError, TypeError):
        return []


def encode(servers: list[TypedServer]) -> str:
    if not servers:
        return ""
    from inspector.config.servers import to_json

    rows = [
        {
            "address": server.address,
            "folder": str(server.folder),
            "settings": to_json.encode(server.settings),
            "left_out": server.left_out,
        }
        for server in servers[:_MOST]
    ]
    return json.dumps({"format_version": FORMAT_VERSION, "servers": rows})
