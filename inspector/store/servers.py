"""Saved servers. The file holds no secret: those are in the keyring, under the server's id."""

import contextlib
import json
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import FileLock

from inspector.content import strict_json
from inspector.model.credentials import MASK
from inspector.model.errors import InputError
from inspector.model.target import DEMO, NEXT_DEMO, Era, OAuth, ServerTarget, Transport
from inspector.model.values import Json
from inspector.store import vault
from inspector.store.files import data_folder, data_path, write_text
from inspector.store.history import History
from inspector.store.masked_settings import masked
from inspector.store.variables import expanded, refuse_withheld, without_passed_values

FORMAT_VERSION = 1
_PATHS = ("cwd", "source", "ca_file")


@dataclass(frozen=True)
class SavedServer:
    public: ServerTarget  # with a mask in place of each secret
    has_secrets: bool

    def editable(self) -> ServerTarget:
        """With its secrets where the keyring still has them, and its variables as they were written."""
        kept = vault.recall(_secret_name(self.public)) if self.has_secrets else None
        return _from_json(json.loads(kept)) if kept else self.public

    def target(self) -> ServerTarget:
        target = self.editable()
        if self.has_secrets and target is self.public:
            raise InputError(
                f"The secrets of {target.name} are not in the system keyring. Enter them again,"
                " or write them as ${VARIABLE} to take them from the environment."
            )
        return expanded(target)


def _secret_name(target: ServerTarget) -> str:
    return f"server {target.saved_id}"


def _file() -> Path:
    return data_path() / "servers.json"


def saved_servers() -> list[SavedServer]:
    path = _file()
    try:
        document = strict_json.load_file(path.read_bytes())
        if document["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer Skills Inspector. Update to use it.")
        return [
            SavedServer(_from_json(row["server"]), bool(row["has_secrets"])) for row in document["servers"]
        ]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is damaged ({cause}). It is left as it is: mend it, or move it away."
        ) from error


def find_saved(name: str) -> SavedServer | None:
    return next((saved for saved in saved_servers() if saved.public.name == name), None)


@contextlib.contextmanager
def _editing() -> Iterator[list[SavedServer]]:
    """Reads afresh under a lock, so that two running copies lose no edit."""
    with FileLock(data_folder() / "servers.lock"):
        servers = saved_servers()
        yield servers
        rows = [{"server": _to_json(saved.public), "has_secrets": saved.has_secrets} for saved in servers]
        write_text(
            _file(), json.dumps({"format_version": FORMAT_VERSION, "servers": rows}, indent=2) + "\n", 0o600
        )


def save_server(target: ServerTarget) -> tuple[ServerTarget, bool]:
    """Adds or replaces by `saved_id`. Gives it with its id, and whether its secrets will last."""
    paths = {
        key: path.absolute() for key in _PATHS if (path := getattr(target, key)) and "${" not in str(path)
    }
    target = replace(target, name=target.name.strip(), saved_id=target.saved_id or uuid.uuid4().hex, **paths)
    if not target.name:
        raise InputError("A saved server needs a name.")
    if target.name in (DEMO, NEXT_DEMO):
        raise InputError(f"The name {target.name} is that of the demo. Choose another.")
    refuse_withheld(target)
    target = without_passed_values(target)
    public = masked(target)
    lasting = True
    if MASK in json.dumps(_to_json(replace(target, name=""))):
        raise InputError(f"Enter the secret in place of {MASK}.")
    with _editing() as servers:
        if any(
            other.public.name == target.name and other.public.saved_id != target.saved_id for other in servers
        ):
            raise InputError(
                f"A server named {target.name} is saved already. Choose another name, or remove that one."
            )
        if public != target:
            lasting = vault.keep(_secret_name(target), json.dumps(_to_json(target)))
        ids = [other.public.saved_id for other in servers]
        place = ids.index(target.saved_id) if target.saved_id in ids else len(ids)
        if public == target and any(old.has_secrets for old in servers[place : place + 1]):
            vault.forget(_secret_name(target))
        servers[place : place + 1] = [SavedServer(public, public != target)]
    return target, lasting


def remove_server(saved: SavedServer) -> bool:
    """Gives whether its secrets are surely gone. If the keyring is locked, the server stays."""
    secrets_are_gone = True
    with _editing() as servers:
        if saved.has_secrets:
            secrets_are_gone = vault.forget(_secret_name(saved.public))
        servers[:] = [other for other in servers if other.public.saved_id != saved.public.saved_id]
    History(str(saved.public.saved_id)).remove()
    return secrets_are_gone


def free_name(wanted: str) -> str:
    taken = {DEMO, NEXT_DEMO, *(saved.public.name for saved in saved_servers())}
    return next(name for n in range(1, len(taken) + 2) if (name := wanted + f"-{n}" * (n > 1)) not in taken)


def _to_json(target: ServerTarget) -> Json:
    fields = asdict(target)
    del fields["shown_as"]
    return fields | {key: fields[key] and str(fields[key]) for key in _PATHS}


def _from_json(fields: Json) -> ServerTarget:
    texts = [
        fields["name"],
        fields["url"] or "",
        *fields["command"],
        *fields["headers"].values(),
        *fields["env"].values(),
        *fields.get("passed_env", ()),
    ]
    if not all(isinstance(text, str) for text in texts) or not fields["saved_id"].isalnum():
        raise ValueError("a setting is not text")
    converted = {
        "command": tuple(fields["command"]),
        "passed_env": tuple(fields.get("passed_env", ())),
        "known_secrets": tuple(fields["known_secrets"]),
        "transport": Transport(fields["transport"]),
        "era": Era(fields["era"]),
        "timeout": float(fields["timeout"]),
        "concurrency": max(1, int(fields["concurrency"])),
        "oauth": OAuth(**fields["oauth"]),
        **{key: fields[key] and Path(fields[key]) for key in _PATHS},
    }
    return ServerTarget(**fields | converted)
