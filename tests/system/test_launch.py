import asyncio
import json
import sys

import mslex
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.monitor import Monitor
from inspector.sources.wire.process.stdio import StdioTransport
from inspector.sources.wire.recorder import Recorder
from inspector.system import native
from inspector.system.batch_files import batch_line, fragile_characters
from inspector.system.launch import CannotStart
from tests.platforms import windows_only
from tests.servers.scripted import RELAY
from tests.support import finding, verify

on_windows = windows_only("it runs cmd.exe")

AWKWARD = [
    "http://h/x?a=1&b=2",
    "pkg@^1.2.0",
    "!PATH!",
    '{"a": "b&c"}',
    '"',
    'a\\"b',
    "two words",
    "",
    "C:\\two words\\",
    "a|b>c<d",
    "(a,b;c=d)",
    "é日本",
]
PERCENTS = ["%PATH%", "%ABSENT%", "50%", "a%20b%20c", "%%"]
NPM_SHIM = """@ECHO off
GOTO start
:find_dp0
SET dp0=%~dp0
EXIT /b
:start
SETLOCAL
CALL :find_dp0
SET "_prog={python}"
"%_prog%" "%dp0%\\server.py" %*
"""


@given(st.lists(st.text('a \t"\\&|<>^%!()=é', max_size=8), max_size=5))
def test_cmd_sees_no_operator_and_the_program_gets_each_word(words):
    line = batch_line(["shim.cmd", *words])
    outside_quotes = "".join(line.split('"')[::2])
    assert not set(outside_quotes) & set("&|<>^()")
    assert mslex.split(line, like_cmd=False, ucrt=True) == ["shim.cmd", *words]


def test_plain_words_stay_bare_for_a_batch_file_that_compares_them():
    assert (
        batch_line(["C:\\bin\\npx.cmd", "-y", "@scope/pkg", "a&b"]) == 'C:\\bin\\npx.cmd -y @scope/pkg "a&b"'
    )


@pytest.mark.parametrize("word", ["a\nb", "a\rb", "a\0b", "x" * 9000], ids=["LF", "CR", "NUL", "long"])
def test_an_argument_that_cmd_would_alter_is_refused(word):
    with pytest.raises(CannotStart, match="batch file"):
        batch_line(["shim.cmd", word])


@pytest.mark.parametrize(
    ("batch_file", "word"),
    [
        (b"@echo off\r\ncall pyenv exec %~n0 %*", "pkg@^1"),
        (b"if exist x call y.cmd %1 %2", "pkg@^1"),
        (b"setlocal EnableDelayedExpansion", "hi!"),
    ],
)
def test_a_batch_file_that_reads_its_arguments_twice_is_not_given_what_it_would_alter(batch_file, word):
    with pytest.raises(CannotStart, match="Word 2"):
        batch_line(["shim.cmd", word], fragile_characters(batch_file))
    assert word in batch_line(["shim.cmd", word], fragile_characters(NPM_SHIM.encode()))


def test_output_may_arrive_as_a_bytearray():
    async def receive():
        process = StdioTransport(ServerTarget("a"), Recorder(Monitor(), Secrets()), receiver=None)
        process.pipe_data_received(2, bytearray(b"starting\n"))
        return process.last_stderr(1)

    assert asyncio.run(receive()) == "starting"


@pytest.fixture
def through_a_shim(greeter, tmp_path):
    """Verify a server behind an npm-style shim. Return the result, and the arguments that it got."""
    folder = tmp_path / "Program Files (x86)"
    folder.mkdir()
    (folder / "shim").write_text("#!/bin/sh\n")
    (folder / "shim.cmd").write_text(NPM_SHIM.format(python=sys.executable))
    (folder / "server.py").write_text(
        "import json, pathlib, sys\npathlib.Path('got').write_text(json.dumps(sys.argv[2:]))\n"
        + RELAY.read_text()
    )

    def run(words):
        command = (str(folder / "shim"), greeter.stdio().command[-1], *words)
        result = verify(ServerTarget("shim", command=command, cwd=tmp_path))
        if not (tmp_path / "got").exists():
            return result, None
        return result, json.loads((tmp_path / "got").read_text())

    return run


@on_windows
def test_arguments_pass_through_a_real_shim(through_a_shim):
    result, got = through_a_shim(AWKWARD)
    assert (got, result.verdict) == (AWKWARD, "passed")


@on_windows
def test_percent_signs_pass_through_a_real_shim_or_nothing_starts(through_a_shim):
    result, got = through_a_shim(PERCENTS)
    if native.cmd_expands_twice():
        assert got is None and "'%'" in finding(result, "connection-failed").message
    else:
        assert (got, result.verdict) == (PERCENTS, "passed")
