"""Skills that the listing lacks are found wherever they left a trace."""

import asyncio
import json
from dataclasses import replace

import pytest

from inspector.checks.judge import judge
from inspector.inspection.session import Session, inspect_once
from inspector.model.evidence.capture import Depth
from inspector.model.results.model_catalog import Visibility
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget
from inspector.sources.wire.monitor import Monitor
from tests.checks.causes.helpers import reopened, with_source
from tests.servers.scripted import RpcError, skill_md
from tests.support import browse, cause, finding, rules, run_cli, verify, write_tree

UNDECLARED = "no-skills-extension"
REFUNDS = skill_md("refunds")


def offering(server, *, resources=None, templates=(), tools=(), prompts=(), texts=None):
    """Give the server these other lists, and serve `texts` by URI."""
    if resources is not None:
        described = [{"uri": uri, "name": "x"} for uri in resources]
        server.edit("resources/list", lambda result, _: result.update(resources=described))
    listed = [{"uriTemplate": template, "name": "x"} for template in templates]
    server.answer("resources/templates/list", lambda _: {"resourceTemplates": listed})
    if tools:
        server.tools = []
        server.edit("tools/list", lambda result, _: result.update(tools=list(tools)))
    if prompts:
        server.capabilities["prompts"] = {}
        server.answer("prompts/list", lambda _: {"prompts": [{"name": name} for name in prompts]})
    contents = {
        uri: {"contents": [{"uri": uri, "text": text.decode()}]} for uri, text in (texts or {}).items()
    }
    server.answer("resources/read", lambda params: contents.get(params["uri"]))
    return server


def undeclared(server):
    del server.capabilities["extensions"]
    for method in ("skills/list", "skills/get"):
        server.answer(method, lambda _: RpcError(-32601, "Method not found"))
    return server


def tool(title, description="", **properties):
    schema = {"type": "object", "properties": properties}
    return {"name": title, "description": description, "inputSchema": schema}


def logging(server, line):
    return server.stdio_after(f"print({line!r}, file=sys.stderr, flush=True)")


@pytest.mark.parametrize("run", [verify, browse])
def test_templates_and_a_readable_skill_file(serve, tmp_path, run):
    names = [f"s{number}" for number in range(24)]
    server = serve({f"{name}/SKILL.md": skill_md(name) for name in names})
    offering(undeclared(server), resources=[], templates=[f"skill://{name}/{{path*}}" for name in names])
    found = finding(reopened(run(server.http()), tmp_path), UNDECLARED)
    assert (found.cause.name, found.cause.proven) == ("skills-elsewhere", False)
    assert "returns a skill for skill://s0/SKILL.md" in found.cause.proof and "24 skills" in found.cause.proof
    assert found.cause.proof.endswith("Missing for a host: the declaration; skills/list; skills/get.")
    assert found.fix.startswith("The files can stay where they are")


LOADER = tool("load_skill", name={"type": "string", "enum": ["refunds", "returns"]})
INDEX = json.dumps({"skills": [{"name": "refunds"}]}).encode()
PLACES = {
    "enum": ({"tools": [LOADER]}, "tools/list has 2 skills (refunds, returns)"),
    "optional enum": (
        {"tools": [tool("guide", skill={"anyOf": [{"const": "refunds"}, {"type": "null"}]})]},
        "1 skill (refunds), as in guide",
    ),
    "description": (
        {"tools": [tool("Skill", "<available_skills><skill><name>refunds</name></skill>")]},
        "1 skill (refunds)",
    ),
    "bullets": (
        {"tools": [tool("get_skill", "- name: one of\n- refunds: Pays back.", name={"type": "string"})]},
        "1 skill (refunds)",
    ),
    "prompt": ({"prompts": ["skill-refunds", "summarise"]}, "prompts/list has 1 skill (refunds)"),
    "template and enum": (
        {"templates": ["docs://skills/{id}"], "tools": [LOADER], "texts": {"docs://skills/refunds": REFUNDS}},
        "returns a skill for docs://skills/refunds",
    ),
    "unlisted file and enum": (
        {"tools": [LOADER], "texts": {"skill://refunds/SKILL.md": REFUNDS}},
        "returns a skill for skill://refunds/SKILL.md",
    ),
    "own index": (
        {"resources": ["skills://catalog"], "texts": {"skills://catalog": INDEX}},
        "An index has 1 skill (refunds)",
    ),
    "no frontmatter": (
        {"resources": ["skill://refunds/SKILL.md"], "texts": {"skill://refunds/SKILL.md": b"# Refunds"}},
        "frontmatter with `name`",
    ),
    "lower case": ({"resources": ["skill://refunds/skill.md"]}, "URI ends in /NAME/SKILL.md"),
    "archive": ({"resources": ["acme://skills/refunds.zip"]}, "1 skill (refunds)"),
}


