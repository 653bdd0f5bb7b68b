"""One mistake is one finding, and the fix that is printed removes it."""

import json
import re

import pytest
import yaml

from inspector.model.settings.target import PathTarget
from inspector.reports.document import verification
from inspector.reports.formats import text
from tests.servers.scripted import Http, RpcError, skill_md
from tests.support import arguments, finding, run_cli, verify, write_tree

MAIN, NOTES = "greet/SKILL.md", "greet/ref/notes.md"
NESTED_NAME = "metadata:\n  name: Greeter Pro\n"


@pytest.fixture
def server(serve):
    return serve({MAIN: skill_md("greet"), NOTES: b"one\n"})


def problems(result):
    return [each for each in result.findings if each.severity != "note"]


def only_problem(result):
    (found,) = problems(result)
    return found


# Parsers, as servers write them.


def split_lines(clean=str.strip, keep=lambda key, value: True):
    def parse(source):
        pairs = ((key.strip(), clean(value)) for key, colon, value in partitioned(source) if colon)
        return {key: value for key, value in pairs if keep(key, value)}

    return parse


def partitioned(source):
    return (line.partition(":") for line in source.splitlines())


RAW_LINES = split_lines()
UNQUOTED_LINES = split_lines(lambda value: value.strip().strip("\"'"))
TWO_FIELDS = split_lines(keep=lambda key, value: key in ("name", "description"))


def trimming(source):
    return {key: value.strip() for key, value in yaml.safe_load(source).items()}


def all_strings(source):
    return yaml.load(source, yaml.BaseLoader)


def parse_with(server, parser):
    """List the frontmatter as `parser` reads it, also after the file is edited."""
    server.frontmatter.clear()
    if parser:
        server.frontmatter["greet"] = parser(server.files[MAIN].decode().split("---\n")[1])


def with_printed_lines(content, fix):
    """Replace each field of the file for which the fix prints a line."""
    lines = re.findall(r"`([\w-]+): ([^`]+)`", fix)
    assert lines, fix
    source = content.decode()
    for key, value in lines:
        old = re.search(rf"^( *){key}:.*\n(\1 +.*\n)*", source, re.MULTILINE)
        source = source.replace(old[0], f"{old[1]}{key}: {value}\n")
    return source.encode()


@pytest.mark.parametrize(
    ("parser", "fields", "rule"),
    [
        (RAW_LINES, {"description": "|\n  Greets people.\n  Use it daily."}, "frontmatter-mismatch"),
        (RAW_LINES, {"description": "|-\n  Greets people."}, "frontmatter-mismatch"),
        (RAW_LINES, {"description": '"Greets people."', "extra": "license: 'MIT'\n"}, "frontmatter-mismatch"),
        (UNQUOTED_LINES, {"description": ">-\n  Greets\n  people."}, "frontmatter-mismatch"),
        (UNQUOTED_LINES, {"description": "Greets\n  people."}, "frontmatter-mismatch"),
        (trimming, {"description": "|\n  Greets people.\n  Use when: asked."}, "frontmatter-mismatch"),
        (yaml.safe_load, {"extra": "metadata:\n  country: NO\n  beta: yes\n"}, "frontmatter-mismatch"),
        (all_strings, {"extra": "version: 1.10\n"}, "frontmatter-mismatch"),
        (None, {"extra": "metadata:\n  country: NO\n"}, "yaml-versions-disagree"),
        (None, {"description": "Explains C #pragma lines"}, "description-cut"),
        (None, {"extra": "allowed-tools:\n  - Read\n  - Bash(git:*)\n"}, "allowed-tools-not-string"),
        (UNQUOTED_LINES, {"description": "Use when: asked"}, "frontmatter-invalid"),
        (UNQUOTED_LINES, {"description": "[beta] Greets people"}, "frontmatter-invalid"),
        (None, {"name": "Greet People"}, "name-invalid"),
        (None, {"name": "greeter"}, "name-mismatch"),
    ],
)
def test_the_printed_frontmatter_removes_the_finding(server, parser, fields, rule):
    server.files[MAIN] = skill_md(**{"name": "greet", **fields})
    parse_with(server, parser)
    found = only_problem(verify(server.http()))
    assert found.rule == rule
    server.files[MAIN] = with_printed_lines(server.files[MAIN], found.fix)
    parse_with(server, parser)
    assert problems(verify(server.http())) == []


