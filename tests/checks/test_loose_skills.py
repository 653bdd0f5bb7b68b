"""A server without the extension, or one that does not start, is diagnosed from all that can be read."""

import asyncio
import json
import sys

import pytest

from inspector.inspection.session import inspect_once
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from inspector.model.settings.target import ServerTarget
from inspector.reports import FORMATS
from tests.checks.causes.helpers import reopened, with_source
from tests.checks.test_inventory import UNDECLARED, offering, tool, undeclared
from tests.servers.scripted import skill_md
from tests.support import finding, rules, run_cli, verify, write_tree

BODY = "# Refunds\n\nFind the order.\nRead [the policy](references/policy.md).\nPay it back.\n"
FILES = {
    "refunds/SKILL.md": skill_md("refunds", BODY),
    "refunds/references/policy.md": b"Thirty days.\n",
    "returns/SKILL.md": skill_md("returns", "# Returns\n\nPrint a label.\n"),
}


def as_resources(server, files):
    texts = {f"skill://{path}": content for path, content in files.items()}
    return offering(server, resources=list(texts), texts=texts)


def behind_a_template(server, files):
    texts = {f"docs://skills/{path}": content for path, content in files.items()}
    return offering(server, resources=[], templates=["docs://skills/{name}/{path*}"], texts=texts)


def as_short_uris(server, files):
    texts = {f"skill://{path.removesuffix('/SKILL.md')}": content for path, content in files.items()}
    return offering(server, resources=list(texts), texts=texts)


def as_prompts(server, files):
    texts = {
        path.removesuffix("/SKILL.md").removesuffix(".md"): "Follow this:\n"
        + text.decode().split("---\n")[-1]
        for path, text in files.items()
    }

    def get(params):
        return {"messages": [{"role": "user", "content": {"type": "text", "text": texts[params["name"]]}}]}

    server.answer("prompts/get", get)
    return offering(server, resources=[], prompts=list(texts))


WAYS = pytest.mark.parametrize("way", [as_resources, behind_a_template, as_short_uris, as_prompts])


def without(path):
    return {each: content for each, content in FILES.items() if each != path}


@pytest.fixture
def source(tmp_path):
    return write_tree(tmp_path / "skills", FILES | {"returns/LICENSE.txt": b"MIT"})


@WAYS
def test_a_healthy_server_has_one_finding(serve, source, tmp_path, way):
    server = way(undeclared(serve({})), FILES)
    result = with_source(server, source)
    for each in (result, reopened(result, tmp_path)):
        assert [found.rule for found in each.findings] == [UNDECLARED] and each.verdict == "incomplete"
        assert sorted(len(skill.files) for skill in each.skills) == [1, 2]
    assert not server.asked("tools/call")


@WAYS
@pytest.mark.parametrize(
    ("files", "words"),
    [
        (without("returns/SKILL.md"), "The skill returns is on disk"),
        (without("refunds/references/policy.md"), "refers to references/policy.md"),
        (FILES | {"refunds/SKILL.md": skill_md("refunds", BODY.replace("Pay", "Send"))}, "differs"),
    ],
)
def test_differences_from_the_source_folder(serve, source, tmp_path, way, files, words):
    result = with_source(way(undeclared(serve({})), files), source)
    assert words in finding(reopened(result, tmp_path), "source-differs").message


def test_the_text_is_checked_without_a_source_folder(serve):
    server = as_resources(undeclared(serve({})), without("refunds/references/policy.md"))
    assert "broken-link" in rules(verify(server.http()))
    assert list(verify(server.http(), only=["returns"]).by_key) == ["skill://returns/SKILL.md"]


def test_what_a_tool_may_serve_is_not_missing(serve, source):
    server = as_prompts(undeclared(serve({})), {"refunds/SKILL.md": FILES["refunds/SKILL.md"]})
    result = with_source(offering(server, tools=[tool("read_skill")]), source)
    (found,) = result.findings
    assert "does not name returns" in found.cause.proof and "never calls a tool" in found.cause.proof


@pytest.mark.parametrize(
    ("title", "description", "parameter", "is_missing"),
    [
        ("refunds", "Pays back.", "order", True),
        ("search", "First read skill://refunds.", "query", True),
        ("read", "Reads a file, such as skill://refunds.", "uri", False),
    ],
)
def test_an_ordinary_tool_hides_no_files(serve, source, title, description, parameter, is_missing):
    own = tool(title, description, **{parameter: {"type": "string"}})
    own["inputSchema"]["required"] = [parameter]
    server = as_short_uris(undeclared(serve({})), without("refunds/references/policy.md"))
    server.tools = []
    server.edit("tools/list", lambda result, _: result.update(tools=[own]))
    assert ("source-differs" in rules(with_source(server, source))) == is_missing


