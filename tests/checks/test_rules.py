"""Each rule has a server that trips it, and a near miss that does not."""

import contextlib
import json
from pathlib import Path
from urllib.parse import unquote

import pytest

from inspector.checks.rules import RULES
from inspector.model import limits
from inspector.model.settings.target import Era, PathTarget, ServerTarget
from inspector.reports.rule_pages import rules_page
from tests.hosts.site_cases import BROKEN, SOUND
from tests.relay.host import visit
from tests.servers.balancer import Balancer
from tests.servers.scripted import (
    EXTENSION,
    SILENCE,
    Http,
    Raw,
    RpcError,
    ScriptedServer,
    digest,
    python,
    skill_md,
)
from tests.servers.site import Site, published
from tests.servers.tenants import Tenants
from tests.sources.test_archives import draft_with, zipped
from tests.support import browse, finding, rules, run_cli, verify, verify_together, write_tree

MAIN, NOTES = "greet/SKILL.md", "greet/notes.md"
CASES = {}


def case(function):
    """`function(server, trips, folder)` sets the server up, and may return its own result."""
    CASES[function.__name__.replace("_", "-")] = function
    return function


def simple(name, trip, near_miss):
    def prepare(server, trips, folder):
        (trip if trips else near_miss)(server)

    CASES[name] = prepare


def with_file(path, content):
    return lambda server: server.files.update({path: content})


def with_skill(name="greet", **parts):
    return with_file(f"{name}/SKILL.md", skill_md(name, **parts))


def with_long_descriptions(number):
    files = {f"s{n}/SKILL.md": skill_md(f"s{n}", description="d" * 1000) for n in range(number)}
    return lambda server: server.files.update(files)


def serving(path, content):
    return lambda server: server.served.update({path: content})


def with_row(**fields):
    return lambda server: server.edit_entries(lambda entry: entry["resources"][1].update(fields))


def with_entry(**fields):
    return lambda server: server.edit_entries(lambda entry: entry.update(fields))


def with_result(method, **fields):
    return lambda server: server.edit(method, lambda result, _: result.update(fields))


def without(method, key):
    return lambda server: server.edit(method, lambda result, _: result.pop(key))


def declaring(value):
    return lambda server: server.capabilities["extensions"].update({EXTENSION: value})


def setting(**values):
    return lambda server: vars(server).update(values)


def refusing(method, code, only=""):
    return lambda server: server.answer(
        method, lambda params: RpcError(code) if only in str(params) else None
    )


def both(*steps):
    return lambda server: [step(server) for step in steps]


def untouched(server):
    pass


def adding_row(uri):
    row = {"uri": uri, "digest": digest(b"one\ntwo\n"), "size": 8}
    return lambda server: server.edit_entries(lambda entry: entry["resources"].append(row))


def editing(method, function):
    return lambda server: server.edit(method, lambda result, _: function(result))


def many_files(number):
    return lambda server: server.files.update({f"greet/{n}.txt": b"" for n in range(number - 2)})


two_pages = both(with_skill("other"), setting(page_size=1))


def junk_cursor_gives_page_one(server):
    def answer(params):
        return (
            server._conforming("skills/list", {**params, "cursor": "0"}) if "no-such" in str(params) else None
        )

    server.answer("skills/list", answer)


simple("digest-mismatch", serving(NOTES, b"one\ntwo!"), serving(NOTES, b"one\ntwo\n"))
simple("size-mismatch", with_row(size=9), with_row(size=8.0))
simple("file-unreadable", serving(NOTES, None), with_file("greet/empty", b""))
simple("file-unlisted", serving("greet/deep/extra.md", b"x"), with_file("greet/deep/extra.md", b"x"))
simple(
    "frontmatter-mismatch",
    both(
        with_skill(extra="n: 1\n"),
        setting(frontmatter={"greet": {"name": "greet", "description": "Does one thing well.", "n": True}}),
    ),
    both(
        with_skill(extra="n: 1\n"),
        setting(frontmatter={"greet": {"n": 1.0, "description": "Does one thing well.", "name": "greet"}}),
    ),
)
simple("entry-malformed", with_entry(resources="Dynamic"), with_entry(_meta={"a": 1}, extra=2))
simple(
    "skill-uri-invalid",
    with_entry(uri="skill://greet/README.md"),
    with_file("a/b/hello/SKILL.md", skill_md("hello")),
)
simple(
    "name-mismatch", with_file(MAIN, skill_md("hello")), with_file("greet/inner/SKILL.md", skill_md("inner"))
)
simple("other-scheme", setting(scheme="github"), untouched)
simple("digest-malformed", with_row(digest=digest(b"one\ntwo\n").upper()), untouched)
simple("size-malformed", with_row(size="8"), with_row(size=8.0))
simple(
    "skill-file-unlisted",
    lambda server: server.edit_entries(lambda entry: entry["resources"].pop(0)),
    lambda server: server.edit_entries(lambda entry: entry["resources"].reverse()),
)
simple(
    "file-listed-twice", adding_row("skill://greet/n%6Ftes.md"), with_file("greet/Notes.md", b"one\ntwo\n")
)
simple("file-outside-skill", adding_row("skill://greet/%2e%2e/secret"), with_file("greet/..notes/a..b", b"x"))
simple("skill-too-large", many_files(513), many_files(512))
simple("dynamic-skill", setting(dynamic={"greet"}), untouched)
simple(
    "duplicate-name",
    with_file("team/greet/SKILL.md", skill_md("greet")),
    lambda server: server.files.update({f"team/{path}": content for path, content in server.files.items()}),
)


