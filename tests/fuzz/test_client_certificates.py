"""A damaged client certificate is loaded, or refused in words that do not quote its key."""

import ssl
from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.http.client_certificate import ClientCertificate
from inspector.sources.wire.transport import ConnectionFailed
from tests.fuzz.damage import chances, spoil_bytes, spoil_text, utf8
from tests.fuzz.properties import share_of


def sample():
    """A certificate in DER and its key in PEM. Ed25519 signs without randomness, so they never change."""
    key = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
    name = x509.Name.from_rfc4514_string("CN=alice,O=Acme,C=GB")
    dates = datetime.fromisoformat("2020-01-01"), datetime.fromisoformat("2120-01-01")
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates).sign(key, None)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return certificate.public_bytes(Encoding.DER), pem.decode()


def test_a_damaged_certificate_is_loaded_or_refused(tmp_path):
    der, key = sample()
    target = ServerTarget("", url="https://127.0.0.1/mcp", client_cert=tmp_path / "client.pem")

    def is_loaded(chance):
        text = ssl.DER_cert_to_PEM_cert(spoil_bytes(der, chance)) + key
        if chance.random() < 0.3:
            text = spoil_text(ssl.DER_cert_to_PEM_cert(der) + key, chance)
        target.client_cert.write_bytes(utf8(text))
        try:
            certificate = ClientCertificate(target)
            certificate.add_to(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        except ConnectionFailed as error:
            assert error.failure.next_step and key.splitlines()[1][-20:] not in repr(error.failure)
            return False
        assert len(certificate.fingerprint) == 64 and isinstance(certificate.date_problem, str)
        assert not certificate.has_issuer_in(b"")
        return True

    assert share_of(is_loaded, chances, 300) > 0.1
