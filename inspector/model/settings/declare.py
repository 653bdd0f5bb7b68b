"""How a connection setting is declared. The declarations are the fields of `ServerTarget` and `OAuth`.

The command-line option, the project key, the form's field, the stored field, masking and variables all
follow from a declaration. What a declaration leaves out gets the safest default.
"""

from collections.abc import Mapping
from dataclasses import field, fields, replace
from enum import Enum, auto
from typing import Any

from inspector.model.frozen import frozen

MAX_SECONDS = 86_400


class ValueKind(Enum):
    """The type of a setting's value, which decides how the value is parsed, written and masked."""

    SWITCH = auto()
    CHOICE = auto()
    SECONDS = auto()  # a default of 0 means off
    COUNT = auto()
    TEXT = auto()
    WORDS = auto()  # text, which a project file may also give as a list
    NAMES = auto()
    FILE = auto()
    FOLDER = auto()
    PATHS = auto()
    SECRET = auto()
    URL = auto()  # it may contain a password or a token
    COMMAND = auto()
    HEADERS = auto()
    ENVIRONMENT = auto()


PAIR_KINDS = (ValueKind.HEADERS, ValueKind.ENVIRONMENT)
PATH_KINDS = (ValueKind.FILE, ValueKind.FOLDER, ValueKind.PATHS)
SECRET_KINDS = (ValueKind.SECRET, ValueKind.URL, ValueKind.COMMAND, *PAIR_KINDS)
_TEXT_KINDS = (ValueKind.TEXT, ValueKind.WORDS, *PATH_KINDS, *SECRET_KINDS)
_SEQUENCE_KINDS = (ValueKind.NAMES, ValueKind.PATHS, ValueKind.COMMAND)


class AppliesTo(Enum):
    """The targets that a setting applies to. Using its option with any other target is an error."""

    URL = auto()
    COMMAND = auto()
    PROCESS = auto()  # a server for which we run a program: a command, or a URL with a start or build command
    SERVER = auto()
    ANY = auto()  # a path accepts the option too, and ignores it


class Risk(Enum):
    """How much harm a setting can do if a stranger wrote it."""

    # The setting runs a program, contains a credential or decides where a credential goes. The prompt to
    # trust a project's server shows the setting, and its option is refused for two live targets.
    HIGH = auto()
    LOW = auto()  # that prompt shows the setting, but two live targets can share its option
    NONE = auto()


@frozen(eq=False)
class Setting:
    """One connection setting."""

    kind: ValueKind
    applies_to: AppliesTo
    label: str
    help: str  # for `--help`, and the placeholder in the form
    default: Any = None
    risk: Risk = Risk.HIGH
    # Where users can change the setting. `None` means that it is not offered in that place.
    key: str | None = ""  # in the project file; by default, the field's name
    option: str | None = ""  # by default, the key with dashes
    page: str | None = "Server"  # the tab of the form
    is_literal: bool = False  # `${NAME}` is not expanded in the value
    choices: Mapping[Any, str] = field(default_factory=dict)  # the label of each value of a CHOICE
    limits: tuple[int, int] = (1, 256)  # of a COUNT
    file_types: str = ""  # the filter of a FILE's chooser
    name: str = ""  # of the field, which is also the stored name
    is_oauth: bool = False

    @property
    def takes_variables(self) -> bool:
        return self.kind in _TEXT_KINDS and not self.is_literal

    @property
    def noun(self) -> str:
        """The label as part of a sentence, such as "the proxy" or "the CA file"."""
        if self.label[1].isupper():
            return f"the {self.label}"
        return f"the {self.label[0].lower()}{self.label[1:]}"

    def applies(self, *, is_url: bool, runs_program: bool) -> bool:
        """Return whether the setting applies to a server with these properties."""
        if self.applies_to is AppliesTo.URL:
            return is_url
        if self.applies_to is AppliesTo.COMMAND:
            return not is_url
        return self.applies_to is not AppliesTo.PROCESS or runs_program

    def value_in(self, target: Any) -> Any:
        return getattr(target.oauth if self.is_oauth else target, self.name)


def declare(kind: ValueKind, applies_to: AppliesTo, label: str, help: str, **details: Any) -> Any:
    """Return a dataclass field that is a setting. `details` are further fields of `Setting`."""
    if kind in _SEQUENCE_KINDS:
        details["default"] = ()
    elif kind is ValueKind.SWITCH:
        details.setdefault("default", False)
    metadata = {"setting": Setting(kind, applies_to, label, help, **details)}
    if kind in PAIR_KINDS:
        return field(default_factory=dict, repr=False, metadata=metadata)
    return field(default=details.get("default"), repr=kind not in SECRET_KINDS, metadata=metadata)


def declared_in(owner: type, **details: Any) -> list[Setting]:
    """Return the settings of a dataclass, with their names and `details` filled in."""
    settings = []
    for each in fields(owner):
        if setting := each.metadata.get("setting"):
            key = each.name if setting.key == "" else setting.key
            option = setting.option
            if option == "":
                option = key and "--" + key.replace("_", "-")
            settings.append(replace(setting, name=each.name, option=option, key=key, **details))
    return settings
