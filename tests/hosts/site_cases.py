"""Sound and broken sites. Each has the skills `alpha` and `beta`, and only `alpha` or the index is broken."""

import bz2
import gzip

from tests.servers.scripted import digest
from tests.servers.site import FOLDER, INDEX, PAGE, Answer, moved, older, published, tarred, text, zipped

FILES = {"SKILL.md": text(), "references/notes.md": b"Notes.\n"}
TAR = tarred(FILES)
ZIP = zipped(FILES)
BOM = b"\xef\xbb\xbf"
CRLF = text().replace(b"\n", b"\r\n")
GZIPPED = {"Content-Encoding": "gzip"}
TGZ = "alpha.tar.gz"

SOUND = {
    "one file": published(),
    "a path from the root": published(url=f"{FOLDER}/alpha/SKILL.md"),
    "a path upwards": published(url="../agent-skills/alpha/SKILL.md"),
    "unknown fields": published(version="1.2.0", owner={"a": 1}),
    "files as well": published(files=["a.md"]),
    "CRLF throughout": published(CRLF),
    "another description": published(description="Shorter."),
    "compressed in transit": published(served=Answer(gzip.compress(text()), headers=GZIPPED)),
    "a redirect": published(served=moved("/new.md")) | {"/new.md": text()},
    "a moved index": published() | {INDEX: moved("/x/i.json"), "/x/i.json": published()[INDEX]},
    "an index with a BOM": published() | {INDEX: BOM + published()[INDEX]},
    "tar.gz": published(TAR, TGZ),
    "tar.gz, compressed again in transit": published(TAR, TGZ, Answer(gzip.compress(TAR), headers=GZIPPED)),
    "zip": published(ZIP, "alpha.zip"),
    "zip without a suffix": published(ZIP, "alpha-1"),
    "zip with ./": published(zipped({"./SKILL.md": text()}), "alpha.zip"),
    "a hidden file": published(zipped({"SKILL.md": text() + b"[a](.rc)\n", ".rc": b"a\n"}), "alpha.zip"),
    "older": older(),
    "older, with files": older(FILES),
    "older, with a space": older({"SKILL.md": text(), "a%20b.md": b"A.\n"}, ["SKILL.md", "a b.md"]),
    "older, with a url too": older(url="https://example.invalid/alpha", type="skill-md"),
    "older, in lower case": older(listed=["skill.md"]),
}

