"""Certificates for mutual TLS, and fronts that demand one before they pass a connection to a server."""

import ssl
import sys
from datetime import UTC, datetime
from pathlib import Path

import trustme

from inspector.model.settings.target import ServerTarget

_ASYNCIO = """
import asyncio, ssl, sys
folder, version, upstream, port = sys.argv[1:]
tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=f"{folder}/ca.pem")
tls.load_cert_chain(f"{folder}/server.pem")
tls.verify_mode = ssl.CERT_REQUIRED
tls.maximum_version = ssl.TLSVersion[version.replace(".", "_")]
async def copy(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()
async def serve(reader, writer):
    back, forth = await asyncio.open_connection("127.0.0.1", upstream)
    await asyncio.gather(copy(reader, forth), copy(back, writer))
async def main():
    await (await asyncio.start_server(serve, "127.0.0.1", port, ssl=tls)).serve_forever()
asyncio.run(main())
"""
_NODE = """
const [folder, maxVersion, upstream, port] = process.argv.slice(1);
const [ca, pem] = ["ca", "server"].map((name) => fs.readFileSync(`${folder}/${name}.pem`));
tls.createServer({ ca, key: pem, cert: pem, requestCert: true, maxVersion }, (socket) => {
  const back = net.connect(upstream, "127.0.0.1").on("error", () => {});
  socket.on("error", () => {}).pipe(back).pipe(socket);
}).listen(port, "127.0.0.1");
"""
# Each takes the folder of certificates, the highest TLS version, the server's port and its own.
FRONTS = {"asyncio": (sys.executable, "-c", _ASYNCIO), "node": ("node", "-e", _NODE)}


class Certificates:
    """A CA, a server's certificate and several clients'. NAME.pem has both NAME.crt and NAME.key."""

    def __init__(self, folder):
        self.folder = Path(folder)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        past = {"not_before": datetime(2020, 1, 1, tzinfo=UTC), "not_after": datetime(2021, 1, 1, tzinfo=UTC)}
        issued = {
            "server": authority.issue_cert("127.0.0.1", "localhost"),
            "alice": authority.issue_cert("alice.test", common_name="alice"),
            "bob": authority.issue_cert("bob.test", common_name="bob"),
            "expired": authority.issue_cert("old.test", common_name="old", **past),
            "stranger": trustme.CA().issue_cert("stranger.test", common_name="stranger"),
        }
        for name, each in issued.items():
            each.private_key_and_cert_chain_pem.write_to_path(self.folder / f"{name}.pem")
            each.private_key_pem.write_to_path(self.folder / f"{name}.key")
            each.cert_chain_pems[0].write_to_path(self.folder / f"{name}.crt")

    def server_context(self, version="TLSv1.3", mode=ssl.CERT_REQUIRED):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.folder / "ca.pem")
        tls.load_cert_chain(self.folder / "server.pem")
        tls.verify_mode = mode
        tls.maximum_version = ssl.TLSVersion[version.replace(".", "_")]
        return tls

    def target(self, url, client=None, **settings):
        if client:
            settings = {
                "client_cert": self.folder / f"{client}.crt",
                "client_key": self.folder / f"{client}.key",
                **settings,
            }
        return ServerTarget(client or "anonymous", url=url, ca_file=self.folder / "ca.pem", **settings)
