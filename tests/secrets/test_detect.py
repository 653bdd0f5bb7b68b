import json

import pytest

from inspector.model import uris
from inspector.model.command_lines import split_command
from inspector.model.secrets.detect import masked_address, masked_url
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget
from inspector.model.text import shorten

SECRET = "Zx81-hunter2-Qq7"


@pytest.mark.parametrize(
    "settings",
    [
        {"url": f"https://me:{SECRET}@example.com/mcp"},
        {"url": f"https://example.com/mcp?api_key={SECRET}&v=2"},
        {"url": f"https://example.com/mcp?x={SECRET}"},
        {"url": "https://example.com/mcp", "headers": {"Authorization": f"Bearer {SECRET}"}},
        {"url": "https://example.com/mcp", "headers": {"Cookie": f"a=b; session={SECRET}"}},
        {"url": "https://example.com/mcp", "headers": {"X-Anything": SECRET}},
        {"url": "https://example.com/mcp", "proxy": f"http://me:{SECRET}@proxy:3128"},
        {"command": ("server", "--token", SECRET)},
        {"command": ("server", f"--api-key={SECRET}")},
        {"command": ("server", "--header", f"Authorization: Bearer {SECRET}")},
        {"command": ("docker", "run", "-e", f"ANY={SECRET}")},
        {"command": ("server", f"--db=postgres://me:{SECRET}@db/x")},
        {"command": ("sh", "-c", f"exec server --token {SECRET}")},
        {"command": ("server", "--config", f'{{"region": "eu", "apiKey": "{SECRET}"}}')},
        {"command": ("server", f"Server=db;User Id=sa;Password={SECRET};")},
        {"command": ("server", f"--connection=Server=db;Pwd={SECRET}")},
        {"command": ("server", f"password={SECRET} host=db")},
        {"command": ("server", f"host=db password={SECRET}")},
        {"command": ("server", "--proxy", f"me:{SECRET}@proxy:3128")},
        {"command": ("server",), "env": {"TOKEN": f" {SECRET}\r\n"}},
        {"command": ("sh", "-c", f"export API_TOKEN={SECRET}; exec server")},
        {"command": ("sh", "-c", f'API_KEY="{SECRET}" server')},
        {"command": ("sh", "-c", f'cd x && server --token="{SECRET}"')},
        {"command": ("server", "--header", "Authorization:", "Bearer", SECRET)},
        {"command": ("server", f"Bearer {SECRET}")},
        {"command": ("server", f"{{'api_key': '{SECRET}'}}")},
        {"command": ("server", json.dumps({"config": json.dumps({"api_key": SECRET})}))},
        {"command": ("server", "-u", f"me:{SECRET}")},
        {"command": ("server", "--headers", "X-Api-Key", SECRET)},
        {"command": ("server", SECRET), "known_secrets": (SECRET,)},
        {"command": ("server",), "env": {"HEADERS": f'{{"Authorization": "Bearer {SECRET}"}}'}},
        {"command": ("server",), "env": {"ANY": SECRET}},
        {"command": ("server",), "env": {"DATABASE": f"postgres://me:{SECRET}@db/x"}},
    ],
)
def test_credential_is_masked_where_given_and_where_echoed(settings):
    target = ServerTarget("a", **settings)
    assert SECRET not in masked_address(target) + repr(target)
    assert Secrets.of(target).mask(f"refused {SECRET}!") == "refused ***!"


def test_settings_are_not_credentials():
    env = {
        "LOG_LEVEL": "debugging",
        "SKILLS": "/srv/team-skills/v2",
        "TEAM": "acme-billing",
        "REGION": "us-east-1",
        "AUTH": "disabled",
        "KEY_FILE": "./certs/a.pem",
    }
    target = ServerTarget(
        "a", command=("node", "server.js", "--port", "3000", "--tokenizer", "cl100k_base"), env=env
    )
    assert masked_address(target) == "node server.js --port 3000 --tokenizer cl100k_base"
    assert all(Secrets.of(target).mask(value) == value for value in env.values())


