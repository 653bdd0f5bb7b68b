"""The sidecar file in a copy, which records the skill, its server and the files that were written."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from inspector.content import strict_json
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Kind
from inspector.model.evidence.entry import Entry
from inspector.model.frozen import frozen
from inspector.model.secrets.detect import MASK, identity_of, masked_url, without_known
from inspector.model.secrets.patterns import is_credential
from inspector.model.settings.target import ServerTarget, Target
from inspector.model.values import items, member, string
from inspector.store.files import write_new

SIDECAR = ".skills-inspector.json"
FORMAT_VERSION = 2


@frozen
class Provider:
    """The server that a copy came from. A field is empty if it does not apply, and `None` if unknown."""

    name: str  # only for display
    address: str
    cwd: str | None  # relative to the folder of the copies, so that a project can move or be cloned
    settings: str | None  # a fingerprint of the headers and variables, without their credentials

    @classmethod
    def of(cls, target: Target, capture: Capture, folder: Path) -> "Provider":
        origin = capture.origin
        name = capture.secrets.mask(origin.name)
        if origin.kind is Kind.FOLDER:
            return cls(name, os.path.realpath(origin.address), cwd="", settings="")
        if isinstance(target, ServerTarget):
            cwd = capture.secrets.mask(_working_directory(target, folder))
            return cls(name, origin.address, cwd, _fingerprint(target, capture))
        # A snapshot has no working directory, and only the names of headers and variables.
        if origin.transport == "stdio" or origin.header_names or origin.env_names:
            return cls(name, origin.address, cwd=None, settings=None)
        return cls(name, origin.address, cwd="", settings="")


@frozen
class Sidecar:
    version: int
    provider: Provider
    uri: str
    digests: Mapping[str, str | None]  # by path

    def other_provider(self, current: Provider) -> str | None:
        """Describe this copy's server if it is not `current`, or may not be. Otherwise return `None`."""
        recorded = self.provider
        if not self._has_address(current.address):
            return f"another server, {recorded.address}"
        if recorded.cwd is None or recorded.settings is None:
            return None
        if current.cwd is None or current.settings is None:
            if recorded.cwd or recorded.settings:
                return "a server whose working directory or settings a snapshot cannot confirm"
            return None
        if recorded.cwd != current.cwd:
            return f"another server, whose working directory was {recorded.cwd} as seen from the copies"
        if recorded.settings != current.settings:
            return "another server, which had other headers or variables"
        return None

    def _has_address(self, address: str) -> bool:
        if self.version > 1:
            return self.provider.address == address
        # Format version 1 stored some credentials unmasked, so let each mask match any text.
        pattern = ".*".join(map(re.escape, address.split(MASK)))
        return bool(re.fullmatch(pattern, self.provider.address))


def read_sidecar(copy: Path) -> Sidecar:
    """Read the sidecar of a copy. Raise `InputError` if the folder is not a copy."""
    try:
        record = strict_json.load_file((copy / SIDECAR).read_bytes())
    except (OSError, ValueError):
        raise InputError(f"{copy} is in the way: it is not a copy that was pulled.") from None
    version = member(record, "format_version")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{copy} is in the way: its {SIDECAR} has an unknown format."
            " If a newer Skills Inspector wrote it, update."
        )
    server = member(record, "server")
    provider = Provider(
        name=string(server, "name") or "",
        address=string(server, "address") or "",
        cwd=string(server, "cwd"),
        settings=string(server, "settings"),
    )
    digests = {string(row, "path") or "": string(row, "digest") for row in items(record, "manifest")}
    return Sidecar(version, provider, string(record, "uri") or "", digests)


def write_sidecar(copy: Path, provider: Provider, entry: Entry) -> None:
    manifest = [
        {"path": entry.path_of(row.uri), "uri": row.uri, "digest": row.digest, "size": row.size}
        for row in entry.rows
    ]
    record = {
        "format_version": FORMAT_VERSION,
        "server": asdict(provider),
        "uri": entry.uri,
        "manifest": manifest,
    }
    write_new(copy / SIDECAR, f"{json.dumps(record, indent=2)}\n".encode())


def _working_directory(target: ServerTarget, folder: Path) -> str:
    if not target.command or target.shown_as:
        return ""
    cwd = os.path.realpath(target.cwd or Path.cwd())
    try:
        return Path(os.path.relpath(cwd, os.path.realpath(folder))).as_posix()
    except ValueError:  # the folders are on different Windows drives
        return cwd


def _fingerprint(target: ServerTarget, capture: Capture) -> str:
    """Hash the headers and variables. Omit credential values, so that a new token keeps the same hash."""
    headers = [(name.lower(), value) for name, value in target.headers.items()]
    settings = []
    for name, value in (*headers, *target.env.items()):
        if "://" in value and masked_url(value) != value:
            value = masked_url(value)
        elif is_credential(name, value):
            value = MASK
        settings.append(f"{name}={capture.secrets.mask(without_known(value, target))}")
    return identity_of(settings) or ""
