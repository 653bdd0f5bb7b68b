import base64
import gzip
import hashlib
import itertools
import unicodedata

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from inspector.checks.judge import judge
from inspector.model.results.result import Policy
from tests.servers.scripted import RpcError, digest, skill_md
from tests.support import cause, finding, one_file_capture, rules, statuses, verify

MAIN, NOTES = "greet/SKILL.md", "greet/notes.md"
BOM = b"\xef\xbb\xbf"
TEXT = "café — one\ntwo\n".encode()
BINARY = bytes(range(256))


@pytest.mark.parametrize(
    ("listed", "served", "expected"),
    [
        (b"a\nb\n", b"a\r\nb\r\n", "line-endings"),
        (b"a\r\nb\r\n", b"a\nb\n", "line-endings"),
        (b"a\r\nb\r\n", b"a\r\r\nb\r\r\n", "line-endings"),
        (BOM + TEXT, TEXT, "bom"),
        (TEXT, BOM + TEXT, "bom"),
        (TEXT, TEXT[:-1], "final-newline"),
        (TEXT[:-1], TEXT, "final-newline"),
        (b"\n" + TEXT, TEXT[:-1], "trimmed"),
        (TEXT, TEXT.replace(b"\n", b"  \n"), "trailing-spaces"),
        (TEXT, TEXT + b"\0" * 200, "buffer-padding"),
        (TEXT, unicodedata.normalize("NFD", TEXT.decode()).encode(), "unicode-normalisation"),
        (TEXT, TEXT.decode("cp1252").encode(), "wrong-codec"),
        (TEXT, TEXT.decode("latin-1").encode(), "wrong-codec"),
        (TEXT, TEXT.decode("cp437").encode(), "wrong-code-page"),
        (TEXT.decode().encode("cp1252"), TEXT, "transcoded"),
        (BINARY, BINARY.decode("latin-1").encode(), "transcoded"),
        (TEXT.decode().encode("utf-16"), TEXT, "utf-16"),
        (TEXT, TEXT.decode().encode("utf-16"), "served-in-other-encoding"),
        (BINARY, base64.b64encode(BINARY), "base64-as-text"),
        (BINARY, base64.encodebytes(BINARY), "base64-as-text"),
        (base64.b64encode(BINARY), BINARY, "hashed-base64"),
        (b"a\nb\n", rb"a\nb\n", "json-escaped"),
        (TEXT, gzip.compress(TEXT, mtime=0), "compressed"),
        (BINARY, repr(BINARY).encode(), "bytes-as-string"),
        (b"# a\n", b"35,32,97,10", "bytes-as-string"),
        (b"<a> & b", b"&lt;a&gt; &amp; b", "html-escaped"),
        (BOM + TEXT.replace(b"\n", b"\r\n"), TEXT[:-1], "line-endings+final-newline+bom"),
    ],
)
def test_known_change_is_proven_and_its_listed_bytes_recovered(greeter, listed, served, expected):
    greeter.files[NOTES], greeter.served[NOTES] = listed, served
    result = verify(greeter.stdio())
    assert cause(result) == (expected, True)
    file = result.skills[0].file(f"skill://{NOTES}")
    assert file.content(file.listed, result.capture.blobs) == listed
    assert (statuses(result)[NOTES], result.verdict) == ("mismatch", "failed")


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        (digest(b""), "hashed-wrong-input"),
        (digest(b"notes.md"), "hashed-wrong-input"),
        (digest(BOM + TEXT.replace(b"\n", b"\r\n")[:-2]), "line-endings+final-newline+bom"),
        (digest(b"skill://greet/notes.md"), "hashed-wrong-input"),
        (digest(hashlib.sha256(TEXT).digest()), "hashed-wrong-input"),
        (digest(base64.b64encode(TEXT)), "hashed-base64"),
        (digest(TEXT.replace(b"\n", b"\r\n")), "line-endings"),
        (digest(b"blob %d\0" % len(TEXT) + TEXT), "git-object-id"),
        ("sha256:" + hashlib.sha3_256(TEXT).hexdigest(), "wrong-algorithm"),
        ("sha256:" + hashlib.blake2s(TEXT).hexdigest(), "wrong-algorithm"),
        ("sha256:" + hashlib.md5(TEXT).hexdigest(), "wrong-algorithm"),
        ("sha256:" + hashlib.sha256(TEXT).digest().hex("-").upper(), "digest-notation"),
        ("sha256-" + base64.b64encode(hashlib.sha256(TEXT).digest()).decode(), "digest-notation"),
        (hashlib.sha256(TEXT).hexdigest(), "digest-notation"),
    ],
)
def test_wrong_digest_with_the_right_size(greeter, listed, expected):
    greeter.files[NOTES] = TEXT
    greeter.edit_entries(lambda entry: entry["resources"][1].update(digest=listed))
    assert cause(verify(greeter.stdio())) == (expected, True)


