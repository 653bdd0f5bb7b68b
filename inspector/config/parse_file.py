"""Reads settings files, allowing a byte order mark, CRLF, comments and trailing commas.

Each function raises `InputError` for a file that it cannot read.
"""

import json
import re
import tomllib
from pathlib import Path

from inspector.model.errors import InputError
from inspector.model.values import Json, member

_MAX_BYTES = 64 * 1024 * 1024
# An escaped backslash is matched too, so that a `u` after it is not taken for an escape.
_SURROGATE_ESCAPES = re.compile(r"\\\\|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})+")


def read_text(path: Path) -> str:
    try:
        if not path.is_file():
            raise InputError(f"Cannot read {path}: there is no such file.")
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of 64 MiB.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from error


def check_format_version(document: Json, newest: int, path: Path) -> None:
    version = member(document, "format_version")
    if type(version) is int and version > newest:
        raise InputError(f"{path} has format {version}, and this Skills Inspector reads up to {newest}.")


def parse_toml(text: str, origin: object) -> dict[str, Json]:
    try:
        document = tomllib.loads(text)
        _check_numbers(document)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not valid TOML: {error}.") from error
    return document


def _unescape_surrogates(match: re.Match[str]) -> str:
    return str(json.loads(f'"{match[0]}"')) if match[1] else match[0]


def parse_json(text: str, origin: object) -> Json:
    import pyjson5  # slow, and a project file is TOML

    # JSON allows a lone surrogate as an escape, but pyjson5 accepts it only as a character.
    text = _SURROGATE_ESCAPES.sub(_unescape_surrogates, text)
    try:
        document = pyjson5.decode(text, maxdepth=64)
        _check_numbers(document)
    except pyjson5.Json5Exception as error:
        near = re.search(r"near (\d+)", str(error.args[0]))
        if near is None:
            raise InputError(f"{origin} is not valid JSON.") from None
        line = text.count("\n", 0, max(0, int(near[1]) - 1)) + 1
        raise InputError(f"{origin} is not valid JSON: see line {line}.") from None
    except ValueError:
        raise InputError(f"{origin} is not valid JSON: a number is too long.") from None
    return document


def _check_numbers(document: Json) -> None:
    """Raise `ValueError` for a huge hex number, which Python can parse but cannot print."""
    repr(document)


def parse_yaml(text: str, origin: object) -> Json:
    """Parse YAML. Only null, true and false are converted, so `007` and `no` stay strings."""
    import yaml  # slow to load, and few runs need it

    class Loader(yaml.SafeLoader):
        pass

    Loader.yaml_implicit_resolvers = {}
    Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("(~|null|Null|NULL|)$"), None)
    Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("(?i)(true|false)$"), None)
    try:
        return yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:  # its message quotes the line, which may contain a secret
        line = getattr(error.problem_mark, "line", 0) + 1
        raise InputError(f"{origin} is not valid YAML: see line {line}.") from None
    # A value that does not fit its tag, as in `!!bool x`, can raise any of these.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError):
        raise InputError(f"{origin} is not valid YAML.") from None
