"""Remembers the settings of commands and URLs that were typed but not saved, without their secrets."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from inspector.config.servers import to_json
from inspector.config.servers.masked import masked
from inspector.config.servers.variables import with_absolute_paths, without_passed_values
from inspector.content import strict_json
from inspector.model.frozen import frozen
from inspector.model.secrets.detect import MASK, masked_address
from inspector.model.settings.declare import PAIR_KINDS, Setting, ValueKind
from inspector.model.settings.target import SECRET_SETTINGS, ServerTarget, map_settings

FORMAT_VERSION = 1

_MAX_SERVERS = 30


@frozen
class TypedServer:
    """A typed address, and the settings that it was last opened with."""

    address: str  # masked
    folder: Path  # where it was typed, which a command's relative paths depend on
    settings: ServerTarget  # with neither URL nor command
    left_out: tuple[str, ...] = ()  # the settings that contained a secret

    @classmethod
    def of(cls, target: ServerTarget) -> "TypedServer":
        left_out: list[str] = []

        def without_secret(setting: Setting, value: Any) -> Any:
            if setting.kind in PAIR_KINDS:
                left_out.extend(name for name, text in value.items() if MASK in text)
                return {name: text for name, text in value.items() if MASK not in text}
            if setting.kind is ValueKind.SECRET or MASK in str(value):
                left_out.append(setting.noun)
                return setting.default
            return value

        public = without_passed_values(masked(target))
        shown = replace(with_absolute_paths(public), name="", url=None, command=())
        settings = map_settings(shown, SECRET_SETTINGS, without_secret)
        if shown.oauth.client_secret:
            settings = replace(settings, oauth=replace(settings.oauth, client_credentials=False))
        return cls(masked_address(target), Path.cwd(), settings, tuple(left_out))

    @property
    def is_empty(self) -> bool:
        return self.settings == ServerTarget("")

    def applied_to(self, typed: ServerTarget) -> ServerTarget:
        """Return the typed server with these settings. Variables typed before the command take precedence."""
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
    """Return the servers, newest first, or `None` if a later release wrote the text."""
    if not text:
        return []
    try:
        document = strict_json.load_file(text.encode())
        if document["format_version"] > FORMAT_VERSION:
            return None
        return [
            TypedServer(
                str(row["address"]),
                Path(row["folder"]),
                to_json.decode(row["settings"] | {"saved_id": None}),
                tuple(map(str, row["left_out"])),
            )
            for row in document["servers"]
        ]
    except (KeyError, ValueError, TypeError):
        return []


def encode(servers: list[TypedServer]) -> str:
    if not servers:
        return ""
    rows = [
        {
            "address": server.address,
            "folder": str(server.folder),
            "settings": to_json.encode(server.settings),
            "left_out": server.left_out,
        }
        for server in servers[:_MAX_SERVERS]
    ]
    return json.dumps({"format_version": FORMAT_VERSION, "servers": rows})
