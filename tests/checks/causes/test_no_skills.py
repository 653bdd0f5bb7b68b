"""Why a server that responds has no skills: each cause, and a near miss of it."""

import pytest

from tests.checks.causes.helpers import reopened, with_source
from tests.servers.scripted import RpcError
from tests.support import browse, cause, finding, verify, write_tree

UNDECLARED = "no-skills-extension"
EMPTY = "nothing-listed"


def without_extension(server, *uris, refusal=None):
    del server.capabilities["extensions"]
    server.answer("skills/list", lambda _: refusal or RpcError(-32601, "Method not found"))
    server.answer("resources/list", lambda _: {"resources": [{"uri": uri, "name": uri} for uri in uris]})
    return server


def logging(server, words):
    return server.stdio_after(f"sys.stderr.buffer.write({words.encode()!r} + b'\\n'); sys.stderr.flush()")


@pytest.mark.parametrize("run", [verify, browse])
def test_plain_resources_are_named_with_what_is_missing(greeter, tmp_path, run):
    server = without_extension(greeter, "skill://pruning", "docs://readme")
    found = finding(reopened(run(server.http()), tmp_path), UNDECLARED).cause
    assert (found.name, found.proven) == ("skills-elsewhere", False)
    assert "skill://pruning" in found.proof and "SKILL.md" in found.proof and "readme" not in found.proof


def test_resources_that_are_not_skills_have_no_cause(greeter):
    server = without_extension(greeter, "docs://readme", "hr://upskilling/plan")
    assert cause(verify(server.http()), UNDECLARED) is None


def test_a_bridge_that_passes_only_resources(greeter):
    """As mcp-proxy 0.13.0 responds: with the older protocol, and with -32602 for an unknown method."""
    greeter.modern = False
    refusal = RpcError(-32602, "Invalid request parameters", "")
    result = verify(without_extension(greeter, "skill://greet/SKILL.md", refusal=refusal).http())
    assert cause(result, UNDECLARED) == ("skills-elsewhere", False)
    assert "skill://greet/SKILL.md" in finding(result, UNDECLARED).cause.proof
    assert "without any bridge" in finding(result, UNDECLARED).fix


@pytest.mark.parametrize(
    ("tools", "expected"), [(["list_skills", "x"], ("named-for-skills", False)), (["rate_skill"], None)]
)
def test_skills_behind_tools(greeter, tools, expected):
    greeter.tools = tools
    assert cause(verify(without_extension(greeter).http()), UNDECLARED) == expected


@pytest.mark.parametrize(
    ("name", "expected"), [("acme-gateway", ("extension-dropped", False)), ("weather", None)]
)
def test_a_gateway_with_nothing_but_tools(greeter, name, expected):
    greeter.modern = False
    greeter.edit("initialize", lambda result, _: result["serverInfo"].update(name=name))
    assert cause(verify(without_extension(greeter).http()), UNDECLARED) == expected


def test_an_empty_listing_beside_skill_resources(greeter):
    greeter.hidden.add("greet")
    assert cause(verify(greeter.http()), EMPTY) == ("skills-elsewhere", False)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Skills directory not found: /app/skills", ("folder-missing", False)),
        ("Loaded 0 skills", ("folder-missing", False)),
        ("Skipping skills/a/SKILL.md: no frontmatter", ("skills-rejected", False)),
        ("Failed to set up the skills provider: denied", ("loading-failed", False)),
        ("Failed to load the cache", None),
        ("Config directory not found: /app/config", None),
        ("Loaded 10 skills", None),
    ],
)
def test_the_log_of_a_server_that_lists_nothing(serve, words, expected):
    assert cause(verify(logging(serve({}), words)), EMPTY) == expected


def test_the_source_folder_has_skills_that_are_not_listed(serve, greeter, tmp_path):
    folder = write_tree(tmp_path, greeter.files)
    result = with_source(serve({}), folder)
    assert cause(result, EMPTY) == ("skills-not-deployed", False)


@pytest.mark.parametrize(
    ("extensions", "expected"), [(None, ("declaration-dropped", False)), ({"com.example/ui": {}}, None)]
)
def test_skills_that_are_listed_without_a_declaration(greeter, extensions, expected):
    del greeter.capabilities["extensions"]
    if extensions:
        greeter.capabilities["extensions"] = extensions
    assert cause(verify(greeter.http()), "declaration-missing") == expected


@pytest.mark.parametrize(
    ("method", "error", "rule", "expected"),
    [
        ("skills/list", RpcError(-32601), "method-missing", ("methods-not-routed", False)),
        ("skills/get", RpcError(-32601), "method-missing", None),
        ("skills/list", RpcError(-32602), "listing-failed", ("methods-not-routed", False)),
        ("skills/list", RpcError(-32603, "ENOENT: scandir 'x'"), "listing-failed", ("folder-missing", False)),
        ("skills/list", RpcError(-32603), "listing-failed", None),
    ],
)
def test_a_declared_method_that_fails(greeter, method, error, rule, expected):
    greeter.answer(method, lambda _: error)
    assert cause(verify(greeter.http()), rule) == expected


@pytest.mark.parametrize(
    ("legacy_has_skills", "name"), [(True, "offered-to-others"), (False, "skills-elsewhere")]
)
def test_another_client_that_is_offered_skills(greeter, tmp_path, legacy_has_skills, name):
    def hide(result, _):
        if "resultType" in result or not legacy_has_skills:
            result["skills"] = []

    greeter.edit("skills/list", hide)
    assert cause(reopened(verify(greeter.http()), tmp_path), EMPTY) == (name, False)