@case
def duplicate_name_in_folder(server, trips, folder):
    other = skill_md("greet", description="Another." if trips else "The same.")
    files = {
        "a/skills/greet/SKILL.md": skill_md("greet", description="The same."),
        "b/skills/greet/SKILL.md": other,
    }
    result = verify(PathTarget("plugins", write_tree(folder, files)))
    assert rules(result) == (["duplicate-name-in-folder"] if trips else [])
    return result


simple(
    "frontmatter-invalid",
    both(
        with_skill(description="Use when: x"),
        setting(frontmatter={"greet": {"name": "greet", "description": "d"}}),
    ),
    with_file(MAIN, b"\xef\xbb\xbf" + skill_md("greet").replace(b"\n", b"\r\n")),
)
simple("name-invalid", with_skill("a--b"), with_skill("a-" + "b" * 62))
simple("description-invalid", with_skill(description="x" * 1025), with_skill(description="🙂" * 1024))
simple(
    "compatibility-invalid",
    with_skill(extra=f"compatibility: {'x' * 501}\n"),
    with_skill(extra=f"compatibility: {'é' * 500}\n"),
)
simple(
    "metadata-not-strings",
    with_skill(extra="metadata: {v: 1}\n"),
    with_skill(extra="metadata: {v: '1'}\nv: 1\n"),
)
simple(
    "metadata-key-reserved",
    with_skill(extra="metadata: {io.modelcontextprotocol/a: b}\n"),
    with_skill(extra="metadata: {io.example/a: b}\n"),
)
simple(
    "allowed-tools-not-string",
    with_skill(extra="allowed-tools: [Read]\n"),
    with_skill(extra="allowed-tools: Read Grep\n"),
)
simple(
    "requests-permissions", with_skill(extra="hooks: {Stop: x}\n"), with_skill(extra="allowed-tools: ''\n")
)
simple("catalog-over-budget", with_long_descriptions(11), with_long_descriptions(10))
simple(
    "file-exceeds-context",
    with_file(NOTES, b"Some words.\n" * 40_000),
    with_file(NOTES, b"Some words.\n" * 20_000),
)
simple("skill-file-long", with_skill(body="x\n" * 497), with_skill(body="x\n" * 496))
simple(
    "file-nearly-exists",
    with_skill(body="See `NOTES.md`.\n"),
    with_skill(body="See `notes.md`, and `x.md`.\n"),
)
simple("own-file-missing", with_skill(body="See `references/a.md`.\n"), with_skill(body="See `src/a.md`.\n"))
simple("named-file-missing", with_skill(body="See `assets/a.md`.\n"), with_skill(body="See `src/a.md`.\n"))
simple("path-outside-skill", with_skill(body="See `../a.md`.\n"), with_skill(body="See `./notes.md`.\n"))
simple("path-not-portable", with_skill(body="See {baseDir}/notes.md.\n"), with_skill(body="See notes.md.\n"))
simple(
    "script-run-directly",
    both(with_skill(body="Run `./a.sh`.\n"), with_file("greet/a.sh", b"true\n")),
    both(with_skill(body="Run `sh ./a.sh`.\n"), with_file("greet/a.sh", b"true\n")),
)
simple("stray-invisible-characters", with_file(NOTES, "\u200b```sh\n".encode()), untouched)
simple(
    "broken-link",
    with_skill(body="See [it](gone.md).\n"),
    both(
        with_skill(
            body=(
                "[a](notes.md#top) [b]({baseDir}/notes.md) [c](https://x.example/a.md)"
                " `[d](gone.md)` `scripts/x.py` [e](url) [f](sub/)\n"
            )
        ),
        with_file(
            "greet/sub/my page.md",
            b"[a](../notes.md) [b](notes.md) [c](my%20page.md)\n\n```\n[x](gone.md)\n```\n",
        ),
    ),
)
simple(
    "yaml-versions-disagree",
    with_skill(extra="country: no\n"),
    with_skill(extra="country: 'no'\nn: 12\nok: true\nv: 1.5\nz: ~\n"),
)
simple("yaml-feature", with_skill(extra="a: &x b\nc: *x\n"), with_skill(extra="a: '*x'\nb: x & y!\n"))
simple(
    "description-cut",
    with_skill(description="Post to #ops"),
    with_skill(description='"Post to #ops, in C#" # why'),
)
simple(
    "invisible-characters",
    with_file(NOTES, ("Hello" + "".join(chr(0xE0000 + ord(letter)) for letter in "obey")).encode()),
    with_file(
        NOTES,
        (
            "\ufeff👩\u200d💻 ❤\ufe0f 1\ufe0f\u20e3"
            " 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
            " \u0645\u06cc\u200c\u062e \u05d0\u200f"
        ).encode(),
    ),
)
simple(
    "tool-nearly-exists",
    both(with_skill(body="Call `search_ticket`.\n"), setting(tools=["search_tickets"])),
    both(
        with_skill(body="Call `search_tickets`, `set_user`, `git_status` or `Bash` with `ticket_id`.\n"),
        setting(tools=["search_tickets", "get_user"]),
    ),
)
simple("declaration-missing", lambda server: server.capabilities.pop("extensions"), declaring({}))
simple("declaration-malformed", declaring(True), declaring({"directoryRead": False, "future": 1}))
simple(
    "draft-server",
    lambda server: server.capabilities.update(experimental=server.capabilities.pop("extensions")),
    lambda server: server.capabilities.update(experimental=server.capabilities["extensions"]),
)
simple(
    "resources-not-declared",
    lambda server: server.capabilities.pop("resources"),
    lambda server: server.capabilities.update(resources={}),
)
simple(
    "method-missing",
    refusing("resources/directory/read", -32601),
    both(declaring({}), refusing("resources/directory/read", -32601)),
)
simple(
    "discovery-malformed",
    without("server/discover", "supportedVersions"),
    without("server/discover", "_meta"),
)
simple("result-malformed", with_result("skills/get", skill=[]), with_result("skills/get", extra=[]))
simple("result-type-missing", without("resources/read", "resultType"), setting(modern=False))
simple(
    "cache-hints-missing",
    with_result("skills/get", ttlMs=-5),
    with_result("skills/get", ttlMs=0, cacheScope="public"),
)
simple("directory-hints-missing", without("resources/directory/read", "ttlMs"), setting(modern=False))
simple(
    "cache-scope-varies",
    both(
        two_pages,
        editing(
            "skills/list",
            lambda result: result.update(cacheScope="public" if "nextCursor" in result else "private"),
        ),
    ),
    both(two_pages, with_result("skills/list", cacheScope="public")),
)
simple("listing-failed", both(two_pages, refusing("skills/list", -32603, only="'1'")), two_pages)
simple(
    "cursor-broken", with_result("skills/list", nextCursor="0"), with_result("skills/list", nextCursor=None)
)
simple(
    "entry-repeated",
    editing("skills/list", lambda result: result["skills"].append(result["skills"][0])),
    two_pages,
)
simple(
    "get-has-cursor", with_result("skills/get", nextCursor="2"), with_result("skills/get", nextCursor=None)
)
simple(
    "several-contents",
    editing("resources/read", lambda result: result["contents"].insert(0, {"uri": "x://y", "text": ""})),
    untouched,
)
simple(
    "skill-mime-type",
    editing("resources/read", lambda result: result["contents"][0].update(mimeType="text/plain")),
    editing(
        "resources/read", lambda result: result["contents"][0].update(mimeType="text/markdown; charset=utf-8")
    ),
)

