"""Whatever a run, a source comparison, a diff or a pull skips is named, and makes it incomplete."""

import asyncio
import json
import subprocess
import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.checks.judge import judge
from inspector.diff.captures import compare
from inspector.inspection.session import Session
from inspector.inspection.state import Selection
from inspector.model import limits
from inspector.model.evidence.capture import LINK_LEADS_OUT, Depth, LeftOut
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from inspector.reports.document import verification
from inspector.store.snapshots import save_snapshot
from tests.platforms import needs_links, not_under_wine, windows_only
from tests.servers.scripted import RpcError, skill_md
from tests.support import browse, finding, rules, run_cli, statuses, verify, write_tree

MAIN, NOTES, GUIDE = "greet/SKILL.md", "greet/notes.md", "greet/guide.md"
LINKS = {"leads out": "../../outside.md", "dangles": "gone.md", "loops": "guide.md"}


def opened(path, **options):
    return verify(PathTarget(path.name, path), **options)


def saved(result, path):
    save_snapshot(result.capture, path)
    return opened(path)


def is_in_every_format(words, document):
    return all(words in form.render(document) for form in FORMATS.values())


def messages(findings):
    return " ".join(each.message for each in findings)


@pytest.fixture
def folder(greeter, tmp_path):
    return write_tree(tmp_path / "skills", greeter.files)


@pytest.fixture(params=[pytest.param(name, marks=needs_links) for name in LINKS])
def linked(request, folder, tmp_path):
    """The greeter's folder, with a guide that cannot be read."""
    (tmp_path / "outside.md").write_bytes(b"guide")
    (folder / GUIDE).symlink_to(Path(LINKS[request.param]))
    return folder


@pytest.mark.parametrize("is_served", [True, False])
def test_source_with_a_link_that_cannot_be_read(greeter, linked, is_served, tmp_path):
    if is_served:
        greeter.files[GUIDE] = b"guide"
    live = verify(greeter.http(source=linked))
    is_from_outside = is_served and (linked / GUIDE).exists()
    for result in (live, saved(live, tmp_path / "a.skillsnap")):
        status = "unverifiable" if is_from_outside else "verified"
        assert (result.verdict, result.skills[0].status) == ("incomplete", status)
        assert is_in_every_format("greet/guide.md was left out", verification(result))
        assert [each.rule for each in result.findings] == ["source-not-compared"]
    ignoring = verify(greeter.http(source=linked), ignore=frozenset({"source-not-compared"}))
    assert ignoring.verdict == "incomplete"


@pytest.mark.parametrize("path", ["greet/.config", "greet/.github/a.yml", "greet/node_modules/a.js"])
@pytest.mark.parametrize(("on_disk", "verdict"), [(b"served", "passed"), (b"local-only", "failed")])
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_hidden_file_is_compared_if_it_is_served(
    greeter, folder, tmp_path, path, on_disk, verdict, is_dynamic
):
    greeter.files[path] = b"served"
    if is_dynamic:
        greeter.dynamic.add("greet")
    live = verify(greeter.http(source=write_tree(folder, {path: on_disk, "greet/.env": b"x"})))
    assert live.verdict == saved(live, tmp_path / "a.skillsnap").verdict == verdict
    assert "local-only" not in FORMATS["text"].render(verification(live))
    assert b"local-only" not in (tmp_path / "a.skillsnap").read_bytes()


@needs_links
def test_served_hidden_link_is_not_followed_out(greeter, folder, tmp_path):
    greeter.files["greet/.config"] = b"same"
    (tmp_path / "outside").write_bytes(b"same")
    (folder / "greet/.config").symlink_to(tmp_path / "outside")
    assert rules(verify(greeter.http(source=folder))) == ["source-not-compared"]


@needs_links
def test_what_no_server_would_serve_is_harmless(greeter, folder, tmp_path):
    extras = ("greet/.DS_Store", "greet/.cache/a", "greet/node_modules/a.js", ".git/HEAD", "../outside.md")
    write_tree(folder, dict.fromkeys(extras, b"x"))
    for name, target in (
        ("README.md", tmp_path / "outside.md"),
        ("stale.md", "gone"),
        ("greet/.env", tmp_path / "outside.md"),
        ("greet/.cache/out", tmp_path),
        ("greet/here", "."),
    ):
        (folder / name).symlink_to(target)
    assert rules(verify(greeter.http(source=folder), strict=True)) == []
    assert opened(folder, strict=True).verdict == "passed"
    comparison = compare(opened(folder), verify(greeter.http()))
    assert comparison.complete and not comparison.differs


