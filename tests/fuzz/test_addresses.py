"""Whatever is typed or pasted into the address bar."""

import pytest

from inspector.model.errors import InputError
from inspector.model.secrets.detect import masked_address
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget
from inspector.sources.targets import command_target, typed_target
from tests.fuzz.damage import damaged_text
from tests.fuzz.properties import SECRET, share_of
from tests.support import write_tree


def test_any_address_gives_a_target_or_a_reason(tmp_path):
    write_tree(tmp_path, {".git/HEAD": b"", "skills/a/SKILL.md": b""})

    def is_taken(text):
        try:
            target = typed_target(text)
        except InputError:
            return False
        assert target.name
        if isinstance(target, ServerTarget):
            assert bool(target.url) != bool(target.command) and masked_address(target)
            Secrets.of(target)
        return True

    samples = [
        f"API_TOKEN={SECRET} node 'a b.js' --token {SECRET}",
        f"http://user:{SECRET}@127.0.0.1:1/mcp?api_key={SECRET}",
        *("localhost:1/mcp", "http://[::1]:1", "~/skills", '"skills/a"', "git:main:skills", "demo"),
    ]
    assert share_of(is_taken, damaged_text(samples), 300) > 0.5


def test_a_no_break_space_at_the_end_is_no_part_of_a_command():
    assert typed_target("my-server\xa0").command == ("my-server",)


def test_a_nul_is_named():
    with pytest.raises(InputError, match="NUL"):
        typed_target("~\0/a")


def test_a_command_of_dots_has_a_name():
    assert command_target([".", "."]).name == "server"