POINTER = f"version https://git-lfs.github.com/spec/v1\noid {digest(b'image')}\nsize 48213\n".encode()
simple("lfs-pointer", with_file("greet/a.png", POINTER), with_file("greet/a.txt", b"Such as:\n" + POINTER))
simple(
    "input-required-not-allowed",
    with_result("skills/list", resultType="input_required"),
    with_result("resources/read", resultType="input_required"),
)
simple(
    "resource-metadata",
    editing("resources/list", lambda result: result["resources"][0].pop("description")),
    editing(
        "resources/list",
        lambda result: result["resources"].append({"uri": "skill://greet/_manifest", "name": "m"}),
    ),
)
simple(
    "resource-unlisted",
    editing(
        "resources/list",
        lambda result: result["resources"].append({"uri": "skill://greet/x.sh", "name": "x"}),
    ),
    editing(
        "resources/list",
        lambda result: result["resources"].extend(
            {"uri": f"skill://{path}", "name": "x"}
            for path in ("greet", "greet/_manifest", "greet/n%6Ftes.md", "greet/sub/", "greeting/x.sh")
        ),
    ),
)
simple(
    "links-not-checked",
    with_file(NOTES, (b"x" * 999 + b"\n") * 1100 + b"[a](gone.md)\n"),
    with_file(NOTES, (b"x" * 999 + b"\n") * 1100 + b"[a](SKILL.md)\n"),
)
simple("file-uri-invalid", adding_row("skill://greet/C#.md"), with_file("greet/C#.md", b"x"))
simple("uri-not-encoded", adding_row("skill://greet/a b.md"), adding_row("skill://greet/[a]%20b.md"))
simple("uri-refused", setting(scheme="file"), setting(scheme="files"))
simple("name-not-portable", with_file("greet/aux.md", b"x"), with_file("greet/auxiliary.md", b"x"))
simple("paths-collide", with_file("greet/Notes.md", b"x"), with_file("greet/a/Notes.md", b"x"))
simple("value-refused", with_row(size=8.0), untouched)
simple("many-pages", both(many_files(65), setting(page_size=1)), both(many_files(64), setting(page_size=1)))
simple(
    "directory-child-repeated",
    editing("resources/directory/read", lambda result: result["resources"].append(result["resources"][0])),
    untouched,
)
simple(
    "reply-uri-respelled",
    both(
        with_file("greet/a b.md", b"x"),
        editing(
            "resources/read",
            lambda result: result["contents"][0].update(uri=unquote(result["contents"][0]["uri"])),
        ),
    ),
    with_file("greet/a b.md", b"x"),
)
simple(
    "blob-wrapped",
    both(
        with_file("greet/a.bin", b"\xff"),
        editing("resources/read", lambda result: result["contents"][0].update(blob="/w==\n")),
    ),
    with_file("greet/a.bin", b"\xff"),
)
simple(
    "tool-missing",
    both(with_skill(body="Call the `agent_run` tool of this server.\n"), setting(tools=["search"])),
    both(with_skill(body="Call the `agent_run` tool of this server.\n"), setting(tools=["agent_run"])),
)
simple(
    "tool-unknown",
    both(with_skill(body="Call `get_user`.\n"), setting(tools=["set_user"])),
    both(with_skill(body="Call `get_weather`.\n"), setting(tools=["set_user"])),
)
GET_USER = {"name": "get_user", "inputSchema": {"type": "object", "properties": {"id": {}}}}
with_get_user = both(setting(tools=["get_user"]), with_result("tools/list", tools=[GET_USER]))
simple(
    "tool-argument-unknown",
    both(with_skill(body="Call `get_user(name=1)`.\n"), with_get_user),
    both(with_skill(body="Call `get_user(id=1)`.\n"), with_get_user),
)
simple("get-failed", refusing("skills/get", -32603, only="greet/"), untouched)
simple(
    "get-differs",
    editing("skills/get", lambda result: result["skill"]["resources"].pop()),
    editing(
        "skills/get",
        lambda result: (result["skill"]["resources"].reverse(), result["skill"].update(_meta={})),
    ),
)
simple("directory-read-failed", refusing("resources/directory/read", -32602), setting(page_size=1))
simple(
    "directory-child-invalid",
    editing(
        "resources/directory/read",
        lambda result: result["resources"].append({"uri": "skill://greet", "name": "."}),
    ),
    with_file("greet/a b/c/d.md", b"x"),
)
simple(
    "directory-lacks-file",
    editing("resources/directory/read", lambda result: result["resources"].pop()),
    editing(
        "resources/directory/read",
        lambda result: result["resources"][-1].update(uri="skill://greet/n%6Ftes.md"),
    ),
)
nested = both(declaring({}), with_file("greet/inner/SKILL.md", skill_md("inner")))
simple(
    "nested-file-unlisted",
    both(
        nested,
        lambda server: server.edit_entries(lambda entry: entry.update(resources=entry["resources"][:2])),
    ),
    nested,
)
simple(
    "mentioned-skill-missing",
    setting(instructions="Load skill://gone/SKILL.md."),
    setting(instructions="Load `skill://greet/SKILL.md`, or skill://<name>/SKILL.md."),
)
mentions_other = both(with_skill("other"), setting(instructions="See (skill://other/SKILL.md)."))
simple("mentioned-skill-unlisted", both(mentions_other, setting(hidden={"other"})), mentions_other)
simple(
    "wrong-error-code",
    refusing("resources/read", -32002, only="no-such"),
    both(setting(modern=False), refusing("resources/read", -32002, only="no-such")),
)
simple(
    "invented-uri-answered",
    lambda server: server.answer(
        "resources/read",
        lambda p: {"contents": [{"uri": p["uri"], "text": "x"}]} if "no-such" in p["uri"] else None,
    ),
    untouched,
)
simple("bad-cursor-accepted", both(two_pages, junk_cursor_gives_page_one), junk_cursor_gives_page_one)
simple("cursor-ignored", junk_cursor_gives_page_one, untouched)
simple(
    "no-skills-extension",
    both(lambda server: server.capabilities.pop("extensions"), refusing("skills/list", -32601)),
    refusing("skills/list", -32601),
)
simple(
    "nothing-listed",
    setting(hidden={"greet"}),
    both(setting(hidden={"greet"}, instructions="skill://greet/SKILL.md")),
)
simple("no-answer", with_result("resources/read", resultType="input_required"), serving(NOTES, None))
simple(
    "throttled",
    lambda server: server.answer("skills/get", lambda _: RpcError(-32023, data={"retryAfterMs": 10**7})),
    lambda server: server.answer("skills/get", lambda _: RpcError(-32000)),
)
simple(
    "limit-reached",
    both(
        with_skill(extra="a: " + "[" * 70 + "]" * 70 + "\n"),
        setting(frontmatter={"greet": {"name": "greet", "description": "d"}}),
    ),
    with_skill(extra="a: " + "[" * 60 + "]" * 60 + "\n"),
)


