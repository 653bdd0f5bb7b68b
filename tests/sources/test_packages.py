"""An archive as a target, as a side of a comparison and as the source of a server."""

import asyncio
import gzip
import json
import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from inspector.diff.captures import compare
from inspector.inspection.session import inspect_once
from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.results.comparison import Change
from inspector.model.results.result import Policy, Verdict
from inspector.reports import FORMATS
from inspector.reports.diffs.excerpts import excerpt_of
from inspector.reports.document import verification
from inspector.sources.archives.package import open_package
from inspector.sources.targets import named_target, typed_target
from inspector.store.blobs import TemporaryBlobs
from tests.checks.causes.helpers import reopened
from tests.servers.scripted import skill_md
from tests.sources.test_archives import GREET, files_of, tarred, zipped
from tests.support import finding, rules, verify, write_tree

SKILLS = {
    "greet/SKILL.md": skill_md("greet"),
    "greet/notes.md": b"One.\nTwo.\n",
    "greet/scripts/a.py": b"print(1)\n",
    "greet/scripts/b.py": b"print(2)\n",
    "other/SKILL.md": skill_md("other"),
}
CONTAINER = [
    (".dockerenv", b""),
    ("bin", "usr/bin"),
    ("usr/bin/sh", "/bin/dash"),
    ("etc/mtab", "/proc/mounts"),
    ("usr/share/man/man3/B::Concise.3perl.gz", b""),
]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="app.bin"):
        (tmp_path / name).write_bytes(content)
        return named_target(str(tmp_path / name))

    return save


def under(prefix, files=SKILLS):
    return [(prefix + path, content) for path, content in files.items()]


def folder(tmp_path, files=SKILLS):
    return verify(named_target(str(write_tree(tmp_path / "skills", files))))


def opened(target):
    return open_package(target.path, Depth.FULL, TemporaryBlobs(), lambda: None)


def removed(comparison):
    files = (file for skill in comparison.skills for file in skill.files)
    return [file.file.path for file in files if file.change is Change.REMOVED]


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    "prefix", ["", "./", "package/skills/", "pkg/data/", "/app/skills/", "usr/lib/node_modules/app/skills/"]
)
def test_an_archive_is_judged_as_its_folder(tmp_path, saved, pack, prefix):
    files = SKILLS | {"wrong/SKILL.md": skill_md("right")}
    source = folder(tmp_path, files)
    packed = verify(saved(pack(*under(prefix, files))))
    for result in (packed, reopened(packed, tmp_path)):
        assert result.capture.origin.archive == "other"
        assert files_of(result.capture) == files_of(source.capture)
        assert result.verdict is source.verdict is Verdict.FAILED
        assert set(rules(result)) - {"files-left-out"} == set(rules(source))
        comparison = compare(source, result)
        assert comparison.complete and not comparison.differs and not comparison.warnings


@pytest.mark.parametrize("prefix", ["", "greet/", "package/", "repo-main/", "app-1.2.0/"])
def test_a_skill_without_a_folder_of_its_own_gets_its_name(saved, prefix):
    result = verify(saved(zipped((prefix + "SKILL.md", GREET[1]), (prefix + "a.md", b"a")), "v2.skill"))
    assert result.verdict is Verdict.PASSED
    assert list(files_of(result.capture)) == ["skill://greet/SKILL.md", "skill://greet/a.md"]


def test_a_skill_in_a_folder_with_another_name_fails(saved):
    assert verify(saved(zipped(("hello/SKILL.md", GREET[1])))).verdict is Verdict.FAILED


def test_a_plugin_under_a_prefix_is_a_plugin(tmp_path, saved):
    files = {"plugin.json": b"{}", "skills/greet/SKILL.md": GREET[1], "skills/a/b/SKILL.md": skill_md("b")}
    result = verify(saved(tarred(*under("package/", files))))
    assert len(result.skills) == 1 and rules(result) == rules(folder(tmp_path, files))


def test_only_the_skills_of_a_container_matter(saved):
    members = [
        *CONTAINER,
        *under("app/skills/"),
        ("opt/third/SKILL.md", skill_md("third")),
        ("app/shared/a.md", b"shared"),
        ("app/skills/greet/shared", "/app/shared"),
        ("app/node_modules/x/SKILL.md", b"broken"),
        ("deep/" * 40 + "file", b""),
        *[("var/twice", b"")] * 2,
    ]
    result = verify(saved(tarred(*members)))
    assert result.verdict is Verdict.PASSED and len(result.skills) == 3
    assert "skill://app/skills/greet/shared/a.md" in files_of(result.capture)
    assert "app/node_modules/x: a skill of an installed" in finding(result, "files-left-out").evidence