@pytest.mark.parametrize(
    ("broken", "words", "edit"),
    [
        ('---\nname: greet\ndescription: "Say "hi" now"\n---\n', "Escape the quotes", None),
        ('---\nname: greet\ndescription: "Reads C:\\Users"\n---\n', "Escape the quotes", None),
        ("---\nname: greet\ndescription: d\nmetadata:\n\ta: b\n---\n", "spaces, not tabs", ("\t", "  ")),
        ("---\nname: greet\ndescription: d\n# Title\n", "after the last field", ("# T", "---\n# T")),
        ("\n---\nname: greet\ndescription: d\n---\n", "before the first", ("\n---\nn", "---\nn")),
        ("---\nname: greet\ndescription: d\ncompatibility: [a]\n---\n", "one string", ("[a]", '"a"')),
        ("---\nname: greet\ndescription: d\nmetadata:\n---\n", "leave it out", ("metadata:\n", "")),
    ],
)
def test_the_fix_for_a_file_names_what_is_still_to_do(tmp_path, broken, words, edit):
    folder = PathTarget("skills", write_tree(tmp_path, {MAIN: broken.encode()}))
    fix = only_problem(verify(folder)).fix
    assert words in fix
    fixed = broken.replace(*edit).encode() if edit else with_printed_lines(broken.encode(), fix)
    write_tree(tmp_path, {MAIN: fixed})
    assert problems(verify(folder)) == []


def test_no_line_is_printed_that_the_parser_would_misread_too(server):
    server.files[MAIN] = skill_md("greet", description="|\n  Use when: asked")
    parse_with(server, RAW_LINES)
    fix = only_problem(verify(server.http())).fix
    assert "`description" not in fix and "no quotes or colon" in fix


# Mistakes in the shape of JSON.


def in_result(method):
    return lambda server, change: server.edit(method, lambda result, _: change(result))


def in_entries(server, change):
    server.edit_entries(change)


def in_listed_entries(server, change):
    server.edit("skills/list", lambda result, _: [change(entry) for entry in result["skills"]])


def in_rows(server, change):
    server.edit_entries(lambda entry: [change(row) for row in entry["resources"]])


def renaming(old, new):
    return lambda value: value.update({new: value.pop(old)}) if old in value else None


def unwrapping(key):
    return lambda value: value.update(value.pop(key))


def wrapping(key, fields):
    return lambda value: value.update({key: {field: value.pop(field) for field in fields}})


def converting(key, convert):
    return lambda value: value.update({key: convert(value[key])})


def printed_change(fix):
    """Return the change that a fix asks for."""
    if found := re.fullmatch(r"Rename `(\w+)` to `(\w+)`\.", fix):
        return renaming(*found.groups())
    if found := re.fullmatch(r"Wrap them: `(.*)`\.", fix):
        ((key, fields),) = json.loads(found[1].replace("…", "0")).items()
        return wrapping(key, fields)
    if found := re.fullmatch(r"Move the fields out of `(\w+)`\.", fix):
        return unwrapping(found[1])
    if found := re.match(r"Leave out `(\w+)`", fix):
        return lambda value: value.pop(found[1])
    if found := re.match(r"Send `(\w+)` as a JSON value", fix):
        return converting(found[1], json.loads)
    found = re.fullmatch(r'Put it in an array: `\{"(\w+)": \[.*', fix)
    assert found, fix
    return converting(found[1], lambda item: [item])


@pytest.mark.parametrize(
    ("place", "mistake", "cause"),
    [
        (in_result("skills/get"), unwrapping("skill"), "wrapper-missing"),
        (in_entries, unwrapping("frontmatter"), "wrapper-missing"),
        (in_listed_entries, wrapping("skill", ("uri", "frontmatter", "resources")), "wrapper-extra"),
        (in_result("skills/list"), wrapping("data", ["skills"]), "wrapper-extra"),
        (in_result("skills/list"), renaming("skills", "items"), "field-misnamed"),
        (in_result("skills/list"), renaming("ttlMs", "TtlMs"), "field-misnamed"),
        (in_result("resources/read"), renaming("contents", "content"), "field-misnamed"),
        (in_entries, renaming("resources", "files"), "field-misnamed"),
        (in_rows, renaming("uri", "path"), "field-misnamed"),
        (in_rows, renaming("digest", "sha256"), "field-misnamed"),
        (in_rows, converting("size", str), "json-in-a-string"),
        (in_entries, converting("frontmatter", json.dumps), "json-in-a-string"),
        (in_result("resources/read"), converting("contents", lambda items: items[0]), "array-missing"),
        (in_result("skills/list"), lambda result: result.update(nextCursor=None), None),
    ],
)
def test_the_printed_shape_removes_the_finding(serve, place, mistake, cause):
    server = serve({MAIN: skill_md("greet")})
    place(server, mistake)
    found = only_problem(verify(server.http()))
    assert (found.cause and found.cause.name) == cause
    assert ("null" in found.fix) == (cause is None)
    place(server, printed_change(found.fix))
    assert problems(verify(server.http())) == []