@pytest.mark.parametrize(
    ("listed", "served", "expected"),
    [
        (b"a\x80b", "a\ufffdb".encode(), ("lossy-decoding", False)),
        (b"a\r\nb\r\nc\r\n", b"a\nb\nX\n", ("line-endings", False)),
        (b"x" * 5000, b"x" * 4096, ("truncated", False)),
        (b"one two", b"", ("empty-read", False)),
        (b"", b"no longer empty", ("hashed-wrong-input", False)),
        (b"one two", b"uno dos", None),
        (b"one two", b"two, one and three", None),
    ],
)
def test_weak_evidence_gives_a_likely_cause(greeter, listed, served, expected):
    greeter.files[NOTES], greeter.served[NOTES] = listed, served
    result = verify(greeter.stdio())
    assert cause(result) == expected
    assert ("no known change explains it" in finding(result, "digest-mismatch").message) == (expected is None)


@pytest.mark.parametrize(
    ("description", "proven"), [("Plain.", True), ('"Quoted: yes"', True), (">-\n  Folded", False)]
)
def test_frontmatter_removed(greeter, description, proven):
    greeter.files[MAIN], greeter.served[MAIN] = skill_md("greet", "\n# Title\n", description), b"# Title\n"
    assert cause(verify(greeter.stdio())) == ("frontmatter-removed", proven)


def test_digest_of_the_body(greeter):
    greeter.edit_entries(lambda entry: entry["resources"][0].update(digest=digest(b"# Title\n")))
    assert cause(verify(greeter.stdio())) == ("hashed-body-only", True)


def test_bytes_of_another_file(greeter):
    greeter.served[NOTES] = greeter.files[MAIN]
    assert finding(verify(greeter.stdio()), "digest-mismatch").cause.summary.endswith(
        "bytes of skill://greet/SKILL.md"
    )


def test_digest_of_another_skills_file(greeter):
    greeter.files |= {"z/SKILL.md": skill_md("z"), "z/data.txt": b"data"}
    greeter.edit_entries(lambda entry: entry["resources"][1].update(digest=digest(b"data")))
    found = finding(verify(greeter.stdio(concurrency=1)), "digest-mismatch").cause
    assert (found.summary, found.proven) == ("The listed digest is that of skill://z/data.txt", True)


def test_edited_copy_of_a_shared_file_is_not_proven_to_be_the_wrong_file(greeter):
    greeter.files |= {"z/SKILL.md": skill_md("z"), "z/notes.md": greeter.files[NOTES]}
    greeter.served[NOTES] = b"edited"
    assert cause(verify(greeter.stdio())) == ("wrong-file", False)


def test_stale_listing(greeter):
    greeter.edit("skills/list", lambda *_: greeter.files.update({NOTES: b"redeployed"}))
    assert cause(verify(greeter.stdio())) == ("stale-listing", True)


