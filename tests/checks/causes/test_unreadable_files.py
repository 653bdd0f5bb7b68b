"""Why a listed file is unreadable: each cause on a server that has it, and on one that nearly does."""

import itertools
import unicodedata
from urllib.parse import unquote

import pytest

from inspector.checks.causes.failures.shared_traits import TRAITS
from inspector.checks.causes.failures.unreadable import CAUSES, FALLBACK_CAUSES
from tests.checks.causes.helpers import reopened, with_source
from tests.servers.scripted import Http, RpcError, skill_md
from tests.support import finding, verify, write_tree

NOT_FOUND = RpcError(-32602, "Resource not found")
BIG = b"x" * 200_000
PNG = b"\x89PNG\xff"


def skills(*names, **files):
    return {f"{name}/SKILL.md": skill_md(name.rpartition("/")[2]) for name in names} | files


def path_of(params):
    return unquote(params["uri"].partition("://")[2])


def refusing(serve, working, failing, error=NOT_FOUND, **options):
    """Each of `working` and `failing` is a list of paths, or a map from paths to bytes."""
    files = skills("a")
    for paths in (working, failing):
        for path in paths:
            files[path] = paths[path] if isinstance(paths, dict) else path.encode()
            if path.endswith("/SKILL.md"):
                files |= skills(path.removesuffix("/SKILL.md"))
    server = serve(files, **options)
    server.answer("resources/read", lambda params: error if path_of(params) in failing else None)
    return server


def causes(result):
    found = [each for each in result.findings if each.rule in ("file-unreadable", "no-answer")]
    assert found
    return {each.cause and (each.cause.name, each.cause.proven) for each in found}


def internal(words):
    return RpcError(-32603, words)


# The files that work, those that fail, and one more file that works and so rules the cause out.
BY_TRAIT = {
    "left-out-of-package": (["a/n.md", "a/.env.example"], ["a/.gitignore"], "a/b/.gitignore"),
    "hidden-files": (["a/n.md"], ["a/.env.example", "a/.config/x.md"], "a/.other"),
    "binary-files": (["a/n.md"], {"a/logo.png": PNG}, "a/manual.pdf"),
    "empty-files": (["a/n.py"], {"a/__init__.py": b""}, {"a/e.py": b""}),
    "large-files": (["a/n.md"], {"a/big.md": BIG}, {"a/bigger.md": BIG * 2}),
    "escaped-names": (["a/n.md"], ["a/my notes.md", "a/café.md"], "a/more notes.md"),
    "prefixed-skills": (["a/n.md"], ["team/b/SKILL.md"], "team/c/SKILL.md"),
    "whole-skill": (["a/n.md"], ["b/SKILL.md", "b/n.md"], "b/m.md"),
    "only-skill-md": ([], ["a/n.md", "a/refs/m.md"], "a/o.md"),
    "nested-paths": (["a/n.md"], ["a/refs/m.md", "a/scripts/x.py"], "a/refs/o.md"),
    "file-types": (["a/n.md"], ["a/x.py", "a/y.py"], "a/z.py"),
    "letter-case": (["a/n.md"], ["a/FORMS.md", "a/Guide.md"], "a/README.md"),
}


@pytest.mark.parametrize("name", BY_TRAIT)
def test_what_the_failing_files_share_is_a_likely_cause(serve, name):
    working, failing, _ = BY_TRAIT[name]
    assert causes(verify(refusing(serve, working, failing).http())) == {(name, False)}


@pytest.mark.parametrize("name", BY_TRAIT)
def test_a_trait_that_a_working_file_has_is_no_cause(serve, name):
    working, failing, other = BY_TRAIT[name]
    if isinstance(other, str):
        other = {other: b"other"}
    server = refusing(serve, dict.fromkeys(working, b"x") | other, failing)
    assert (name, False) not in causes(verify(server.http()))


def test_a_trait_of_only_some_files_that_fail_in_the_same_way_is_no_cause(serve):
    server = refusing(serve, ["a/n.md"], ["a/.gitignore", "a/m.md"])
    assert causes(verify(server.http())) == {None}


def test_two_traits_can_cover_all_failing_files(serve):
    server = refusing(serve, ["a/n.md"], ["a/.gitignore", "a/logo.png"])
    assert causes(verify(server.http())) == {("left-out-of-package", False), ("binary-files", False)}