@pytest.mark.parametrize(
    "wrong",
    [
        "ref/notes.md",
        "file:///greet/ref/notes.md",
        "skill://greet/./ref/notes.md",
        "skill://greet//ref/notes.md",
    ],
)
def test_the_printed_uri_removes_the_finding(server, wrong):
    server.edit_entries(lambda entry: entry["resources"][1].update(uri=wrong))
    (uri,) = re.findall("`(.*?)`", only_problem(verify(server.http())).fix)
    server.edit_entries(lambda entry: entry["resources"][1].update(uri=uri))
    assert problems(verify(server.http())) == []


@pytest.mark.parametrize(("file", "link"), [(MAIN, "notes.md"), ("greet/ref/more.md", "Notes.md")])
def test_the_printed_link_removes_the_finding(server, file, link):
    server.files[file] = skill_md("greet", f"[notes]({link})\n")
    (path,) = re.findall("Did you mean `(.*?)`", only_problem(verify(server.http())).message)
    server.files[file] = skill_md("greet", f"[notes]({path})\n")
    assert problems(verify(server.http())) == []


def test_an_empty_cursor_is_to_be_left_out_not_accepted(server):
    server.edit("skills/list", lambda result, _: result.update(nextCursor=""))
    assert finding(verify(server.http()), "listing-failed").fix.startswith("Leave `nextCursor` out")


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (Http(401, headers={"WWW-Authenticate": "Basic"}), "Pass them"),
        (Http(302, headers={"Location": "/login"}), "pass the gateway's service token"),
    ],
)
def test_credentials_that_were_sent_are_not_asked_for(server, response, advice):
    server.on_http = lambda request, message: response
    assert advice in verify(server.http()).findings[0].fix
    found = verify(server.http(headers={"Authorization": "Basic dXNlcjpwYXNzd29yZA=="})).findings[0]
    assert found.cause and advice not in found.fix


def test_each_place_shows_its_own_fix_in_the_terminal(tmp_path):
    files = {f"{name}/SKILL.md": skill_md(name, description=f"Use: {name}") for name in "ab"}
    report = text.render(verification(verify(PathTarget("skills", write_tree(tmp_path, files)))))
    assert '`description: "Use: a"`' in report and '`description: "Use: b"`' in report


# One mistake, one finding.


def nested_name(parser):
    def prepare(server):
        server.files[MAIN] = skill_md("greet", extra=NESTED_NAME)
        parse_with(server, parser)

    return prepare


def serving(content):
    return lambda server: server.served.update({MAIN: content})


def with_row(position, **fields):
    return lambda server: server.edit_entries(lambda entry: entry["resources"][position].update(fields))


def unparsable(server):
    server.files[MAIN] = skill_md("greet", description="Use when: asked")
    server.edit("resources/list", lambda result, _: result.update(resources=[]))


def stale_listing(server):
    old = server.entry("greet")
    server.files[MAIN] = skill_md("greet", description="Does another thing.")
    server.edit("skills/list", lambda result, _: result.update(skills=[old]))


@pytest.mark.parametrize(
    ("mistake", "lead", "consequences"),
    [
        (nested_name(RAW_LINES), "frontmatter-mismatch", {"frontmatter-mismatch", "name-mismatch"}),
        (nested_name(TWO_FIELDS), "frontmatter-mismatch", {"frontmatter-mismatch", "name-mismatch"}),
        (serving(b"# Title\n"), "digest-mismatch", {"frontmatter-invalid"}),
        (serving(skill_md("other", "Other text\n", "Other.")), "digest-mismatch", {"frontmatter-mismatch"}),
        (stale_listing, "digest-mismatch", {"frontmatter-mismatch", "get-differs"}),
        (unparsable, "frontmatter-invalid", {"entry-malformed"}),
        (with_row(1, digest="5bbf5a52328e7439ae6e719dfe712200"), "digest-mismatch", {"digest-malformed"}),
        (
            with_row(1, uri="skill://greet/ref\\notes.md"),
            "file-uri-invalid",
            {"file-unreadable", "file-unlisted"},
        ),
        (with_row(1, uri=None), "entry-malformed", {"file-unlisted"}),
        (with_row(1, digest="TODO"), "digest-malformed", {"digest-mismatch"}),
        (
            with_row(1, uri="skill://greet/REF/notes.md"),
            "file-unreadable",
            {"file-unlisted", "paths-collide"},
        ),
        (serving(b"<!DOCTYPE html><title>Sign in</title>"), "digest-mismatch", {"frontmatter-invalid"}),
        (with_row(0, uri="SKILL.md"), "file-outside-skill", {"file-unreadable", "skill-file-unlisted"}),
        (
            lambda server: server.edit_entries(lambda entry: entry.update(uri="skill://greet/skill.md")),
            "skill-uri-invalid",
            {"skill-file-unlisted", "get-failed"},
        ),
    ],
)
def test_one_mistake_is_one_finding(server, mistake, lead, consequences):
    mistake(server)
    result = verify(server.http())
    found = only_problem(result)
    assert (found.rule, {each.rule for each in found.consequences}) == (lead, consequences)
    assert all(rule in found.message for rule in consequences)
    assert (result.verdict, result.skills[0].status) == ("failed", "failed")
    row = verification(result)["findings"][0]
    assert {each["rule"] for each in row["consequences"]} == consequences


