"""What a framework or a serialiser does to every result at once."""

import base64
import re
from functools import partial
from urllib.parse import quote, unquote

from tests.hosts.mutations import Mutation

METHODS = ("skills/list", "skills/get", "resources/read", "resources/directory/read")


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = [member for key, member in value.items() if key != "frontmatter"]
    if isinstance(value, list):
        for member in value:
            yield from objects_in(member)


def everywhere(server, change, methods):
    server.add_file("empty.txt", b"")
    server.add_file("Read Me.md")
    for method in methods:
        server.edit(method, lambda result, _: [change(each) for each in list(objects_in(result))])


def omit_empty(owner):
    for key in [key for key, value in owner.items() if value in (0, "", [])]:
        del owner[key]


def snake_case(owner):
    for key in list(owner):
        owner[re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), key)] = owner.pop(key)


def converted(keys, convert):
    def change(owner):
        owner.update({key: convert(owner[key]) for key in keys if key in owner})

    return change


def beside(present, **defaults):
    def change(owner):
        if any(key in owner for key in present):
            owner.update(defaults | owner)

    return change


def all_blobs(owner):
    if "text" in owner:
        owner["blob"] = base64.b64encode(owner.pop("text").encode()).decode()


def sorted_keys(owner):
    for key in sorted(owner):
        owner[key] = owner.pop(key)


PAYLOADS = ("text", "blob")
CHANGES = {
    "sorted keys": (sorted_keys, True),
    "blobs only": (all_blobs, True),
    "a type tag": (beside(("uri",), type="resource"), True),
    "an empty _meta": (beside(("uri",), _meta={}), True),
    "an hour's lifetime": (converted(["ttlMs"], lambda _: 3_600_000), True),
    "a null _meta": (beside(("uri", "skills", "contents"), _meta=None), False),
    "null for the other payload": (beside(PAYLOADS, text=None, blob=None), False),
    "an empty string for the other payload": (beside(PAYLOADS, text="", blob=""), False),
    "a null cursor": (beside(("skills",), nextCursor=None), False),
    "empty values left out": (omit_empty, False),
    "snake_case": (snake_case, False),
    "numbers as strings": (converted(["size", "ttlMs"], str), False),
    "numbers as floats": (converted(["size", "ttlMs"], float), True),
    "enums in capitals": (converted(["cacheScope", "resultType"], str.upper), False),
    "URL-safe base64": (converted(["blob"], lambda blob: blob.replace("+", "-").replace("/", "_")), False),
    "bytes as numbers": (converted(["blob"], lambda blob: list(base64.b64decode(blob))), False),
    "digests in base64": (converted(["digest"], lambda digest: "sha256-" + digest[7:51]), False),
    "decoded URIs": (converted(["uri"], unquote), False),
    "URIs encoded twice": (converted(["uri"], partial(quote, safe=":/")), False),
    "plus for a space": (converted(["uri"], lambda uri: uri.replace("%20", "+")), False),
    "URIs in lower case": (converted(["uri"], str.lower), False),
    "Windows paths": (converted(["uri"], lambda uri: uri.replace("assets/", "assets\\")), False),
    "a charset in each type": (
        converted(["mimeType"], lambda kind: kind.replace("text/plain", "text/plain; charset=utf-8")),
        True,
    ),
}


def mutations(random):
    for name, (change, conforms) in CHANGES.items():
        yield Mutation(f"{name}, everywhere", partial(everywhere, change=change, methods=METHODS), conforms)
        yield Mutation(
            f"{name}, in entries", partial(everywhere, change=change, methods=METHODS[:2]), conforms
        )
        yield Mutation(
            f"{name}, in reads", partial(everywhere, change=change, methods=METHODS[2:3]), conforms
        )
