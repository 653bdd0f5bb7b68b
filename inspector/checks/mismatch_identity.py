"""The identity of a mismatch in a baseline, so that accepting one difference never accepts another."""

import hashlib
import json

from inspector.model.results.findings import Cause
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.values import ABSENT, Json

# With one of these proven, both sides hold the same content in another form. Any other cause, such as a
# stale manifest or a digest of only a part of the file, fits whatever is served.
SAME_CONTENT_CAUSES = frozenset(
    [
        # Digests and sizes
        "base64-as-text",
        "bom",
        "buffer-padding",
        "bytes-as-string",
        "digest-notation",
        "final-newline",
        "frontmatter-removed",
        "git-object-id",
        "hashed-base64",
        "hashed-json",
        "hashed-wrong-codec",
        "html-escaped",
        "json-escaped",
        "line-endings",
        "served-in-other-encoding",
        "size-counted-wrongly",
        "trailing-spaces",
        "transcoded",
        "trimmed",
        "unicode-normalisation",
        "utf-16",
        "wrong-algorithm",
        "wrong-code-page",
        "wrong-codec",
        # Frontmatter fields
        "block-scalar-newline",
        "quotes-ignored",
        "scalars-as-strings",
        "split-into-list",
        "white-space-changed",
        "yaml-1.1",
    ]
)


def same_content_cause(cause: Cause | None) -> str | None:
    """Return the cause's name if it proves that the two sides differ only in form."""
    if cause and cause.proven and SAME_CONTENT_CAUSES.issuperset(cause.name.split("+")):
        return cause.name
    return None


def fingerprint(secrets: Secrets, *sides: Json) -> str:
    """Hash the digests or values that disagree. They are masked first, so no secret can be guessed."""
    masked = [[] if side is ABSENT else [secrets.mask_json(side)] for side in sides]
    return "hash:" + hashlib.sha256(json.dumps(masked, sort_keys=True).encode()).hexdigest()[:32]
