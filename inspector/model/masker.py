"""Masks results and comparisons: the one step between judging and any output.

Every string in the model is masked, unless it is an enum or is in `_NEVER_MASKED`. So a new field is safe
by default.
"""

import dataclasses
import functools
from enum import Enum
from typing import Any, TypeVar

from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture, Handshake, Origin, Skill
from inspector.model.evidence.replies import Reply
from inspector.model.frozen import frozen
from inspector.model.results.comparison import Comparison
from inspector.model.results.findings import Cause, Finding
from inspector.model.results.result import HostResult, Recovery, Result, SkillResult
from inspector.model.secrets.known_secrets import Secrets

T = TypeVar("T")

_NEVER_MASKED: dict[type, tuple[str, ...]] = {
    Capture: ("inspector_version", "blobs", "secrets"),
    Cause: ("name",),
    Finding: ("rule",),
    Handshake: ("revision",),
    HostResult: ("name", "title", "source", "date", "version"),
    Origin: ("transport", "identity"),
    Reply: ("method",),
    Result: ("policy",),
}
# Objects of these types are shared, and front ends compare them by identity, so each is masked only once.
_SHARED = (Capture, Finding, Reply, Skill, SkillResult)


class Masker:
    """Masks any part of the model. Reuse one masker for a whole run, since it caches its work."""

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self._cache: dict[int, tuple[object, Any]] = {}  # keeps each original alive, so its id is not reused
        self._mask_text = functools.lru_cache(maxsize=4096)(secrets.mask)

    def masked(self, value: T) -> T:
        if not self.secrets:
            return value
        masked: T = self._masked(value)
        return masked

    def _masked(self, value: Any) -> Any:
        """Return a masked copy, or the same object if there is nothing to mask."""
        if value is None or isinstance(value, Enum | int | float):
            return value
        if isinstance(value, str):
            masked = self._mask_text(value)
            if masked == value:
                return value
            return masked
        if isinstance(value, dict):
            keys = self._masked(list(value))
            items = self._masked(list(value.values()))
            if _are_same(keys, value) and _are_same(items, value.values()):
                return value
            return dict(zip(keys, items, strict=True))
        if isinstance(value, list | tuple | frozenset):
            items = [self._masked(item) for item in value]
            if _are_same(items, value):
                return value
            return type(value)(items)
        if isinstance(value, Recovery):
            return Recovery(functools.partial(_masked_content, value, self.secrets))
        if isinstance(value, _SHARED):
            if id(value) not in self._cache:
                self._cache[id(value)] = (value, self._masked_fields(value))
            return self._cache[id(value)][1]
        if dataclasses.is_dataclass(value):
            return self._masked_fields(value)
        return value

    def _masked_fields(self, value: Any) -> Any:
        changes = {}
        for name in _fields_to_mask(value.__class__):
            original = getattr(value, name)
            masked = self._masked(original)
            if masked is not original:
                changes[name] = masked
        if isinstance(value, Capture):
            changes["blobs"] = _MaskedBlobs(value.blobs, self.secrets)
            changes["secrets"] = Secrets()
        if not changes:
            return value
        return dataclasses.replace(value, **changes)


def masked_result(result: Result) -> Result:
    return Masker(result.capture.secrets).masked(result)


def masked_comparison(comparison: Comparison) -> Comparison:
    return Masker(secrets_of(comparison.old, comparison.new)).masked(comparison)


def secrets_of(*results: Result) -> Secrets:
    """Return the secrets of all these results, since one may repeat another's credentials."""
    return Secrets.union([result.capture.secrets for result in results])


@functools.cache
def _fields_to_mask(kind: type) -> list[str]:
    skipped = _NEVER_MASKED.get(kind, ())
    return [field.name for field in dataclasses.fields(kind) if field.name not in skipped]


def _are_same(ones: Any, others: Any) -> bool:
    return all(one is other for one, other in zip(ones, others, strict=True))


def _masked_content(recovery: Recovery, secrets: Secrets) -> bytes | None:
    content = recovery.content()
    return content and secrets.mask_bytes(content)


@frozen
class _MaskedBlobs:
    """Masked file contents, for display. They do not match their digests, so never verify or save them."""

    blobs: Blobs
    secrets: Secrets

    def put(self, content: bytes) -> str:
        raise TypeError("A masked capture is only for showing.")

    def get(self, digest: str | None) -> bytes | None:
        content = self.blobs.get(digest)
        return content and self.secrets.mask_bytes(content)

    def __contains__(self, digest: object) -> bool:
        return digest in self.blobs
