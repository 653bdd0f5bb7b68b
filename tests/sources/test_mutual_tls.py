"""Client certificates: where they are presented, why a server refuses them, and unusable files."""

import contextlib
import json
import re
import shutil
import socket
import ssl
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    PrivateFormat,
    pkcs12,
)

from inspector.model.secrets.known_secrets import Secrets
from inspector.reports.copy_as.requests import curl_command, send_command
from inspector.reports.copy_as.shells import PosixShell
from inspector.sources.python_sdk import try_python_sdk
from tests.platforms import needs_certificate_checks, posix_only
from tests.reports.test_copied_commands import exchange_of
from tests.servers.mutual_tls import FRONTS, Certificates
from tests.servers.nginx import needs_nginx, running_nginx
from tests.servers.scripted import Http, skill_md
from tests.sources.clients import run
from tests.support import cause, finding, free_port, needs, run_cli, verify, write_tree

pytestmark = needs_certificate_checks
each_version = pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
REQUIRED, REJECTED = "client-certificate-required", "client-certificate-rejected"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def url(greeter, certificates):
    return greeter.http(certificates.server_context()).url


@pytest.fixture
def behind(listening, certificates):
    def start(front, version, url):
        needs(shutil.which(FRONTS[front][0]), front)
        address = listening(*FRONTS[front], certificates.folder, version, urlsplit(url).port)
        return address.replace("http:", "https:") + urlsplit(url).path

    return start


def refusal(target):
    return finding(verify(target), "connection-failed").cause


@pytest.mark.parametrize("change", ["read-only", "other arguments"])
def test_a_python_with_another_hook_loses_only_the_cause(certificates, url, monkeypatch, change):
    real = ssl.SSLContext._msg_callback

    def set_hook(context, hook):
        real.fset(context, hook and (lambda *arguments: hook(*arguments, "more")))

    hook = property(real.fget, None if change == "read-only" else set_hook)
    monkeypatch.setattr(ssl.SSLContext, "_msg_callback", hook)
    assert verify(certificates.target(url, "alice")).verdict == "passed"
    assert refusal(certificates.target(url)) is None


@each_version
@pytest.mark.parametrize("front", ["ssl", *FRONTS])
def test_a_refusal_has_its_cause(greeter, certificates, behind, front, version):
    if front == "ssl":
        url = greeter.http(certificates.server_context(version)).url
    else:
        url = behind(front, version, greeter.http().url)
    assert verify(certificates.target(url, "alice")).verdict == "passed"
    missing, expired, unknown = (
        refusal(certificates.target(url, each)) for each in (None, "expired", "stranger")
    )
    assert (missing.name, expired.name, unknown.name) == (REQUIRED, REJECTED, REJECTED)
    assert "expired on 2021-01-01" in expired.proof and "CN=stranger" in unknown.proof
    for each in (missing, expired, unknown):
        assert each.proven is ("sent the alert" in each.proof)
    # Under TLS 1.3 a reset can overtake the alert, and asyncio never sends one.
    if version == "TLSv1.2" and front != "asyncio":
        assert missing.proven


@needs_nginx
@each_version
def test_nginx_proves_the_cause(greeter, certificates, tmp_path, version):
    port = free_port()
    own, authority = certificates.folder / "server.pem", certificates.folder / "ca.pem"
    directives = f"""server {{ listen 127.0.0.1:{port} ssl; ssl_protocols {version};
        ssl_certificate {own}; ssl_certificate_key {own};
        ssl_client_certificate {authority}; ssl_verify_client on;
        location / {{ proxy_pass {greeter.http().url}; }} }}"""
    url = f"https://127.0.0.1:{port}/"
    with running_nginx(tmp_path, port, directives):
        assert verify(certificates.target(url, "alice")).verdict == "passed"
        causes = [refusal(certificates.target(url, each)) for each in (None, "expired", "stranger")]
    assert [each.name for each in causes if each.proven] == [REQUIRED, REJECTED, REJECTED]


@each_version
@pytest.mark.parametrize("client", [None, "alice"])
@pytest.mark.parametrize("mode", [ssl.CERT_NONE, ssl.CERT_OPTIONAL], ids=["unasked", "optional"])
def test_a_crash_is_not_blamed_on_a_certificate(greeter, certificates, version, client, mode):
    def crash(request, _):
        request.connection.shutdown(socket.SHUT_RDWR)
        raise ConnectionError

    greeter.on_http = crash
    assert (
        refusal(certificates.target(greeter.http(certificates.server_context(version, mode)).url, client))
        is None
    )


