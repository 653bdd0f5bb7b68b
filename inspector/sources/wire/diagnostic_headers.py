"""The few response headers that say who answered and why. A failure keeps them, as evidence of its cause."""

from collections.abc import Mapping

from inspector.model.evidence.traffic import excerpt
from inspector.model.secrets.detect import masked_url, utf8
from inspector.model.secrets.known_secrets import Secrets

_TELLING = (
    "server",
    "via",
    "content-type",
    "www-authenticate",
    "x-amzn-remapped-www-authenticate",
    "location",
    "retry-after",
    "cf-mitigated",
    "x-amzn-waf-action",
    "x-vercel-mitigated",
)
_WIDTH = 500


def telling_headers(headers: Mapping[str, str], secrets: Secrets) -> dict[str, str]:
    """Masked, under their names in lower case."""
    kept = {}
    for name, value in headers.items():
        if name.lower() == "location":
            value = masked_url(value)
        if name.lower() in _TELLING:
            kept[name.lower()] = excerpt(utf8(value), _WIDTH, secrets)
    return kept
