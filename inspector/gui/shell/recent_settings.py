"""Restores the previous settings of a command or URL when it is entered again."""

from dataclasses import replace
from pathlib import Path

from inspector.config.servers import recent
from inspector.config.servers.recent import TypedServer
from inspector.gui.shell.preferences import Preferences
from inspector.inspection.watch.roots import own_code
from inspector.model.command_lines import join_command
from inspector.model.secrets.detect import masked_address
from inspector.model.settings.target import ServerTarget, Target

_KEY = "typed_servers"


def is_typed(target: Target) -> bool:
    """Return whether the user typed this server's address. Other servers have their settings in a file."""
    if not isinstance(target, ServerTarget):
        return False
    is_imported = target.is_from_project or target.is_literal
    return not (target.saved_id or target.shown_as or target.project_file or is_imported)


class RecentSettings:
    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences

    def save(self, target: Target) -> None:
        """Save the target's settings, replacing earlier ones. A target with no settings is forgotten."""
        known = recent.decode(self._preferences.text(_KEY))
        if known is None or not isinstance(target, ServerTarget) or not is_typed(target):
            return
        new = TypedServer.of(target)
        replaced = _previous_settings(known, target)
        kept = [old for old in known if old is not replaced]
        if not new.is_empty:
            kept.insert(0, new)
        self._preferences.save(_KEY, recent.encode(kept))

    def recall(self, typed: Target) -> TypedServer | None:
        if not isinstance(typed, ServerTarget) or not is_typed(typed):
            return None
        known = recent.decode(self._preferences.text(_KEY)) or []
        last = _previous_settings(known, typed)
        if last is None or last.settings.cwd or last.folder == Path.cwd():
            return last
        if last.settings.runs_program or own_code(replace(typed, cwd=last.folder)):
            return replace(last, settings=replace(last.settings, cwd=last.folder))
        return last


def _previous_settings(known: list[TypedServer], target: ServerTarget) -> TypedServer | None:
    alike = [old for old in known if old.address == masked_address(target)]
    here = [old for old in alike if old.folder == Path.cwd()]
    if here:
        return here[0]
    # Do not reuse another folder's settings for a command such as `npm start`, which differs by project.
    if alike and not own_code(ServerTarget("", command=target.command)):
        return alike[0]
    return None


def describe_restored(last: TypedServer) -> str:
    settings = last.settings
    parts = []
    if settings.source:
        parts.append(f"the source folder {settings.source.name}")
    if settings.build:
        parts.append(f"the build `{join_command(settings.build)}`")
    if settings.start:
        parts.append(f"the start command `{join_command(settings.start)}`")
    if settings.cwd:
        parts.append(f"the working directory {settings.cwd}")
    if replace(settings, source=None, build=(), start=(), cwd=None) != ServerTarget(""):
        parts.append("the connection settings")
    sentence = f"Restored {' and '.join(parts)} from last time."
    if last.left_out:
        sentence += f" Only saved servers keep secrets, so these are missing: {', '.join(last.left_out)}."
    return sentence