def test_listing_that_always_hashes_differently_names_the_change_too(greeter):
    row = {"digest": digest(b"one\r\ntwo\r\n"), "size": 10}
    greeter.edit("skills/list", lambda result, _: result["skills"][0]["resources"][1].update(row))
    assert cause(verify(greeter.stdio())) == ("line-endings+stale-listing", True)


def test_bytes_that_change_between_reads(greeter):
    ticks = itertools.count()
    greeter.edit(
        "resources/read",
        lambda result, p: "notes" in p["uri"] and result["contents"][0].update(text=str(next(ticks))),
    )
    assert cause(verify(greeter.stdio())) == ("unstable-bytes", True)


@pytest.mark.parametrize(
    ("text", "size", "counted"),
    [
        ("é", 1, "characters"),
        ("a🙂", 3, "UTF-16 code units"),
        ("abcde", 8, "base64"),
        ("a\nb\nc\n", 9, "CRLF"),
        ("abcde", 777, None),
    ],
)
def test_wrong_size_with_the_right_digest(greeter, text, size, counted):
    greeter.files[NOTES] = text.encode()
    greeter.edit_entries(lambda entry: entry["resources"][1].update(size=size))
    found = finding(verify(greeter.stdio()), "size-mismatch")
    assert "the content is right" in found.message
    assert (counted in found.cause.summary and found.cause.proven) if counted else found.cause is None


def test_item_is_picked_by_its_uri(greeter):
    greeter.edit(
        "resources/read", lambda result, _: result["contents"].insert(0, {"uri": "skill://x/y", "text": "no"})
    )
    result = verify(greeter.stdio())
    assert (rules(result), result.skills[0].status) == (["several-contents"], "verified")


def test_a_uri_spelling_that_works_is_named(greeter):
    greeter.files["greet/my notes.md"] = b"x"
    greeter.answer("resources/read", lambda params: RpcError(-32602) if "%20" in params["uri"] else None)
    result = verify(greeter.stdio())
    assert finding(result, "file-unreadable").cause.proof.startswith("A read of skill://greet/my notes.md")
    assert statuses(result)["greet/my%20notes.md"] == "unreadable"


def test_refused_file_shows_the_servers_error(greeter):
    greeter.files["greet/.env"] = b"x"
    greeter.answer(
        "resources/read",
        lambda params: RpcError(-32602, "Hidden files are off") if ".env" in params["uri"] else None,
    )
    assert "Hidden files are off" in finding(verify(greeter.stdio()), "file-unreadable").message


@pytest.mark.parametrize(
    ("yaml", "listed", "expected", "spelling"),
    [
        ("x: >\n  text\n", {"x": "text"}, "block-scalar-newline", 'x: "text"'),
        ("x: |\n  text\n", {"x": "|"}, "parsed-line-by-line", "x: text"),
        ("x: yes\n", {"x": True}, "yaml-1.1", 'x: "yes"'),
        ("x: 010\n", {"x": 8}, "yaml-1.1", 'x: "010"'),
        ("x: 12:30\n", {"x": 750}, "yaml-1.1", 'x: "12:30"'),
        ("x: 2026-05-06\n", {"x": "2026-05-06T00:00:00.000Z"}, "yaml-1.1", 'x: "2026-05-06"'),
        ("x: {v: 1.10}\n", {"x": {"v": "1.10"}}, "scalars-as-strings", 'v: "1.10"'),
        ("x: '1.0'\n", {"x": 1}, "quotes-ignored", None),
        ("x: a b\n", {"x": ["a", "b"]}, "split-into-list", None),
        ("x: [a, b]\n", {"x": "a,b"}, "flattened", None),
        ("x: 1\n", {}, "field-dropped", None),
        ("", {"x": None}, "field-invented", None),
        ("x: one\n", {"x": "another"}, None, None),
    ],
)
def test_frontmatter_drift(greeter, yaml, listed, expected, spelling):
    greeter.files[MAIN] = skill_md("greet", description="d", extra=yaml)
    greeter.frontmatter["greet"] = {"name": "greet", "description": "d", **listed}
    result = verify(greeter.stdio())
    (drift,) = result.skills[0].drift
    assert cause(result, "frontmatter-mismatch") == (expected and (expected, True))
    assert (drift.path[0], result.skills[0].status) == ("x", "failed")
    assert drift.workaround == (f"Or, in SKILL.md, write `{spelling}`" if spelling else "")
    assert drift.line == (4 if yaml else 2)


