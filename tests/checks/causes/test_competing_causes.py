"""When several explanations fit one digest: only the right one is proven."""

import json
import unicodedata

import pytest
import yaml

from inspector.model.results.findings import by_cause, unfolded
from tests.checks.causes.helpers import reopened, with_source
from tests.repositories import Repo, verify_against
from tests.servers.scripted import digest, skill_md
from tests.support import arguments, cause, finding, run_cli, verify, write_tree

MAIN = "greet/SKILL.md"
NOTES = "greet/notes.md"
PDF = b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n\xf0\x9f\x98stream\x80\xff\n"
PROSE = b"".join(b"Line %d of a long and plain text.\n" % number for number in range(200))


def causes(result, rule="digest-mismatch"):
    found = [each.cause for each in result.findings if each.rule == rule]
    return sorted((each.name, each.proven) if each else ("", False) for each in found)


def served_from(greeter, folder, listed, served):
    """Verify with a source folder that has the listed bytes."""
    greeter.files |= listed
    greeter.served |= served
    return with_source(greeter, write_tree(folder / "source", greeter.files))


@pytest.mark.parametrize(
    ("listed", "served", "expected"),
    [
        (PDF, PDF.decode(errors="replace").encode(), "lossy-decoding"),
        (PDF, PDF.decode(errors="ignore").encode(), "lossy-decoding"),
        ("café;ñ\n".encode("latin-1"), "caf\ufffd;\ufffd\n".encode(), "lossy-decoding"),
        (b"a\x80\r\nb\r\n", "a\ufffd\nb\n".encode(), "lossy-decoding+line-endings"),
        (b"one\r\ntwo\nthree\r\n", b"one\ntwo\nthree\n", "line-endings"),
        (b"one  \ntwo\t\nthree\n", b"one\ntwo\nthree\n", "spaces-stripped"),
        (b"one  \ntwo \n\n\n\n", b"one\ntwo", "spaces-stripped+trimmed"),
        (b"a\n<!-- ours -->\nb\n", b"a\nb\n", "comments-removed"),
        (b"a\n\tb\n", b"a\n    b\n", "tabs-expanded"),
        (b"a\n\n\n\nb\n", b"a\n\nb\n", "blank-lines-merged"),
        ("é".encode() + unicodedata.normalize("NFD", "é").encode(), "éé".encode(), "unicode-normalisation"),
        (b"Version {{VERSION}}.\n", b"Version 1.2.3.\n", "template-filled"),
        (b"${HOST}/a {{x}} ${HOST}/b ${KEPT}", b"h/a  h/b ${KEPT}", "template-filled"),
        (b"v {{ v }}\r\nend\r\n", b"v 2\nend\n", "line-endings+template-filled"),
        (b"[a](a.md) [b](https://x.test)", b"[a](skill://greet/a.md) [b](https://x.test)", "links-rewritten"),
        (b"---\ndescription: >\n  a\n---\n\nText\n", b"Text\n", "frontmatter-removed"),
        (b'{\n  "a": [1, 2]\n}\n', b'{"a":[1,2]}', "json-rewritten"),
        (PROSE, PROSE[:4096], "truncated"),
        (PROSE, PROSE[:3000], "truncated"),
        (PROSE, PROSE[:777] + b"\n\n[Content truncated]", "truncated"),
    ],
)
def test_a_rewrite_is_replayed_on_the_source(greeter, tmp_path, listed, served, expected):
    result = served_from(greeter, tmp_path, {NOTES: listed}, {NOTES: served})
    assert cause(result) == (expected, True)
    fix = finding(result, "digest-mismatch").fix.lower()
    assert "deploy" not in fix and "rebuild" not in fix and "cache" not in fix
    assert cause(reopened(result, tmp_path)) == (expected, True)


def test_frontmatter_that_pyyaml_wrote_out_again(greeter, tmp_path):
    listed = skill_md("greet", "\n# Title\n", '"Quoted."  # why')
    fields = yaml.safe_load(listed.split(b"---")[1])
    served = f"---\n{yaml.safe_dump(fields)}---\n# Title".encode()
    assert cause(served_from(greeter, tmp_path, {MAIN: listed}, {MAIN: served})) == (
        "frontmatter-rewritten",
        True,
    )


@pytest.mark.parametrize(
    ("listed", "served"),
    [
        (b"The new words.\n", b"Some older words, and others.\n"),
        (b"Use {{name}}.\n", b"Use {{title}}.\n"),
        (b"{{a}} and {{a}}\n", b"one and two\n"),
        (b"Use {{a}} today.\n", b"Use it tomorrow.\n"),
        (b"[a](a.md)", b"[a](https://x.test/b.md)"),
        (b"One.\nTwo.\nThree.\n", b"One.\nTwo.\n"),
        (b"One.\n", b"One.\nTwo.\n"),
        (b"---\ntitle: a\n---\nText\n", b"Text\n"),
    ],
)
def test_only_when_no_rewrite_fits_is_it_another_revision(greeter, tmp_path, listed, served):
    result = served_from(greeter, tmp_path, {NOTES: listed}, {NOTES: served})
    assert cause(result) == ("served-copy-differs", True)
    assert "Deploy" in finding(result, "digest-mismatch").fix


