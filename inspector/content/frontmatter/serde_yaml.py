"""Reads YAML as the Copilot runtime does: with Rust's serde_yaml 0.9, which is built on libyaml."""

import itertools
import math
import re
from collections.abc import Iterator

import yaml

from inspector.content.frontmatter import plain_value
from inspector.model import limits
from inspector.model.values import Json

_INTEGER = re.compile(r"[-+]?(?:0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+|0|[1-9][0-9]*)")
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]+")
_CORE_TAG = "tag:yaml.org,2002:"
_TYPES: dict[str, type] = {"null": type(None), "bool": bool, "int": int, "float": float}


class _UntaggedLoader(yaml.CBaseLoader):
    """Leaves the tag of an untagged node empty, so that `1` and `!!str 1` differ."""

    def resolve(self, kind: Json, value: Json, implicit: Json) -> str:
        return ""


def load(text: str) -> Json:
    """Return the YAML's value, with aliases expanded. Raise `yaml.YAMLError` or `ValueError` if it fails."""
    for event in yaml.parse(text, yaml.CBaseLoader):
        if (getattr(event, "tag", None) or "").startswith("!"):
            raise ValueError("it has a local tag")
    return _value(yaml.compose(text, _UntaggedLoader), itertools.count())


def _value(node: Json, counter: Iterator[int]) -> Json:
    if next(counter) > 2 * limits.FRONTMATTER_VALUES:  # keys count too
        raise ValueError("its aliases expand to too many values")
    if node is None:
        return None
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, counter) for item in node.value]
    if isinstance(node, yaml.ScalarNode):
        return _scalar(node)
    fields = {}
    for key_node, value_node in node.value:
        key = _value(key_node, counter)
        if not isinstance(key, str) or key in fields:
            raise ValueError("a key repeats or is not a string")
        fields[key] = _value(value_node, counter)
    return fields


def _scalar(node: yaml.ScalarNode) -> Json:
    kind = _TYPES.get(node.tag.removeprefix(_CORE_TAG))
    if kind is None:
        return node.value if node.style or node.tag else _plain(node.value)
    value = _plain(node.value)
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is not kind or not node.value:
        raise ValueError("a value does not fit its tag")
    return value


def _plain(text: str) -> Json:
    """Return an unquoted value. Unlike in YAML 1.2, `007` is a string, and `0b11` and `-0x1F` are numbers."""
    if _LEADING_ZERO.fullmatch(text):
        return text
    if _INTEGER.fullmatch(text):
        number = int(text, 0)
        if not -(2**63) <= number < 2**64:
            raise ValueError("an integer has over 64 bits")
        return number
    value = plain_value(text)
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a number is not finite")
    return value
