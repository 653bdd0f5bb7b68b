"""The identity of a mismatch in a baseline, so that accepting one difference never accepts another."""

import hashlib
import json

from inspector.model.results.findings import Cause
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.values import ABSENT, Json


def same_content_cause(cause: Cause | None) -> str | None:
    """Return the cause's name if it proves that the listed and served versions differ only in form."""
    if cause and cause.proven and cause.same_content:
        return cause.name
    return None


def fingerprint(secrets: Secrets, *sides: Json) -> str:
    """Hash the digests or values that disagree. They are masked first, so no secret can be guessed."""
    masked = [[] if side is ABSENT else [secrets.mask_json(side)] for side in sides]
    return "hash:" + hashlib.sha256(json.dumps(masked, sort_keys=True).encode()).hexdigest()[:32]