@pytest.mark.parametrize("place", PLACES)
def test_skills_are_found_in_each_place(serve, place):
    offer, words = PLACES[place]
    server = offering(undeclared(serve({})), **offer)
    found = finding(verify(server.http()), UNDECLARED).cause
    assert found.name == "skills-elsewhere" and words in found.proof
    assert not server.asked("tools/call")


@pytest.mark.parametrize("title", ["get_skill", "skill_refunds"])
def test_a_tool_name_does_not_show_that_there_are_skills(serve, tmp_path, title):
    source = write_tree(tmp_path / "docs", {"tax/vat.md": b"# VAT", ".cache/a.md": b""})
    server = offering(undeclared(serve({})), tools=[tool(title)])
    found = finding(reopened(with_source(server, source), tmp_path), UNDECLARED)
    assert found.cause.name == "named-for-skills" and "package data" in found.fix
    assert f"tools/list has {title}. The inspector never" in found.cause.proof
    assert "such as tax/vat.md, but no SKILL.md" in found.evidence


@pytest.mark.parametrize("uri", ["acme://robots/skills", "skill://refunds"])
def test_a_resource_that_holds_no_skill_is_quoted(serve, uri):
    offer = {"resources": [uri], "texts": {uri: b"No such file.\n"}, "tools": [tool("run_script")]}
    found = finding(verify(offering(undeclared(serve({})), **offer).http()), UNDECLARED).cause
    assert found.name == "named-for-skills" and f'{uri} holds only "No such file."' in found.proof
    assert "run_script" not in found.proof


def test_the_obvious_uris_are_tried_whatever_is_declared(serve):
    server = offering(
        undeclared(serve({})), texts={"skill://index.json": INDEX, "skill://refunds/SKILL.md": REFUNDS}
    )
    server.capabilities.clear()
    proof = finding(verify(server.http()), UNDECLARED).cause.proof
    assert "skill://refunds/SKILL.md" in proof and "the `resources` capability" in proof


def test_nothing_on_the_web_is_requested(serve):
    url = "https://example.com/skills/refunds/SKILL.md"
    server = offering(undeclared(serve({})), resources=[url], templates=["file:///skills/{name}/SKILL.md"])
    server.instructions = f"Install {url}."
    verify(server.http())
    assert {params["uri"].partition(":")[0] for params in server.asked("resources/read")} == {"skill"}


def test_a_server_without_skills_has_no_cause(serve):
    tools = [tool("rate_skill", level={"enum": ["low", "high"]}), tool("search", name={"enum": ["a"]})]
    server = offering(undeclared(serve({})), resources=["hr://upskilling"], tools=tools, prompts=["hello"])
    server.answer(
        "resources/read", lambda params: {"contents": [{"uri": params["uri"], "text": "Not found"}]}
    )
    found = finding(verify(server.http()), UNDECLARED)
    assert found.cause is None and "Looked in resources, templates, tools, prompts." in found.evidence


def test_skills_that_were_not_shipped_are_named(serve, tmp_path):
    write_tree(tmp_path, {"refunds/SKILL.md": REFUNDS, "search/SKILL.md": skill_md("search")})
    server = offering(undeclared(serve({})), tools=[tool("search")])
    found = finding(with_source(server, tmp_path), UNDECLARED).cause
    assert found.name == "skills-not-deployed" and "2 skills (refunds, search)" in found.proof


def test_an_empty_listing_whose_skills_can_be_fetched(greeter):
    greeter.hidden.add("greet")
    found = finding(verify(greeter.http()), "nothing-listed")
    assert "skills/get returns a skill" in found.cause.proof
    assert found.fix.startswith("Add each skill to skills/list") and "declar" not in found.fix


def test_a_healthy_server_gets_no_further_request(greeter):
    offering(
        greeter, tools=[tool("get_skill", name={"enum": ["greet"]}), tool("rate", skill={"enum": ["x"]})]
    )
    result = verify(logging(greeter, "Loaded 1 skill, skipped 0 skills"))
    assert "skills-unlisted" not in rules(result)
    assert not result.capture.direct_reads and not greeter.asked("resources/templates/list")


@pytest.mark.parametrize(
    ("offer", "line"),
    [
        ({"resources": ["skill://greet/SKILL.md", "other://greet/SKILL.md", "skill://refunds/SKILL.md"]}, ""),
        ({"tools": [tool("get_skill", name={"enum": ["greet", "refunds"]})]}, ""),
        ({}, "WARN Skipping skill refunds: no description"),
    ],
)
def test_further_skills_are_only_a_note(greeter, offer, line):
    result = verify(logging(offering(greeter, **offer), line))
    found = finding(result, "skills-unlisted")
    assert (result.verdict, found.severity) == ("passed", "note")
    assert "refunds" in found.message and "greet" not in found.message


