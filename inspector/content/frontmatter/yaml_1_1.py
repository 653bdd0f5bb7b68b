"""How YAML 1.1 parsers and line-splitting code read the same frontmatter."""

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
    """Return the JSON values that a YAML 1.1 parser may produce for a scalar. A date has several forms."""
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
    """Parse all fields as YAML 1.1. The document must have parsed, so its aliases are within the limits."""
    try:
        return json.loads(json.dumps(yaml.load(document.yaml, yaml.CSafeLoader), default=str))
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, yaml.YAMLError):
        return document.fields


def keys_lost_in_1_1(document: Document) -> list[FieldPath]:
    """Return the keys that YAML 1.1 turns into something else, such as `on`, which becomes true."""
    candidates = [
        path for path in document.lines if path and str(path[-1]).lower() in ("yes", "no", "on", "off", "<<")
    ]
    if not candidates:
        return []
    old = document_as_yaml_1_1(document)
    return [path for path in candidates if value_at(old, path) is ABSENT]


def line_by_line(document: Document) -> dict[str, list[str]]:
    """Split each line at its colon. Return three values per key: raw, unquoted, and cut at the next colon."""
    fields = {}
    for line in document.yaml.splitlines():
        key, colon, rest = line.partition(":")
        if colon:
            value = rest.strip()
            fields[key.strip()] = [value, value.strip("\"'"), value.partition(":")[0].strip().strip("\"'")]
    return fields


def comment_after(document: Document, scalar: Scalar) -> str | None:
    """Return the comment that follows an unquoted value."""
    found = _COMMENT.match(document.yaml, scalar.end)
    if scalar.style or found is None:
        return None
    return found[0]
