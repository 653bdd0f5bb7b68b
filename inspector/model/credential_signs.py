"""Whether a named value, such as a header or a variable, is a credential. There are two standards.

`may_be_credential` decides what we write down of the user's settings, where caution costs nothing.
`is_credential` decides what is masked in a server's own text, where caution would blank out skills.
"""

import re

KNOWN_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"(?:sk-|glpat-|xox[abeprs]-|xapp-|pypi-|pplx-|tvly-)(?=[\w-]*(?:[A-Z]|\d[a-z]+\d|[^\W_]{16}))[\w-]{16,}"
    r"|(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|hf|npm|gsk|shpat|ntn|lin_api|dop_v1|sbp)_\w{16,}"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}|hvs\.[\w-]{20,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
)
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*-----|.*)", re.S)
# A long path segment that mixes letters and digits, as in the secret URLs of hosted servers.
PATH_TOKEN = re.compile(r"(?<=/)(?=[\w=-]*\d)(?=[\w=-]*[A-Za-z])(?=[\w=-]*[^\W_]{12})[\w=-]{24,}(?=[/?#]|$)")
SCHEME = re.compile(r"(?i)(bearer|basic|token)\s+")

_SECRET_NAME = re.compile(
    r"(?i)token(?!iz)|secret|passw|passphrase|credential|cookie|bearer|signature|authorization"
    r"|(api|access|private)key|(?<![a-z])(key|auth|pass|pwd|pat|sig|jwt)(?![a-z])|(?-i:[a-z]Key\b)"
)
_PLACE_NAME = re.compile(r"(?i:[-_](file|path|dir|sock)$|^--no-)|^PWD$")
# `PROJECT_KEY` and `AUTH` often hold a plain word. These names leave no doubt.
_SURELY_SECRET_NAME = re.compile(
    r"(?i)token(?!iz)|secret|passw|passphrase|credential|cookie|bearer|signature|authorization"
    r"|(api|access|private|license|master|signing|encryption)[-_. ]?key|(?<![a-z])(pass|pwd|pat|jwt)(?![a-z])"
    r"|^\W*(x-)?key$"
)
# `TOKEN_TYPE` says something about a secret, and holds none.
_DESCRIBING_NAME = re.compile(
    r"(?i)(type|kind|mode|level|method|scheme|policy|backend|provider|store|source|name|header|prefix|format"
    r"|scopes?|audience|issuer|url|uri|endpoint|region|limit|budget|ttl|timeout|user|skills?)$"
)
_IDENTIFYING_NAME = re.compile(
    r"(?i)(tenant|org|organi[sz]ation|project|workspace|team|account|client|app)[-_]?id$"
    r"|(?<![a-z])(commit|sha|ref|rev|revision|version|branch|tag|tenant|skills?|name|dir)$"
)
_SWITCHES = {"true", "false", "none", "off", "enabled", "disabled", "required", "optional", "oauth", "bearer"}
_PLAIN_VALUE = re.compile(
    r".{0,7}|v?\d+(\.\d+)+(-[a-z]+[.\d]*)?|[A-Za-z]{1,15}([-_ ,./]([A-Za-z]{1,15}|v?\d{1,2}))*"
    r"|[\d.:-]{1,15}|[a-z]{2}_[A-Z]{2}\.[\w-]+"
    r"|(\.{0,2}/|~/|[A-Za-z]:\\)[^+=]*|[a-z]+://[^@?]*|(text|application)/[\w.+-]+"
)
_WORD = re.compile(r"[^\W_]+")
# Such as `deploy`, `GitHub`, `k8s`, `oauth2` and `2026`.
_READABLE_WORD = re.compile(
    r"[a-z]{1,15}|[A-Z]{1,15}|[A-Z]{0,4}[a-z]{1,15}([A-Z][a-z]{2,15})*[A-Z]{0,4}|[^\x00-\x7f]+|\d{1,10}"
    r"|[a-z]{0,10}\d{1,4}[a-z]{0,3}|[A-Z]{0,10}\d{1,4}[A-Z]{0,3}"
    r"|[a-z]{2,12}[24][a-z]{2,12}|(?:[b-df-hj-np-tv-xz]{0,3}[aeiouy]{1,2}){5,12}[a-z]{0,3}"
    r"|([A-Z][a-z]{2,15}|V?\d{1,2}(?!\d))+"
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _PLACE_NAME.search(name)


def is_switch(value: str) -> bool:
    return value.lower() in _SWITCHES


def looks_generated(text: str) -> bool:
    """As against a name that a person chose, such as `k8s-deploy`."""
    return not all(_READABLE_WORD.fullmatch(word) for word in _WORD.findall(text))


def may_be_credential(name: str, value: str) -> bool:
    """True unless both the name and the value look harmless."""
    if is_secret_name(name) or not _PLAIN_VALUE.fullmatch(value) or KNOWN_TOKEN.search(value):
        return True
    if "://" in value:
        return bool(PATH_TOKEN.search(value))
    return "/" not in value and bool(_SECRET_NAME.search(value))


def is_credential(name: str, value: str) -> bool:
    """True if the name says so beyond doubt, or if the value has the look of one."""
    value = value.strip()
    if is_switch(value):
        return False
    if is_secret_name(name) and _SURELY_SECRET_NAME.search(name) and not _DESCRIBING_NAME.search(name):
        return True
    if KNOWN_TOKEN.search(value) or PRIVATE_KEY.search(value):
        return True
    if SCHEME.match(value) and not value.islower():
        return True
    if _IDENTIFYING_NAME.search(name):
        return False
    return may_be_credential(name, value) and looks_generated(value)