def test_a_banner_is_proven_by_a_second_file(greeter, tmp_path):
    served = {NOTES: b"<!-- Served from notes.md -->\n" + greeter.files[NOTES]}
    assert cause(served_from(greeter, tmp_path, {}, served)) == ("banner-added", False)
    served[MAIN] = greeter.files[MAIN].replace(b"# Title", b"<!-- Served from SKILL.md -->\n# Title")
    result = served_from(greeter, tmp_path, {}, served)
    assert causes(result) == [("banner-added", True)] * 2
    assert len(by_cause(result.findings)) == 1


def test_a_verified_file_contradicts_a_rewrite(greeter, tmp_path):
    listed = {NOTES: b"For {{NAME}}.\n", "greet/other.md": b"Also for {{NAME}}.\n"}
    result = served_from(greeter, tmp_path, listed, {NOTES: b"For you.\n"})
    assert cause(result) == ("template-filled", False)
    assert "greet/other.md is served unchanged" in finding(result, "digest-mismatch").cause.proof


def test_a_template_that_the_author_filled_in_is_an_edit(greeter, tmp_path):
    greeter.files[NOTES] = b"For {{NAME}}.\n"
    greeter.served[NOTES] = b"For you.\n"
    repo = Repo(tmp_path / "repo")
    repo.commit(greeter.files)
    repo.write(greeter.served)
    result = verify_against(greeter, repo.skills)
    assert cause(result) == ("stale-manifest", True)
    assert "not committed" in finding(result, "digest-mismatch").cause.proof


def test_the_commit_of_a_stale_listing_is_named_once_for_all_files(greeter, tmp_path):
    repo = Repo(tmp_path / "repo")
    built = repo.commit(greeter.files, "Say hello")
    greeter.served[NOTES] = b"Other words.\n"
    repo.commit(greeter.served)
    greeter.served[MAIN] = skill_md("greet", "# Another heading\n")
    repo.commit(greeter.served)
    ran = run_cli("verify", "--format", "json", "--source", repo.skills, *arguments(greeter.http()))
    (problem,) = json.loads(ran.stdout)["problems"]
    assert problem["cause"]["summary"] == f"The listing was built from commit {built[:7]}, 2 commits ago"
    assert "“Say hello”, 2023-11-14" in problem["cause"]["proof"]
    assert problem["cause"]["commit"] == built


def test_a_server_that_is_behind_its_listing_needs_a_deploy(greeter, tmp_path):
    repo = Repo(tmp_path / "repo")
    greeter.served[NOTES] = b"The first words.\n"
    first = repo.commit(greeter.files | greeter.served)
    repo.commit(greeter.files)
    for later in ({}, {NOTES: b"The third words.\n"}):
        repo.commit(later)
        found = finding(verify_against(greeter, repo.skills), "digest-mismatch").cause
        assert (found.name, found.proven) == ("served-copy-differs", True)
        assert f"served bytes are those of commit {first[:7]}" in found.proof


def test_a_committed_final_newline_is_a_proven_edit_unless_other_files_show_the_same(greeter, tmp_path):
    repo = Repo(tmp_path / "repo")
    greeter.files[NOTES] = b"one\ntwo"
    repo.commit(greeter.files)
    greeter.served[NOTES] = b"one\ntwo\n"
    repo.commit(greeter.served)
    assert cause(verify_against(greeter, repo.skills)) == ("stale-manifest", True)
    greeter.served[MAIN] = greeter.files[MAIN]
    greeter.files[MAIN] = greeter.files[MAIN].rstrip()
    # Both are served as on disk. A formatter, or a listing that trims, would each do this.
    assert causes(verify_against(greeter, repo.skills)) == [("stale-manifest", False)] * 2


