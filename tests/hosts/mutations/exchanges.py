"""The shapes of pages and reads, the problems of files, and sizes and counts at the hosts' limits."""

import base64
import copy
from functools import partial
from urllib.parse import unquote

from tests.hosts.mutations import Mutation
from tests.servers.scripted import EXTENSION, Http, RpcError, digest

MIB = 1024 * 1024


def paged(server, pages, cursors=None):
    """Split the listing. `pages` has the positions of each page's skills, `cursors` each `nextCursor`."""
    cursors = cursors or [*(f"page-{number}" for number in range(1, len(pages))), None]

    def page(params):
        if "cursor" in params and params["cursor"] not in cursors:
            return RpcError(-32602, "Invalid cursor")
        number = cursors.index(params["cursor"]) + 1 if "cursor" in params else 0
        result = {"skills": [server.entry(server._roots()[position]) for position in pages[number]]}
        if cursors[number] is not None:
            result["nextCursor"] = cursors[number]
        return result

    server._on_skills_list = page


def second_page_fails(server):
    server.page_size = 1
    server.answer("skills/list", lambda params: RpcError(-32603) if "cursor" in params else None)


def scopes_differ(server):
    server.page_size = 1
    server.edit(
        "skills/list", lambda result, params: "cursor" in params and result.update(cacheScope="public")
    )


def as_blob(result, spell=lambda blob: blob):
    item = result["contents"][0]
    if "text" in item:
        item["blob"] = base64.b64encode(item.pop("text").encode()).decode()
    item["blob"] = spell(item["blob"])


def with_both(result):
    item = result["contents"][0]
    item["blob"] = base64.b64encode(item["text"].encode()).decode()


def retext(result, change):
    item = result["contents"][0]
    item["text"] = change(item["text"])


READS = {
    "as a blob": (as_blob, True),
    "wrapped base64": (partial(as_blob, spell=lambda blob: f"{blob[:4]}\r\n{blob[4:]}\n"), False),
    "base64 with a space": (partial(as_blob, spell=lambda blob: f"{blob[:4]} {blob[4:]}"), False),
    "base64 without padding": (partial(as_blob, spell=lambda blob: blob.rstrip("=")), False),
    "a data URL": (partial(as_blob, spell=lambda blob: f"data:text/plain;base64,{blob}"), False),
    "text and blob": (with_both, False),
    "the item twice": (lambda result: result["contents"].append(result["contents"][0]), False),
    "another item after": (lambda result: result["contents"].append({"uri": "x://y/z", "text": ""}), True),
    "another item before": (
        lambda result: result["contents"].insert(0, {"uri": "x://y/z", "text": ""}),
        True,
    ),
    "another URI": (lambda result: result["contents"][0].update(uri="skill://else/a.md"), False),
    "CRLF": (partial(retext, change=lambda text: text.replace("\n", "\r\n")), False),
    "trimmed": (partial(retext, change=str.strip), False),
    "the same size": (partial(retext, change=lambda text: text[:-1] + " "), False),
    "a lone surrogate": (partial(retext, change=lambda text: text + "\ud800"), False),
}
FAILURES = (RpcError(-32602), RpcError(-32601), RpcError(-32603), Http(500), Http(404), Http(200, b"<html>"))


def respell_reply(server, spell):
    server.add_file("my notes.md")
    server.edit_read(
        "my notes.md", lambda result: result["contents"][0].update(uri=spell(result["contents"][0]["uri"]))
    )


def edit_rows(server, change):
    server.edit_entry(lambda entry: change(entry["resources"]))


ROWS = {
    "reversed": (list.reverse, True),
    "repeated": (lambda rows: rows.append(rows[1]), False),
    "without the SKILL.md": (lambda rows: rows.pop(0), False),
    "without a file": (lambda rows: rows.pop(1), False),
    "outside": (lambda rows: rows.append(rows[1] | {"uri": "skill://healthy/SKILL.md"}), False),
    "of a missing file": (lambda rows: rows.append(rows[1] | {"uri": rows[1]["uri"] + ".gone"}), False),
    "with a digest in capitals": (
        lambda rows: rows[1].update(digest="sha256:" + rows[1]["digest"][7:].upper()),
        False,
    ),
    "with a bare digest": (lambda rows: rows[1].update(digest=rows[1]["digest"][7:]), False),
    "with a stale digest": (lambda rows: rows[1].update(digest=digest(b"old")), False),
    "with a stale SKILL.md": (lambda rows: rows[0].update(digest=digest(b"old")), False),
}


