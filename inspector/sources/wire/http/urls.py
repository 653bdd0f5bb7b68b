"""Parses URLs, and decides which of them may get a server's credentials."""

from urllib.parse import quote, urljoin, urlsplit

from yarl import URL

_NEVER_ESCAPED = "%/?:@!$&'()*+,;=[]|^"


def within_origin(base: URL, reference: str | None) -> URL | None:
    """Resolve a URL against `base`. Return `None` if the origin changes, other than from http to https."""
    if not reference:
        return None
    try:
        if urlsplit(reference).username is not None:
            return None
        url = as_written(urljoin(str(base), reference))
    except ValueError:
        return None
    before = (base.scheme, base.port)
    after = (url.scheme, url.port)
    is_upgrade = before == ("http", 80) and after == ("https", 443)
    if url.raw_host == base.raw_host and (before == after or is_upgrade):
        return url
    return None


def as_written(url: str) -> URL:
    """Parse a URL, dropping its user and password. Keep its %-escapes, which a signed URL may depend on."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise ValueError("it must start with http:// or https://")
    rest = parts.path or "/"
    if parts.query:
        rest += f"?{parts.query}"
    return URL(str(URL(url).origin()) + quote(rest, safe=_NEVER_ESCAPED), encoded=True)
