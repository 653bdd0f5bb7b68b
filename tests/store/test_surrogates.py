"""JSON may contain half of a surrogate pair, which UTF-8 cannot. Each stored file must still open."""

import json
import random

from inspector.config.parse_file import parse_json
from inspector.config.servers.saved_servers import save_server, saved_servers
from inspector.model.evidence.entry import Entry
from inspector.model.settings.target import ServerTarget
from inspector.reports.wording import history_summary
from inspector.store.copies.sidecar import Provider, read_sidecar, write_sidecar
from inspector.store.history import History
from tests.support import run_cli, verify

HALF = "a\ud800"


def test_settings_files_read_escapes_as_pythons_json_does():
    generator = random.Random(1)
    pieces = ["\\ud83d", "\\uDE00", "\\\\", "ud800", "\\u0041", '\\"', "é", "\\n"]
    for _ in range(2000):
        text = '"' + "".join(generator.choices(pieces, k=5)) + '"'
        assert parse_json(f"[{text},] // ours", "file") == [json.loads(text)]


def with_halves(server):
    info = {"io.modelcontextprotocol/serverInfo": {"name": HALF, "version": HALF}}
    server.edit("server/discover", lambda result, _: result.update(_meta=info))
    return server.http()


def test_history(greeter):
    greeter.frontmatter["greet"] = {"name": "greet", HALF: HALF}
    result = verify(with_halves(greeter))
    assert result.capture.handshake.server_info["version"] == HALF
    history = History("halves")
    history.add(result.capture, history_summary(result))
    assert history.load(history.past()[0]).skills[0].entry.frontmatter[HALF] == HALF


def test_snapshots_listings_and_reports(greeter, tmp_path):
    greeter.frontmatter["greet"] = {"name": "greet", HALF: HALF}
    url = with_halves(greeter).url
    suffixes = ("txt", "md", "html", "xml", "sarif", "json")
    outputs = [word for suffix in suffixes for word in ("-o", f"report.{suffix}")]
    ran = run_cli("verify", url, "--save", "a.skillsnap", "--trace", "trace.jsonl", *outputs, cwd=tmp_path)
    assert ran.returncode == 1, ran.stderr
    assert all((tmp_path / f"report.{suffix}").read_text("utf-8") for suffix in suffixes)
    run_cli("list", url, "-o", "listing.json", cwd=tmp_path)
    for saved in ("a.skillsnap", "listing.json"):
        ran = run_cli("diff", saved, url, cwd=tmp_path)
        assert ran.returncode == 0, ran.stdout + ran.stderr


def test_sidecars(tmp_path):
    provider = Provider(HALF, HALF, HALF, "")
    write_sidecar(tmp_path, provider, Entry.of({"uri": f"skill://{HALF}/SKILL.md"}))
    sidecar = read_sidecar(tmp_path)
    assert (sidecar.provider, sidecar.uri) == (provider, f"skill://{HALF}/SKILL.md")


def test_saved_servers():
    save_server(ServerTarget(HALF, command=("node", HALF)))
    assert [server.target().command for server in saved_servers()] == [("node", HALF)]
