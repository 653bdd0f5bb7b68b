"""A well-known index as a target: on the web, in a built site, against a source and in a diff."""

import asyncio
import json
import re
import shlex

import pytest

from inspector.diff.captures import compare
from inspector.inspection.session import Session, inspect_once
from inspector.model.evidence.capture import Depth
from inspector.model.results.findings import Severity
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget, ServerTarget
from inspector.sources.wire.monitor import Monitor
from inspector.store.snapshots import save_snapshot
from tests.hosts.site_cases import BROKEN, FILES, SOUND, TAR, TGZ
from tests.platforms import IS_WINDOWS
from tests.repositories import Repo
from tests.servers.site import FOLDER, INDEX, PAGE, Answer, Site, index, older, published, row, text, zipped
from tests.support import arguments, cause, finding, rules, run_cli, verify, verify_together, write_tree

MCP_WORDS = re.compile(r"(?i)\bserver|resources/|skills/(list|get)|\bMCP|\bblob|manifest(?!\b.*stale)")


def words_of(result):
    texts = [(each.title, each.message, each.fix) for each in result.findings]
    texts += [(each.cause.summary, each.cause.proof) for each in result.findings if each.cause]
    return str(texts)


def summary(result):
    def shown(each):
        return each.rule + (f":{each.cause.name}{'' if each.cause.proven else '?'}" if each.cause else "")

    return {shown(each) for each in result.findings if each.severity is not Severity.NOTE}


def build(folder, files):
    write_tree(folder, {path[1:]: content for path, content in files.items()})
    return PathTarget("built", next(folder.rglob("index.json")))


def against(target, source):
    return asyncio.run(inspect_once(target, Depth.FULL, Policy(), source_folder=source))


@pytest.mark.parametrize("name", [*SOUND, *BROKEN])
def test_a_site_and_its_snapshot_get_the_same_findings(name, tmp_path):
    files, expected = BROKEN.get(name) or (SOUND[name], "")
    with Site(files) as site:
        result = verify(site.target())
    assert summary(result) == set(expected.split())
    assert expected or result.verdict == "passed"
    assert not result.hosts and not MCP_WORDS.search(words_of(result))
    assert {method for method, _, _ in site.requests} == {"GET"}
    save_snapshot(result.capture, tmp_path / "a.skillsnap")
    again = verify(PathTarget("a", tmp_path / "a.skillsnap"))
    assert (again.verdict, words_of(again)) == (result.verdict, words_of(result))


def test_only_what_the_index_lists_is_fetched():
    with Site(published(text() + b"[more](more.md)\n")) as site:
        assert "broken-link" in rules(verify(site.target()))
    assert sorted(site.paths) == sorted(site.files)


def test_the_commands_take_an_index(tmp_path):
    with Site(published(TAR, TGZ)) as site:
        url = site.url + INDEX
        done = run_cli("verify", url)
        assert done.returncode == 0 and "proposal" in done.stdout and "Copilot" not in done.stdout
        assert json.loads(run_cli("list", url, "--format", "json").stdout)["server"]["kind"] == "site"
        assert run_cli("verify", url, "--skill", "gamma").returncode == 3
        assert run_cli("pull", url, "--skill", "alpha", "--into", tmp_path).returncode == 0
        assert run_cli("send", url, "skills/list").returncode == 2
    assert next(tmp_path.rglob("notes.md")).read_bytes() == b"Notes.\n"
    assert {method for method, _, _ in site.requests} == {"GET"}


def test_a_project_has_a_site_beside_its_server(greeter, tmp_path):
    with Site(published(TAR, TGZ)) as site:
        servers = f'[servers.site]\nurl = "{site.url}{INDEX}"\n[servers.mcp]\nurl = "{greeter.http().url}"\n'
        write_tree(tmp_path, {"skills-inspector.toml": servers.encode()})
        done = run_cli("verify", "--all", "--format", "json", cwd=tmp_path)
    reports = json.loads(done.stdout)["reports"]
    assert done.returncode == 0 and [each["server"]["kind"] for each in reports] == ["site", "server"]


def test_the_traffic_log_has_no_packed_bytes():
    monitor = Monitor()
    with Site(published(TAR, TGZ)) as site:
        verify_together(site.target(), monitor=lambda _: monitor)
    assert f"(an archive of {len(TAR)} bytes)" in [each.response for each in monitor.traffic.exchanges()]