def test_other_handshake_failures_are_not_blamed_on_a_certificate(greeter, certificates, url):
    untrusted = finding(verify(replace(certificates.target(url), ca_file=None)), "connection-failed")
    assert "not trusted" in untrusted.message and untrusted.cause is None
    tls = certificates.server_context("TLSv1.2")
    tls.set_ciphers("AES128-SHA")  # shared with no client, which also gives `handshake_failure`
    assert refusal(certificates.target(greeter.http(tls).url)) is None


@pytest.mark.parametrize("client", [None, "alice"])
def test_a_demand_from_behind_a_proxy_is_only_likely(greeter, certificates, client):
    greeter.on_http = lambda *_: Http(400, b"No required SSL certificate was sent")
    target = certificates.target(greeter.http(certificates.server_context(mode=ssl.CERT_NONE)).url, client)
    assert cause(verify(target), "connection-failed") == ("client-certificate-lost", False)


@pytest.mark.parametrize(("transport", "path"), [("streamable-http", "/mcp"), ("sse", "/sse")])
def test_every_client_presents_it(certificates, listening, behind, tmp_path, transport, path):
    write_tree(tmp_path, {"greet/SKILL.md": skill_md("greet")})
    server = listening(
        sys.executable, Path(__file__).parents[1] / "servers/sdk_server.py", tmp_path, transport
    )
    target = certificates.target(behind("asyncio", "TLSv1.3", server + path), "alice")
    result = verify(target, hosts=("python-sdk",))
    assert result.verdict == "passed" and all(view.handshake for view in result.capture.looks)
    assert result.capture.looks
    trial = run(try_python_sdk(target, result.capture.origin.transport, Secrets()))
    assert trial.error is None


def test_a_sign_in_presents_it_only_to_the_servers_origin(serve, certificates):
    server, issuer = serve({}), serve({})
    url = server.http(certificates.server_context()).url
    issuer_url = issuer.http(certificates.server_context(mode=ssl.CERT_OPTIONAL)).url
    presented = []

    def on_server(request, message):
        if message:
            return Http(401, headers={"WWW-Authenticate": "Bearer"})
        return Http(200, json.dumps({"resource": url, "authorization_servers": [issuer_url]}).encode())

    server.on_http = on_server
    issuer.on_http = lambda request, _: presented.append(request.connection.getpeercert())
    verify(certificates.target(url, "alice"))
    assert presented and not any(presented)


def test_a_redirect_does_not_take_it_to_another_origin(serve, greeter, certificates, url):
    other = serve({})
    location = other.http(certificates.server_context(mode=ssl.CERT_OPTIONAL)).url
    presented = []
    other.on_http = lambda request, _: presented.append(request.connection.getpeercert())
    greeter.on_http = lambda *_: Http(307, headers={"Location": location})
    target = certificates.target(url, "alice")
    assert "not followed" in finding(verify(target), "connection-failed").message
    assert run(try_python_sdk(target, "http", Secrets())).error
    assert not any(presented)


@pytest.mark.filterwarnings("ignore:An HTTPS request is being sent through an HTTPS proxy")
def test_an_https_proxy_does_not_get_it(serve, certificates, url, monkeypatch):
    presented = []

    def tunnel(request):
        presented.append(request.connection.getpeercert())
        request.send_response(200)
        request.end_headers()
        request.close_connection = True
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as back:
            for each in (back, request.connection):
                each.settimeout(0.01)
            while True:
                for source, sink in ((request.connection, back), (back, request.connection)):
                    with contextlib.suppress(TimeoutError):
                        if not (data := source.recv(65536)):
                            return
                        sink.sendall(data)

    monkeypatch.setattr("tests.servers.scripted._HttpHandler.do_CONNECT", tunnel, raising=False)
    proxy = serve({}).http(certificates.server_context(mode=ssl.CERT_OPTIONAL)).url.removesuffix("/mcp")
    target = certificates.target(url, "alice", proxy=proxy.replace("127.0.0.1", "localhost"))
    assert verify(target).verdict == "passed"
    assert presented and not any(presented)


def test_the_certificate_is_the_callers_identity(greeter, certificates):
    url = greeter.http(certificates.server_context(mode=ssl.CERT_OPTIONAL)).url
    combined = certificates.target(url, client_cert=certificates.folder / "alice.pem")
    targets = [combined, *(certificates.target(url, each) for each in ("alice", "bob", None))]
    same, alice, bob, anonymous = (verify(each).capture.origin.identity for each in targets)
    assert same == alice != bob and alice and anonymous is None