@pytest.mark.parametrize("wrong", [str.lower, lambda uri: uri.removesuffix("/SKILL.md")])
def test_a_wrong_uri_in_every_entry_is_one_finding_for_each(server, wrong):
    server.files["other/SKILL.md"] = skill_md("other")
    server.edit_entries(lambda entry: entry.update(uri=wrong(entry["uri"])))
    found = problems(verify(server.http()))
    assert [each.rule for each in found] == ["skill-uri-invalid"] * 2
    assert "get-failed" in found[0].message and "`skill://greet/SKILL.md`" in found[0].fix


def test_a_serialiser_that_writes_snake_case_is_one_finding(server, tmp_path):
    for method in ("skills/list", "skills/get", "resources/read"):
        in_result(method)(server, renaming("ttlMs", "ttl_ms"))
        in_result(method)(server, renaming("resultType", "result_type"))
    found = only_problem(verify(server.http()))
    assert (found.cause.name, len(found.consequences)) == ("snake-case-keys", 5)
    words = ("verify", "--baseline", tmp_path / "baseline.json", *arguments(server.http()))
    run_cli(*words, "--update-baseline", "--ignore", "cache-hints-missing")
    assert run_cli(*words).returncode == 1
    run_cli(*words, "--update-baseline")
    assert run_cli(*words).returncode == 0


@pytest.mark.parametrize(
    ("served", "cause"), [(b"<!DOCTYPE html><p>404", "web-page"), (b"File not found", "frontmatter-removed")]
)
def test_a_short_reply_is_not_a_long_file_without_its_frontmatter(server, served, cause):
    serving(served)(server)
    assert finding(verify(server.http()), "digest-mismatch").cause.name == cause
    server.files[MAIN] = skill_md("greet", "Text.\n" * 100)
    found = finding(verify(server.http()), "digest-mismatch").cause
    assert found is None or found.name == "web-page"


def test_a_dot_segment_is_not_a_hidden_file(server):
    with_row(1, uri="skill://greet/./ref/notes.md")(server)
    assert [file.cause for file in verify(server.http()).skills[0].files if file.cause] == []


def test_the_cause_names_the_nested_field_that_replaced_another(server):
    nested_name(TWO_FIELDS)(server)
    assert "`metadata.name`" in only_problem(verify(server.http())).cause.proof


def test_separate_mistakes_stay_separate(server):
    server.files[MAIN] = skill_md("greeter", description="|\n  Greets.")
    server.files["greet/other.md"] = b"x"
    parse_with(server, RAW_LINES)
    server.edit_entries(lambda entry: entry["resources"][1].update(uri="skill://elsewhere/a.md"))
    server.answer("resources/read", lambda params: RpcError(-32602) if "other" in params["uri"] else None)
    assert sorted(each.rule for each in problems(verify(server.http()))) == [
        *("file-outside-skill", "file-unlisted", "file-unreadable", "frontmatter-mismatch", "name-mismatch")
    ]


def test_ignoring_the_lead_shows_what_was_folded(server):
    nested_name(RAW_LINES)(server)
    result = verify(server.http(), ignore=frozenset({"frontmatter-mismatch"}))
    found = only_problem(result)
    assert (result.verdict, found.rule, found.fix) == (
        "failed",
        "name-mismatch",
        "List the `name` that SKILL.md has.",
    )


def test_a_baseline_has_each_folded_finding_and_a_known_lead_hides_no_new_one(server, tmp_path):
    nested_name(RAW_LINES)(server)
    path = tmp_path / "baseline.json"
    words = ("verify", "--baseline", path, "--format", "json", *arguments(server.http()))
    assert run_cli(*words, "--update-baseline", "--ignore", "name-mismatch").returncode == 0
    ran = run_cli(*words)
    errors = [each for each in json.loads(ran.stdout)["findings"] if each["severity"] == "error"]
    assert ran.returncode == 1
    assert [(each["rule"], each["known"]) for each in errors] == [
        ("name-mismatch", False),
        ("frontmatter-mismatch", True),
    ]
    run_cli(*words, "--update-baseline")
    ran = run_cli(*words)
    assert (ran.returncode, json.loads(ran.stdout)["baseline"]["fixed"]) == (0, [])