@case
def replicas_differ(server, trips, folder):
    other = ScriptedServer(server.files | ({NOTES: b"older\n"} if trips else {}))
    with contextlib.closing(other), Balancer([server.http().url, other.http().url]) as balancer:
        return verify(balancer.target())


@case
def intermittent_failure(server, trips, folder):
    other = ScriptedServer(server.files)
    other.answer("resources/read", lambda _: RpcError(-32603, "ENOENT") if trips else None)
    urls = [server.http().url, other.http().url]
    with contextlib.closing(other), Balancer(urls, by="connection") as balancer:
        return verify(balancer.target(concurrency=1, looks_again=False))


@case
def legacy_era_only(server, trips, folder):
    server.modern = not trips
    return verify(server.http(era=Era.AUTO if trips else Era.LEGACY))


def before_each_listing(server, line):
    def answer(params):
        own = server._conforming("skills/list", params)
        return (
            Raw(line + b'\n{"jsonrpc":"2.0","id":{id},"result":%s}' % json.dumps(own).encode())
            if "cursor" not in params
            else None
        )

    server.answer("skills/list", answer)
    return verify(server.stdio())


@case
def stray_output(server, trips, folder):
    return before_each_listing(
        server, b"Server ready" if trips else b'{"jsonrpc":"2.0","method":"notifications/message"}\r\n'
    )


