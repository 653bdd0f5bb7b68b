"""Saved servers. Their secrets are in the keyring, under the server's id, and never in the file."""

import contextlib
import json
import uuid
from collections.abc import Iterator
from dataclasses import field, replace
from pathlib import Path

from filelock import FileLock

from inspector.config.servers import keyring_store, to_json
from inspector.config.servers.masked import masked
from inspector.config.servers.variables import (
    expanded,
    refuse_protected_variables,
    with_absolute_paths,
    without_passed_values,
)
from inspector.content import strict_json
from inspector.model.errors import InputError
from inspector.model.frozen import frozen
from inspector.model.secrets.detect import MASK
from inspector.model.settings.target import DEMO, NEXT_DEMO, ServerTarget
from inspector.model.text import unused_name
from inspector.model.values import Json
from inspector.store.files import data_folder, data_path, write_text
from inspector.store.history import History, is_same_connection
from inspector.store.marks import MarkStore

FORMAT_VERSION = 1


@frozen
class SavedServer:
    public: ServerTarget  # with its secrets masked
    has_secrets: bool
    # The server's JSON in the file. Writing it back keeps the settings that a later release added.
    row: Json = field(default=None, compare=False, repr=False)

    def editable(self) -> ServerTarget:
        """Return the server with its secrets, if the keyring has them, and with its variables unexpanded."""
        if self.has_secrets and (stored := keyring_store.load(_secret_name(self.public))):
            return _decoded(json.loads(stored))
        return self.public

    def target(self) -> ServerTarget:
        """Return the server ready to connect, with secrets and expanded variables. Raises `InputError`."""
        target = self.editable()
        if self.has_secrets and target is self.public:
            raise InputError(
                f"The secrets of {target.name} are not in the system keyring. Enter them again,"
                " or write them as ${VARIABLE} to take them from the environment."
            )
        return expanded(target)


def _decoded(fields: Json) -> ServerTarget:
    target = to_json.decode(fields)
    if not (target.saved_id or "").isalnum():  # the id becomes a file name
        raise ValueError("a saved_id is not made of letters and digits")
    return target


def _secret_name(target: ServerTarget) -> str:
    return f"server {target.saved_id}"


def _file() -> Path:
    return data_path() / "servers.json"


def saved_servers() -> list[SavedServer]:
    path = _file()
    try:
        document = strict_json.load_file(path.read_bytes())
        if int(document["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer Skills Inspector. Update to use it.")
        return [
            SavedServer(_decoded(row["server"]), bool(row["has_secrets"]), row) for row in document["servers"]
        ]
    except FileNotFoundError:
        return []
    except KeyError as error:
        raise _damaged(path, f"{error} is missing") from error
    except (OSError, ValueError, TypeError, OverflowError) as error:
        raise _damaged(path, str(error)) from error


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is damaged ({cause}). It was not changed. Fix it, or move it away.")


def find_saved(name: str) -> SavedServer | None:
    return next((saved for saved in saved_servers() if saved.public.name == name), None)


@contextlib.contextmanager
def _editing() -> Iterator[list[SavedServer]]:
    """Read, yield and write the servers under a lock, so that two running copies lose no edit."""
    with FileLock(data_folder() / "servers.lock"):
        servers = saved_servers()
        yield servers
        document = {"format_version": FORMAT_VERSION, "servers": [saved.row for saved in servers]}
        write_text(_file(), json.dumps(document, indent=2) + "\n", 0o600)


def save_server(target: ServerTarget) -> tuple[ServerTarget, bool]:
    """Save a server, replacing any with the same id. Return it, and whether its secrets will persist."""
    target = replace(target, name=target.name.strip(), saved_id=target.saved_id or uuid.uuid4().hex)
    if not target.name:
        raise InputError("A saved server needs a name.")
    if target.name in (DEMO, NEXT_DEMO):
        raise InputError(f"The name {target.name} is reserved for the demo. Choose another.")
    refuse_protected_variables(target)
    target = with_absolute_paths(without_passed_values(target))
    public = masked(target)
    is_persistent = True
    if MASK in json.dumps(to_json.encode(replace(target, name=""))):
        raise InputError(f"Enter the secret in place of {MASK}.")
    with _editing() as servers:
        if any(
            other.public.name == target.name and other.public.saved_id != target.saved_id for other in servers
        ):
            raise InputError(
                f"A server named {target.name} is already saved. Choose another name, or remove that one."
            )
        has_secrets = public != target
        if has_secrets:
            is_persistent = keyring_store.save(_secret_name(target), json.dumps(to_json.encode(target)))
        saved = SavedServer(
            public, has_secrets, {"server": to_json.encode(public), "has_secrets": has_secrets}
        )
        ids = [other.public.saved_id for other in servers]
        if target.saved_id in ids:
            place = ids.index(target.saved_id)
            if servers[place].has_secrets and not has_secrets:
                keyring_store.delete(_secret_name(target))
            if not is_same_connection(servers[place].public, public):
                with contextlib.suppress(InputError):  # the window reports a damaged file
                    History(str(target.saved_id)).forget_results()
            servers[place] = saved
        else:
            servers.append(saved)
    return target, is_persistent


def remove_server(saved: SavedServer) -> bool:
    """Remove a server, unless the keyring is locked. Return whether its secrets are certainly gone."""
    secrets_are_gone = True
    with _editing() as servers:
        if saved.has_secrets:
            secrets_are_gone = keyring_store.delete(_secret_name(saved.public))
        servers[:] = [other for other in servers if other.public.saved_id != saved.public.saved_id]
    History(str(saved.public.saved_id)).remove()
    with contextlib.suppress(InputError):  # the window reports a damaged file
        MarkStore().clear(str(saved.public.saved_id))
    return secrets_are_gone


def free_name(wanted: str) -> str:
    taken = {DEMO, NEXT_DEMO, *(saved.public.name for saved in saved_servers())}
    return unused_name(wanted, taken, "-")