@needs_links
def test_skill_behind_a_link_that_leads_out_is_not_called_missing(greeter, folder, tmp_path):
    other = {"other/SKILL.md": skill_md("other")}
    greeter.files |= other
    (folder / "other").symlink_to(write_tree(tmp_path, other) / "other")
    assert rules(verify(greeter.http(source=folder))) == ["source-not-compared"]
    assert opened(folder).verdict == "incomplete"
    assert opened(folder, only=["skill://greet/SKILL.md"]).verdict == "passed"
    comparison = compare(opened(folder), verify(greeter.http()))
    assert not comparison.complete and not comparison.differs


@windows_only("junctions")
@not_under_wine("it makes no junctions")
def test_a_junction_that_leads_out_is_a_link(folder, tmp_path):
    outside = write_tree(tmp_path / "outside", {"private.md": b"x"})
    subprocess.run(["cmd", "/c", "mklink", "/J", folder / "greet/more", outside], check=True)
    (left_out,) = opened(folder).capture.left_out
    assert (left_out.path, left_out.reason) == ("greet/more", LINK_LEADS_OUT)


def test_folder_with_such_a_link_does_not_pass(linked):
    write_tree(linked, {MAIN: skill_md("greet", "[guide](guide.md)"), "other/SKILL.md": skill_md("other")})
    result = opened(linked)
    assert (result.verdict, rules(result)) == ("incomplete", ["bytes-unavailable"])
    assert [skill.status for skill in result.skills] == ["unchecked", "verified"]
    assert is_in_every_format("greet/guide.md was left out", verification(result))
    assert opened(linked / "greet").verdict == "incomplete"
    assert opened(linked, only=["skill://other/SKILL.md"]).verdict == "passed"


def test_first_releases_record_of_such_a_link_is_a_gap(folder):
    capture = replace(opened(folder).capture, left_out=(LeftOut(GUIDE, LINK_LEADS_OUT),))
    assert judge(capture, Policy()).skills[0].status == "unchecked"


def test_diff_of_a_folder_with_such_a_link(greeter, linked, tmp_path):
    without = verify(greeter.http())
    greeter.files[GUIDE] = b"guide"
    for other in (opened(linked), without, verify(greeter.http())):
        for comparison in (compare(opened(linked), other), compare(other, opened(linked))):
            document = comparison_document(comparison)
            assert (document["verdict"], document["same"]) == ("incomplete", [])
            assert is_in_every_format("greet/guide.md was left out", document)


def test_saved_listing_of_such_a_folder_remembers(linked, tmp_path):
    listing = tmp_path / "listing.json"
    listing.write_text(FORMATS["json"].render(verification(browse(PathTarget("skills", linked)))))
    comparison = compare(opened(listing), opened(listing))
    assert "greet/guide.md" in " ".join(comparison.not_compared)


def test_diff_does_not_call_a_hidden_file_added(greeter, folder):
    greeter.files["greet/.config"] = b"x"
    comparison = compare(opened(write_tree(folder, greeter.files)), verify(greeter.http()))
    assert not comparison.differs and "greet/.config" in " ".join(comparison.not_compared)


def test_pull_refuses_only_the_skill_with_such_a_link(linked, tmp_path):
    write_tree(linked, {"other/SKILL.md": skill_md("other")})
    pulled = run_cli("pull", linked, "--into", tmp_path / "into")
    assert pulled.returncode == 3 and "greet/guide.md was left out" in pulled.stdout
    assert (tmp_path / "into/other").exists() and not (tmp_path / "into/greet").exists()


@pytest.mark.parametrize(
    ("on_disk", "reads_directories", "verdict"),
    [
        ({}, True, "passed"),
        ({MAIN: skill_md("greet", "NEW")}, True, "failed"),
        ({MAIN: skill_md("greet", "NEW")}, False, "failed"),
        ({NOTES: b"NEW"}, True, "failed"),
        ({GUIDE: b"NEW"}, True, "failed"),
        ({NOTES: b"NEW"}, False, "incomplete"),
    ],
)
def test_dynamic_skill_is_compared_with_its_source(
    serve, greeter, folder, on_disk, reads_directories, verdict
):
    server = serve(greeter.files, directory_read=reads_directories)
    server.dynamic.add("greet")
    assert verify(server.http(source=write_tree(folder, on_disk))).verdict == verdict


@pytest.mark.parametrize("on_disk", [b"a third text", b"one\ntwo\n"])
def test_ignoring_a_mismatch_leaves_the_source_difference(greeter, folder, on_disk):
    greeter.served[NOTES] = b"other"
    target = greeter.http(source=write_tree(folder, {NOTES: on_disk}))
    result = verify(target, ignore=frozenset({"digest-mismatch"}))
    assert (result.verdict, rules(result)) == ("failed", ["source-differs"])


def test_wrong_served_bytes_are_reported_once_if_the_disk_has_the_listed_ones(greeter, folder):
    greeter.served[NOTES] = b"other"
    assert rules(verify(greeter.http(source=folder))) == ["digest-mismatch"]


