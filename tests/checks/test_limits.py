"""Limits apply before the work, and shared parsers are safe across threads."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.settings.target import PathTarget
from tests.platforms import needs_links
from tests.servers.scripted import RpcError, skill_md
from tests.support import finding, rules, verify, write_tree

EMPTY_ENTRIES = [{}] * 250_000
EVERY_KIND_OF_STRING = " + ".join(
    f"{prefix}{quote}a\\n{{b}}{quote}"
    for prefix in ("", "b", "f", "rf")
    for quote in ("'", '"', "'''", '"""')
)

# In a new process, since the tables are filled once. Each line of the libraries lets another thread run.
FIRST_USE = """
import sys, threading, time
from concurrent.futures import ThreadPoolExecutor
{imports}

def give_way(frame, event, argument):
    if frame.f_code.co_name in {slowed}:
        time.sleep(0.0002)
        return give_way

def use(number):
    time.sleep(number * 0.004)
    return list({call})

threading.settrace(give_way)
with ThreadPoolExecutor(16) as pool:
    results = list(pool.map(use, range(16)))
assert results == [use(0)] * 16 and results[0], results
"""


@pytest.mark.parametrize(
    ("imports", "slowed", "call"),
    [
        (
            "import markdown_it; from inspector.content.links import links",
            ("get_encode_cache", "get_decode_cache", "__compile__"),
            "links('[a](z~.md) <https://example.com/%7E>')",
        ),
        (
            "import pygments.lexers.python; from inspector.gui.widgets.highlighting import coloured",
            ("_process_new_state",),
            f"coloured({EVERY_KIND_OF_STRING!r}, 'python', False)",
        ),
    ],
    ids=["markdown", "pygments"],
)
def test_first_use_by_many_threads(imports, slowed, call):
    script = FIRST_USE.format(imports=imports, slowed=slowed, call=call)
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr


def test_page_past_the_limit_is_refused_whole(greeter):
    greeter.edit("skills/list", lambda result, _: result.update(skills=EMPTY_ENTRIES))
    result = verify(greeter.http())
    assert (result.verdict, result.skills, rules(result)) == ("incomplete", (), ["limit-reached"])
    assert "200,000 entries" in finding(result, "limit-reached").message


@pytest.mark.parametrize("method", ["resources/directory/read", "resources/list"])
def test_other_page_past_the_limit_is_refused_whole(greeter, method):
    greeter.edit(method, lambda result, _: result.update(resources=EMPTY_ENTRIES))
    result = verify(greeter.http())
    assert (result.verdict, rules(result)) == ("incomplete", ["limit-reached"])


def test_page_at_the_limit_is_taken(greeter, monkeypatch):
    monkeypatch.setattr(limits, "DIRECTORY_CHILDREN", 2)
    assert verify(greeter.http()).verdict == "passed"


def test_drafts_index_past_the_limit_is_refused_whole(greeter):
    greeter.answer("skills/list", lambda _: RpcError(-32601))
    greeter.served["index.json"] = json.dumps({"skills": EMPTY_ENTRIES}).encode()
    assert "200,000 entries" in finding(verify(greeter.http()), "bytes-unavailable").message


def test_saved_listing_past_the_limit_is_refused(tmp_path):
    (path := tmp_path / "listing.json").write_text(json.dumps({"skills": EMPTY_ENTRIES}))
    with pytest.raises(InputError, match="200,000 entries"):
        verify(PathTarget("listing", path))


@pytest.mark.parametrize(("number", "verdict"), [(3, "passed"), (7, "incomplete")])
@needs_links
def test_skills_that_link_to_each_other(tmp_path, number, verdict):
    names = [f"s{n}" for n in range(number)]
    write_tree(tmp_path, {f"{name}/SKILL.md": skill_md(name) for name in names})
    for name in names:
        for other in set(names) - {name}:
            (tmp_path / name / other).symlink_to(Path("..", other))
    result = verify(PathTarget("skills", tmp_path))
    assert ([skill.label for skill in result.skills], result.verdict) == (names, verdict)
    assert all(len(skill.files) <= limits.FOLDER_LINKS + 1 for skill in result.skills)
    assert all("limit of 64 links" in each.message for each in result.findings if each.incomplete)
