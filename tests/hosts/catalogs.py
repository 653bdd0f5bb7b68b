"""Compares the predicted catalog with the one that the Copilot runtime sends to a mock model.

    python -m tests.hosts.catalogs --seeds 200 FOLDER...

Each folder's skills are served by a scripted server.
"""

import argparse
import html
import json
import re
from pathlib import Path
from random import Random

from inspector.model.results.model_catalog import Visibility
from tests.hosts.processes import RealHosts
from tests.servers.scripted import ScriptedServer
from tests.support import browse

_ALPHABETS = ("abc def ghi. ", "abc def ghi. <>&\"'\n", "éüß abc ", "日本語の説明。", "abc 😀 ")
_NAMES_LABEL = "Additional skills available (invoke by name): "


def server_with(fields_by_root):
    server = ScriptedServer({}, page_size=500)
    server.tools = []
    for root, fields in fields_by_root.items():
        set_skill(server, root, fields)
    return server


def set_skill(server, root, fields, body="# Title\n"):
    fields = {"name": root.rpartition("/")[2]} | fields
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items()]
    server.files[f"{root}/SKILL.md"] = f"---\n{''.join(lines)}---\n{body}".encode()
    server.frontmatter[root] = fields


def seeded_server(seed):
    """Return a server with skills of many lengths and alphabets, of which some opt out or are faulty."""
    random = Random(seed)
    longest = random.choice([40, 300, 1024])
    server = server_with({})
    for number in range((5, 15, 30, 45, 120, 400)[seed % 6]):
        name = random.choice([f"s{number}", f"{'long-' * random.randrange(10)}s{number}", "shared"])
        root = f"team{number}/{name}" if name == "shared" else random.choice(["", "acme/é/"]) + name
        text = random.choices(random.choice(_ALPHABETS), k=random.randrange(longest))
        unusual = [
            {"disable-model-invocation": True},
            {"disable-model-invocation": "true"},
            {"user-invocable": False},
            {"when_to_use": "Whenever it fits."},
            {"description": "d" * 1025},
        ]
        fields = {"description": "D" + "".join(text)} | random.choice(unusual + [{}] * 25)
        set_skill(server, root, fields)
        fault = random.random()
        if fault < 0.03:
            server.dynamic.add(root)
        elif fault < 0.06:
            server.served[f"{root}/SKILL.md"] = b"Something else."
    return server


def really_shown(hosts, target):
    """Return the URIs that the runtime describes, the names that it only lists, and the size of the first."""
    request = {"type": "http", "url": target.url, "useSkills": False, "showPrompt": True}
    prompt = hosts.load(json.dumps(request))["copilot"]["system_prompt"]
    catalog = prompt.partition("<available_skills>\n")[2].partition("</available_skills>")[0]
    entries, _, names = catalog.partition(_NAMES_LABEL)
    described = [html.unescape(uri) for uri in re.findall("<uri>(.*)</uri>", entries)]
    return described, re.findall(r"mcp:server:([\w-]+)", names), len(entries.encode("utf-16-le")) // 2


def catalog_of(result):
    return next(host.catalog for host in result.hosts if host.name == "copilot")


def predicted(result):
    """Return our prediction, in the form of `really_shown`."""
    catalog = catalog_of(result)
    described = catalog.having(Visibility.DESCRIBED)
    names = [result.by_key[item.key].skill.entry.name for item in catalog.having(Visibility.NAMED_ONLY)]
    return [item.uri for item in described], names, catalog.built_in + sum(item.size for item in described)


def _folder_server(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    server = ScriptedServer({path.relative_to(folder).as_posix(): path.read_bytes() for path in files})
    server.tools = []
    return server


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=0)
    parser.add_argument("folders", nargs="*", type=Path)
    arguments = parser.parse_args()
    wrong = 0
    with RealHosts(["copilot"]) as hosts:
        for source in (*arguments.folders, *range(arguments.seeds)):
            server = seeded_server(source) if isinstance(source, int) else _folder_server(source)
            target = server.http()
            result = browse(target)
            is_right = predicted(result) == really_shown(hosts, target)
            server.close()
            wrong += not is_right
            catalog = catalog_of(result)
            print(
                "right" if is_right else "WRONG", source, catalog.summary, f"({catalog.needed:,} characters)"
            )
    raise SystemExit(1 if wrong else 0)


if __name__ == "__main__":
    main()