def test_snapshot_of_a_selection_says_what_is_from_a_previous_run(greeter, tmp_path):
    async def verify_one_file_again():
        session = Session(greeter.http(), Policy())
        try:
            first = await session.verify(Depth.FULL)
            greeter.served[NOTES] = b"changed since"
            again = Selection("skill://greet/SKILL.md", "skill://greet/SKILL.md")
            return first, await session.verify(Depth.FULL, again=again)
        finally:
            await session.close()

    first, second = asyncio.run(verify_one_file_again())
    document = comparison_document(compare(first, saved(second, tmp_path / "a.skillsnap")))
    assert document["verdict"] == "incomplete" and is_in_every_format("The other files are from", document)


def test_narrowed_snapshots_and_listings_say_what_they_leave_out(greeter, tmp_path):
    only = ("skill://greet/SKILL.md",)
    whole = saved(verify(greeter.http(), only=only), tmp_path / "whole.skillsnap")
    assert compare(whole, whole).complete
    greeter.files["other/SKILL.md"] = skill_md("other")
    narrowed = saved(verify(greeter.http(), only=only), tmp_path / "one.skillsnap")
    document = comparison_document(compare(narrowed, narrowed))
    assert document["verdict"] == "incomplete" and is_in_every_format("skill://other/SKILL.md", document)
    assert compare(narrowed, narrowed, only).complete
    listing = tmp_path / "one.json"
    listing.write_text(FORMATS["json"].render(verification(narrowed)))
    assert not compare(opened(listing), opened(listing)).complete


def dead_links(numbers):
    return {MAIN: skill_md("greet", "".join(f"[a](gone-{n}.md)\n" for n in numbers)), NOTES: b"notes"}


def yaml_booleans(numbers):
    return {MAIN: skill_md("greet", extra="".join(f"gone-{n}: no\n" for n in numbers))}


@pytest.mark.parametrize("files", [dead_links, yaml_booleans])
def test_every_finding_is_counted_and_compared(tmp_path, files):
    forty, more, other = (
        opened(write_tree(tmp_path, files(numbers))) for numbers in (range(40), range(41), range(1, 41))
    )
    assert (forty.severity_counts["warning"], more.severity_counts["warning"]) == (40, 41)
    assert len({each.line for each in more.findings if each.severity == "warning"}) == 41
    (new,) = compare(forty, more).new_findings
    assert "gone-40" in new.message
    swapped = compare(forty, other)
    assert "gone-40" in messages(swapped.new_findings) and "gone-0" in messages(swapped.fixed_findings)
    assert sum(each.severity == "warning" for each in swapped.unchanged_findings) == 39


def test_every_field_that_differs_is_counted(greeter):
    greeter.frontmatter["greet"] = greeter.entry("greet")["frontmatter"] | {f"f{n}": "x" for n in range(30)}
    found = verify(greeter.http()).findings[0]
    assert len(found.consequences) == 29 and "25 more" in found.message


def test_second_finding_of_a_kind_is_new(greeter):
    greeter.edit_entries(lambda entry: entry.update(_meta=1))
    old = verify(greeter.http())
    greeter.edit_entries(lambda entry: entry.update(frontmatter=1))
    assert [each.rule for each in compare(old, verify(greeter.http())).new_findings] == ["entry-malformed"]


def test_tool_names_are_searched_to_the_end(greeter):
    greeter.tools = ["search_tickets"]
    greeter.files[MAIN] = skill_md("greet", ("word " * 200 + "\n") * 300 + "Call `search_ticket`.\n")
    assert finding(verify(greeter.http()), "tool-nearly-exists").line == 305


def test_resource_missing_from_the_manifest_fails_a_strict_run(serve):
    server = serve({"a/SKILL.md": skill_md("a")}, directory_read=False)
    resource = {"uri": "skill://a/scripts/x.sh", "name": "x.sh"}
    server.edit("resources/list", lambda result, _: result["resources"].append(resource))
    assert verify(server.http()).verdict == "passed"
    result = verify(server.http(), strict=True)
    assert result.verdict == "failed" and "scripts/x.sh" in finding(result, "resource-unlisted").message
    server.dynamic.add("a")
    assert rules(verify(server.http())) == ["dynamic-skill"]


@pytest.mark.parametrize("method", ["resources/list", "tools/list"])
def test_list_that_fails_leaves_its_checks_undone(greeter, method):
    greeter.tools = ["a"]
    greeter.answer(method, lambda _: RpcError(-32603))
    result = verify(greeter.http())
    assert result.verdict == "incomplete" and method in finding(result, "no-answer").message