def test_a_stale_digest_of_a_file_that_is_also_rewritten(greeter, tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit(greeter.files)
    repo.commit({NOTES: b"Now at {{VERSION}}.\n"})
    greeter.served[NOTES] = b"Now at 2.0.\n"
    assert cause(verify_against(greeter, repo.skills)) == ("template-filled+stale-manifest", True)


def test_two_upstreams_list_one_uri(serve):
    ours = serve({MAIN: skill_md("greet", "Ours\n", "Ours."), NOTES: b"ours", "greet/a.md": b"a"})
    theirs = serve({MAIN: skill_md("greet", "Theirs\n", "Theirs."), NOTES: b"theirs", "greet/b.md": b"b"})
    ours.edit("skills/list", lambda result, _: result["skills"].append(theirs.entry("greet")))
    result = verify(ours.stdio())
    explained = {each.rule: each.cause.name for each in unfolded(result.findings) if each.cause}
    rules = ("digest-mismatch", "file-unreadable", "file-unlisted", "frontmatter-mismatch")
    assert explained == dict.fromkeys(rules, "shared-uri")


def test_frontmatter_that_was_added_to_another_file(greeter):
    greeter.served[NOTES] = b"---\ntitle: Notes\n---\n" + greeter.files[NOTES]
    assert cause(verify(greeter.stdio())) == ("text-added", True)
    # With the size of the whole file, the row was made from this version.
    greeter.edit_entries(lambda entry: entry["resources"][1].update(size=len(greeter.served[NOTES])))
    assert cause(verify(greeter.stdio())) == ("hashed-body-only", True)


def test_frontmatter_that_was_added_to_a_skill_file_that_had_none(greeter):
    greeter.served[MAIN] = greeter.files[MAIN]
    greeter.files[MAIN] = b"# Title\n"
    assert cause(verify(greeter.stdio())) == ("text-added", True)


def test_skill_files_show_that_bodies_are_hashed(greeter):
    greeter.served[NOTES] = b"---\ntitle: Notes\n---\n" + greeter.files[NOTES]
    greeter.edit_entries(lambda entry: entry["resources"][0].update(digest=digest(b"# Title\n"), size=8))
    assert causes(verify(greeter.stdio())) == [("hashed-body-only", True)] * 2


@pytest.mark.parametrize("filled", [b"Dear Sir,\n", b"A letter of its own.\n"])
def test_a_copy_of_a_template_that_was_filled_in_proves_nothing(greeter, filled):
    greeter.files["greet/template.md"] = greeter.files[NOTES] = b"Dear {{NAME}},\n"
    greeter.served[NOTES] = filled
    assert cause(verify(greeter.stdio()))[1] is False


def test_a_file_that_was_overwritten_with_a_copy_is_only_likely_the_wrong_one(greeter):
    greeter.files["greet/other.md"] = greeter.served[NOTES] = b"Other words.\n"
    assert cause(verify(greeter.stdio())) == ("wrong-file", False)
    greeter.served["greet/other.md"] = greeter.files[NOTES]
    assert causes(verify(greeter.stdio())) == [("wrong-file", True)] * 2


@pytest.mark.parametrize("listed", ["sha256:abc", "sha256:" + "5" * 64])
@pytest.mark.parametrize("twin", ["greet/twin.txt", "greet/twin.md"])
def test_identical_files_with_a_bad_digest_are_not_proven_to_be_mixed_up(greeter, listed, twin):
    greeter.files[twin] = greeter.files["greet/third.md"] = greeter.files[NOTES]

    def spoil(entry):
        for row in entry["resources"]:
            if row["uri"].endswith(("notes.md", "third.md")):
                row["digest"] = listed

    greeter.edit_entries(spoil)
    found = [each.cause for each in verify(greeter.stdio()).findings if each.cause]
    assert not [each for each in found if each.name == "wrong-file" and each.proven]


def test_a_file_that_contained_null_may_have_been_edited(greeter):
    greeter.files[NOTES] = b"null"
    greeter.served[NOTES] = b'{"a": 1}'
    assert cause(verify(greeter.stdio())) == ("hashed-wrong-input", False)
    greeter.edit_entries(lambda entry: entry["resources"][1].update(size=8))
    assert cause(verify(greeter.stdio())) == ("hashed-wrong-input", True)


def test_a_value_that_is_listed_with_its_quotes_was_parsed_line_by_line(greeter):
    greeter.files[MAIN] = skill_md("greet", description='"You greet."')
    greeter.frontmatter["greet"] = {"name": "greet", "description": '"You greet."'}
    found = finding(verify(greeter.stdio()), "frontmatter-mismatch")
    assert found.cause.name == "parsed-line-by-line" and found.fix.endswith("`description: You greet.`")


def test_one_string_length_mistake_is_one_cause(greeter):
    texts = {NOTES: "café", "greet/more.md": "a 🙂"}
    greeter.files |= {path: text.encode() for path, text in texts.items()}

    def count_units(entry):
        for row, text in zip(entry["resources"][1:], texts.values(), strict=True):
            row["size"] = len(text.encode("utf-16-le")) // 2

    greeter.edit_entries(count_units)
    (group,) = by_cause(verify(greeter.stdio()).findings)
    assert len(group) == 2 and "UTF-16 code units" in group[0].cause.summary


def test_one_trim_is_one_cause(greeter):
    greeter.files[NOTES] = b"one\n\n"
    greeter.served = {path: content.strip() for path, content in greeter.files.items()}
    assert causes(verify(greeter.stdio())) == [("trimmed", True)] * 2


def test_one_misreading_is_one_cause_across_skills(serve):
    server = serve(
        {"a/SKILL.md": skill_md("a", extra="x: 1\n"), "b/SKILL.md": skill_md("b", extra="x: |\n  b\n")}
    )
    for name, value in (("a", "1"), ("b", "|")):
        server.frontmatter[name] = {"name": name, "description": "Does one thing well.", "x": value}
    assert causes(verify(server.stdio()), "frontmatter-mismatch") == [("parsed-line-by-line", True)] * 2
