"""How other parsers read the same frontmatter."""

import contextlib
import datetime
import json
import re

import yaml

from inspector.content.frontmatter import Document, Scalar
from inspector.model.values import ABSENT, FieldPath, Json, value_at

_COMMENT = re.compile(r"[ \t]+#[^\r\n]*")
_RESOLVER = yaml.resolver.Resolver()


def as_yaml_1_1(scalar: Scalar) -> list[Json]:
    """What a YAML 1.1 parser makes of a scalar; a date has several spellings in JSON."""
    tag = _RESOLVER.resolve(yaml.ScalarNode, scalar.text, (True, False))  # type: ignore[no-untyped-call]
    if scalar.style or tag.endswith((":str", ":merge", ":value", ":yaml")) or len(scalar.text) > 100:
        return [scalar.text]
    with contextlib.suppress(ValueError, OverflowError, yaml.YAMLError):
        value = yaml.safe_load(scalar.text)
        if not isinstance(value, datetime.date):
            return [value]
        moment = datetime.datetime.fromisoformat(value.isoformat())
        if moment.tzinfo:
            moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
        exact = moment.isoformat(timespec="milliseconds") + "Z"
        return [exact, moment.isoformat() + "Z", moment.isoformat(), value.isoformat(), str(value)]
    return [scalar.text]


def document_as_yaml_1_1(document: Document) -> Json:
    """Keys and merges too. Only for a document that parsed, whose aliases are thus within the limits."""
    try:
        return json.loads(json.dumps(yaml.load(document.yaml, yaml.CSafeLoader), default=str))
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, yaml.YAMLError):
        return document.fields


def keys_lost_in_1_1(document: Document) -> list[FieldPath]:
    """Such as `on`, which becomes true."""
    suspects = [
        path for path in document.lines if path and str(path[-1]).lower() in ("yes", "no", "on", "off", "<<")
    ]
    if not suspects:
        return []
    old = document_as_yaml_1_1(document)
    return [path for path in suspects if value_at(old, path) is ABSENT]


def line_by_line(document: Document) -> dict[str, list[str]]:
    """What splitting lines at a colon gives: the rest as it is, unquoted, and up to the next colon."""
    fields = {}
    for line in document.yaml.splitlines():
        key, colon, rest = line.partition(":")
        if colon:
            value = rest.strip()
            fields[key.strip()] = [value, value.strip("\"'"), value.partition(":")[0].strip().strip("\"'")]
    return fields


def portable_spelling(path: FieldPath, scalar: Scalar) -> str:
    """The field, written so that every parser reads it alike."""
    key = f"{path[-1]}: "
    if isinstance(path[-1], int):
        key = "- "
    if scalar.style in ("|", ">") and "\n" in scalar.text.rstrip("\n"):
        return f"{key}{scalar.style}-"
    return key + json.dumps(scalar.text.rstrip("\n"), ensure_ascii=False)


def comment_after(document: Document, scalar: Scalar) -> str | None:
    """The comment that ended an unquoted value."""
    found = _COMMENT.match(document.yaml, scalar.end)
    if scalar.style or found is None:
        return None
    return found[0]
