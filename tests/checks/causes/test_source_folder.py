"""Why a server differs from its source folder, and cases that only look the same."""

import asyncio
import base64
import json
import re
from urllib.parse import urljoin

import pytest

from inspector.checks.apply_policy import next_baseline
from inspector.checks.judge import judge
from inspector.diff.captures import compare
from inspector.inspection.run import other_versions
from inspector.inspection.session import Session
from inspector.model import limits
from inspector.model.evidence.capture import Depth
from inspector.model.manual_request import ManualRequest
from inspector.model.results.baseline import UNNAMED_SERVER, Baseline, FindingId, Ignore
from inspector.model.results.result import Policy
from inspector.reports import FORMATS
from inspector.reports.combined import combined
from inspector.reports.comparison import comparison_document
from inspector.reports.document import verification
from inspector.sources.wire.monitor import Monitor
from tests.checks.causes.helpers import reopened
from tests.platforms import needs_links
from tests.repositories import Repo, verify_against
from tests.servers.scripted import RpcError, digest, skill_md
from tests.servers.site import Site
from tests.support import arguments, finding, rules, run_cli, verify, verify_together, wait_for, write_tree

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff\xfe"
BASE = {
    "a/SKILL.md": skill_md("a"),
    "a/references/guide.md": b"guide\n",
    "b/SKILL.md": skill_md("b"),
    "b/references/api.md": b"api\n",
    "c/SKILL.md": skill_md("c"),
}
MANY_TYPES = {
    f"{skill}/references/{n}.{kind}": b"x%d" % n for skill in "ab" for n, kind in enumerate(["ts", "py"] * 8)
}


def difference(result):
    (found,) = [each for each in result.findings if each.rule == "source-differs"]
    return found


@pytest.fixture
def differs(serve, tmp_path):
    """Return the only `source-differs` of a server, which its snapshot must have too."""

    def run(on_disk, served=(), prepare=lambda server: None, log=None):
        server = serve(BASE | dict(served))
        prepare(server)
        folder = write_tree(tmp_path / "skills", BASE | on_disk)
        target = server.stdio_after(f"print({log!r}, file=sys.stderr)", source=folder) if log else None
        result = verify(target or server.http(source=folder))
        live, saved = difference(result), difference(reopened(result, tmp_path))
        assert (live.cause, live.fix, live.message) == (saved.cause, saved.fix, saved.message)
        assert "rebuild" not in live.fix.lower()
        return live

    return run


def skills(*paths, **options):
    return {f"{path}/SKILL.md": skill_md(path.rpartition("/")[2], **options) for path in paths}


