"""An internal error is reported as one, with a log that is safe to share."""

import re
from pathlib import Path

import pytest

from inspector.cli.program import run
from tests.support import arguments

SECRET = "q7Z2hunter81Qq7xYw"


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize(
    "broken", ["inspector.sources.decode_read._bytes_of", "inspector.reports.document._file"]
)
def test_one_plain_message_exit_3_and_a_masked_log(greeter, monkeypatch, capsys, transport, broken):
    def fail(*_):
        raise RuntimeError(f"tripped over {SECRET}")

    monkeypatch.setattr(broken, fail)
    option = ["--env", f"TOKEN={SECRET}"] if transport == "stdio" else ["--header", f"X-Key: {SECRET}"]
    words = ["verify", *option, *arguments(getattr(greeter, transport)())]
    monkeypatch.setattr("sys.argv", ["skills-inspector", *words])
    assert run(words) == 3
    printed = capsys.readouterr()
    (message,) = printed.err.splitlines()
    assert "an internal error (RuntimeError)" in message and not printed.out
    log = Path(re.search(r"debug log (.+\.log)", message)[1]).read_text("utf-8")
    assert "RuntimeError: tripped over ***" in log and "Traceback" in log and SECRET not in log