@pytest.mark.parametrize(
    ("paths", "skills"),
    [
        (["billing/refunds", "billing/returns"], ["refunds", "returns"]),
        (["billing", "billing/refunds", "billing/returns"], ["billing"]),
        (["a/guide", "a/notes", "b/guide", "b/notes"], ["a", "b"]),
    ],
)
def test_a_category_is_not_a_skill(serve, paths, skills):
    texts = {f"skill://{path}": b"# Steps\n\nDo it.\n" for path in paths}
    listed = [{"uri": uri, "name": uri.rpartition("/")[2]} for uri in texts]
    server = offering(undeclared(serve({})), texts=texts)
    server.edit("resources/list", lambda result, _: result.update(resources=listed))
    result = verify(server.http())
    assert sorted(each.skill.entry.name for each in result.skills) == skills
    assert f"({', '.join(skills)})" in finding(result, UNDECLARED).cause.proof


def test_a_prompt_that_only_refers_to_a_skill_is_not_its_text(serve, source):
    files = dict.fromkeys(("refunds/SKILL.md", "returns/SKILL.md"), b"Load the skill.")
    result = with_source(as_prompts(undeclared(serve({})), files), source)
    assert not result.skills and [found.rule for found in result.findings] == [UNDECLARED]


@pytest.mark.parametrize("names", [["refunds"], ["refunds", "returns"]])
def test_names_alone_are_compared(serve, source, names):
    server = offering(undeclared(serve({})), tools=[tool("get_skill", name={"enum": names})])
    missing = [each.about for each in with_source(server, source).findings if each.rule == "source-differs"]
    assert missing == ([] if "returns" in names else ["skill://returns/SKILL.md"])


@pytest.mark.parametrize("form", FORMATS)
def test_each_report_shows_prompts(serve, source, form):
    url = as_prompts(undeclared(serve({})), without("refunds/references/policy.md")).http().url
    done = run_cli("verify", url, "--source", source, "--format", form)
    assert done.returncode == 1 and "policy" in done.stdout


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        (".gitmodules", '[submodule "s"]\n\tpath = skills\n', "git submodule update"),
        (".gitignore", "*.md\n", "from .gitignore"),
        (".dockerignore", "**/*.md\n", "from .dockerignore"),
        (".npmignore", "skills/\n", "from .npmignore"),
        ("package.json", '{"files": ["dist"]}', "Add it to `files`"),
        (".dockerignore", "*.md\n", "Resolve the folder"),
        (".gitmodules", "path = skills-old\n", "Resolve the folder"),
        ("package.json", '{"files": ["dist", "./skills"]}', "Resolve the folder"),
    ],
)
def test_what_keeps_a_folder_out_of_the_build(serve, source, tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    found = finding(reopened(with_source(undeclared(serve({})), source), tmp_path), UNDECLARED)
    assert found.message.startswith("The source folder has skills") and words in found.fix


@pytest.mark.parametrize(
    ("error", "cause"), [("Cannot load skills", "invalid-skill-stops-server"), ("No key", None)]
)
def test_the_folder_is_evidence_when_the_server_fails(source, error, cause):
    (source / "returns/SKILL.md").write_text("# Returns\n")
    target = ServerTarget("s", command=(sys.executable, "-c", f"raise ValueError({error!r})"))
    result = asyncio.run(inspect_once(target, Depth.FULL, Policy(), source_folder=source))
    found = finding(result, "connection-failed").cause
    assert (found and found.name) == cause and result.verdict == "incomplete"
    assert "returns/SKILL.md: SKILL.md has no" in finding(result, "connection-failed").evidence


@pytest.mark.parametrize(
    ("script", "other", "cause", "words"),
    [
        ("app/dist/main.py", "app/src/main.py", "not-built", "npm run build"),
        ("app/dist/main.py", "app/dist/src/main.py", "script-path-wrong", "in the command"),
        ("app/dist/main.py", "app/build/main.py", "script-path-wrong", "in the command"),
        ("ap/dist/main.py", "app/src/other.py", "script-path-wrong", "absolute path"),
    ],
)
def test_a_missing_script(tmp_path, script, other, cause, words):
    write_tree(tmp_path, {"app/package.json": json.dumps({"scripts": {"build": "x"}}).encode(), other: b""})
    result = verify(ServerTarget("s", command=(sys.executable, script), cwd=tmp_path))
    found = finding(reopened(result, tmp_path), "connection-failed")
    assert found.cause.name == cause and words in found.fix


@pytest.mark.parametrize(
    ("written", "listed", "expected"),
    [
        ("|\n  Pays back.", "|", [("parsed-line-by-line", True)]),
        ("Pays\n  back.", "Pays", [("parsed-line-by-line", False)]),
        ("Caf\xe9 bills.", "Caf\xc3\xa9 bills.", [("wrong-codec", True)]),
        ("Pays back.\n  Use it often.", "Pays back.", []),
        ("|\n  Pays\n  back.", "Pays back.", []),
        ("Pays back.", "The refunds skill", []),
    ],
)
def test_a_description_is_reported_only_if_it_was_misread(serve, written, listed, expected):
    texts = {"skill://refunds": f"---\nname: refunds\ndescription: {written}\n---\n# Refunds\n".encode()}
    server = offering(undeclared(serve({})), texts=texts)
    resources = [{"uri": "skill://refunds", "name": "refunds", "description": listed}]
    server.edit("resources/list", lambda result, _: result.update(resources=resources))
    found = [each.cause for each in verify(server.http()).findings if each.rule == "description-misread"]
    assert [(each.name, each.proven) for each in found] == expected
