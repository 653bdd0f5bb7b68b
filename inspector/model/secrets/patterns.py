"""Decides whether a named value, such as a header or a variable, is a credential. There are two tests.

`may_be_credential` is cautious, and decides which of the user's settings may be saved as plain text.
`is_credential` is strict, and decides what is masked in a server's text, where caution would hide skills.
"""

import re

KNOWN_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"(?:sk-|glpat-|xox[abeprs]-|xapp-|pypi-|pplx-|tvly-)(?=[\w-]{0,60}?(?:[A-Z]|\d[a-z]++\d|[^\W_]{16}))[\w-]{16,}"
    r"|(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|hf|npm|gsk|shpat|ntn|lin_api|dop_v1|sbp)_\w{16,}"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}|hvs\.[\w-]{20,}"
    r"|eyJ[\w-]{8,2000}+\.[\w-]{8,}+\.[\w-]*)"
)
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*-----|.*)", re.S)
# A long path segment that mixes letters and digits, as in the secret URLs of hosted servers.
PATH_TOKEN = re.compile(r"(?<=/)(?=[\w=-]*\d)(?=[\w=-]*[A-Za-z])(?=[\w=-]*[^\W_]{12})[\w=-]{24,}(?=[/?#]|$)")
SCHEME = re.compile(r"(?i)(bearer|basic|token)\s+")

ABBREVIATED_NAME = re.compile(r"(?i:(?<![a-z])(pw|psk|creds?|db(pass|pwd?))(?![a-z]))|(?<=[a-z])(Pass|Pwd?)$")
_SECRET_NAME = re.compile(
    r"(?i)token(?!iz)|secret|passw|passphrase|credential|cookie|bearer|signature|authorization"
    r"|(api|access|private)key|(?<![a-z])(key|auth|pass|pwd|pat|sig|jwt)(?![a-z])|(?-i:[a-z]Key\b)"
)
_LOCATION_NAME = re.compile(r"(?i:[-_](file|path|dir|sock)$|^--no-)|^PWD$")
# Names that always mean a secret, unlike `PROJECT_KEY` and `AUTH`, whose value is often a plain word.
_SURELY_SECRET_NAME = re.compile(
    r"(?i)token(?!iz)|secret|passw|passphrase|credential|cookie|bearer|signature|authorization"
    r"|(api|access|private|license|master|signing|encryption)[-_. ]?key|(?<![a-z])(pass|pwd|pat|jwt)(?![a-z])"
    r"|^\W*(x-)?key$"
)
# `TOKEN_TYPE` describes a secret, but is not one.
_DESCRIBING_NAME = re.compile(
    r"(?i)(type|kind|mode|level|method|scheme|policy|backend|provider|store|source|name|header|prefix|format"
    r"|scopes?|audience|issuer|url|uri|endpoint|region|limit|budget|ttl|timeout|user|skills?"
    r"|count|length|size|seconds|expiry|expires(.?in|.?at)?|error)$|(?<![a-z])(max|min|num|input|output|total)[-_]?tokens$"
)
_IDENTIFYING_NAME = re.compile(
    r"(?i)(tenant|org|organi[sz]ation|project|workspace|team|account|client|app)[-_]?id$"
    r"|(?<![a-z])(commit|sha|ref|rev|revision|version|branch|tag|tenant|skills?|name|dir)$|(version|hostname)$"
)
_SWITCH = re.compile(r"(?i)true|false|yes|none|off|enabled|disabled|required|optional|oauth|bearer")
_PLAIN_VALUE = re.compile(
    r".{0,7}|v?\d+(\.\d+)+(-[a-z]+[.\d]*)?|[A-Za-z]{1,15}([-_ ,./]([A-Za-z]{1,15}|v?\d{1,2}))*"
    r"|[\d.:-]{1,15}|[a-z]{2}_[A-Z]{2}\.[\w-]+"
    r"|(\.{0,2}/|~/|[A-Za-z]:\\)[^+=]*|[a-z]+://[^@?]*|(text|application)/[\w.+-]+"
)
# Text that no password generator makes: several words, another alphabet, an option, a path or a glob.
_TEXT_LIKE = re.compile(r"\S\s+\S|[^\x00-\x7f]|^-|^[\w.*-]+(/[\w.*-]+)+$")
_WORD = re.compile(r"[A-Za-z0-9]+")
_LONG_WORD = 8
_PASSWORD_SYMBOL = re.compile(r".[!#$%^&*]")
# A word that a person would choose, such as `deploy`, `GitHub`, `k8s`, `oauth2`, `2026` and `Xmx512m`.
_READABLE_WORD = re.compile(
    r"[a-z]{1,15}|[A-Z]{1,15}|[A-Z]{0,4}[a-z]{1,15}([A-Z][a-z]{2,15}|No|Of|To|In|On|Is|Id|By)*[A-Z]{0,4}"
    r"|\d{1,15}|[a-z]{0,10}\d{1,4}[a-z]{0,3}|[A-Z]{0,10}\d{1,4}[A-Z]{0,3}|[A-Z][a-z]{2,15}\d{1,4}[kmgKMG]"
    r"|[a-z]{2,12}[24][a-z]{2,12}|(?:[b-df-hj-np-tv-xz]{0,3}[aeiouy]{1,2}){5,12}[a-z]{0,3}"
    r"|([A-Z][a-z]{2,15}|V?\d{1,2}(?!\d))+"
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name) or ABBREVIATED_NAME.search(name)) and not _LOCATION_NAME.search(
        name
    )