def test_gitignore_is_named_also_when_the_server_says_that_it_is_missing(serve):
    error = internal("ENOENT: no such file or directory")
    found = finding(verify(refusing(serve, ["a/n.md"], ["a/.gitignore"], error).stdio()), "file-unreadable")
    assert "npm pack" in found.cause.summary and ".gitignore" in found.cause.proof
    assert found.fix == found.cause.fix


def test_files_that_the_server_does_not_have_are_not_blamed_on_a_route(serve):
    error = internal("[Errno 2] No such file or directory")
    one = refusing(serve, ["a/n.md"], ["a/refs/m.md"], error)
    assert causes(verify(one.http())) == {("file-missing", False)}
    two = refusing(serve, ["a/n.md"], ["a/refs/m.md", "a/scripts/x.py"], error)
    assert causes(verify(two.http())) == {("subfolders-missing", False)}


def test_directory_reads_show_that_a_file_is_missing(greeter):
    greeter.served["greet/notes.md"] = None
    assert causes(verify(greeter.http())) == {("file-missing", False)}


@pytest.mark.parametrize(("listed", "expected"), [(True, {("not-registered", False)}), (False, {None})])
def test_only_what_resources_list_has_is_served(serve, listed, expected):
    server = refusing(serve, ["a/n.md"], ["a/m.md", "a/o.md"])
    if listed:
        resource = {"uri": "skill://a/n.md", "name": "n"}
        server.edit("resources/list", lambda result, _: result["resources"].append(resource))
    assert causes(verify(server.http())) == expected


BY_WORDS = {
    "gateway-cannot-route": "The URI is ambiguous across servers",
    "read-as-text": "'utf-8' codec can't decode byte 0x89 in position 0",
    "size-limit": "Resource is too large",
    "folder-listed": "EISDIR: illegal operation on a directory, read",
    "no-permission": "[Errno 13] Permission denied",
    "path-guard": "Path escapes the skill directory",
    "file-missing": "ENOENT: no such file or directory",
    None: "Something went wrong",
}


@pytest.mark.parametrize("name", BY_WORDS)
def test_the_error_message_gives_a_likely_cause(serve, name):
    server = refusing(serve, ["a/n.md"], ["a/m.md"], internal(BY_WORDS[name]))
    assert causes(verify(server.http())) == {name and (name, False)}


def test_words_in_the_files_own_name_are_no_evidence(serve):
    error = RpcError(-32602, "Unknown resource skill://a/symlink.md", {"uri": "skill://a/symlink.md"})
    assert causes(verify(refusing(serve, ["a/n.md"], ["a/symlink.md"], error).http())) == {None}


def test_a_folder_in_the_manifest(serve):
    assert causes(verify(refusing(serve, ["a/refs/n.md"], ["a/refs"]).http())) == {("folder-listed", False)}


@pytest.mark.parametrize(("size", "name"), [(200_000, "size-limit"), (10, "upstream-down")])
def test_a_gateway_that_fails_only_on_large_files(serve, size, name):
    server = refusing(serve, ["a/n.md"], {"a/m.md": b"x" * size}, Http(502))
    assert causes(verify(server.http())) == {(name, False)}


def one_segment_route(serve):
    server = serve(skills("a") | {"a/refs/m.md": b"m"})
    server.answer("resources/read", lambda params: NOT_FOUND if params["uri"].count("/") > 3 else None)
    return server


def test_a_template_that_stops_at_a_slash_is_proven_also_in_a_snapshot(serve, tmp_path):
    result = verify(one_segment_route(serve).http())
    assert causes(result) == causes(reopened(result, tmp_path)) == {("template-stops-at-slash", True)}


def test_other_bytes_under_another_spelling_prove_nothing(serve):
    server = one_segment_route(serve)
    server.served["a/refs/m.md"] = b"The page for any URI"
    assert causes(verify(server.http())) == {("uri-spelling", False)}


def test_a_name_in_another_unicode_form(serve):
    server = serve(skills("a") | {"a/café.md": b"x"}, directory_read=False)
    server.served = {"a/café.md": None, unicodedata.normalize("NFD", "a/café.md"): b"x"}
    assert causes(verify(server.http())) == {("uri-spelling", True)}