def test_repeated_names_an_empty_index_and_the_limit(monkeypatch):
    with Site(published()) as site:
        site.files[INDEX] = index(row(text()), row(text(), version="2"))
        assert rules(verify(site.target())) == ["index-name-conflict"]
        site.files[INDEX] = index()
        assert rules(verify(site.target())) == ["nothing-listed"]
    monkeypatch.setattr("inspector.model.limits.SITE_REQUESTS", 2)
    with Site(older(FILES)) as site:
        assert verify(site.target()).verdict == "incomplete" and len(site.requests) == 1


def test_unpacked_files_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr("inspector.model.limits.SITE_REQUESTS", 100)
    archive = zipped(FILES | {f"{n}.txt": b"" for n in range(100)})
    rows = [row(archive, "a.zip")] * 50
    with Site({INDEX: index(*rows), f"{FOLDER}/a.zip": archive}) as site:
        assert "limit-reached" in rules(verify(site.target())) and len(site.requests) < 25


def test_a_site_that_stalls_is_not_asked_for_every_file(monkeypatch):
    monkeypatch.setattr("inspector.model.limits.SITE_GIVEN_UP", 1)
    rows = [row(text(), skill=f"s{n}") for n in range(50)]
    with Site({INDEX: index(*rows), "*": Answer(headers={"Content-Length": 9})}) as site:
        assert verify(site.target(timeout=2)).verdict == "incomplete" and len(site.requests) < 25


@pytest.mark.parametrize("kind", ["site", "archive", "source archive"])
def test_a_file_name_is_quoted_as_it_is(kind, tmp_path):
    name = "the server lists a listed file on disk"
    own = {"SKILL.md": text(), "moved": b"A.\n"}
    source = write_tree(tmp_path / "skills", {"alpha/SKILL.md": text(), f"alpha/{name}": b"A.\n"})
    packed = tmp_path / "alpha.zip"
    packed.write_bytes(zipped({f"alpha/{path}": content for path, content in own.items()}))
    target = PathTarget("a", packed)
    if kind == "site":
        target = build(tmp_path / "site", published(zipped(own), "alpha.zip"))
    elif kind == "source archive":
        target, source = PathTarget("a", source), packed
    proofs = [each.cause.proof for each in against(target, source).findings if each.cause]
    assert proofs and all(name in proof for proof in proofs)


def test_a_missing_file_keeps_its_name(tmp_path):
    source = write_tree(tmp_path / "skills", {"alpha/SKILL.md": text(), "alpha/server": b"A.\n"})
    result = against(build(tmp_path / "site", published()), source)
    assert "server is on disk, but is not listed." in [each.message for each in result.findings]


def test_a_built_site_s_folder_names_its_index(tmp_path):
    target = build(tmp_path, published(TAR, TGZ))
    assert str(target.path) in " ".join(verify(PathTarget("dist", tmp_path)).not_checked)


@pytest.mark.parametrize("folder", [FOLDER, "/skills"])
def test_an_index_where_no_client_looks_says_so(folder):
    with Site({path.replace(FOLDER, folder): body for path, body in published().items()}) as site:
        assert ("also served at" in str(verify(site.target()).not_checked)) == (folder != FOLDER)


def test_a_stale_digest_is_traced_to_its_commit(tmp_path):
    repository = Repo(tmp_path / "repository")
    repository.commit({"alpha/SKILL.md": text(), "beta/SKILL.md": text("beta")})
    repository.commit({"alpha/SKILL.md": text() + b"More.\n"})
    with Site(published(served=text() + b"More.\n")) as site:
        result = against(site.target(), repository.skills)
    assert cause(result) == ("stale-manifest", True) and finding(result, "digest-mismatch").cause.commit
    assert not MCP_WORDS.search(words_of(result))


def test_an_earlier_run_proves_a_stale_digest():
    async def twice(site):
        session = Session(site.target(), Policy())
        await session.verify()
        site.files[f"{FOLDER}/alpha/SKILL.md"] += b"More.\n"
        result = await session.verify()
        await session.close()
        return result

    with Site(published()) as site:
        assert cause(asyncio.run(twice(site))) == ("stale-manifest", True)


def test_a_source_folder_shows_what_one_file_leaves_out(tmp_path):
    write_tree(tmp_path, {"alpha/SKILL.md": text(), "alpha/a.md": b"A.\n", "beta/SKILL.md": text("beta")})
    with Site(published()) as site:
        result = against(site.target(), tmp_path)
    assert cause(result, "source-differs") == ("only-skill-md", True) and not MCP_WORDS.search(
        words_of(result)
    )


@pytest.mark.parametrize("files", [published(TAR, TGZ), older(FILES)])
def test_a_site_is_the_same_as_a_server_with_other_uris(serve, files):
    skills = {f"acme/alpha/{path}": content for path, content in FILES.items()}
    server = verify(serve(skills | {"acme/beta/SKILL.md": text("beta")}).http())
    with Site(files) as site:
        comparison = compare(verify(site.target()), server)
    assert comparison.complete and not comparison.differs