def not_found(target, name="refunds", source=None):
    result = asyncio.run(inspect_once(target, Depth.FULL, Policy(), only=(name,), source_folder=source))
    assert result.verdict != "passed"
    return finding(result, "skill-not-found")


@pytest.mark.parametrize("typed", ["refunds", "billing/refunds", "skill://billing/refunds/SKILL.md"])
@pytest.mark.parametrize("is_folder", [False, True])
def test_a_name_selects_its_skill(greeter, tmp_path, typed, is_folder):
    greeter.files["billing/refunds/SKILL.md"] = REFUNDS
    target = PathTarget("skills", write_tree(tmp_path, greeter.files)) if is_folder else greeter.http()
    result = verify(target, only=[typed])
    assert (result.verdict, list(result.by_key)) == ("passed", ["skill://billing/refunds/SKILL.md"])


def test_a_name_finds_an_unlisted_skill_next_to_the_listed_ones(serve):
    server = serve({"acme/greet/SKILL.md": skill_md("greet"), "acme/refunds/SKILL.md": REFUNDS})
    server.hidden = {"acme/refunds"}
    result = verify(offering(server, resources=[]).http(), only=["refunds"])
    assert result.verdict == "passed" and result.unlisted == {"skill://acme/refunds/SKILL.md"}


@pytest.mark.parametrize(
    ("offer", "words"),
    [
        ({"resources": ["docs://guides/refunds.md"]}, "only as a plain resource"),
        ({"texts": {"skill://refunds/SKILL.md": REFUNDS}}, "only as a plain resource"),
        ({"templates": ["skill://refunds/{path}"]}, "only as a resource template"),
        ({"tools": [LOADER]}, "only as a tool"),
        ({"prompts": ["refunds"]}, "only as a prompt"),
        ({}, "No trace of it"),
    ],
)
def test_why_one_skill_is_missing(greeter, tmp_path, offer, words):
    result = verify(offering(greeter, **offer).http(), only=["refunds"])
    found = finding(result, "skill-not-found")
    assert words in found.message and "Tried " in found.evidence and result.verdict == "incomplete"
    assert finding(reopened(result, tmp_path), "skill-not-found").message == found.message


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("Greet", "under another name or path, as greet"),
        ("skill://acme/greet/SKILL.md", "under another name or path, as greet"),
        ("gret", "closest listed name is greet"),
        ("notes", "only as a file of another skill"),
    ],
)
def test_near_names(greeter, typed, words):
    assert words in not_found(greeter.http(), typed).message


def test_the_log_names_it(greeter):
    found = not_found(logging(greeter, "Skipping refunds: description too long"))
    assert "log reports" in found.message and "description too long" in found.evidence


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"refunds/SKILL.md": REFUNDS}, "in the source folder, but the server does not list it"),
        ({"refunds/skill.md": REFUNDS}, "refunds/skill.md, which was skipped: a skill's file must be named"),
        ({"refunds/SKILL.md": skill_md("greet")}, "under another name or path, as greet"),
    ],
)
def test_the_source_folder_has_it(greeter, tmp_path, files, words):
    assert words in not_found(greeter.http(), source=write_tree(tmp_path, files)).message


def test_a_listed_skill_that_a_model_is_not_told_about(serve):
    files = {f"s{n:02}/SKILL.md": skill_md(f"s{n:02}", description="d" * 1000) for n in range(20)}
    target = serve(files).http()
    (catalog,) = [host.catalog for host in verify(target).hosts if host.name == "copilot"]
    named, described = (catalog.having(each)[0].key for each in (Visibility.NAMED_ONLY, Visibility.DESCRIBED))
    assert "only the name" in finding(verify(target, only=[named]), "skill-not-shown").message
    assert "skill-not-shown" not in rules(verify(target, only=[described]))


def test_a_listed_skill_that_hosts_lose(greeter):
    greeter.served["greet/SKILL.md"] = skill_md("greet", "Edited.\n")

    async def ask():
        session = Session(greeter.http(), Policy(), Monitor())
        try:
            await session.verify(Depth.FULL)
            return await session.find_skill("greet")
        finally:
            await session.close()

    answer = asyncio.run(ask())
    assert "would not load it" in answer.summary and any("fast-agent" in line for line in answer.lines)


def test_diff_takes_a_name(greeter, tmp_path):
    write_tree(tmp_path, greeter.files | {"refunds/SKILL.md": REFUNDS})
    url = greeter.http().url
    assert [run_cli("diff", tmp_path, url, "--skill", name).returncode for name in ("greet", "refunds")] == [
        0,
        1,
    ]


def test_our_own_requests_in_the_log_are_no_cause(serve):
    target = logging(serve({}), "Starting")
    capture = verify(target).capture
    echoed = replace(capture, stderr="ENOENT: no such file, open '/app/skills/index.json'")
    assert cause(judge(echoed, Policy()), "nothing-listed") is None
