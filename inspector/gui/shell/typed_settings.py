"""Gives a command or a URL that is typed again the settings that it had last time."""

from dataclasses import replace
from pathlib import Path

from inspector.gui.shell.preferences import Preferences
from inspector.model.command_lines import join_command
from inspector.model.credentials import masked_address
from inspector.model.target import ServerTarget, Target
from inspector.store import typed_servers
from inspector.store.typed_servers import TypedServer

_KEY = "typed_servers"


def is_typed(target: Target) -> bool:
    """Any other server has its settings in a file of its own."""
    if not isinstance(target, ServerTarget):
        return False
    is_imported = target.is_from_project or target.is_literal
    return not (target.saved_id or target.shown_as or target.project_file or is_imported)


class TypedSettings:
    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences

    def keep(self, target: Target) -> None:
        """In place of what was kept for it. A target with no settings is forgotten."""
        known = typed_servers.decode(self._preferences.text(_KEY))
        if known is None or not isinstance(target, ServerTarget) or not is_typed(target):
            return
        new = TypedServer.of(target)
        kept = [old for old in known if not _is_for(old, target)]
        if not new.is_empty:
            kept.insert(0, new)
        self._preferences.keep(_KEY, typed_servers.encode(kept))

    def recall(self, typed: Target) -> TypedServer | None:
        if not isinstance(typed, ServerTarget) or not is_typed(typed):
            return None
        known = typed_servers.decode(self._preferences.text(_KEY)) or []
        last = next((old for old in known if _is_for(old, typed)), None)
        if last and last.settings.build and last.settings.cwd is None and last.folder != Path.cwd():
            return replace(last, settings=replace(last.settings, cwd=last.folder))
        return last


def _is_for(old: TypedServer, target: ServerTarget) -> bool:
    """In another project's folder, `npm start` is another server."""
    is_same_place = bool(target.url) or old.folder == Path.cwd()
    return old.address == masked_address(target) and is_same_place


def what_came_back(last: TypedServer) -> str:
    settings = last.settings
    parts = []
    if settings.source:
        parts.append(f"the source folder {settings.source.name}")
    if settings.build:
        parts.append(f"the build `{join_command(settings.build)}`")
    if settings != ServerTarget("", source=settings.source, build=settings.build):
        parts.append("its connection settings")
    sentence = f"Opened as last time, with {' and '.join(parts)}."
    if last.left_out:
        sentence += f" Secrets are kept only for a saved server, so it lacks {', '.join(last.left_out)}."
    return sentence
