"""Logs and error texts are masked by pattern, and ordinary text in them stays."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.model.evidence.traffic import excerpt, log_line
from inspector.model.secrets.known_secrets import Secrets

GITHUB = "ghp_" + "a1B2" * 9
MASKED = {
    f"GITHUB={GITHUB}": "GITHUB=***",
    "DATABASE_URL=postgres://u:pw@h/db": "DATABASE_URL=postgres://u:***@h/db",
    "connect redis://:p@ss/w0rd@cache:6379 failed": "connect redis://:***@cache:6379 failed",
    "dial me:hunter2@tcp(db:3306)/x": "dial me:***@tcp(db:3306)/x",
    "Server=db;User Id=sa;Password=sword;fish;Encrypt=true": "Server=db;User Id=sa;Password=***;Encrypt=true",
    "jdbc:mysql://db/x?user=a&password=hunter2&ssl=1": "jdbc:mysql://db/x?user=a&password=***&ssl=1",
    "GET https://h/v1?api_key=abc123&v=2 401": "GET https://h/v1?api_key=***&v=2 401",
    "https://h/a?key=Zx81Qq7Lm3Pw9": "https://h/a?key=***",
    "https://hooks.h/services/T01/a1B2c3D4e5F6g7H8i9J0k1L2 403": "https://hooks.h/services/T01/*** 403",
    '{"Authorization": "Bearer abc", "a": "b"}': '{"Authorization": "Bearer ***", "a": "b"}',
    r'"{\"apiKey\":\"two words\"}"': r'"{\"apiKey\":\"***\"}"',
    "{ password: 'open sesame', port: 1 }": "{ password: '***', port: 1 }",
    "<id>main</id><password>open sesame</password>": "<id>main</id><password>***</password>",
    "  password: swordfish": "  password: ***",
    "using password: hunter2 for db": "using password: *** for db",
    'export DB_PW="hunter2"': 'export DB_PW="***"',
    "> node build.js --token abc123": "> node build.js --token ***",
    "sent Bearer abc123def456 and got 401": "sent Bearer *** and got 401",
    "Server=db;Password=open sesame;Encrypt=true": "Server=db;Password=***;Encrypt=true",
    "Command failed: curl -sf -u admin:hunter2 https://h": "Command failed: curl -sf -u admin:*** https://h",
    "+ mysqldump -u root -phunter2 app": "+ mysqldump -u root -p*** app",
    "[(b'host', b'h'), (b'x-api-key', b'Zx81Qq7Lm3')]": "[(b'host', b'h'), (b'x-api-key', b'***')]",
    "Cookie: sid=abc; theme=dark": "Cookie: ***",
    r"A=1\nSECRET=abc\nB=2": r"A=1\nSECRET=***\nB=2",
    "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj": "***",
}
ORDINARY = [
    "Error: invalid token: expired",
    "SyntaxError: Unexpected token '<', \"<html>\" is not valid JSON",
    "SyntaxError: Unexpected token: '}'",
    "KeyError: 'API_KEY'",
    "Missing API_KEY: set it in .env",
    "Error: --token is required",
    "TokenError: EOF in multi-line statement",
    '    client = Client(api_key=os.environ["API_KEY"])',
    "    password = get_password()",
    "  const token = process.env.TOKEN;",
    "API_KEY=undefined",
    "Set API_KEY=<your key>, or API_KEY=${KEY}",
    "max_tokens=4096 input_tokens: 12345 token_type=bearer",
    "    at verify (/app/src/token.js:1234:15)",
    "    at /app/node_modules/secret:1234:15",
    "src/token.ts:3:7 - error TS2322: Type 'string' is not assignable",
    'Bearer realm="mcp", resource_metadata="https://h/.well-known/oauth-protected-resource"',
    "Basic authentication failed",
    "+ docker run -u 1000:1000 -p8080:80 image",
    "+ mysql -u root -p app && curl -u $USER:$TOKEN https://h",
    "missing fields: ('token', 'password')",
    "listening on http://localhost:4873/@acme/skills",
    "git@github.com:acme/skills.git ssh://git@github.com/acme/skills",
    "request_id=7f3a9c2e-41b8-4c1d-9e2f-0a1b2c3d4e5f key=deploy",
    "3f2a1c9d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39",
    "/home/runner/work/SkillsServer/SkillsServer/dist/x86/build",
    "Müller GmbH: références -Xmx512m",
]


@pytest.mark.parametrize(("line", "masked"), MASKED.items())
def test_a_secret_that_we_never_saw_is_masked(line, masked):
    assert Secrets().mask_log(line) == masked
    assert Secrets().mask_log(masked) == masked


@pytest.mark.parametrize("line", ORDINARY)
def test_ordinary_log_text_stays(line):
    assert Secrets().mask_log(line) == line


@pytest.mark.parametrize("line", MASKED)
def test_json_stays_valid(line):
    assert "***" in json.loads(Secrets().mask_log(json.dumps({"message": f"Failed:\n{line}"})))["message"]


def test_skill_text_is_not_masked_by_pattern():
    assert Secrets(["Zx81-hunter2-Qq7"]).mask(f"Set TOKEN={GITHUB}") == f"Set TOKEN={GITHUB}"


def test_a_short_secret_is_masked_in_logs_as_a_whole_word():
    secrets = Secrets(["hunter2"])
    assert secrets.mask_log("bad login hunter2, not hunter22") == "bad login ***, not hunter22"
    assert secrets.mask("hunter2 is a skill") == "hunter2 is a skill"


def test_a_colour_does_not_hide_a_secret():
    assert log_line(b"password: \x1b[32m'hunter2'\x1b[39m\r", Secrets()) == "password: '***'"


@pytest.mark.parametrize("width", range(14, 22))
def test_a_secret_is_masked_before_the_cut(width):
    assert excerpt(b"postgres://u:swordfish@h/db", width, Secrets()) == "postgres://u:***…"


PIECES = st.sampled_from([*"\"'\\=:;&@/ \né\udc80", "token", "Bearer ", "://", "a1B2c3D4", "--"])


@given(st.lists(PIECES, max_size=30).map("".join))
def test_masking_only_ever_replaces_text_by_masks(text):
    rest = iter(text)
    assert all(character in rest for character in Secrets().mask_log(text).replace("***", ""))