@posix_only("it runs a shell")
@pytest.mark.parametrize("command", [send_command, curl_command])
def test_a_copied_command_presents_it(certificates, url, tmp_path, command):
    needs(shutil.which("curl"), "curl")
    file = Path(shutil.copy(certificates.folder / "alice.crt", tmp_path / "a: b.crt"))
    exchange = exchange_of(certificates.target(url, "alice", client_cert=file), "skills/list")
    script = f"PATH='{Path(sys.executable).parent}':$PATH\n{command(exchange, PosixShell()).text}"
    assert "skill://greet/SKILL.md" in subprocess.check_output(["sh", "-c", script], text=True)


def test_no_output_has_the_key_and_a_snapshot_keeps_the_cause(certificates, url, tmp_path):
    file = certificates.folder / "expired.pem"
    outputs = ["-o", "report.json", "-o", "report.html", "--trace", "trace.jsonl", "--save", "a.skillsnap"]
    run_cli(
        "verify",
        url,
        "--ca-file",
        certificates.folder / "ca.pem",
        "--client-cert",
        file,
        *outputs,
        cwd=tmp_path,
    )
    reopened = run_cli("verify", "a.skillsnap", cwd=tmp_path)
    assert reopened.returncode == 3 and "does not accept the client certificate" in reopened.stdout
    line_of_key = file.read_bytes().splitlines()[1]
    assert not [each for each in tmp_path.iterdir() if line_of_key in each.read_bytes()]


@pytest.fixture(scope="module")
def files(certificates):
    """The folder of certificates, with Alice's in other forms too."""
    crt, key = ((certificates.folder / f"alice.{each}").read_bytes() for each in ("crt", "key"))
    certificate = x509.load_pem_x509_certificate(crt)
    private = serialization.load_pem_private_key(key, None)
    locked = BestAvailableEncryption(b"passphrase")
    forms = {
        "der.crt": certificate.public_bytes(Encoding.DER),
        "der.key": private.private_bytes(Encoding.DER, PrivateFormat.PKCS8, serialization.NoEncryption()),
        "alice.p12": pkcs12.serialize_key_and_certificates(b"a", private, certificate, None, locked),
        "locked.key": private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, locked),
        "locked.pem": crt + private.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, locked),
        "windows.pem": b"\xef\xbb\xbf" + (crt + key).replace(b"\n", b"\r\n"),
        "windows.key": b"\xef\xbb\xbf" + key.replace(b"\n", b"\r\n"),
        "wide.crt": crt.decode().encode("utf-16"),
        "short.crt": crt[:200] + crt[300:],
        "short.key": key[:60] + key[100:],
        "empty.crt": b"",
    }
    return write_tree(certificates.folder, forms)


@pytest.mark.parametrize(("crt", "key"), [("windows.pem", None), ("alice.crt", "windows.key")])
def test_a_byte_order_mark_and_crlf_are_accepted(certificates, files, url, crt, key):
    target = certificates.target(url, client_cert=files / crt, client_key=key and files / key)
    assert verify(target).verdict == "passed"


@pytest.mark.parametrize(
    ("crt", "key", "expected"),
    [
        ("gone.crt", "alice.key", "certificate .*gone.crt cannot be read: No such file"),
        ("alice.crt", "gone.key", "key .*gone.key cannot be read: No such file"),
        (None, "alice.key", "no client certificate"),
        ("alice.crt", None, "no private key in .*alice.crt.*--client-key"),
        ("alice.key", None, "a private key, but no certificate"),
        ("alice.key", "alice.crt", "swapped"),
        ("alice.crt", "bob.key", "bob.key does not belong to the certificate .*CN=alice"),
        ("der.crt", "alice.key", "DER format.*openssl x509 -inform DER -in der.crt"),
        ("alice.crt", "der.key", "DER format.*openssl pkey -inform DER -in der.key"),
        ("alice.p12", None, "PKCS#12.*openssl pkcs12 -in alice.p12"),
        ("alice.crt", "locked.key", "encrypted.*openssl pkey -in locked.key"),
        ("locked.pem", None, "encrypted"),
        ("wide.crt", "alice.key", "UTF-16"),
        ("short.crt", "alice.key", "short.crt is damaged"),
        ("alice.crt", "short.key", "or its key is damaged"),
        ("empty.crt", "alice.key", "no certificate in PEM format"),
    ],
)
def test_an_unusable_file_is_explained(greeter, certificates, files, url, crt, key, expected):
    target = certificates.target(url, client_cert=crt and files / crt, client_key=key and files / key)
    found = finding(verify(target), "connection-failed")
    assert re.search(expected, f"{found.message} {found.fix}") and not greeter.requests