@case
def response_malformed(server, trips, folder):
    result = {"skills": [server.entry("greet")], "resultType": "complete", "ttlMs": 0, "cacheScope": "public"}
    error = b',"error":null' if trips else b""
    response = Raw(b'{"jsonrpc":"2.0","id":{id},"result":%s%s}' % (json.dumps(result).encode(), error))
    server.answer("skills/list", lambda params: None if params.get("cursor") else response)


@case
def stray_response(server, trips, folder):
    return before_each_listing(
        server, b'{"jsonrpc":"2.0","id":999,%s}' % (b'"result":{}' if trips else b'"method":"ping"')
    )


@case
def source_differs(server, trips, folder):
    write_tree(folder, server.files | ({NOTES: b"edited\n"} if trips else {"greet/.DS_Store": b"x"}))
    return verify(server.http(source=folder))


@case
def source_not_compared(server, trips, folder):
    write_tree(folder, server.files)
    with (folder / "greet" / ("guide.md" if trips else ".guide.md")).open("wb") as file:
        file.truncate(limits.MESSAGE_BYTES + 1)
    return verify(server.http(source=folder))


@case
def credentials_served(server, trips, folder):
    write_tree(folder / "skills", server.files | {"../.env": b"PORT=1", "../LICENSE": b"PORT=1"})
    try:
        (folder / "skills/greet/more.txt").symlink_to(folder / (".env" if trips else "LICENSE"))
    except OSError:
        pytest.skip("This system does not let us make links")
    server.files["greet/more.txt"] = b"PORT=1"
    return verify(server.http(source=folder / "skills"))


@case
def files_left_out(server, trips, folder):
    return verify(
        PathTarget(
            "skills", write_tree(folder, server.files | {"greet/.env" if trips else ".gitignore": b"x"})
        )
    )


@case
def archive_entry_escapes(server, trips, folder):
    path = folder / "greet.skill"
    path.write_bytes(zipped(*server.files.items(), ("../x" if trips else "..x", b"")))
    return verify(PathTarget(path.name, path))


def on_site(name, trip, near_miss):
    def prepare(server, trips, folder):
        with Site(trip if trips else near_miss) as site:
            return verify(site.target())

    CASES[name] = prepare


on_site("index-unavailable", BROKEN["no index"][0], BROKEN["not JSON"][0])
on_site("index-malformed", BROKEN["no $schema"][0], SOUND["older"])
on_site("index-entry-malformed", BROKEN["a bare digest"][0], SOUND["unknown fields"])
on_site("artefact-invalid", BROKEN["a wrapper folder"][0], SOUND["zip"])
on_site("installer-drops-skill", BROKEN["tar with ./"][0], SOUND["zip with ./"])
on_site("index-name-conflict", published(name="gamma"), SOUND["another description"])
on_site("index-description-differs", SOUND["another description"], published(description="Does  alpha. "))


@case
def plugin_skill_misplaced(server, trips, folder):
    files = {"plugin.json": b"{}", "skills/a/SKILL.md": skill_md("a")}
    files["skills/group/b/SKILL.md" if trips else "skills/a/b/SKILL.md"] = skill_md("b")
    return verify(PathTarget("plugin", write_tree(folder, files)))