def test_mentions_past_the_limit_are_named(greeter, monkeypatch):
    monkeypatch.setattr(limits, "MENTIONS", 2)
    greeter.instructions = "skill://greet/SKILL.md " * 300 + "skill://a/SKILL.md skill://b/SKILL.md"
    assert rules(verify(greeter.http())) == ["mentioned-skill-missing"]
    greeter.instructions += " skill://c/SKILL.md"
    result = verify(greeter.http())
    assert result.verdict == "incomplete" and "skill://c/" in finding(result, "limit-reached").message


def test_what_a_draft_skips_makes_verify_and_diff_incomplete(greeter):
    for method in ("skills/list", "skills/get"):
        greeter.answer(method, lambda _: RpcError(-32601))
    rows = [{"url": "skill://greet/SKILL.md"}, {"name": "packed", "type": "archive"}]
    greeter.served["index.json"] = json.dumps({"skills": rows}).encode()
    result = verify(greeter.http(), ignore=frozenset({"draft-server"}))
    assert result.verdict == "incomplete"
    comparison = compare(result, result)
    assert comparison.skills[0].change == "unknown" and "packed" in " ".join(comparison.not_compared)


@pytest.mark.parametrize(
    ("link", "target"),
    [(".agents/skills", "../skills"), (".agents/a", "../skills/a"), ("z/a", "../skills/a")],
)
@needs_links
def test_skill_that_a_link_also_leads_to_is_found_once(tmp_path, link, target):
    write_tree(tmp_path, {"skills/a/SKILL.md": skill_md("a"), "skills/b/SKILL.md": skill_md("b")})
    (tmp_path / link).parent.mkdir()
    (tmp_path / link).symlink_to(Path(target))
    result = opened(tmp_path, strict=True)
    assert ([skill.label for skill in result.skills], result.verdict) == (["skills/a", "skills/b"], "passed")


@needs_links
def test_links_inside_the_folder_are_still_followed(tmp_path):
    write_tree(tmp_path, {"node_modules/kit/a/SKILL.md": skill_md("a"), "shared/b.md": b"b"})
    (tmp_path / "a").symlink_to(Path("node_modules/kit/a"))
    for name in ("one", "two"):
        (tmp_path / "a" / name).symlink_to(tmp_path / "shared")
    assert statuses(opened(tmp_path)) == dict.fromkeys(("a/SKILL.md", "a/one/b.md", "a/two/b.md"), "verified")


def decomposed(files):
    return {unicodedata.normalize("NFD", path): content for path, content in files.items()}


def test_name_in_another_unicode_form_is_one_file(greeter, folder):
    files = {"greet/caf\xe9.md": b"x", "greet/r\xe9f/a.md": b"y"}
    greeter.files |= files
    write_tree(folder, decomposed(files))
    assert rules(verify(greeter.http(source=folder))) == []
    assert comparison_document(compare(opened(folder), verify(greeter.http())))["verdict"] == "same"

    greeter.files["greet/caf\xe9.md"] = b"other"
    assert finding(verify(greeter.http(source=folder)), "source-differs").file == "skill://greet/caf%C3%A9.md"
    (skill,) = compare(opened(folder), verify(greeter.http())).skills
    assert [file.change for file in skill.files if file.change.differs] == ["changed"]


def test_two_servers_do_differ_by_the_unicode_form_of_a_uri(serve, greeter):
    greeter.files["greet/caf\xe9.md"] = b"x"
    assert compare(verify(greeter.http()), verify(serve(decomposed(greeter.files)).http())).differs


@needs_links
@pytest.mark.parametrize(
    ("link", "verdict"), [("skills/other", "incomplete"), ("skills/notes.md", "passed"), ("result", "passed")]
)
def test_a_dangling_link_in_place_of_a_skill_is_incomplete(folder, tmp_path, link, verdict):
    (tmp_path / link).symlink_to("../gone/other")
    for result in (opened(folder), opened(tmp_path)):
        assert result.verdict == verdict
        if verdict == "incomplete":
            found = finding(result, "bytes-unavailable")
            assert (
                "other was left out: a broken symbolic link" in found.message
                and "remove the link" in found.fix
            )


@needs_links
def test_the_advice_for_a_linked_skill_works(tmp_path):
    write_tree(tmp_path, {"work/a/SKILL.md": skill_md("a"), ".agents/skills/b/SKILL.md": skill_md("b")})
    (tmp_path / ".agents/skills/a").symlink_to(tmp_path / "work/a", target_is_directory=True)
    fix = finding(opened(tmp_path / ".agents/skills"), "bytes-unavailable").fix
    assert "the folder that it leads to, or one that contains both ends" in fix
    for folder, number in ((tmp_path / "work/a", 1), (tmp_path, 2)):
        result = opened(folder)
        assert result.verdict == "passed" and len(result.skills) == number
