"""Selects the headers that a proxy passes on."""

from collections.abc import Iterable

from multidict import CIMultiDict

_HOP_BY_HOP = {
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
}


def end_to_end(raw: Iterable[tuple[bytes, bytes]], *dropped: str) -> CIMultiDict[str]:
    """Return a message's end-to-end headers, in their order and spelling, without those in `dropped`."""
    pairs = [(name.decode(errors="replace"), value.decode(errors="ignore")) for name, value in raw]
    named = [part for name, value in pairs if name.lower() == "connection" for part in value.split(",")]
    left_out = {*_HOP_BY_HOP, *dropped, *(name.strip().lower() for name in named)}
    spellings: dict[str, str] = {}  # aiohttp loses a repeated header that is spelled in two ways
    return CIMultiDict(
        (spellings.setdefault(name.lower(), name), value)
        for name, value in pairs
        if name.lower() not in left_out
    )


def not_utf8(raw: Iterable[tuple[bytes, bytes]]) -> str | None:
    """Return the name of a header that cannot be passed on whole, since aiohttp writes only UTF-8."""
    for name, value in raw:
        if value.decode(errors="ignore").encode() != value:
            return name.decode(errors="replace")
    return None
