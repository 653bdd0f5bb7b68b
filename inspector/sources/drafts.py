"""Converts skills in the draft formats that predate the extension into entries, so they can be verified."""

import asyncio
from urllib.parse import quote

from inspector.content import strict_json
from inspector.model import limits, uris
from inspector.model.evidence.capture import DRAFT_INDEX, Draft, DraftShape
from inspector.model.evidence.replies import Read, Reply
from inspector.model.text import shorten
from inspector.model.values import Json, items, member, string
from inspector.sources.skill_reader import SkillReader

_MANIFEST = "/_manifest"


async def find_draft(resource_pages: list[Reply], reader: SkillReader) -> tuple[Draft, list[Json]] | None:
    """Return the draft format that the server uses and its entries, or `None` if it uses none."""

    def parsed(file: Read) -> Json:
        try:
            return strict_json.load((reader.blobs.get(file.digest) or b"").decode("utf-8-sig"))
        except ValueError:
            return None

    index = await reader.read(DRAFT_INDEX)
    if isinstance(rows := member(parsed(index), "skills"), list):
        if len(rows) > limits.ENTRIES:
            whole = f"the whole index, which exceeds the limit of {limits.ENTRIES:,} entries"
            return Draft(DraftShape.INDEX, (index,), (whole,)), []
        skipped = [phrase for row in rows if (phrase := _why_skipped(row))]
        entries = [_index_entry(row) for row in rows if not _why_skipped(row)]
        return Draft(DraftShape.INDEX, (index,), tuple(skipped)), entries

    resources = (resource for page in resource_pages for resource in items(page.result, "resources"))
    listed = dict.fromkeys(string(resource, "uri") or "" for resource in resources)
    folders = [uri.removesuffix(_MANIFEST) for uri in listed if uri.endswith(_MANIFEST)]
    roots = [folder for folder in folders if f"{folder}/{uris.SKILL_FILE}" in listed]
    manifests = await asyncio.gather(*(reader.read(root + _MANIFEST) for root in roots))
    files = {root: items(parsed(manifest), "files") for root, manifest in zip(roots, manifests, strict=True)}
    if not any(files.values()):
        return None
    skipped = [f"{root}, whose _manifest lists no files" for root in roots if not files[root]]
    entries = [_fastmcp_entry(root, files[root]) for root in roots if files[root]]
    return Draft(DraftShape.FASTMCP, tuple(manifests), tuple(skipped)), entries


def _why_skipped(row: Json) -> str | None:
    url = string(row, "url") or ""
    name = shorten(string(row, "name") or url or "a row", 80)
    if member(row, "type") == "archive":
        return f"{name}, an archive, which is never unpacked"
    if member(row, "type") == "mcp-resource-template":
        return f"{name}, a URI template, not a single skill"
    return None if url.endswith("/" + uris.SKILL_FILE) else f"{name}, whose URL is not a SKILL.md"


def _index_entry(row: Json) -> Json:
    digest_and_size = {key: row[key] for key in ("digest", "size") if key in row}
    entry = {"uri": row["url"], "resources": [{"uri": row["url"], **digest_and_size}]}
    return entry | ({"frontmatter": row["frontmatter"]} if "frontmatter" in row else {})


def _fastmcp_entry(root: str, files: list[Json]) -> Json:
    rows = [
        {
            "uri": f"{root}/{quote(path, errors='replace')}",
            "digest": file.get("hash"),
            "size": file.get("size"),
        }
        for file in files
        if (path := string(file, "path"))
    ]
    return {"uri": f"{root}/{uris.SKILL_FILE}", "resources": rows}