# Each has the rules that it breaks, with the cause and a `?` if that is only likely.
BROKEN = {
    "stale digest": (published(served=text() + b"More.\n"), "digest-mismatch"),
    "CRLF added": (published(served=CRLF), "digest-mismatch:line-endings"),
    "BOM dropped": (published(BOM + text(), served=text()), "digest-mismatch:bom"),
    "a page for SKILL.md": (published(served=PAGE), "digest-mismatch:web-page?"),
    "404": (published(served=Answer(status=404)), "file-unreadable"),
    "403": (published(served=Answer(status=403)), "no-answer"),
    "a redirect loop": (published(served=moved("SKILL.md")), "file-unreadable"),
    "no digest": (published(digest=None), "index-entry-malformed"),
    "a bare digest": (published(digest=digest(text())[7:]), "index-entry-malformed"),
    "an upper-case digest": (
        published(digest="sha256:" + digest(text())[7:].upper()),
        "index-entry-malformed",
    ),
    "no type": (published(type=None), "index-entry-malformed"),
    "an unknown type": (published(type="folder"), "index-entry-malformed"),
    "no url": (published(url=None), "index-entry-malformed"),
    "a bad url": (published(url="http://["), "index-entry-malformed"),
    "no description": (published(description=None), "index-entry-malformed"),
    "a long description": (published(description="\U0001f600" * 513), "index-entry-malformed"),
    "a bad name": (published(name="Alpha"), "index-entry-malformed index-name-conflict"),
    "no frontmatter": (published(b"# Alpha\n"), "frontmatter-invalid"),
    "bad YAML": (published(text(more="a: b: c\n")), "frontmatter-invalid"),
    "a repeated key": (published(text(more="name: alpha\n")), "frontmatter-invalid"),
    "a number as the name": (published(text().replace(b"name: alpha", b"name: 1")), "name-invalid"),
    "a space after ---": (published(b"--- " + text()[3:]), "installer-drops-skill"),
    "internal": (
        published(text(more="metadata:\n  internal: true\n")),
        "installer-drops-skill metadata-not-strings",
    ),
    "Content-Encoding": (
        published(TAR, TGZ, Answer(TAR, headers=GZIPPED)),
        "digest-mismatch:content-encoding",
    ),
    "packed again": (
        published(TAR, TGZ, tarred(FILES, lambda tar: gzip.compress(tar, 1))),
        "digest-mismatch:archive-rebuilt?",
    ),
    "the tar's digest": (published(gzip.decompress(TAR), TGZ, TAR), "digest-mismatch:hashed-contents"),
    "SKILL.md's digest": (published(text(), "alpha.zip", ZIP), "digest-mismatch:hashed-contents"),
    "the digest of nothing": (
        published(b"", "alpha.zip", zipped(FILES | {"__init__.py": b""})),
        "digest-mismatch:hashed-wrong-input",
    ),
    "a drive in a path": (published(tarred(FILES | {"C:a": b""}), TGZ), "artefact-invalid"),
    "a page for an archive": (published(TAR, TGZ, PAGE), "digest-mismatch:web-page?"),
    "a missing archive": (published(TAR, TGZ, Answer(status=404)), "file-unreadable"),
    "a wrapper folder": (published(zipped({"alpha/SKILL.md": text()}), "alpha.zip"), "artefact-invalid"),
    "a path out": (published(zipped(FILES | {"../a": b""}), "alpha.zip"), "artefact-invalid"),
    "an absolute path": (published(tarred(FILES | {"/a": b""}), TGZ), "artefact-invalid"),
    "a link out": (published(tarred(FILES | {"a": "../b"}), TGZ), "artefact-invalid"),
    "a cut archive": (published(TAR[:-6], TGZ), "artefact-invalid"),
    "text as an archive": (published(type="archive"), "artefact-invalid"),
    "a link inside": (published(tarred(FILES | {"a.md": "SKILL.md"}), TGZ), "installer-drops-skill"),
    "tar with ./": (published(tarred({"./SKILL.md": text()}), TGZ), "installer-drops-skill"),
    "plain tar": (published(tarred(FILES, bytes), "alpha.tar"), "installer-drops-skill"),
    "bzip2": (published(tarred(FILES, bz2.compress), "alpha.tar.bz2"), "installer-drops-skill"),
    "tar called zip": (published(TAR, "alpha.zip"), "installer-drops-skill"),
    "bytes after a zip": (published(ZIP + b"\n", "alpha.zip"), "installer-drops-skill"),
    "1,001 files": (
        published(zipped(FILES | {f"{n}.txt": b"a" for n in range(999)}), "alpha.zip"),
        "installer-drops-skill",
    ),
    "no $schema": (published(schema=None), "index-malformed"),
    "another $schema": (published(schema="https://agentskills.io/index.json"), "index-malformed"),
    "a page for the index": (published() | {INDEX: PAGE}, "index-malformed"),
    "not JSON": (published() | {INDEX: b'{"skills": [],}'}, "index-malformed"),
    "an array": (published() | {INDEX: b"[]"}, "index-malformed"),
    "no index": ({}, "index-unavailable"),
    "older, without SKILL.md": (
        older(listed=["a.md"]),
        "index-entry-malformed index-malformed file-unreadable",
    ),
    "older, with ..": (older(listed=["SKILL.md", "../a"]), "index-entry-malformed index-malformed"),
    "older, with objects": (older(listed=[{"path": "SKILL.md"}]), "index-entry-malformed index-malformed"),
    "older, 404": (older({}, ["SKILL.md"]), "file-unreadable"),
    "older, a page": (older({"SKILL.md": PAGE}), "file-unreadable"),
}
