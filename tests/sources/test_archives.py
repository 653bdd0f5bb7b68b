"""Zip and tar files are read in place, as folders, and a draft index's archives are checked."""

import io
import json
import stat
import tarfile
import warnings
import zipfile

import pytest

from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.evidence.capture import LINK_LEADS_OUT, Depth
from inspector.sources.archives.tree import open_archive
from inspector.sources.folder import open_folder
from inspector.store.blobs import TemporaryBlobs
from tests.checks.causes.helpers import reopened
from tests.servers.scripted import RpcError, digest, skill_md
from tests.support import finding, rules, verify, write_tree

GREET = ("greet/SKILL.md", skill_md("greet"))


def zipped(*members):
    """A member is a path with its bytes, or with a link's target as a string."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(file, "w") as archive:
        for path, content in members:
            info = zipfile.ZipInfo(path)
            if isinstance(content, str):
                info.external_attr = stat.S_IFLNK << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def tarred(*members, compression="gz", link_type=tarfile.SYMTYPE):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as archive:
        for path, content in members:
            info = tarfile.TarInfo(path)
            if isinstance(content, str):
                info.type, info.linkname = link_type, content
                archive.addfile(info)
            else:
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


def opened(content):
    return open_archive(io.BytesIO(content), "app", Depth.FULL, TemporaryBlobs())


def files_of(capture):
    return {row.uri: row.digest for skill in capture.skills for row in skill.entry.rows}


@pytest.mark.parametrize("compression", [None, "", "gz", "bz2", "xz"])
def test_an_archive_has_the_entries_of_its_folder(tmp_path, compression):
    members = [GREET, ("./greet/é/a b.md", b"a"), ("greet/.env", b"x"), ("README", b"r")]
    capture = opened(zipped(*members) if compression is None else tarred(*members, compression=compression))
    folder = open_folder(write_tree(tmp_path, dict(members)), "app", Depth.FULL, TemporaryBlobs())
    assert len(files_of(capture)) == 2
    assert (files_of(capture), capture.left_out) == (files_of(folder), folder.left_out)


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("member", "reason"),
    [
        (("../evil.md", b"x"), "leads out of the archive"),
        (("/etc/evil", b"x"), "leads out of the archive"),
        (("C:/evil", b"x"), "leads out of the archive"),
        (("greet/out", "../../secret"), LINK_LEADS_OUT),
        (("greet/out", "/etc/hostname"), LINK_LEADS_OUT),
        (("greet/loop", "loop"), "broken"),
        (("greet/SKILL.md", b"other"), "more than once"),
        (("greet/SKILL.md/inner", b"x"), "also in the archive as a file"),
    ],
)
def test_unusable_members_are_reported(pack, member, reason):
    capture = opened(pack(GREET, member))
    (item,) = capture.left_out
    assert item.path == member[0] and reason in item.reason and item.is_gap
    assert files_of(capture) == {"skill://greet/SKILL.md": digest(GREET[1])}


def test_links_inside_the_archive_are_followed():
    shared = ("shared.md", b"s")
    soft = opened(zipped(GREET, shared, ("greet/a.md", "../shared.md")))
    hard = opened(tarred(GREET, shared, ("greet/a.md", "shared.md"), link_type=tarfile.LNKTYPE))
    assert files_of(soft)["skill://greet/a.md"] == files_of(hard)["skill://greet/a.md"] == digest(b"s")


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_limits(pack, monkeypatch):
    with pytest.raises(InputError, match="expands to more"):
        opened(pack(GREET, ("greet/zeros", bytes(limits.ARCHIVE_SMALL_BYTES))))
    links = [(f"greet/{number}", "zeros") for number in range(20)]
    with pytest.raises(InputError, match="expands to more"):
        opened(pack(GREET, ("greet/zeros", bytes(limits.MIB)), *links))
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 1)
    with pytest.raises(InputError, match="limit of 1 files"):
        opened(pack(GREET, ("a", b"")))
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        opened(pack(GREET))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_damage_is_an_input_error_or_a_gap(pack):
    sound = pack(GREET, ("greet/a.md", b"a" * 100))
    refused = 0
    for at in range(len(sound)):
        for damaged in (sound[:at], sound[:at] + bytes([sound[at] ^ 0xFF]) + sound[at + 1 :]):
            try:
                refused += bool(opened(damaged).left_out)
            except InputError:
                refused += 1
    assert refused > len(sound)


def draft_with(server, content, **row):
    server.answer("skills/list", lambda _: RpcError(-32601))
    row = {"name": "greet", "type": "archive", "url": "skill://greet.zip"} | row
    server.served |= {"index.json": json.dumps({"skills": [row]}).encode(), "greet.zip": content}
    return server.http()


@pytest.mark.parametrize(
    ("content", "row", "words"),
    [
        (zipped(("SKILL.md", skill_md("hello"))), {}, 'name "greet", but its SKILL.md has "hello"'),
        (zipped(GREET), {"digest": digest(b"old")}, "The index has the digest"),
        (zipped(("README.md", b"r")), {}, "no SKILL.md"),
        (zipped(GREET, ("../x", b"x")), {}, "leads out"),
        (zipped(GREET, *((f"greet/{number}", b"") for number in range(20))), {}, "20 files"),
        (tarred(GREET), {}, "only zip"),
        (b"\xff" * 600, {}, "neither a zip nor a tar"),
        (None, {}, "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_of_a_draft_index_is_opened(serve, tmp_path, content, row, words):
    result = reopened(verify(draft_with(serve({}), content, **row)), tmp_path)
    assert words in finding(result, "draft-archive-skipped").message


def test_a_sound_archive_of_a_draft_index(serve):
    content = zipped(GREET)
    result = verify(draft_with(serve({}), content, digest=digest(content)))
    assert rules(result) == ["bytes-unavailable", "draft-server"]


def test_a_served_zip_with_too_many_files_is_refused_before_its_directory_is_parsed(monkeypatch):
    content = zipped(*((str(n), b"") for n in range(limits.DRAFT_ARCHIVE_MEMBERS + 1)))
    monkeypatch.setattr(zipfile, "ZipInfo", None)
    with pytest.raises(InputError, match="limit of 2,000 files"):
        open_archive(io.BytesIO(content), "archive", Depth.FULL, TemporaryBlobs(), is_served=True)