@pytest.mark.parametrize(
    ("key", "listed", "expected"), [("my-key", "myKey", "key-renamed"), ("on", "true", "yaml-1.1")]
)
def test_renamed_key(greeter, key, listed, expected):
    greeter.files[MAIN] = skill_md("greet", description="d", extra=f"{key}: 1\n")
    greeter.frontmatter["greet"] = {"name": "greet", "description": "d", listed: 1}
    assert {drift.cause.name for drift in verify(greeter.stdio()).skills[0].drift} == {expected}


def test_dynamic_skill_is_unverifiable_but_its_frontmatter_is_compared(greeter):
    greeter.dynamic = {"greet"}
    result = verify(greeter.stdio())
    assert (result.verdict, result.skills[0].status) == ("passed", "unverifiable")
    assert statuses(result) == {MAIN: "unverifiable", NOTES: "unverifiable"}
    greeter.frontmatter["greet"] = {"name": "greet", "description": "other"}
    assert verify(greeter.stdio()).skills[0].status == "failed"


def test_invalid_yaml_has_line_and_column(greeter):
    greeter.files[MAIN] = skill_md("greet", description="Use when: x")
    greeter.frontmatter["greet"] = {"name": "greet", "description": "Use when: x"}
    found = finding(verify(greeter.stdio()), "frontmatter-invalid")
    assert "line 3, column 22" in found.message and "Quote" in found.fix


def cause_of(listed, served):
    return judge(one_file_capture(listed, served), Policy()).skills[0].file("skill://a/file.txt").cause


def one_side(change):
    return st.sampled_from([(change, None), (None, change)])


# Each takes a clean text to a listed and a served form, in the order of a real pipeline.
CHANGES = [
    one_side(lambda text: text.removesuffix("\n")),
    one_side(lambda text: text.replace("\n", "\r\n")),
    one_side(lambda text: unicodedata.normalize("NFD", text)),
    one_side(lambda text: "\ufeff" + text),
    st.sampled_from(
        [
            (None, lambda text: text.encode().decode("latin-1")),
            (None, lambda text: base64.b64encode(text.encode()).decode()),
            (lambda text: base64.b64encode(text.encode()).decode(), None),
            (lambda text: text.encode("utf-16-le"), None),
        ]
    ),
]
texts = st.lists(
    st.text("abc XYZ.-é€ñ", min_size=1).map(lambda line: f"x{line}."), min_size=2, max_size=8
).map(lambda lines: "\n".join(lines) + "\n")


@settings(max_examples=400)
@given(texts, st.sets(st.integers(0, len(CHANGES) - 1), min_size=1, max_size=3), st.data())
def test_any_combination_of_known_changes_is_explained(text, chosen, data):
    sides = [text, text]
    for index in sorted(chosen):
        sides = [
            change(side) if change else side
            for side, change in zip(sides, data.draw(CHANGES[index]), strict=True)
        ]
    listed, served = (side if isinstance(side, bytes) else side.encode() for side in sides)
    assume(listed != served)
    found = cause_of(listed, served)
    assert found and found.proven


@settings(max_examples=400)
@given(texts, st.integers(0, 500), st.integers(0, 3), st.text("qrs789", min_size=1, max_size=4))
def test_random_edit_is_never_proven(text, place, removed, inserted):
    place %= len(text)
    edited = text[:place] + inserted + text[place + removed :]
    for listed, served in ((text, edited), (edited, text)):
        found = cause_of(listed.encode(), served.encode())
        assert found is None or not found.proven
