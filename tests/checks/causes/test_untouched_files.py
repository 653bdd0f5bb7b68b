"""A server that sends the source's bytes untouched is never blamed for changing them."""

import base64
import gzip
import json
import unicodedata

import pytest

from inspector.checks.causes.drift.reversible.search import CHANGES
from tests.checks.causes.helpers import reopened, with_source
from tests.repositories import Repo, verify_against
from tests.support import cause, finding, write_tree

MAIN = "greet/SKILL.md"
NOTES = "greet/notes.md"
TEXT = "Café & crème.\nThe end.\n".encode()

# The name of the change that a server would be blamed for, the listed bytes, and the file after an edit.
EDITS = [
    ("base64-as-text", TEXT, base64.b64encode(TEXT)),
    ("wrong-codec", TEXT, TEXT.decode("cp1252").encode()),
    ("wrong-code-page", TEXT, TEXT.decode("cp437").encode()),
    ("served-in-other-encoding", TEXT, TEXT.decode().encode("utf-16")),
    ("compressed", TEXT, gzip.compress(TEXT, mtime=0)),
    ("bytes-as-string", TEXT, repr(TEXT).encode()),
    ("json-escaped", TEXT, json.dumps(TEXT.decode()).encode()),
    ("html-escaped", TEXT, TEXT.replace(b"&", b"&amp;")),
    ("unicode-normalisation", TEXT, unicodedata.normalize("NFD", TEXT.decode()).encode()),
    ("trailing-spaces", TEXT, TEXT.replace(b".\n", b".  \n")),
    ("final-newline", TEXT.rstrip(), TEXT),
    ("final-newline", TEXT, TEXT.rstrip()),
    ("trimmed", TEXT + b"\n", TEXT.rstrip()),
    ("buffer-padding", TEXT, TEXT + b"\0\0"),
    ("bom", b"\xef\xbb\xbf" + TEXT, TEXT),
    ("transcoded", TEXT.decode().encode("latin-1"), TEXT),
    ("html-escaped+final-newline", TEXT.rstrip(), TEXT.replace(b"&", b"&amp;")),
]


def served_untouched(server, folder, listed, edited, path=NOTES):
    server.files[path] = listed
    server.served[path] = edited
    return with_source(server, write_tree(folder / "source", server.files | server.served))


@pytest.mark.parametrize(("name", "listed", "edited"), EDITS, ids=[name for name, *_ in EDITS])
def test_an_edit_that_looks_like_a_servers_mistake(greeter, tmp_path, name, listed, edited):
    result = served_untouched(greeter, tmp_path, listed, edited)
    assert cause(result) == cause(reopened(result, tmp_path)) == ("stale-manifest", False)
    file = result.skills[0].file(f"skill://{NOTES}")
    assert file.content(file.listed, result.capture.blobs) == listed
    # A listing that makes this change at run time looks the same, so the fix covers both.
    assert "Rebuild the listing" in file.cause.fix and "raw bytes" in file.cause.fix

    # With the listed bytes in the source, the server did make the change.
    assert cause(with_source(greeter, write_tree(tmp_path / "other", greeter.files))) == (name, True)


def test_every_change_that_names_the_server_has_a_wording_for_an_untouched_file():
    kept = [change.summary for change in CHANGES if "server" in change.summary and change.blames_listing]
    assert all(summary.startswith("The listing hashed") and "server sends" in summary for summary in kept)


@pytest.mark.parametrize(
    ("path", "edited"),
    [(NOTES, b""), (NOTES, "A \ufffd sign".encode()), (NOTES, b"x" * 1024), (MAIN, b"No frontmatter\n")],
    ids=["empty-read", "lossy-decoding", "truncated", "frontmatter-removed"],
)
def test_weak_evidence_of_a_servers_mistake_does_not_count(greeter, tmp_path, path, edited):
    listed = greeter.files[path] + b"Text that was removed. " * 60
    assert cause(served_untouched(greeter, tmp_path, listed, edited, path)) == ("stale-manifest", False)


def test_a_manifest_with_the_current_size_is_not_stale(greeter, tmp_path):
    def with_size_of_the_file(entry):
        for row in entry["resources"]:
            if row["uri"].endswith(NOTES):
                row["size"] = len(TEXT)

    greeter.edit_entries(with_size_of_the_file)
    found = finding(served_untouched(greeter, tmp_path, TEXT.rstrip(), TEXT), "digest-mismatch").cause
    assert found.proven and found.summary == "The listing hashed the file without its final newline"


@pytest.mark.parametrize(
    ("listed", "name"),
    [(base64.b64encode(TEXT), "hashed-base64"), (TEXT.replace(b"\n", b"\r\n"), "line-endings")],
)
def test_a_cause_on_the_listings_side_stays_proven(greeter, tmp_path, listed, name):
    assert cause(served_untouched(greeter, tmp_path, listed, TEXT)) == (name, True)


@pytest.mark.parametrize(
    ("on_disk", "expected"),
    [(b"Later work.\n", ("stale-manifest", False)), (TEXT.rstrip(), ("served-copy-differs", True))],
)
def test_a_server_that_sends_a_committed_version(greeter, tmp_path, on_disk, expected):
    greeter.files[NOTES] = TEXT.rstrip()
    greeter.served[NOTES] = TEXT
    repo = Repo(tmp_path / "repo")
    repo.commit(greeter.files | greeter.served)
    repo.write({NOTES: on_disk})
    assert cause(verify_against(greeter, repo.skills)) == expected