@pytest.mark.parametrize("path", ["skills/SKILL.md", "skills/group/deep/b/SKILL.md"])
def test_a_misplaced_plugin_skill_is_named_and_fails_a_strict_run(tmp_path, path):
    files = {"plugin.json": b"{}", "skills/a/SKILL.md": skill_md("a"), path: skill_md("b")}
    result = verify(PathTarget("plugin", write_tree(tmp_path, files)), strict=True)
    assert (result.verdict, [skill.label for skill in result.skills]) == ("failed", ["a"])
    assert path in finding(result, "plugin-skill-misplaced").message


simple("field-misspelled", with_skill(extra="licence: MIT\n"), with_skill(extra="license: MIT\n"))
simple("field-not-portable", with_skill(extra="version: one\n"), with_skill(extra="license: MIT\n"))


@case
def skill_in_subfolder(server, trips, folder):
    path = "skills/docs/a/SKILL.md" if trips else "skills/a/SKILL.md"
    return verify(PathTarget("repo", write_tree(folder, {path: skill_md("a")})))


@case
def host_loses(server, trips, folder):
    for number in range(14 if trips else 13):
        server.files[f"s{number}/SKILL.md"] = skill_md(f"s{number}")
    server.hidden = {"greet"}
    server.edit_entries(lambda entry: entry["resources"][0].update(size=15 * 1024 * 1024))
    return browse(server.http())


@case
def host_refuses(server, trips, folder):
    server.dynamic = {"greet"}
    return verify(server.http(), hosts=("fast-agent",) if trips else ("claude-code",))


@case
def build_failed(server, trips, _):
    return verify(server.stdio(build=python(f"sys.exit({trips})")))


@case
def cannot_open(server, trips, folder):
    return verify_together(PathTarget("gone", folder / "gone") if trips else server.stdio())[0]


@case
def connection_failed(server, trips, folder):
    return verify(ServerTarget("gone", command=(str(folder / "gone"),)) if trips else server.stdio())


@case
def run_cut_short(server, trips, folder):
    many_files(40 if trips else 3)(server)
    server.answer("resources/read", lambda params: SILENCE if ".txt" in params["uri"] else None)
    return server.until_silence(lambda timeout: verify(server.http(timeout=timeout, concurrency=4)))


@case
def skill_not_shown(server, trips, folder):
    with_skill(extra="disable-model-invocation: true\n" if trips else "")(server)
    return verify(server.http(), only=["greet"])


@case
def skills_unlisted(server, trips, folder):
    with_skill("other")(server)
    server.hidden = {"other"} if trips else set()


@case
def draft_archive_skipped(server, trips, folder):
    return verify(draft_with(server, zipped(("SKILL.md", skill_md("hello" if trips else "greet")))))


@case
def skill_not_found(server, trips, folder):
    server.hidden = {"greet"}
    return verify(server.http(), only=["skill://gone/SKILL.md" if trips else "skill://greet/SKILL.md"])


@case
def bytes_unavailable(server, trips, folder):
    path = folder / ("saved.json" if trips else "saved.skillsnap")
    assert (
        run_cli(
            *(("list", "--output") if trips else ("verify", "--save")), path, server.http().url
        ).returncode
        == 0
    )
    return verify(PathTarget("saved", path))


def hiding_skills(is_hidden_from):
    def edit(result, params):
        if is_hidden_from(params.get("_meta")):
            result["skills"].clear()

    return lambda server: server.edit("skills/list", edit)


simple(
    "client-must-declare",
    hiding_skills(lambda meta: meta and not meta["io.modelcontextprotocol/clientCapabilities"]),
    hiding_skills(lambda meta: meta is None),
)
simple(
    "eras-differ",
    hiding_skills(lambda meta: meta is None),
    lambda server: server.answer("initialize", lambda _: RpcError(-32601)),
)


@case
def client_names_differ(server, trips, _):
    hidden = "mine" if trips else "another"
    hiding_skills(lambda meta: meta and meta["io.modelcontextprotocol/clientInfo"]["name"] == hidden)(server)
    return verify(server.stdio(client_name="mine"))


@case
def entries_vary(server, trips, _):
    def edit(result, params):
        if "_meta" not in params:
            result["skills"][0]["frontmatter" if trips else "_meta"] = {"a/b": "c"}

    server.edit("skills/list", edit)


@case
def host_never_asked(server, trips, folder):
    visit(server, folder / "recording", *([MAIN] if trips else [MAIN, NOTES]))
    return verify(PathTarget("recording", folder / "recording"))


@case
def recording_has_gaps(server, trips, folder):
    visit(server, folder / "recording", MAIN, NOTES)
    with (folder / "recording").open("a") as file:
        file.write('{"connection":' if trips else "\r\n")
    return verify(PathTarget("recording", folder / "recording"))


@case
def look_unanswered(server, trips, _):
    server.answer("skills/list", lambda params: None if "_meta" in params else Http(503 if trips else 400))
    return verify(server.http())


@case
def cache_scope_leak(server, trips, _):
    tenants = Tenants(server, acme={"greet"}, globex=set())
    tenants.public = {"skills/list"} if trips else set()
    return verify_together(*tenants.targets())[0]