def test_a_diff_says_that_one_file_is_all_there_is(serve):
    server = serve(
        {f"alpha/{path}": content for path, content in FILES.items()} | {"beta/SKILL.md": text("beta")}
    )
    with Site(published()) as site:
        for sides in ([site.url + INDEX, server.http().url], [server.http().url, site.url + INDEX]):
            done = run_cli("diff", *sides)
            shown = " ".join(done.stdout.split())
            assert done.returncode == 1 and "do not get the 1 other file" in shown and "approve" not in shown


@pytest.mark.parametrize(
    "url", ["alpha/SKILL.md", f"{FOLDER}/alpha/SKILL.md", f"/docs{FOLDER}/alpha/SKILL.md"]
)
def test_a_built_site_is_read_from_its_folder(tmp_path, url):
    assert verify(build(tmp_path, published(url=url))).verdict == "passed"
    assert cause(verify(build(tmp_path, published(url=url, served=text() + b"\n"))))[1]


def test_an_absolute_url_in_a_built_site_is_never_requested(tmp_path):
    with Site(published()) as site:
        found = verify(build(tmp_path, published(url=f"{site.url}{FOLDER}/alpha/SKILL.md")))
        lacking = verify(build(tmp_path, published(url=f"{site.url}/elsewhere/SKILL.md")))
    assert found.verdict == "passed" and "Absolute URLs were not requested" in str(found.not_checked)
    assert lacking.verdict == "incomplete" and not site.requests


@pytest.mark.parametrize(
    "url", ["../../../outside.md", "/%2e%2e/outside.md", "/..%5coutside.md", "{uri}", "link.md"]
)
def test_nothing_outside_a_built_site_is_read(tmp_path, url):
    write_tree(tmp_path, {"outside.md": text()})
    target = build(tmp_path / "site", published(url=url.format(uri=(tmp_path / "outside.md").as_uri())))
    if not IS_WINDOWS:
        (target.path.parent / "link.md").symlink_to(tmp_path / "outside.md")
    result = verify(target)
    assert result.verdict == "failed" and not any(
        read.digest for read in result.capture.skills[0].reads.values()
    )


def test_a_saved_listing_may_be_called_index_json(greeter, tmp_path):
    listing = run_cli("list", "--format", "json", *arguments(greeter.http())).stdout
    assert verify(build(tmp_path, {"/index.json": listing.encode()})).capture.origin.kind == "listing"
    files = {path.removeprefix(FOLDER): content for path, content in published().items()}
    assert verify(build(tmp_path, files)).capture.origin.kind == "site"


def test_a_secret_in_an_archive_reaches_no_snapshot(tmp_path):
    token = "tok-4f9a1c7e2b8d"
    archive = zipped(FILES | {"a.txt": token.encode()})
    with Site(published(archive, "alpha.zip")) as site:
        save_snapshot(verify(site.target(headers={"X-Token": token})).capture, tmp_path / "a.skillsnap")
    saved = (tmp_path / "a.skillsnap").read_bytes()
    assert token.encode() not in saved and archive not in saved


@pytest.mark.parametrize("others", [Answer(status=404), Answer(status=405), Answer(status=403), PAGE])
@pytest.mark.parametrize(("path", "files"), [("", published()), ("/docs/a", older())])
def test_a_plain_url_offers_its_index(others, path, files):
    with Site(files | {"*": others}) as site:
        found = finding(verify(ServerTarget("a", url=site.url + path)), "connection-failed")
        assert found.cause.name == "site-has-index"
        assert shlex.split(re.search("`(.*)`", found.fix)[1]) == [
            "skills-inspector",
            "verify",
            site.target().url,
        ]


def test_an_index_below_the_path_is_offered_first():
    with Site(published() | {f"/docs{INDEX}": index()}) as site:
        assert (
            f"/docs{INDEX}`"
            in finding(verify(ServerTarget("a", url=f"{site.url}/docs/")), "connection-failed").fix
        )


def test_no_index_is_looked_for_unless_the_failure_fits(greeter):
    paths = []
    greeter.on_http = lambda request, _: paths.append(request.path)
    assert verify(greeter.http()).verdict == "passed" and set(paths) == {"/mcp"}
    for status in (500, 502):
        with Site(published() | {"*": Answer(status=status)}) as site:
            verify(ServerTarget("a", url=site.url, timeout=1))
        assert set(site.paths) == {"/"}