@pytest.mark.parametrize(
    ("member", "fix"),
    [
        (("../evil", b""), "relative path"),
        (("C:\\evil", b""), "relative path"),
        (("/evil", b""), "relative path"),
        (("skills/greet/out", "/etc/passwd"), "instead of the link"),
        (("skills/linked", "../../elsewhere"), "instead of the link"),
    ],
)
def test_a_member_that_leads_out_fails_the_run(saved, tmp_path, member, fix):
    result = reopened(verify(saved(tarred(*under("skills/"), member))), tmp_path)
    assert result.verdict is Verdict.FAILED and fix in finding(result, "archive-entry-escapes").fix
    assert rules(result) == ["archive-entry-escapes"] and not compare(folder(tmp_path), result).complete


def test_a_repeated_name_in_a_skill_keeps_the_run_from_passing(saved):
    result = verify(saved(tarred(*under("skills/"), ("./skills/greet/notes.md", b"again"))))
    assert (
        result.verdict is Verdict.INCOMPLETE and "each path once" in finding(result, "bytes-unavailable").fix
    )


def test_a_skill_that_cannot_be_unpacked_keeps_the_run_from_passing(saved):
    result = verify(saved(tarred(("skills/other", b""), *under("skills/"))))
    assert result.verdict is Verdict.INCOMPLETE
    assert "other/SKILL.md" in finding(result, "bytes-unavailable").message


def test_finders_metadata_does_not_hide_a_wrapper(saved):
    members = [("repo-main/SKILL.md", GREET[1]), ("__MACOSX/repo-main/._SKILL.md", b"")]
    assert verify(saved(zipped(*members))).verdict is Verdict.PASSED


def test_installed_skills_that_are_not_checked_are_named(saved):
    result = verify(saved(tarred(*under("app/node_modules/a/"), *under("app/.venv/lib/b/"))))
    assert len(result.skills) == 2
    assert "app/node_modules/a/greet" in finding(result, "files-left-out").evidence


def test_a_link_out_that_no_skill_uses_is_only_noted(saved):
    result = verify(saved(tarred(*under("skills/"), ("docs/out", "/etc/passwd"))))
    assert result.verdict is Verdict.PASSED and "docs/out" in finding(result, "files-left-out").evidence


