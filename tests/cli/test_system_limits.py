"""A path or a command that the system cannot use is named, and is no internal error."""

import json
import os

import pytest

from inspector.store.debug_log import report_internal_error, saved_logs
from tests.platforms import linux_only, posix_only
from tests.servers.scripted import skill_md
from tests.support import arguments, run_cli, write_tree

needs_locales = linux_only("elsewhere, file names are always Unicode")


def in_ascii_locale(*words, cwd):
    return run_cli(*words, cwd=cwd, env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"})


@needs_locales
@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('source = "é"', "`servers.a.source`"),
        ('baseline = "é.json"', "`servers.a.baseline`"),
        ('cwd = "é"', "`servers.a.cwd`"),
        ('build = ["echo", "é"]', "Build command"),
        ('env = { LEVEL = "é" }', "The variable LEVEL"),
    ],
)
def test_a_project_setting_that_the_locale_cannot_encode(tmp_path, line, named):
    write_tree(tmp_path, {"skills-inspector.toml": f'[servers.a]\ncommand = "a"\n{line}\n'.encode()})
    ran = in_ascii_locale("verify", "a", cwd=tmp_path)
    assert ran.returncode == 2 and named in ran.stderr and "Use a UTF-8 locale" in ran.stderr


@needs_locales
def test_a_configured_folder_that_the_locale_cannot_encode(tmp_path):
    config = {"mcpServers": {"a": {"command": "a", "cwd": "é"}}}
    write_tree(tmp_path, {"mcp.json": json.dumps(config).encode()})
    ran = in_ascii_locale("verify", "a", "--config", "mcp.json", cwd=tmp_path)
    assert ran.returncode == 2 and "Working directory" in ran.stderr and "Use a UTF-8 locale" in ran.stderr


@needs_locales
def test_pull_skips_a_skill_whose_file_name_the_locale_cannot_encode(serve, tmp_path):
    server = serve({"a/SKILL.md": skill_md("a"), "a/é.md": b"one", "b/SKILL.md": skill_md("b")})
    ran = in_ascii_locale("pull", "--into", "copies", *arguments(server.http()), cwd=tmp_path)
    assert "The name é.md has a character" in ran.stdout and "Saved 1 of 2 skills" in ran.stdout


def test_any_other_text_that_the_locale_cannot_encode(monkeypatch):
    monkeypatch.setattr("sys.getfilesystemencoding", lambda: "ascii")
    monkeypatch.setattr("os.fsencode", lambda text: text.encode("ascii"))
    message = report_internal_error(UnicodeEncodeError("ascii", "é", 0, 1, "not in range"))
    assert "Use a UTF-8 locale" in message and not saved_logs()


@posix_only("the error number is that of POSIX")
def test_symbolic_links_that_form_a_loop(tmp_path):
    write_tree(tmp_path, {"a/SKILL.md": skill_md("a")})
    (tmp_path / "loop").symlink_to("loop")
    ran = run_cli("verify", "a", "-o", "loop/report.json", cwd=tmp_path)
    assert ran.returncode > 1 and "symbolic links" in ran.stderr and not saved_logs()
