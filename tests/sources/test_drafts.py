import json

import pytest

from tests.servers.scripted import RpcError, digest, skill_md
from tests.support import cause, finding, rules, statuses, verify


def without_methods(server):
    for method in ("skills/list", "skills/get"):
        server.answer(method, lambda _: RpcError(-32601))


@pytest.mark.parametrize("is_declared", [True, False])
def test_index_is_recognised_and_browsed_but_nothing_on_the_web_is_requested(greeter, is_declared):
    without_methods(greeter)
    if not is_declared:
        greeter.capabilities.pop("extensions")
    rows = [
        {"name": "greet", "type": "skill-md", "description": "d", "url": "skill://greet/SKILL.md"},
        {"name": "packed", "type": "archive", "url": "https://example.com/packed.tar.gz"},
    ]
    greeter.served["index.json"] = json.dumps({"skills": rows}).encode()
    result = verify(greeter.stdio())
    assert rules(result) == ["bytes-unavailable", "draft-server"]
    assert "index.json" in finding(result, "draft-server").message
    assert (statuses(result), result.skills[0].status) == ({"greet/SKILL.md": "unverifiable"}, "unverifiable")
    assert "archive" in finding(result, "bytes-unavailable").message
    assert all("packed" not in params["uri"] for params in greeter.asked("resources/read"))


def test_index_with_digests_is_verified_as_far_as_it_goes(greeter):
    without_methods(greeter)
    row = {"url": "skill://greet/SKILL.md", "digest": digest(skill_md("greet").replace(b"\n", b"\r\n"))}
    greeter.served["index.json"] = json.dumps({"skills": [row]}).encode()
    assert cause(verify(greeter.stdio())) == ("line-endings", True)


def test_rows_without_size_still_have_their_digests_checked(greeter):
    greeter.edit_entries(lambda entry: [row.pop("size") for row in entry["resources"]])
    greeter.served["greet/notes.md"] = b"\xef\xbb\xbfone\r\ntwo"
    result = verify(greeter.stdio())
    assert rules(result) == ["digest-mismatch", "draft-server", "size-malformed"]
    assert cause(result) == ("line-endings+final-newline+bom", True)
