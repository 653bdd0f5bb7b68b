"""Converts skills in the draft formats that predate the extension into entries, so they can be verified."""

import asyncio
import io
from dataclasses import replace
from urllib.parse import quote

from inspector.content import strict_json
from inspector.model import limits, uris
from inspector.model.errors import InputError
from inspector.model.evidence.capture import (
    DRAFT_INDEX,
    OUTSIDE_SCHEMES,
    Depth,
    Draft,
    DraftArchive,
    DraftShape,
)
from inspector.model.evidence.replies import Read, Reply
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.text import shorten
from inspector.model.values import Json, items, member, string
from inspector.sources.skill_reader import SkillReader
from inspector.store.blobs import TemporaryBlobs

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
        packed = [row for row in rows if _is_served_archive(row)][: limits.DRAFT_ARCHIVES]
        archives = [await _read_archive(row, reader) for row in packed]
        return Draft(DraftShape.INDEX, (index,), tuple(skipped), tuple(archives)), entries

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


def _is_served_archive(row: Json) -> bool:
    """Return whether the row is an archive on this server. What is on the web is never requested."""
    url = string(row, "url")
    return member(row, "type") == "archive" and bool(url) and not str(url).lower().startswith(OUTSIDE_SCHEMES)


async def _read_archive(row: Json, reader: SkillReader) -> DraftArchive:
    read = await reader.read(row["url"])
    archive = DraftArchive(string(row, "name"), row.get("digest"), read)
    content = reader.blobs.get(read.digest)
    return archive if content is None else await asyncio.to_thread(_opened, archive, content)


def _opened(archive: DraftArchive, content: bytes) -> DraftArchive:
    from inspector.sources.archives.formats import is_zip  # few servers need these
    from inspector.sources.archives.tree import open_archive

    try:
        folder = open_archive(
            io.BytesIO(content),
            "archive",
            Depth.FULL,
            TemporaryBlobs(),
            is_served=True,
        )
    except InputError as error:
        return replace(archive, problem=str(error))
    sizes = {row.uri: row.size or 0 for skill in folder.skills for row in skill.entry.rows}
    return replace(
        archive,
        is_zip=is_zip(content),
        skills={folder_path(skill) + uris.SKILL_FILE: skill.entry.name for skill in folder.skills},
        files=len(sizes),
        bytes=sum(sizes.values()),
        left_out=tuple(item for item in folder.left_out if item.is_gap),
    )


def _why_skipped(row: Json) -> str | None:
    url = string(row, "url") or ""
    name = shorten(string(row, "name") or url or "a row", 80)
    if member(row, "type") == "archive":
        if not _is_served_archive(row):
            return f"{name}, an archive that is not on this server"
        return f"{name}, an archive, whose files have no digests"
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