def only_to_those_who_declare(server):
    def hide(result, params):
        modern = params.get("_meta", {}).get("io.modelcontextprotocol/clientCapabilities")
        if EXTENSION not in (modern or params.get("capabilities", {})).get("extensions", {}):
            result["capabilities"].pop("extensions", None)

    for method in ("server/discover", "initialize"):
        server.edit(method, hide)


def dynamic(server, then=lambda server: None):
    server.dynamic.add(server.root)
    then(server)


def repeat_child(server):
    server.edit_at(
        "resources/directory/read",
        "",
        lambda result: result["resources"].append(copy.copy(result["resources"][0])),
    )


def many_files(server, count):
    server.page_size = 1000
    for number in range(count - 3):
        server.add_file(f"parts/{number}.md")


def big_files(server, sizes):
    for number, size in enumerate(sizes):
        server.add_file(f"data/{number}.txt", b"x" * size)


def mutations(random):
    yield Mutation("nothing", lambda server: None, True)
    yield Mutation("an empty file", lambda server: server.add_file("empty.txt", b""), True)
    yield Mutation("a file with a BOM", lambda server: server.add_file("a.csv", b"\xef\xbb\xbfa,b\r\n"), True)
    yield Mutation("a nested skill", lambda server: server.add_skill(f"{server.root}/inner"), True)
    yield Mutation("two skills with one name", lambda server: server.add_skill(f"other/{server.name}"), True)
    yield Mutation("only to a client that declares", only_to_those_who_declare)
    yield Mutation("dynamic", dynamic, True)
    yield Mutation("dynamic, a child repeated", partial(dynamic, then=repeat_child))
    yield Mutation(
        "dynamic, a file missing",
        partial(dynamic, then=lambda server: server.answer_at("resources/read", "/notes.md", FAILURES[0])),
    )
    yield Mutation("a child repeated", repeat_child)

    yield Mutation("an empty first page", partial(paged, pages=[[], [0, 1]]), True)
    yield Mutation("an empty last page", partial(paged, pages=[[0, 1], []]), True)
    yield Mutation("an empty cursor", partial(paged, pages=[[0], [1]], cursors=["", None]), True)
    yield Mutation("an entry on two pages", partial(paged, pages=[[0], [0, 1]]), True)
    yield Mutation("an entry twice on a page", partial(paged, pages=[[0, 0, 1]]))
    yield Mutation("a cursor that repeats", partial(paged, pages=[[0], [1]], cursors=["a", "a"]))
    yield Mutation("a cursor that is ignored", partial(paged, pages=[[0, 1], [0, 1]], cursors=["", ""]))
    yield Mutation("the second page fails", second_page_fails)
    yield Mutation("pages differ in scope", scopes_differ, modern=True)
    for count in (64, 65, 100, 101):
        yield Mutation(
            f"{count} pages", partial(paged, pages=[[0], *[[]] * (count - 2), [1]]), True, is_heavy=True
        )

    for path in ("SKILL.md", "notes.md"):
        for name, (change, conforms) in READS.items():
            yield Mutation(
                f"{path} read: {name}", lambda server, a=path, b=change: server.edit_read(a, b), conforms
            )
    yield Mutation("the reply's URI is decoded", partial(respell_reply, spell=unquote))
    yield Mutation("the reply's URI has a fragment", partial(respell_reply, spell=lambda uri: uri + "#a"))
    for failure in FAILURES:
        yield Mutation(
            f"skills/list: {failure}", lambda server, a=failure: server.answer("skills/list", lambda _: a)
        )
        for place in (
            ("skills/get", "/SKILL.md"),
            ("resources/read", "/SKILL.md"),
            ("resources/read", "/notes.md"),
            ("resources/directory/read", ""),
        ):
            yield Mutation(f"{place}: {failure}", lambda server, a=place, b=failure: server.answer_at(*a, b))
    for name, (change, conforms) in ROWS.items():
        yield Mutation(f"rows {name}", partial(edit_rows, change=change), conforms)
        for method in ("skills/list", "skills/get"):
            yield Mutation(
                f"rows {name}, in {method}",
                lambda server, a=change, b=method: server.edit_entry(
                    lambda entry: a(entry["resources"]), [b]
                ),
            )

    for count in (512, 513):
        yield Mutation(f"{count} files", partial(many_files, count=count), True, is_heavy=True)
    for sizes in ([300_000], [11 * MIB], [16 * MIB], [16 * MIB + 1], [13 * MIB] * 4):
        yield Mutation(f"files of {sizes} bytes", partial(big_files, sizes=sizes), True, is_heavy=True)