@pytest.mark.parametrize("path", ["a/n.md", "a/refs/n.md", "a/my notes.md"])
def test_two_instances_that_alternate_are_not_mistaken_for_a_uri_spelling_problem(serve, path):
    server = serve(skills("a") | {path: b"x"})
    turns = itertools.cycle([NOT_FOUND, None])
    server.answer("resources/read", lambda params: next(turns) if path_of(params) == path else None)
    assert causes(verify(server.http(samples=0))) == {("intermittent", True)}
    assert {each.rule for each in verify(server.http()).findings} == {"replicas-differ"}


def raw_names(serve, is_refused, words="Mcp-Name does not match the body"):
    server = serve(skills("a") | {"a/n.md": b"n", "a/说明.md": b"x"})
    server.uri = lambda path: f"skill://{path}"

    def check(request, message):
        if is_refused(request.headers.get("Mcp-Name", "")):
            return Http.error(message, 400, -32020, words)
        return None

    server.on_http = check
    return verify(server.http())


def test_a_name_header_that_is_not_decoded(serve):
    result = raw_names(serve, lambda name: name.startswith("=?base64?"))
    assert causes(result) == {("name-header-not-decoded", True)}
    assert "=?base64?" in finding(result, "file-unreadable").fix


def test_a_name_header_that_fails_in_any_spelling_is_only_likely(serve):
    result = raw_names(serve, lambda name: name.startswith("=?") or "%" in name)
    assert causes(result) == {("name-header-not-decoded", False)}


def test_a_name_header_that_is_dropped_is_not_one_that_is_not_decoded(serve):
    result = raw_names(serve, bool, "The required Mcp-Name header is absent")
    assert causes(result) == {("headers-stripped", False)}


@pytest.mark.parametrize(
    ("uri", "expected"), [("up+skill://greet/notes.md", ("reply-renamed", False)), ("skill://x/y.md", None)]
)
def test_a_reply_under_another_uri(greeter, uri, expected):
    def rename(result, params):
        if params["uri"].endswith("notes.md"):
            result["contents"][0]["uri"] = uri

    greeter.edit("resources/read", rename)
    assert causes(verify(greeter.http())) == {expected}


@pytest.mark.parametrize(
    ("prefix", "name"),
    [
        ("up+skill://", "uris-rewritten"),
        ("skill://up/", "uris-rewritten"),
        ("skill://up_", "uris-rewritten"),
        ("skill://", "reads-not-routed"),
    ],
)
def test_no_read_works(serve, prefix, name):
    def rename(result, _):
        for resource in result["resources"]:
            resource["uri"] = resource["uri"].replace("skill://", prefix)

    server = serve(skills("a", "b"))
    server.edit("resources/list", rename)
    server.answer("resources/read", lambda _: NOT_FOUND)
    assert causes(verify(server.http())) == {(name, False)}


def test_a_gateway_that_refuses_every_read_with_a_status(serve):
    server = serve(skills("a", "b"))
    server.answer("resources/read", lambda _: Http(400, b"invalid resource name", {"Server": "envoy"}))
    found = finding(verify(server.http()), "file-unreadable")
    assert (found.cause.name, found.evidence) == ("reads-not-routed", "invalid resource name")
    assert "envoy" in found.cause.proof


@pytest.mark.parametrize(("contents", "expected"), [([], ("error-hidden", False)), ("text", None)])
def test_an_empty_result(serve, contents, expected):
    server = refusing(serve, ["a/n.md"], ["a/m.md"], {"contents": contents})
    assert causes(verify(server.http())) == {expected}


def test_reads_that_all_crash_are_not_blamed_on_a_missing_route(serve):
    server = serve(skills("a", "b"))
    server.answer("resources/read", lambda _: internal("Internal error"))
    assert causes(verify(server.http())) == {None}


@pytest.mark.parametrize(
    ("on_disk", "expected"),
    [("a/M.md", ("case-on-disk", False)), ("a/o.md", ("gone-from-source", False)), ("a/m.md", None)],
)
def test_the_source_folder_shows_what_happened_to_the_file(serve, tmp_path, on_disk, expected):
    server = refusing(serve, [], {"a/m.md": b"m"})
    assert causes(with_source(server, write_tree(tmp_path, skills("a") | {on_disk: b"m"}))) == {expected}


def test_no_two_causes_share_a_name():
    names = [cause.name for cause in (*CAUSES, *TRAITS, *FALLBACK_CAUSES)]
    assert len(names) == len(set(names))