def _with_flags(content, flags):
    changed = bytearray(content)
    for magic, offset in ((b"PK\x03\x04", 6), (b"PK\x01\x02", 8)):
        at = content.rindex(magic) + offset
        changed[at : at + 2] = flags.to_bytes(2, "little")
    return bytes(changed)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (tarred(("oci-layout", b"{}"), ("blobs/sha256/a", tarred(GREET))), "docker export"),
        (tarred(("manifest.json", b"[]"), ("abc/layer.tar", tarred(GREET))), "docker export"),
        (_with_flags(zipped(GREET), 1), "encrypted"),
        (b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
        (b"Rar!\x1a\x07\x00", "a RAR archive"),
        (b"\x28\xb5\x2f\xfd\x00", "a zstd file"),
        (gzip.compress(GREET[1]), "not a tar archive"),
        (zipped(GREET)[:-30], "cut short"),
        (tarred(GREET)[:-4], "cut short"),
        (tarred(*under(""), compression="")[:1024], "cut short"),
        (b"<html>Not found</html>", "neither a zip nor a tar"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_says_what_the_file_is(saved, content, words):
    with pytest.raises(InputError, match=f"app.zip.*{words}"):
        verify(saved(content, "app.zip"))


def test_the_skills_have_a_size_limit(saved, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_SKILL_BYTES", 1000)
    assert opened(saved(zipped(GREET, ("large", bytes(2000))))).skills
    with pytest.raises(InputError, match="skills exceed the limit"):
        opened(saved(zipped(GREET, ("greet/large", bytes(2000)))))


def test_an_archive_without_skills_gets_the_fix_for_its_kind(saved):
    result = verify(saved(zipped(("manifest.json", b'{"server": {"mcp_config": {}}}'))))
    assert result.verdict is Verdict.INCOMPLETE and ".mcpbignore" in finding(result, "nothing-listed").fix


def test_file_names_are_decoded_as_their_tools_do(saved):
    nuget = zipped(("app.nuspec", b""), GREET, ("greet/a%20b.md", b""))
    assert "skill://greet/a%20b.md" in files_of(opened(saved(nuget)))
    unflagged = _with_flags(zipped(GREET, ("greet/é.md", b"")), 0)
    assert "skill://greet/%C3%A9.md" in files_of(opened(saved(unflagged)))


@pytest.mark.parametrize(("prefix", "most_restarts"), [("app/skills/", 1), ("app/data/", 2)])
def test_a_compressed_tar_is_not_decompressed_for_each_file(saved, monkeypatch, prefix, most_restarts):
    noise = random.Random(0).randbytes
    files = {f"greet/{number}.bin": noise(20_000) for number in range(30, 0, -1)} | dict([GREET])
    target = saved(tarred(*under(prefix, files)))
    restarts = []
    rewind = gzip._GzipReader._rewind
    monkeypatch.setattr(gzip._GzipReader, "_rewind", lambda self: restarts.append(rewind(self)))
    assert len(files_of(opened(target))) == 31 and len(restarts) <= most_restarts


def test_an_executable_archive_is_not_run(saved):
    target = saved(zipped(GREET))
    target.path.chmod(0o755)
    assert typed_target(str(target.path)) == target


def test_a_comparison_explains_what_packing_did(tmp_path, saved):
    kept = {path: content for path, content in SKILLS.items() if not path.endswith(".py")}
    kept["greet/notes.md"] = b"One.\r\nTwo.\r\n"
    package = verify(saved(tarred(("package/package.json", b"{}"), *under("package/skills/", kept))))
    changed, dropped = compare(folder(tmp_path), package).warnings
    assert changed.startswith("Proven cause for greet/notes.md: Only the line endings differ.")
    assert dropped.startswith("Likely cause for greet/scripts/a.py") and ".npmignore" in dropped
    assert "server" not in changed + dropped


def test_two_versions_are_compared_without_blaming_the_packing(saved):
    old = verify(saved(tarred(*under("app-1.0/skills/")), "old"))
    new = verify(saved(tarred(*under("app-2.0/skills/")[:3]), "new"))
    comparison = compare(old, new)
    assert removed(comparison) == ["scripts/b.py", "SKILL.md"] and not comparison.warnings


def test_an_archive_as_the_source_of_a_server(serve, saved, tmp_path):
    source = saved(zipped(*under("pkg/skills/")))
    assert verify(replace(serve(SKILLS).http(), source=source.path)).verdict is Verdict.PASSED
    served = {path: content for path, content in SKILLS.items() if not path.endswith(".py")}
    result = reopened(verify(replace(serve(served).http(), source=source.path)), tmp_path)
    assert [(each.rule, each.count) for each in result.findings] == [("source-differs", 2)]
    assert result.findings[0].message == "2 files in the source archive are not listed."
    changed = verify(replace(serve(SKILLS | {"greet/notes.md": b"?!"}).http(), source=source.path)).findings[
        0
    ]
    assert "install it again" in changed.fix and not re.search("folder|disk", changed.message + changed.fix)


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("served", "verdict"), [(b"A=1", Verdict.PASSED), (b"A=2", Verdict.FAILED)], ids=["same", "changed"]
)
def test_a_served_hidden_file_is_compared_as_with_a_folder(serve, saved, tmp_path, pack, served, verdict):
    files = SKILLS | {"greet/.config/a.txt": b"A=1"}
    target = serve(SKILLS | {"greet/.config/a.txt": served}).http()
    packed = verify(replace(target, source=saved(pack(*under("package/skills/", files))).path))
    unpacked = verify(replace(target, source=write_tree(tmp_path / "skills", files)))
    assert packed.verdict is unpacked.verdict is verdict and rules(packed) == rules(unpacked)


def test_a_comparison_names_a_dropped_hidden_file_that_a_skill_uses(tmp_path, saved):
    kept = SKILLS | {"greet/notes.md": b"Copy .env.example and .tool.", "greet/.tool": b""}
    source = folder(tmp_path, kept | {"greet/.env.example": b"", "greet/.gitignore": b""})
    (note,) = compare(source, verify(saved(tarred(*under("package/skills/", kept))))).warnings
    assert note.startswith("The archive lacks greet/.env.example. ")


def test_an_archive_is_verified_against_its_source_folder(tmp_path, saved):
    packed = {"greet/SKILL.md": GREET[1], "greet/notes.md": b"Old.\n"}
    target = saved(zipped(("app.nuspec", b""), *under("skills/", packed)))
    source = write_tree(tmp_path / "skills", SKILLS)
    result = asyncio.run(inspect_once(target, Depth.FULL, Policy(), source_folder=source))
    assert rules(result) == ["source-differs"] and len(result.findings) == 3
    for each in result.findings:
        assert "server" not in f"{each.title} {each.message}".lower() and ".nuspec" in each.fix


@pytest.mark.parametrize("is_source_packed", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        {"greet/notes.md": b"One.\r\nTwo.\r\n"},
        {"greet/notes.md": b""},
        {"greet/notes.md": gzip.compress(SKILLS["greet/notes.md"])},
        {"greet/notes.md": b"../shared/notes.md"},
        {"greet/notes.md": b"<html>Not found</html>"},
        {"greet/notes.md": None, "greet/moved.md": SKILLS["greet/notes.md"]},
        {"greet/notes.md.bak": b"Old."},
        {"greet/scripts/a.py": None, "greet/scripts/b.py": None, "greet/notes.md": None},
    ],
)
def test_an_archive_is_never_called_a_server_or_a_folder(tmp_path, saved, change, is_source_packed):
    target = saved(tarred(*[each for each in (SKILLS | change).items() if each[1] is not None]))
    source, wrong = write_tree(tmp_path / "skills", SKILLS), "serve[rd]|sends|listed"
    if is_source_packed:
        source, wrong = saved(zipped(*under("")), "source.zip").path, f"{wrong}|source folder|disk"
    result = asyncio.run(inspect_once(target, Depth.FULL, Policy(), source_folder=source))
    (found,) = [each for each in result.findings if each.rule == "source-differs"]
    excerpt = excerpt_of(result, found) or {}
    texts = [found.message, found.fix, found.cause.summary, found.cause.proof]
    assert not re.search(wrong, f"{texts} {excerpt.get('old')} {excerpt.get('new')}")


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_real_npm_package_shows_what_it_dropped(tmp_path):
    write_tree(tmp_path / "skills", SKILLS)
    manifest = {"name": "app", "version": "1.0.0", "files": ["skills/**/*.md"]}
    (tmp_path / "package.json").write_text(json.dumps(manifest))
    environment = os.environ | {"npm_config_cache": str(tmp_path / "cache"), "NO_UPDATE_NOTIFIER": "1"}
    command = [shutil.which("npm"), "pack", "--offline", "--no-update-notifier"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    comparison = compare(folder(tmp_path), verify(named_target(str(tmp_path / "app-1.0.0.tgz"))))
    assert removed(comparison) == ["scripts/a.py", "scripts/b.py"]
    assert "`files` in package.json" in comparison.warnings[0]


def test_a_real_wheel_shows_what_it_dropped(tmp_path):
    pytest.importorskip("hatchling")
    source = folder(tmp_path / "pkg")
    project = b'[project]\nname = "pkg"\nversion = "1"\n'
    write_tree(tmp_path, {"pyproject.toml": project, "pkg/__init__.py": b"", ".gitignore": b"notes.md\n"})
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    comparison = compare(source, verify(named_target(str(wheel))))
    assert removed(comparison) == ["notes.md"]
    assert "greet/notes.md" in comparison.warnings[0] and "package data" in comparison.warnings[0]


def test_an_encoded_path_in_a_nuget_package_can_lead_out(saved):
    result = verify(saved(zipped(("app.nuspec", b""), GREET, ("%2E%2E/x", b""))))
    assert "archive-entry-escapes" in rules(result)


def test_the_html_report_calls_the_files_of_an_archive_packed(saved, serve):
    for target, word in ((saved(tarred(*under("skills/"))), "Packed"), (serve(SKILLS).http(), "Served")):
        assert f"<th>Listed</th><th>{word}</th>" in FORMATS["html"].render(verification(verify(target)))