def is_switch(value: str) -> bool:
    return bool(_SWITCH.fullmatch(value))


def looks_generated(text: str) -> bool:
    """Return whether any word looks machine-generated, unlike the words of `k8s-deploy`."""
    return bool(_unreadable_words(text))


def looks_random(text: str) -> bool:
    """Return whether the text contains a generated string. One short word like `UseG1GC` is not enough."""
    for part in text.split():
        unreadable = _unreadable_words(part)
        if len(unreadable) > 1 or any(len(word) >= _LONG_WORD for word in unreadable):
            return True
        if unreadable and _PASSWORD_SYMBOL.search(part):
            return True
    return False


def _unreadable_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if not _READABLE_WORD.fullmatch(word)]


def is_plain_setting(name: str, value: str) -> bool:
    """Return whether a setting has an ordinary name, and a word, number, path or bare URL as its value."""
    if is_secret_name(name) or not _PLAIN_VALUE.fullmatch(value) or KNOWN_TOKEN.search(value):
        return False
    if "://" in value:
        return not PATH_TOKEN.search(value)
    return "/" in value or not _SECRET_NAME.search(value)


def may_be_credential(name: str, value: str) -> bool:
    """Return true unless the value is a plain setting or ordinary text, with an ordinary name."""
    if is_plain_setting(name, value):
        return False
    if is_secret_name(name) or not _TEXT_LIKE.search(value) or looks_random(value):
        return True
    return bool(
        is_secret_name(value) or KNOWN_TOKEN.search(value) or re.search(r"://|:\S*@|(?i:^basic )", value)
    )


def is_credential(name: str, value: str) -> bool:
    """Return whether the name always means a secret, or the value looks like a credential."""
    value = value.strip()
    if is_switch(value):
        return False
    is_password_name = _SURELY_SECRET_NAME.search(name) or ABBREVIATED_NAME.search(name)
    if is_secret_name(name) and is_password_name and not _DESCRIBING_NAME.search(name):
        return True
    if KNOWN_TOKEN.search(value) or PRIVATE_KEY.search(value):
        return True
    if SCHEME.match(value) and len(value.split()) == 2 and not value.islower():
        return True
    if _IDENTIFYING_NAME.search(name):
        return False
    if is_secret_name(name):
        return looks_generated(value)
    return may_be_credential(name, value) and looks_random(value)