@pytest.mark.parametrize(
    ("disk", "served", "name", "is_proven", "fix"),
    [
        (PNG, PNG.decode(errors="replace").encode(), "lossy-decoding", True, "blob"),
        (PNG, PNG.decode("latin-1").encode(), "transcoded", True, "blob"),
        (PNG, base64.b64encode(PNG), "base64-as-text", True, "blob"),
        (b"a\r\nb\r\n", b"a\nb\n", "line-endings", True, ".gitattributes"),
        ("café\n".encode(), "cafÃ©\n".encode(), "wrong-codec", False, "UTF-8"),
        (b"word " * 2000, (b"word " * 2000)[:4096], "truncated", True, "whole file"),
        (b"Use {{version}} now\n", b"Use 1.2 now\n", "template-filled", False, "own bytes"),
        (b"a\n<!-- c -->\nb\n", b"a\nb\n", "comments-removed", False, "own bytes"),
        (b'{"a": 1}\n', b'{\n  "a": 1\n}', "json-rewritten", False, "own bytes"),
        (b"text\n", b"text", "final-newline", False, "own bytes"),
        (b"\xef\xbb\xbftext\n", b"text\n", "bom", False, "own bytes"),
        ("Done…\n".encode(), b"Done?\n", "lossy-decoding", False, "blob"),
        (b"---\ndescription: x\n---\nbody\n", b"body\n", "frontmatter-removed", False, "whole file"),
        (PNG, b"/assets/logo-3f2a.png", "path-as-content", False, "bundler"),
        (b"text\n", b"<!doctype html><p>404", "web-page", False, "raw URL"),
        (b"text\n", b"", "empty-read", False, "copies"),
        (b"text\n", b"guide\n", "wrong-file", False, "whole URI"),
        (
            PNG,
            b"version https://git-lfs.github.com/spec/v1\noid %s\n" % digest(PNG).encode(),
            "lfs-pointer",
            True,
            "lfs",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_change_before_hashing(differs, disk, served, name, is_proven, fix):
    found = differs({"b/file": disk}, {"b/file": served})
    assert (found.cause.name, found.cause.proven) == (name, is_proven)
    assert fix in found.fix
    assert not re.search("list|hash|digest of the s", found.cause.summary + found.cause.proof)


def test_rewritten_frontmatter(differs):
    served = b"---\ndescription: 'Does one thing well.'\nname: a\n---\n# Title\n"
    assert differs({}, {"a/SKILL.md": served}).cause.name == "frontmatter-rewritten"


def test_an_unknown_difference_has_no_cause(differs):
    found = differs({"a/references/guide.md": b"another text\n"})
    assert found.cause is None and "13 bytes on disk, 6 on the server" in found.message


def test_the_version_that_was_on_disk_in_an_earlier_run_is_older(serve, tmp_path):
    folder = write_tree(tmp_path / "skills", BASE)

    async def run():
        session = Session(serve(BASE).http(source=folder), Policy())
        try:
            await session.verify(Depth.FULL)
            write_tree(folder, {"a/references/guide.md": b"guide\n<!-- new -->\n"})
            await session.verify(Depth.FULL)
            await session.verify(Depth.FULL)
            return await session.verify(Depth.FULL)
        finally:
            await session.close()

    found = difference(asyncio.run(run()))
    assert (found.cause.name, found.cause.proven) == ("older-revision", True) and "Rebuild" in found.fix


@pytest.mark.parametrize(
    ("missing", "name", "proof"),
    [
        (MANY_TYPES, "file-types", "lists only `.md` files, and no `.py`, `.ts`."),
        ({"a/logo.png": PNG}, "binary-files", "logo.png"),
        ({"a/big.md": b"x" * 100_000}, "large-files", "100,000"),
        ({"a/empty.md": b""}, "empty-files", "empty.md"),
        ({"a/my notes.md": b"x"}, "escaped-names", "my notes.md"),
        ({"a/references/v2/x.md": b"x", "b/references/old/y.md": b"y"}, "deep-files", "depth of 2"),
        ({"a/build/x.md": b"x", "b/build/y.md": b"y"}, "folder-missing", "`build/`"),
        ({"a/README.md": b"x", "b/README.md": b"y"}, "file-name", "`README.md`"),
        ({"d/SKILL.md": skill_md("d", description="Use it: now")}, "invalid-skill", "line 3"),
        ({"d/SKILL.md": skill_md("other")}, "invalid-skill", "name-mismatch"),
        (skills("d", description="x" * 1025), "invalid-skill", "description-invalid"),
        (skills("team/a"), "same-name", "team/a"),
        (skills("team/d"), "nested-skills", "depth of 2"),
        (skills(".curated/d"), "hidden-skills", ".curated/d"),
        (skills("d", extra="metadata:\n  internal: 'no'\ndraft: true\n"), "switched-off", "`draft: true`"),
        (skills("d", "e", extra="metadata:\n  app: maya\n"), "frontmatter-field", "`metadata`"),
        (skills("d", description=">\n  One\n  two."), "frontmatter-syntax", "several lines"),
        ({"d/SKILL.md": skill_md("d").replace(b"\n", b"\r\n")}, "frontmatter-syntax", "CRLF"),
        (skills("d") | {"d/video.mp4": b"x" * 300_000}, "large-skills", "256 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_missing_items_share(differs, missing, name, proof):
    cause = differs(missing).cause
    assert (cause.name, cause.proven) == (name, False)
    assert proof in cause.proof


@pytest.mark.parametrize(
    "missing",
    [{"a/references/new.md": b"x"}, {"a/run.py": b"x"}, skills("d"), skills("d", extra="license: MIT\n")],
)
def test_one_ordinary_item_has_no_cause(differs, missing):
    found = differs(missing)
    assert found.cause is None and "Reading it by its URI fails too" in found.message


def test_a_trait_of_a_listed_item_is_no_cause(differs):
    listed = {"b/logo.png": PNG}
    assert differs(listed | {"a/logo.png": PNG}, listed).cause is None


def test_a_listing_that_stops_at_a_round_number(differs):
    first = skills(*(f"s{n}" for n in range(7)))
    assert differs(first | skills("x", "y"), first).cause.name == "skill-count"


def test_a_manifest_that_stops_at_a_round_number(differs):
    first = {f"c/{n}.md": b"%d" % n for n in range(49)}
    assert differs(first | {"c/x.md": b"x", "c/y.md": b"y"}, first).cause.name == "file-count"


@needs_links
def test_links_that_the_server_skips(differs, tmp_path):
    (write_tree(tmp_path / "skills", BASE) / "b/guide.md").symlink_to("../a/references/guide.md")
    assert differs({}).cause.name == "linked-files"


def test_a_file_under_another_path(differs):
    found = differs({"a/scripts/run.py": b"run"}, {"a/run.py": b"run"})
    assert (
        found.cause.name == "path-differs"
        and "run.py is served with the bytes of scripts/run.py" in found.cause.proof
    )


def test_the_log_line_that_names_a_missing_skill_is_quoted(differs):
    line = "WARN Skipping skill 'maya-rig': dependency 'maya-core' not found"
    found = differs(skills("maya-rig"), log=f"loaded a\n{line}" + "\nrequest" * 100)
    assert found.cause.name == "server-says" and line in found.cause.proof


@pytest.mark.parametrize(
    ("missing", "line", "is_quoted"),
    [
        (skills("delta"), "INFO scanned delta: no errors", False),
        (skills("config"), "WARN config file not found, using defaults", False),
        (skills("config"), "Skipping config because it is too large", True),
        ({"a/notes.md": b"x"}, "WARN skipping b/notes.md: too large", False),
        ({"a/package.json": b"x"}, "Warning: add a type to /srv/package.json", False),
        ({"a/notes.md": b"x"}, r"WARN skipping C:\skills\a\notes.md: too large", True),
        ({"a/notes.md": b"x"}, "WARN skipping notes.md: too large", True),
    ],
)
def test_a_log_line_must_report_a_problem_with_this_item(differs, missing, line, is_quoted):
    assert (differs(missing, log=line).cause is not None) == is_quoted


def test_by_products_are_one_finding(differs):
    found = differs({}, {"a/__pycache__/run.pyc": b"1", "b/run.js.map": b"2"})
    assert (found.cause.name, found.count) == ("by-products", 2)


def test_an_empty_listing_is_one_difference(serve, tmp_path):
    assert difference(verify(serve({}).http(source=write_tree(tmp_path, BASE)))).count == 3


def test_a_selected_skill_that_is_missing_gets_the_cause_of_a_full_run(serve, tmp_path):
    folder = write_tree(tmp_path, BASE | skills("d", description="Use it: now"))
    server = serve(BASE)
    server.answer("skills/get", lambda params: RpcError(-32602, "Nothing is served there"))
    found = finding(verify(server.http(source=folder), only=("d",)), "skill-not-found")
    assert "line 3" in found.evidence and "Nothing is served" not in found.evidence


def test_choosing_a_source_folder_sends_the_direct_requests(serve, tmp_path):
    server = serve(BASE | skills("d"))
    server.hidden.add("d")

    async def run():
        session = Session(server.http(), Policy())
        try:
            await session.verify(Depth.FULL)
            return await session.set_source(write_tree(tmp_path, server.files))
        finally:
            await session.close()

    assert difference(asyncio.run(run())).cause.name == "served-not-listed"


def test_a_log_line_about_another_skill_is_not(differs):
    assert differs(skills("maya-rig"), log="WARN Skipping skill 'maya-rig-2'").cause is None


@pytest.mark.parametrize(
    ("error", "is_quoted"),
    [("Skill d needs the Pro plan", True), ("ENOENT: no such file /srv/d/SKILL.md", False)],
)
def test_an_error_that_says_why_is_quoted(differs, error, is_quoted):
    def refuse(server):
        server.answer(
            "skills/get", lambda params: RpcError(-32602, error) if "//d/" in params["uri"] else None
        )

    cause = differs(skills("d"), prepare=refuse).cause
    assert (cause is not None and error in cause.proof) == is_quoted


@pytest.mark.parametrize("scheme", ["skill", "docs"])
def test_a_skill_that_is_served_but_not_listed(differs, scheme):
    def hide(server):
        server.hidden.add("d")
        server.scheme = scheme

    cause = differs(skills("d"), skills("d"), hide).cause
    assert (cause.name, cause.proven) == ("served-not-listed", True)


@pytest.mark.parametrize("on_disk", [skills("d"), {"a/__init__.py": b""}])
def test_an_answer_to_any_uri_does_not_show_that_the_server_has_what_is_missing(differs, on_disk):
    def answer_anything(server):
        def invented(params, result):
            return None if params["uri"].removeprefix("skill://") in BASE else result

        entry = {"frontmatter": {"name": "d", "description": "Made on demand."}, "resources": "dynamic"}
        server.answer("skills/get", lambda p: invented(p, {"skill": entry | {"uri": p["uri"]}}))
        server.answer("resources/read", lambda p: invented(p, {"contents": [{"uri": p["uri"], "text": ""}]}))

    cause = differs(on_disk, prepare=answer_anything).cause
    assert cause is None or not (cause.proven or "succeed" in cause.proof)


def test_requests_are_bounded_and_a_matching_server_gets_none(serve, tmp_path):
    server = serve(BASE)
    assert not verify(server.http(source=write_tree(tmp_path, BASE))).capture.direct_reads
    write_tree(tmp_path, {f"a/{n}.py": b"x" for n in range(200)})
    assert 0 < len(verify(server.http(source=tmp_path)).capture.direct_reads) <= limits.DIRECT_REQUESTS


@needs_links
@pytest.mark.parametrize("link", ["a/references/setup.md", "a/.env"])
def test_credentials_that_are_published_through_a_link(serve, tmp_path, link):
    content = b"API_KEY=k3yV4lu3x9Qz7Lm2\nDOCS=https://intranet.example/private-page\n"
    folder = write_tree(tmp_path / "skills", BASE | {"../.env": content})
    (folder / link).symlink_to(tmp_path / ".env")
    live = verify(serve(BASE | {link: content}).stdio(source=folder))
    for result in (live, reopened(live, tmp_path)):
        assert (result.verdict, result.skills[0].status) == ("failed", "failed")
        assert result.skills[0].file(f"skill://{link}").status != "verified"
        assert "a link leads to ../.env" in finding(result, "credentials-served").message
    outputs = [form.render(verification(live)) for form in FORMATS.values()]
    outputs.append((tmp_path / "again.skillsnap").read_text("latin-1"))
    assert not re.search("k3yV4lu3|private-page", "".join(outputs))


@needs_links
def test_another_file_from_outside_is_named_but_is_no_error(serve, tmp_path):
    folder = write_tree(tmp_path / "skills", BASE | {"../LICENSE": b"MIT"})
    (folder / "a/LICENSE").symlink_to(tmp_path / "LICENSE")
    result = verify(serve(BASE | {"a/LICENSE": b"MIT"}).http(source=folder))
    assert (result.verdict, rules(result)) == ("incomplete", ["source-not-compared"])
    assert "publishes a file from outside" in result.findings[0].message
    assert result.skills[0].status == "unverifiable"


SECRET = b"k3yV4lu3x9Qz7Lm2"
PEM = b"-----BEGIN %s-----\n" + SECRET * 4 + b"\n-----END %s-----\n"


@pytest.mark.parametrize("has_source", [False, True])
@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a/.env", b"PORT=1\nexport API_KEY=" + SECRET),
        ("a/scripts/.env.local", b"DATABASE_URL=postgres://app:%s@db/app" % SECRET),
        ("a/credentials.json", b'{"id":"app","client_secret":"%s"}' % SECRET),
        ("a/id_rsa", PEM % (b"PRIVATE KEY", b"PRIVATE KEY")),
        ("a/client.p12", b"\x30\x82\xff\xfe\x02\x01\x03" + b"\xff" * 5000 + SECRET),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_credentials_that_are_published_as_a_file(serve, tmp_path, path, content, has_source):
    files = BASE | {path: content}
    live = verify(serve(files).http(source=write_tree(tmp_path / "skills", files) if has_source else None))
    for result in (live, reopened(live, tmp_path)):
        assert (result.verdict, finding(result, "credentials-served").file) == ("failed", f"skill://{path}")
    outputs = [form.render(verification(live)) for form in FORMATS.values()]
    assert SECRET.decode() not in "".join(outputs) + (tmp_path / "again.skillsnap").read_text("latin-1")


def test_no_output_has_the_served_credentials_or_those_on_disk(serve, tmp_path):
    server = serve(BASE | {"a/prod.env": b"API_KEY=1" + SECRET})
    folder = write_tree(tmp_path / "skills", BASE | {"a/prod.env": b"API_KEY=2" + SECRET})
    trace = tmp_path / "trace.jsonl"
    ran = run_cli(
        "verify", "--source", folder, "--trace", trace, "--format", "html", *arguments(server.http())
    )
    assert "credentials-served" in ran.stdout and SECRET.decode() not in ran.stdout + trace.read_text()


@pytest.mark.parametrize("start", [b"# caf\xe9\n", b"# A comment.\n" * 400], ids=["latin-1", "long"])
def test_a_report_of_several_results_masks_a_whole_credentials_file(serve, tmp_path, start):
    files = [
        BASE | {"a/prod.env": start + b"API_KEY=%s\nPASSWORD=%s horse\n" % (SECRET, word)}
        for word in (b"red", b"grey")
    ]
    old = verify(serve(files[0]).http())
    new = verify(serve(files[1]).http(source=write_tree(tmp_path, files[0])))
    for document in (comparison_document(compare(old, new)), combined(["old", "new"], [old, new])):
        assert "horse" not in FORMATS["json"].render(document)


WEAK = b"API_KEY=%s\nPASSWORD=red horse\n" % SECRET


@pytest.mark.parametrize("start", [b"# caf\xe9\n", b"# A comment.\n" * 400], ids=["latin-1", "long"])
@pytest.mark.parametrize("path", ["a/prod.env", pytest.param("a/setup.md", marks=needs_links)])
def test_the_traffic_has_no_part_of_a_credentials_file(serve, tmp_path, path, start):
    folder = write_tree(tmp_path / "skills", BASE | {"../.env": start + WEAK})
    if path == "a/setup.md":
        (folder / path).symlink_to(tmp_path / ".env")
    target = serve(BASE | {path: start + WEAK}).http(source=folder)
    monitor = Monitor()

    async def read_again(sessions):
        answer = await sessions[0].send(ManualRequest("resources/read", {"uri": f"skill://{path}"}))
        assert answer.raw == b"***"

    verify_together(target, monitor=lambda _: monitor, then=read_again)
    replies = {each.uri: each.response for each in monitor.traffic.exchanges()}
    assert replies[f"skill://{path}"] == "***" and "guide" in replies["skill://a/references/guide.md"]

    run_cli("verify", "--source", folder, "--trace", tmp_path / "trace", target.url)
    trace = (tmp_path / "trace").read_text()
    assert "horse" not in trace
    replies = {each["uri"]: each["response"] for each in map(json.loads, trace.splitlines())}
    assert replies[f"skill://{path}"] == "***" and "guide" in replies["skill://a/references/guide.md"]


@pytest.mark.parametrize("copy", ["a/prod.txt", f"a/{SECRET.decode()}/prod.txt"], ids=["plain", "masked"])
def test_a_trace_has_no_copy_of_a_credentials_file(serve, tmp_path, copy):
    content = b"# A comment.\n" * 400 + WEAK
    target = serve(BASE | {"a/prod.env": content, copy: content}).http()
    run_cli("verify", "--header", f"X-Key: {SECRET.decode()}", "--trace", tmp_path / "trace", target.url)
    trace = (tmp_path / "trace").read_text()
    assert "/prod.txt" in trace and "horse" not in trace


@needs_links
def test_a_run_that_is_stopped_while_judging_still_hides_a_credentials_file(serve, tmp_path, monkeypatch):
    folder = write_tree(tmp_path / "skills", BASE | {"../.env": WEAK})
    (folder / "a/setup.md").symlink_to(tmp_path / ".env")
    monitor = Monitor()
    target = serve(BASE | {"a/setup.md": WEAK}).http()

    async def run():
        session = Session(target, Policy(), monitor, source_folder=folder)

        def stop_instead(capture, earlier, history, checkpoint):
            loop.call_soon_threadsafe(session.stop)
            wait_for(checkpoint)

        loop = asyncio.get_running_loop()
        monkeypatch.setattr(other_versions, "with_source_notes", stop_instead)
        result = await session.verify()
        await session.close()
        return result

    assert asyncio.run(run()).verdict == "incomplete"
    replies = {each.uri: each.response for each in monitor.traffic.exchanges()}
    assert replies["skill://a/setup.md"] == "***"


def test_a_trace_has_no_credentials_file_of_a_site(tmp_path):
    index = {"skills": [{"name": "a", "description": "Does a.", "files": ["SKILL.md", "prod.env"]}]}
    files = {"index.json": json.dumps(index).encode(), "a/SKILL.md": skill_md("a"), "a/prod.env": WEAK}
    with Site({f"/.well-known/skills/{path}": content for path, content in files.items()}) as site:
        url = urljoin(site.target().url, "/.well-known/skills/index.json")
        run_cli("verify", "--trace", tmp_path / "trace", url)
    trace = (tmp_path / "trace").read_text()
    assert "a/prod.env" in trace and "horse" not in trace


def test_samples_settings_and_certificates_are_not_credentials(serve):
    files = {
        "a/.env.example": b"API_KEY=" + SECRET,
        "a/.env": b"PORT=3000\nAPI_KEY=your-key-here\nTOKEN=${GITHUB_TOKEN}\nDB=postgres://user:password@db",
        "a/.npmrc": b"//registry.example/:_authToken=${NPM_TOKEN}",
        "a/ca.pem": PEM % (b"CERTIFICATE", b"CERTIFICATE"),
        "a/slides.key": b"PK\x03\x04\xff",
    }
    assert rules(verify(serve(BASE | files).http())) == []


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit(BASE)
    return repo


def test_an_empty_file_does_not_prove_an_older_revision(serve, repo):
    repo.commit({"a/x.py": b""})
    repo.commit({"a/x.py": b"x"} | skills("d"))
    cause = difference(verify_against(serve(BASE | {"a/x.py": b""} | skills("d")), repo.skills)).cause
    assert (cause.name, cause.proven) == ("older-revision", False)


def test_everything_that_changed_since_the_served_commit_is_one_finding(serve, repo):
    (repo.skills / "b/references/api.md").unlink()
    repo.commit({"a/references/guide.md": b"guide", "a/x.py": b"x", "a/y.py": b"y"} | skills("d"))
    found = difference(verify_against(serve(BASE), repo.skills))
    assert (found.cause.name, found.cause.proven, found.count) == ("older-revision", True, 5)
    assert "1 commit ago" in found.cause.proof and found.fix.startswith("Rebuild")


def test_a_commit_that_has_the_missing_files_is_not_older(serve, repo):
    repo.commit(MANY_TYPES | {"a/references/guide.md": b"new\n"})
    server = serve(BASE | {"a/references/guide.md": b"new\n"})
    assert difference(verify_against(server, repo.skills)).cause.name == "file-types"


def test_a_server_that_is_ahead_of_the_folder_needs_no_rebuild(serve, repo):
    repo.git("checkout", "-b", "next")
    repo.commit({"a/references/guide.md": b"new\n"})
    repo.git("checkout", "-")
    server = serve(BASE | {"a/references/guide.md": b"new\n"})
    assert difference(verify_against(server, repo.skills)).cause.name == "other-revision"


def test_one_finding_for_many_files_still_has_each_place(serve, tmp_path):
    crlf = {
        path: BASE[path].replace(b"\n", b"\r\n") for path in ("a/references/guide.md", "b/references/api.md")
    }
    result = verify(serve(BASE).http(source=write_tree(tmp_path, BASE | crlf)))
    assert difference(result).evidence.splitlines() == list(crlf)
    assert [len(skill.findings) for skill in result.skills] == [1, 1, 0]
    assert FORMATS["junit"].render(verification(result)).count("<failure") == 2


@pytest.mark.parametrize("missing", [MANY_TYPES, skills("team/d", "team/e")])
def test_sarif_points_at_each_missing_item(serve, repo, missing):
    repo.commit(missing | {"c/notes.md": b"x"})
    result = verify_against(serve(BASE | {"c/notes.md": b"x"}), repo.skills)
    (alert,) = json.loads(FORMATS["sarif"].render(verification(result)))["runs"][0]["results"]
    places = [*alert["locations"], *alert["relatedLocations"]]
    assert {each["physicalLocation"]["artifactLocation"]["uri"] for each in places} == {
        f"skills/{path}" for path in missing
    }


def test_a_baseline_and_an_ignore_match_each_file(serve, tmp_path):
    target = serve(BASE).http(source=write_tree(tmp_path, BASE | MANY_TYPES))
    stored = {FindingId(path[0], "", "source-differs", path[2:]): 1 for path in MANY_TYPES}
    baseline = Baseline(tmp_path / "baseline.json", by_target={UNNAMED_SERVER: stored})
    known = judge(verify(target).capture, Policy(baseline=baseline))
    assert (known.verdict, known.fixed) == ("passed", ())
    assert next_baseline(known, baseline).own == stored
    assert difference(verify(target, ignores=(Ignore("why", skill="a"),))).count == 16

    write_tree(tmp_path, {"c/new.py": b"x"})
    new = [each for each in judge(verify(target).capture, known.policy).findings if not each.is_known]
    assert [each.about for each in new] == ["new.py"]
