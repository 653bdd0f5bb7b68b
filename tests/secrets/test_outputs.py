"""However a credential is given, and wherever a server repeats it, nothing that we write holds it."""

import base64
import contextlib
import json
import re
import sqlite3
import string
import sys
import zlib
from urllib.parse import quote, unquote

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from inspector.cli.program import run
from inspector.reports import FORMATS
from inspector.reports.formats.markdown import bug_report
from inspector.store.history import History
from tests.platforms import IS_WINE
from tests.servers.echoing import echo_everywhere
from tests.servers.scripted import skill_md
from tests.support import arguments, run_cli, verify

PIECE = 7
# A random secret has no simpler form, and each example runs five commands.
UNSHRUNK = settings(phases=[Phase.generate], suppress_health_check=list(HealthCheck))
EXAMPLES_OF_A_WAY = 1 if IS_WINE else 5  # each starts a dozen programs, which is slow there
# Writes its variable and its arguments on stderr, and then becomes the relay.
CHATTY = """import os, runpy, sys
print("starting with", os.environ.get("SERVICE_KEY"), *sys.argv[3:], file=sys.stderr, flush=True)
print(repr(os.environ.get("SERVICE_KEY")), file=sys.stderr, flush=True)
sys.argv = sys.argv[1:3]
runpy.run_path(sys.argv[0], run_name="__main__")"""


@st.composite
def tokens(draw, symbols=""):
    random = draw(st.randoms(use_true_random=True))
    alphabet = string.ascii_letters + string.digits + symbols * 2
    return "q7Z2" + "".join(random.choices(alphabet, k=draw(st.integers(20, 70)))) + "k"


@st.composite
def private_keys(draw):
    body = base64.encodebytes(draw(st.randoms(use_true_random=True)).randbytes(171)).decode()
    return f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n"


# The kind of credential, then the words before `--`, and the server's own arguments; no words mean HTTP.
WAYS = {
    "variable": (tokens('+/="\\%&é'), lambda secret: (["--env", f"SERVICE_KEY={secret}\n"], [])),
    "private key": (private_keys(), lambda secret: (["--env", f"SERVICE_KEY={secret}"], [])),
    "option": (tokens("+/=&"), lambda secret: ([], [f"--password={secret}"])),
    "bare": (tokens(), lambda secret: ([], [secret])),
    "vendor": (tokens(), lambda secret: ([], [f"sk_live_{secret}"])),
    "database": (tokens("#/?"), lambda secret: ([], [f"postgres://me:{secret}@db/x"])),
    "dsn": (tokens("#:"), lambda secret: ([], [f"--dsn=me:{secret}@tcp(db)/x"])),
    "header": (tokens("+/="), lambda secret: (["--header", f"Authorization: Bearer {secret}"], None)),
}
SPELLINGS = {
    "as it is": str,
    "percent-encoded": lambda secret: quote(secret, safe=""),
    "in JSON": json.dumps,
    "in base64": lambda secret: base64.b64encode(f"me:{secret}".encode()).decode(),
}


def readings(content):
    """The content, and all that a finder could unpack from it."""
    text = content.decode(errors="replace")
    unwrapped = re.sub(r"\\+[rn]|\\|\s", "", text)
    yield from (text, unwrapped, unquote(unquote(unwrapped)))
    for run_of_base64 in set(re.findall(r"[A-Za-z0-9+/]{12,}", unwrapped)):
        for start in range(4):
            whole = run_of_base64[start : len(run_of_base64) - (len(run_of_base64) - start) % 4]
            yield base64.b64decode(whole).decode(errors="replace")


def contents(path):
    yield path.read_bytes()
    if path.read_bytes().startswith(b"SQLite"):
        with contextlib.closing(sqlite3.connect(path)) as database:
            yield from (zlib.decompress(row[0]) for row in database.execute("SELECT evidence FROM captures"))


def leaked(secret, content):
    body = re.sub(r"-----[A-Z ]+-----|\s", "", secret)
    pieces = {body[start : start + PIECE] for start in range(len(body) - PIECE + 1)}
    everything = "\n".join(readings(content))
    places = [everything.find(piece) for piece in sorted(pieces) if piece in everything]
    return [everything[max(0, place - 80) : place + 80] for place in places[:1]]


