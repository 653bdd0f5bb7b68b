"""Each fix that we give for a loss in FastMCP makes the real client load the skills.

A case builds a server with the problem, or with `fixed` the server that follows the fix.
"""

import pytest

from tests.hosts.processes import RealHosts, are_installed
from tests.servers.scripted import RpcError, skill_md
from tests.support import needs, verify

CASES = {}
SKILL_FILE = "greet/SKILL.md"


def case(fix):
    return lambda build: CASES.setdefault(build.__name__, (build, fix))


def frontmatter_case(name, broken, repaired, fix):
    def build(server, fixed):
        server.files[SKILL_FILE] = skill_md("greet", extra=repaired if fixed else broken)

    CASES[name] = (build, fix)


frontmatter_case("license", "license:\n  id: MIT\n", "license: MIT\n", "`license` as one string")
frontmatter_case("alias", "a: &x one\nb: *x\n", "a: one\nb: one\n", "Write the value out")
frontmatter_case("date", "updated: 2026-05-06\n", 'updated: "2026-05-06"\n', '`key: "value"`')
frontmatter_case("typed_key", "on: push\n", '"on": push\n', "Quote the key")


@case("Remove it")
def space_after_delimiter(server, fixed):
    if not fixed:
        server.files[SKILL_FILE] = skill_md("greet").replace(b"---\n", b"--- \n", 1)


@case("into the entry's `_meta`")
def key_in_entry(server, fixed):
    extra = {"name": "greet"}
    server.edit_entries(lambda entry: entry.update({"_meta": extra} if fixed else extra))


@case("into the entry's `_meta`")
def key_in_row(server, fixed):
    def edit(entry):
        place = entry.setdefault("_meta", {}) if fixed else entry["resources"][0]
        place["mimeType"] = "text/markdown"

    server.edit_entries(edit)


@case("supports protocol 2026-07-28")
def legacy_era(server, fixed):
    server.modern = fixed


@case("the type that the schema requires")
def discovery_without_a_ttl(server, fixed):
    server.edit("server/discover", lambda result, _: result.update(ttlMs=0) if fixed else result.pop("ttlMs"))


@case("Declare the extension")
def not_declared(server, fixed):
    if not fixed:
        del server.capabilities["extensions"]


@case("Answer that request")
def get_fails(server, fixed):
    server.answer("skills/get", lambda _: None if fixed else RpcError(-32601))


@case("with the full result")
def listing_asks_for_input(server, fixed):
    first = {"resultType": "input_required", "requestState": "again"}
    server.answer("skills/list", lambda params: None if fixed or "requestState" in params else first)


@case("more entries on each page")
def many_pages(server, fixed):
    server.files |= {f"s{number}/SKILL.md": skill_md(f"s{number}") for number in range(250)}
    server.page_size = 100 if fixed else 1


@case("List the skill's files")
def dynamic(server, fixed):
    server.dynamic = set() if fixed else {"greet"}


@case("Split the skill")
def many_files(server, fixed):
    server.files["more/SKILL.md"] = skill_md("more")
    for number in range(511):
        server.files[f"{'more' if fixed and number == 0 else 'greet'}/{number}.txt"] = b"x"


@case("Rename the file")
def names_differ_in_case(server, fixed):
    server.files["greet/more-notes.md" if fixed else "greet/Notes.md"] = b"More"


@case("percent-encoded segments")
def raw_space(server, fixed):
    server.files["greet/a b.md"] = b"A"
    if not fixed:
        spell = server.uri
        server.uri = lambda path: spell(path).replace("%20", " ")
        server.answer("resources/read", lambda params: RpcError(-32602) if "%20" in params["uri"] else None)


@case("digest and size of the bytes that are served")
def stale_digest(server, fixed):
    (server.files if fixed else server.served)["greet/notes.md"] = b"Edited"


@case("one item")
def several_items(server, fixed):
    if not fixed:
        server.edit("resources/read", lambda result, _: result["contents"].append(result["contents"][0]))


@case("one item")
def no_contents(server, fixed):
    if not fixed:
        server.edit("resources/read", lambda result, _: result["contents"].clear())


@pytest.fixture(scope="module")
def fastmcp():
    needs(are_installed(), "A host")
    with RealHosts(["fastmcp"]) as hosts:
        yield lambda url: hosts.load_from(url, 60)["fastmcp"]


@pytest.mark.parametrize("name", CASES)
def test_following_the_fix_makes_fastmcp_load_every_skill(fastmcp, serve, name):
    build, fix = CASES[name]
    for fixed in (False, True):
        server = serve({SKILL_FILE: skill_md("greet"), "greet/notes.md": b"Notes"})
        build(server, fixed)
        target = server.http()
        outcome = fastmcp(target.url)
        result = verify(target)
        (verdict,) = (host for host in result.hosts if host.name == "fastmcp")
        if fixed:
            assert (outcome["errors"], verdict.fixes) == ([], {})
            assert outcome["loaded"].keys() == result.by_key.keys()
        else:
            assert f"skill://{SKILL_FILE}" not in outcome["loaded"]
            assert fix in verdict.fixes[verdict.reasons(f"skill://{SKILL_FILE}")[0]]
            assert any(finding.severity != "note" for finding in result.findings)
