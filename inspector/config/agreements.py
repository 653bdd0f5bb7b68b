"""Records which of a project's servers the user has agreed to, since a stranger may have written them."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from inspector.config.servers.variables import VARIABLE, variables_of
from inspector.model.command_lines import join_command
from inspector.model.secrets.detect import MASK
from inspector.model.secrets.patterns import is_secret_name
from inspector.model.settings.declare import Risk, Setting, ValueKind
from inspector.model.settings.target import SETTINGS, ServerTarget
from inspector.store.files import data_folder, data_path

_FOLDER = "agreed"


def effects_of(template: ServerTarget) -> list[tuple[str, str]]:
    """Return everything that a server would run or send as (label, text), with variables unexpanded."""
    effects = [(setting.label, line) for setting, line in _risky_lines(template)]
    if variables := variables_of(template):
        effects.append(("Your variables", ", ".join(variables)))
    return effects


def _risky_lines(template: ServerTarget) -> Iterator[tuple[Setting, str]]:
    for setting in sorted(SETTINGS, key=lambda each: each.name != "build"):  # the build runs first
        value = setting.value_in(template)
        applies = setting.applies(is_url=bool(template.url), runs_program=template.runs_program)
        if value not in (setting.default, "", {}) and applies and setting.risk is not Risk.NONE:
            yield from ((setting, line) for line in _lines(setting, value))


def _lines(setting: Setting, value: Any) -> list[str]:
    match setting.kind:
        case ValueKind.SWITCH:
            return ["yes"]
        case ValueKind.COMMAND:
            return [join_command(value)]
        case ValueKind.NAMES | ValueKind.PATHS:
            return [", ".join(map(str, value))]
        case ValueKind.HEADERS:
            return [f"{name}: {_shown(name, text)}" for name, text in value.items()]
        case ValueKind.ENVIRONMENT:
            return [f"{name}={_shown(name, text)}" for name, text in value.items()]
        case ValueKind.SECRET:
            return [_shown("secret", value)]
    return [str(value)]


def _shown(name: str, value: str) -> str:
    """Mask a value only if its name suggests a secret, so that the user sees what `NODE_OPTIONS` loads."""
    if is_secret_name(name) and not VARIABLE.search(value):
        return MASK
    return value


def has_agreed(template: ServerTarget) -> bool:
    """Return whether the user has agreed to exactly these settings, in this project file."""
    return _marker_file(template, data_path()).exists()


def agree(template: ServerTarget) -> None:
    marker = _marker_file(template, data_folder())
    marker.parent.mkdir(exist_ok=True)
    marker.touch()


def _marker_file(template: ServerTarget, data: Path) -> Path:
    # By name and not by label, so that rewording a label does not cancel every agreement.
    lines = sorted((setting.name, line) for setting, line in _risky_lines(template))
    described = ascii((str(template.project_file), lines, variables_of(template), dict(template.env)))
    return data / _FOLDER / hashlib.sha256(described.encode()).hexdigest()