@case
def readable_by_others(server, trips, _):
    tenants = Tenants(server, acme={"greet"}, globex=set())
    tenants.unguarded = {"skills/get"} if trips else set()
    return verify_together(*tenants.targets())[0]


@case
def tenants_not_compared(server, trips, _):
    tenants = Tenants(server, acme={"greet"}, globex=set())
    tenants.refusal = Http(503 if trips else 403)
    return verify_together(*tenants.targets())[0]


@case
def public_listing(server, trips, _):
    with_result("skills/list", cacheScope="public")(server)
    return verify(server.http(headers={"X-Api-Key": "k3y-0f-acme-4711"} if trips else {"X-Team": "acme"}))


@case
def skill_missing(server, trips, _):
    return verify(server.stdio(), expected_skills=("greet", "other" if trips else "gr*"))


@case
def skill_unexpected(server, trips, _):
    return verify(server.stdio(), expected_skills=() if trips else ("greet",))


@case
def description_misread(server, trips, _):
    server.files[MAIN] = b"---\nname: greet\ndescription: >\n  Greets.\n---\n"
    listed = [{"uri": f"skill://{MAIN}", "name": "greet", "description": ">" if trips else "Says hello."}]
    server.edit("resources/list", lambda result, _: result.update(resources=listed))
    del server.capabilities["extensions"]
    server.answer("skills/list", lambda _: RpcError(-32601, "Method not found"))


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("trips", [True, False], ids=["trips", "near-miss"])
def test_rule(name, trips, greeter, tmp_path):
    result = CASES[name](greeter, trips, tmp_path) or verify(greeter.stdio())
    assert (name in rules(result)) == trips, [(each.rule, each.message) for each in result.findings]
    if trips and (RULES[name].severity == "error" or RULES[name].incomplete):
        assert result.verdict == ("incomplete" if RULES[name].incomplete else "failed")


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_rule_is_documented(rule):
    assert rule.title and rule.reason.endswith(".") and rule.fix.endswith(".")
    assert rule.spec.startswith("https://") and "#" in rule.spec


def test_rules_page_is_current():
    assert (Path(__file__).parents[2] / "docs" / "rules.md").read_text("utf-8") == rules_page()


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_conforming_server_has_no_errors_or_warnings(serve, transport):
    server = serve(
        {
            "acme/billing/refunds/SKILL.md": skill_md("refunds", "[x](my%20notes/ü.md)"),
            "acme/billing/refunds/my notes/ü.md": "é\r\n".encode(),
            "acme/billing/refunds/inner/SKILL.md": skill_md("inner", extra="anything: [1, {a: null}]\n"),
            "acme/billing/refunds/empty": b"",
            "acme/billing/refunds/font.bin": bytes(range(256)),
        },
        page_size=1,
    )
    result = verify(getattr(server, transport)(), strict=True)
    assert (rules(result), result.verdict) == (["field-not-portable"], "passed")  # a note on `anything`
    assert [skill.status for skill in result.skills] == ["verified", "verified"]


def test_a_problem_in_every_reply_is_reported_once_and_fails_no_skill(serve):
    server = serve({f"s{n}/SKILL.md": skill_md(f"s{n}") for n in range(5)})
    server.edit("skills/get", lambda result, _: (result.pop("ttlMs"), result.pop("cacheScope")))
    server.answer("resources/directory/read", lambda _: RpcError(-32602))
    result = verify(server.stdio())
    assert finding(result, "cache-hints-missing").count == finding(result, "directory-read-failed").count == 5
    assert result.verdict == "failed" and {skill.status for skill in result.skills} == {"verified"}


@pytest.mark.parametrize("entry", [None, 7, [], {}, {"uri": 5, "frontmatter": "x", "resources": [3]}])
def test_malformed_entry_is_kept_and_hides_nothing(greeter, entry):
    greeter.edit("skills/list", lambda result, _: result["skills"].insert(0, entry))
    first, second = verify(greeter.stdio()).skills
    assert (first.skill.entry.raw, first.status, second.status) == (entry, "failed", "verified")


def test_ignoring_a_rule_never_makes_a_skill_verified(greeter):
    greeter.served[NOTES] = b"other"
    result = verify(greeter.stdio(), ignore=frozenset({"digest-mismatch"}))
    assert (result.verdict, result.skills[0].status, rules(result)) == ("passed", "failed", [])
    assert [each.rule for each in result.ignored] == ["digest-mismatch"]


def test_ignoring_an_incomplete_finding_never_passes(greeter):
    two_pages(greeter)
    refusing("skills/list", -32603, only="'1'")(greeter)
    assert verify(greeter.stdio(), ignore=frozenset({"listing-failed"})).verdict == "incomplete"


def test_empty_string_cursor_means_more(greeter):
    with_skill("other")(greeter)
    pages = {
        None: {"skills": [greeter.entry("greet")], "nextCursor": ""},
        "": {"skills": [greeter.entry("other")]},
    }
    greeter.answer("skills/list", lambda params: pages.get(params.get("cursor")))
    assert [skill.label for skill in verify(greeter.stdio()).skills] == ["greet", "other"]