@pytest.mark.parametrize(
    ("name", "value"), [("SOME_TOKEN", SECRET), ("DATABASE", f"postgres://me:{SECRET}@db/x")]
)
def test_inherited_credential_is_masked(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Secrets.of(ServerTarget("a", command=("server",), inherit_env=True)).mask(SECRET) == "***"


def test_password_of_a_proxy_in_the_environment_is_masked(monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://me:{SECRET}@proxy:3128")
    assert Secrets.of(ServerTarget("a", command=("server",))).mask(SECRET) == "***"


def test_secret_is_masked_as_other_languages_escape_it():
    assert Secrets(["ab/cd+ef12"]).mask(r"ab\/cd+ef12 ab/cd\u002Bef12 ab%2Fcd%2Bef12") == "*** *** ***"


@pytest.mark.parametrize("width", range(12, 26))
def test_secret_is_masked_before_it_is_cut(width):
    with Secrets([SECRET]).activate():
        assert shorten(f"bad token {SECRET} and more", width) == "bad token ***…"


def test_masking_does_not_draw_a_later_secret_across_the_cut():
    assert Secrets([SECRET]).mask_bytes(f"{SECRET} and {SECRET}".encode(), len(SECRET) + 2) == b"*** a"


def test_only_the_secret_is_taken_out_of_escaped_text():
    text = '{"a": "one\\ntwo %41 Zx81-hun\\u0074er2-Qq7\\nthree"}\nZx81-hunt\r\n  er2-Qq7\r\nfour'
    assert Secrets([SECRET]).mask(text) == '{"a": "one\\ntwo %41 ***\\nthree"}\n***\r\nfour'


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SKILL", "k8s-deploy"),
        ("ONLY", "k8s-deploy,s3-sync,i18n-a11y"),
        ("ONLY", "token-optimizer"),
        ("ONLY", "pdf2image,html2text,log4shell-scan"),
        ("ONLY", "internationalization"),
        ("SKILLS_DIR", "skills/text2speech"),
        ("MODE", "basic skills"),
        ("SKILL_KEY", "oauth2-setup"),
        ("AUTH_LEVEL", "verified"),
        ("TOKEN_TYPE", "personal"),
        ("MODEL", "claude-3-5-sonnet-20241022"),
        ("TENANT_ID", "7f3a9c2e-41b8-4c1d-9e2f-0a1b2c3d4e5f"),
        ("SKILLS_DIR", "/srv/builds/7f3a9c2e41b8"),
    ],
)
def test_a_setting_is_not_masked_in_the_servers_text(name, value):
    for settings in (
        {"command": ("server",), "env": {name: value}},
        {"command": ("docker", "run", "-e", f"{name}={value}")},
        {"url": f"https://example.com/mcp?{name}={value}"},
    ):
        assert Secrets.of(ServerTarget("a", **settings)).mask(value) == value


@pytest.mark.parametrize(
    "word",
    [
        "http://localhost:4873/@acme/skills",
        "https://example.com:8443/mcp/@me",
        "npm:skills@1.2.0",
        "jsr:@acme/skills@1",
        "image:tag@sha256:0123456789abcdef0123456789abcdef",
        "git@github.com:acme/skills.git",
        "3f2a1c9d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39",
        "sk-learn-model-selection",
        "AcmeSkillsServerV2Launcher",
    ],
)
def test_ordinary_argument_is_shown(word):
    assert masked_address(ServerTarget("a", command=("run", word))) == f"run {word}"


def test_a_plain_password_in_a_shell_line_is_masked_without_its_marks():
    for line in (
        "export API_TOKEN=abcdefgh1234; server",
        'API_KEY="abcdefgh1234" server',
        "x --token='abcdefgh1234'",
    ):
        assert Secrets.of(ServerTarget("a", command=("sh", "-c", line))).mask("abcdefgh1234") == "***"


def test_a_url_of_any_length_is_not_searched():
    assert masked_url("/x" + "?" * 100_000) == "(a URL of 100,002 characters)"


def test_a_stripe_key_and_passwords_with_symbols_are_masked():
    key = "sk_live_" + "a1b2c3d4" * 3
    command = ("run", key, "postgres://u:pa#ss/w@rd?1@h/db", "--dsn=u:pass:word1@tcp(h)/db")
    target = ServerTarget("a", command=command)
    assert split_command(masked_address(target)) == [
        "run",
        "***",
        "postgres://***@h/db",
        "--dsn=***@tcp(h)/db",
    ]
    assert Secrets.of(target).mask(f"{key} pa#ss/w@rd?1 pass:word1") == "*** *** ***"


@pytest.mark.parametrize(
    "path", ["..", "../b", "%2e%2e/b", "x/../../b", "x%2f..%2f..", "x\\..\\..", "x//y", "./x", "x/", ""]
)
def test_path_that_is_not_a_file_inside(path):
    assert uris.relative_path("skill://a", f"skill://a/{path}") is None


def test_containment_goes_by_whole_segments():
    assert uris.relative_path("skill://a", "skill://ab/x") is None
    assert uris.relative_path("skill://a b", "SKILL://a%20b/..x/%C3%A9") == "..x/é"