def test_the_finder_of_leaks_finds_them():
    secret = "q7Z2/abcDEF+ghi"
    for spell in SPELLINGS.values():
        assert leaked(secret, json.dumps(f"a {spell(secret)[:16]}…").encode())


@pytest.mark.parametrize("way", WAYS)
@settings(UNSHRUNK, max_examples=EXAMPLES_OF_A_WAY)
@given(data=st.data())
def test_no_generated_credential_is_written(way, serve, tmp_path_factory, data_home, capfd, data):
    kind, words_for = WAYS[way]
    secret = data.draw(kind)
    options, own_arguments = words_for(secret)
    spell = SPELLINGS[data.draw(st.sampled_from(list(SPELLINGS)))]
    echoed = f"sk_live_{secret}" if way == "vendor" else secret
    server = echo_everywhere(serve({}), spell(echoed), data.draw(st.integers(0, 190)))
    target = [server.http().url]
    if own_arguments is not None:
        target = ["--", sys.executable, "-c", CHATTY, *server.stdio().command[2:], *own_arguments]

    folder = tmp_path_factory.mktemp("written")

    def reports(name):
        return [word for each in FORMATS.values() for word in ("-o", f"{folder / name}{each.suffixes[0]}")]

    kept = ["--save", str(folder / "a.skillsnap"), "--trace", str(folder / "trace")]
    assert run(["verify", *reports("report"), *kept, *options, *target]) == 1
    assert run(["list", "--format=json", *options, *target]) in (0, 1)
    assert run(["diff", *reports("diff"), *options, str(folder / "a.skillsnap"), *target]) in (1, 3)
    assert run(["pull", "--into", str(folder / "copies"), *options, *target]) == 1
    assert run(["servers", "add", folder.name, *options, *target]) == 0

    printed = "".join(capfd.readouterr()).encode()
    assert b"***" in printed and not leaked(secret, printed)
    for path in (*folder.rglob("*"), *data_home.rglob("*")):
        assert not leaked(secret, path.name.encode())
        for content in contents(path) if path.is_file() else ():
            assert not leaked(secret, content), path.name


@settings(UNSHRUNK, max_examples=8)
@given(secret=tokens("+/="), padding=st.integers(0, 190))
def test_history_and_bug_reports_hold_no_credential(serve, data_home, secret, padding):
    result = verify(echo_everywhere(serve({}), secret, padding).http(headers={"X-Api-Key": secret}))
    History("key").add(result.capture, "Failed")
    for content in contents(data_home / "history" / "key.sqlite"):
        assert not leaked(secret, content)
    assert not leaked(secret, "".join(bug_report(result, finding) for finding in result.findings).encode())


@pytest.mark.parametrize("variable", ["AUTH_LEVEL=verified", "PASSWORD=verified", "PASSWORD=mismatch"])
def test_our_own_words_are_never_masked(greeter, variable):
    greeter.files["other/SKILL.md"] = skill_md("other")
    greeter.served["greet/notes.md"] = b"edited"
    target = ("--env", variable, *arguments(greeter.stdio()))
    report = json.loads(run_cli("verify", "--format=json", *target).stdout)
    assert [file["status"] for file in report["skills"][0]["files"]] == ["verified", "mismatch"]
    assert report["findings"][0]["rule"] == "digest-mismatch"
    assert "FAILED  1 of 2 skills fails" in run_cli("verify", *target).stdout


def test_a_skill_named_in_a_variable_keeps_its_name_and_its_place(serve, tmp_path):
    server = serve({"k8s-deploy/SKILL.md": skill_md("k8s-deploy")})
    snapshot = tmp_path / "a.skillsnap"
    live = run_cli(
        "verify", "-v", "--env", "SKILL=k8s-deploy", "--save", snapshot, *arguments(server.stdio())
    )
    for done in (live, run_cli("verify", "-v", snapshot)):
        assert done.returncode == 0 and "✓ k8s-deploy" in done.stdout


def test_a_usage_error_does_not_repeat_a_credential():
    token = "ghp_" + "a1B2" * 9
    done = run_cli("verify", "--timeout", token, "demo")
    assert done.returncode == 2 and "'***' is not a valid" in done.stderr