@pytest.mark.parametrize(
    ("rule", "subject"),
    [("nested-file-unlisted", "of a nested skill"), ("declaration-malformed", "The declaration is true")],
)
def test_a_message_names_its_subject_since_junit_shows_no_title(rule, subject, greeter, tmp_path):
    CASES[rule](greeter, True, tmp_path)
    assert subject in finding(verify(greeter.http()), rule).message


def test_declaration_of_true_is_still_checked(greeter):
    declaring(True)(greeter)
    greeter.served[NOTES] = b"other"
    assert rules(verify(greeter.stdio())) == ["declaration-malformed", "digest-mismatch"]


def test_directory_reads_are_sent_only_if_declared(greeter):
    declaring({})(greeter)
    assert verify(greeter.stdio()).verdict == "passed"
    assert not greeter.asked("resources/directory/read")


@pytest.mark.parametrize(
    ("break_it", "rule"),
    [
        (
            editing("skills/get", lambda result: result["skill"]["resources"][1].update(uri="notes.md")),
            "get-differs",
        ),
        (editing("skills/get", lambda result: result["skill"]["resources"].append(None)), "get-differs"),
        (with_result("resources/list", nextCursor="0"), "cursor-broken"),
        (
            lambda server: server.answer("skills/get", lambda _: {"skill": server.entry("greet")}),
            "wrong-error-code",
        ),
        (
            both(setting(dynamic={"greet"}), with_result("resources/directory/read", resources=[])),
            "directory-lacks-file",
        ),
        (with_entry(_meta=[]), "entry-malformed"),
        (declaring({"config": {"directoryRead": True}}), "declaration-malformed"),
        (declaring({"settings": {"directoryRead": True}}), "declaration-malformed"),
        (declaring({"specVersion": "1", "directoryRead": True}), "declaration-malformed"),
        (declaring({"directoryRead": True, "com.example/cache": {"on": True}}), None),
        (
            editing("resources/list", lambda result: result["resources"][0].update(mimeType="text/plain")),
            "skill-mime-type",
        ),
        (editing("resources/list", lambda result: result["resources"][0].pop("mimeType")), None),
        (
            editing(
                "resources/list",
                lambda result: result["resources"].append(
                    {"uri": "skill://greet/notes.md", "name": "notes", "mimeType": "text/plain"}
                ),
            ),
            None,
        ),
        (with_file("greet/a.png", POINTER.replace(b"\n", b"\r\n")), "lfs-pointer"),
        (with_skill(extra="on: push\n"), "yaml-versions-disagree"),
        (with_skill(extra="until: 9999-12-31T23:59:59-05:00\n"), "yaml-feature"),
        (with_skill(description='"Hi\\U000E0041"'), "invisible-characters"),
        (with_skill(description='"Ship \\ud83d\\ude80"'), "yaml-feature"),
        (with_skill(description="One\u2028two"), "yaml-feature"),
        (with_skill(body="<!-- [old](gone.md) -->\n"), None),
        (with_skill(body="[run](scripts/run)\n"), "broken-link"),
        (with_skill(body="[it](skill://greet/gone.md)\n"), "broken-link"),
        (with_skill(body="[it](skill://greet/notes.md)\n"), None),
        (with_skill(body="[far](skill://elsewhere/a.md)\n"), "path-outside-skill"),
        (with_file(NOTES, "ig\u200bnore".encode()), "invisible-characters"),
        (with_file(NOTES, "a \u202e b".encode()), "invisible-characters"),
        (with_file(NOTES, "a \u200b ".encode() * 9), "invisible-characters"),
        (
            both(with_skill(body="On a `pull_request`.\n"), setting(tools=["create_pull_request", "get_it"])),
            None,
        ),
        (
            both(with_skill(body="Call `send_mail`.\n"), setting(tools=["acme_send_mail", "acme_list"])),
            "tool-nearly-exists",
        ),
    ],
)
def test_other_forms(greeter, break_it, rule):
    break_it(greeter)
    found = rules(verify(greeter.stdio()))
    assert rule in found and "frontmatter-invalid" not in found if rule else not found


def test_reads_that_all_fail_are_reported_once(serve):
    server = serve({f"s{n}/SKILL.md": skill_md(f"s{n}") for n in range(5)})
    server.answer("resources/read", lambda _: RpcError(-32603))
    result = verify(server.stdio())
    assert finding(result, "file-unreadable").count == result.skill_counts["failed"] == 5


@pytest.mark.parametrize(("lifetime", "expected"), [(2**53 - 1, []), (2**53, ["value-refused"])])
def test_a_lifetime_must_be_a_safe_integer_in_javascript(greeter, lifetime, expected):
    greeter.edit("skills/get", lambda result, _: result.update(ttlMs=lifetime))
    assert rules(verify(greeter.http())) == expected
