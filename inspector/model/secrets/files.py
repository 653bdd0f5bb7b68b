"""Recognises a file of credentials, such as `.env` or a private key, by its name and its content."""

import re
from functools import lru_cache

from inspector.model.secrets.patterns import KNOWN_TOKEN, is_credential, is_secret_name, looks_generated

_KEY_NAME = r"id_(rsa|dsa|ecdsa|ed25519)|[^/]*(\.(pem|key|p8|p12|pfx)|[-_]key)"
_NAME = re.compile(
    rf"({_KEY_NAME}|[^/]*\.env|\.env\.[^/]*|\.(envrc|dev\.vars|npmrc|pypirc|secrets)|credentials"
    r"|([.\w]*credentials|[^/]*(service[-_]?account|client_secret[^/]*|[-_]key))\.json|secrets\.(json|toml))$",
    re.IGNORECASE,
)
# Files that are private whatever they contain. Inside a skill, these names may be documentation.
_PRIVATE_PLACE = re.compile(
    r"(^|/)(\.(ssh|aws|gnupg|kube|docker|git)/|etc/(passwd|shadow)$|run/secrets/"
    r"|(\.(netrc|pgpass)|[^/]*(credentials|secrets?)(\.(json|ya?ml|toml|txt|ini))?)$)",
    re.IGNORECASE,
)
_SAMPLE_NAME = re.compile(r"(?i)(example|sample|template|tmpl|\.dist)[^/]*$|\w/(examples|fixtures|testdata)/")
_PLACEHOLDER = re.compile(r"(?i)example|sample|your|change.?me|placeholder|dummy|xxxx|12345|\.\.\.|^\$|[<{]")
_SETTING = re.compile(r"""(?:^|[\s{,:])["']?([\w.-]{1,99})["']? *[=:] *["']?([^"'\s]+)""")
_URL_PASSWORD = re.compile(r"://[^/:@]*:([^/@]+)@")
_PEM_KEY = re.compile(r"PRIVATE KEY-----.{0,200}?([A-Za-z0-9+/]{40,})", re.DOTALL)
_MOST_BYTES = 65536


def has_credential_name(path: str) -> bool:
    """Return whether a path, with forward slashes, has a usual name for credentials, and is no sample."""
    return _is_usual_name(path.rpartition("/")[2]) and not _SAMPLE_NAME.search(path)


@lru_cache(maxsize=4096)
def _is_usual_name(name: str) -> bool:
    return bool(_NAME.match(name))


def holds_credentials(path: str, content: bytes, link_target: str = "") -> bool:
    """Return whether a skill's file is private. `link_target` is set if it is from outside the folder."""
    if link_target:
        is_public = re.match(rb"-----BEGIN (CERTIFICATE|PUBLIC)", content) and b"PRIVATE" not in content
        return bool(has_credential_name(link_target) or _PRIVATE_PLACE.search(link_target)) and not is_public
    # DER and PKCS #12 keys start with a version number, unlike certificates.
    is_binary_key = re.match(rb"\x30([\x20-\x7f]|\x81.|\x82..)\x02\x01[\0\1\3]", content, re.DOTALL)
    return has_credential_name(path) and bool(is_binary_key or credentials_in(content))


def credentials_in(content: bytes) -> list[str]:
    """Return the keys, tokens and passwords of a file that look generated, and so are no placeholders."""
    text = content[:_MOST_BYTES].decode(errors="replace")
    found = [*_PEM_KEY.findall(text), *KNOWN_TOKEN.findall(text), *_URL_PASSWORD.findall(text)]
    found += [value for name, value in _SETTING.findall(text) if _is_secret_setting(name, value)]
    return [
        value
        for value in found
        if len(value) >= 8 and looks_generated(value) and not _PLACEHOLDER.search(value)
    ]


def _is_secret_setting(name: str, value: str) -> bool:
    is_public = re.search("(?i)public|publishable|anon", name)
    return is_secret_name(name) and not is_public and is_credential(name, value)
