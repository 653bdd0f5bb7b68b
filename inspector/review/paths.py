"""Finds the paths in the user's home folder, and the files of credentials, that a text names."""

import functools
import re
from collections.abc import Iterator

from inspector.review.matches import ReviewMatch
from inspector.review.searching import AnyOf

_SEGMENT = r"(?:Application(?:\\? |%20)Support|[\w.@+*-]{1,100}+)"
_SEGMENTS = rf"(?:(?:/|\\\\?){_SEGMENT}){{1,20}}+"
_IN_HOME = AnyOf(
    r"~(?<![\w/.~\\]~)",
    r"\$(?:HOME|\{HOME\}|env:(?:USERPROFILE|HOME)|\{?(?:os\.)?homedir\(\)\})",
    r"%(?:USERPROFILE|(?P<windows>(?:LOCAL)?APPDATA))%",
    r"\$env:(?P<powershell>(?:LOCAL)?APPDATA)",
    then=rf"\"?(?P<rest>{_SEGMENTS})",
)
_APP_DATA = {"APPDATA": "/AppData/Roaming", "LOCALAPPDATA": "/AppData/Local"}
# As in `Path.home() / ".aws" / "config"` and `path.join(os.homedir(), ".aws")`.
_JOINED = AnyOf(
    r"\.home\(\)",
    r"homedir\(\)",
    r"expanduser\([\"']~[\"']\)",
    r"env\.HOME",
    r"Join-Path \$(?:HOME|env:USERPROFILE)",
    then=r"(?:\.joinpath\()?(?P<parts>(?:\s{0,20}[/,+]?\s{0,20}[\"'][\w./\\ @+-]{1,200}[\"']){1,20}+)",
)
_PART = re.compile(r"[\"']([^\"']++)[\"']")
_IMPORT = re.compile(r"(?:from |import[ (]|require\()[\"']\Z")  # `~/` is also an alias of a project's root

_CREDENTIAL_IN_HOME = re.compile(
    r"/\.(?:ssh|aws|azure|gnupg|kube|docker/config|config/(?:gh|gcloud)|password-store|env)\b(?!-)"
    r"|/[._](?:netrc|npmrc|pypirc|pgpass|my\.cnf)\b|/Keychains\b"
    r"|[/._-](?:credentials?|secrets?|tokens?|auth|cookies|(?:api)?[_-]?keys?)(?:\.\w+)?(?:/|\Z)|\.(?:pem|p12)\Z",
    re.IGNORECASE,
)
_HIDDEN_CREDENTIALS = re.compile(
    r"\.(?<![\w)\]}?*.\\-]\.)"
    r"(?:env(?:\.(?:local|dev|development|staging|prod|production))?|netrc|pgpass|pypirc|git-credentials"
    r"|ssh/id_\w{1,20}|aws/credentials)(?![\w/(-]|\.\w)"
)
_SYSTEM_CREDENTIALS = re.compile(r"/(?:etc/shadow|proc/self/environ|(?:var/)?run/secrets)\b")
_SHOWN_SEGMENTS = 3


def home_paths(text: str) -> Iterator[ReviewMatch]:
    """Find the paths in the home folder that hold no credentials. A deep folder's files are one item."""
    for start, _, path in _in_home(text):
        if path != "~" and not _holds_credentials(path):
            yield ReviewMatch(start, "/".join(path.split("/")[: _SHOWN_SEGMENTS + 1]))


def credential_paths(text: str) -> list[ReviewMatch]:
    """Find the paths where credentials are usually kept, in the home folder or elsewhere."""
    patterns = (_HIDDEN_CREDENTIALS, _SYSTEM_CREDENTIALS)  # as one pattern, they take much longer
    matches = {found.start(): found[0] for pattern in patterns for found in pattern.finditer(text)}
    for start, end, path in _in_home(text):
        for offset in range(start, end):
            matches.pop(offset, None)
        if _holds_credentials(path):
            matches[start] = path
    return [ReviewMatch(start, path) for start, path in sorted(matches.items())]


def _holds_credentials(path: str) -> bool:
    return bool(_CREDENTIAL_IN_HOME.search(path)) and not path.endswith(".pub")


@functools.lru_cache(maxsize=1)  # both scanners get each text in turn
def _in_home(text: str) -> list[tuple[int, int, str]]:
    """Return the start, end and text of each path in the home folder, which is always written `~`."""
    paths = []
    for found in _IN_HOME.finditer(text):
        if not _IMPORT.search(text, max(0, found.start() - 10), found.start()):
            folder = _APP_DATA.get(found["windows"] or found["powershell"], "")
            paths.append((*found.span(), _normalised(folder + found["rest"])))
    for found in _JOINED.finditer(text):
        paths.append((*found.span(), _normalised("/".join(_PART.findall(found["parts"])))))
    return sorted(paths)


def _normalised(below_home: str) -> str:
    return re.sub(r"[/\\]+", "/", "~/" + below_home.replace("\\ ", " ")).rstrip(".*/")
