"""Reads the certificate and the key for mutual TLS. No error quotes the content of either file."""

import hashlib
import ssl
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from inspector.model import limits
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.transport import ConnectionFailed

_CERTIFICATE = b"-----BEGIN CERTIFICATE-----"
_KEY = b"PRIVATE KEY-----"
_ENCRYPTED = (b"-----BEGIN ENCRYPTED PRIVATE KEY-----", b"Proc-Type: 4,ENCRYPTED")
_DER_SEQUENCE = b"\x30"
_PKCS12_VERSION = b"\x02\x01\x03"


class ClientCertificate:
    """A target's client certificate. Raises `ConnectionFailed` for a file that cannot be used."""

    def __init__(self, target: ServerTarget) -> None:
        if target.client_cert is None:
            raise _unusable(
                "A client key is set, but no client certificate.", "Give the certificate too (--client-cert)."
            )
        self._file = target.client_cert
        self._key_file = target.client_key or target.client_cert
        pem = key = _read_pem(self._file, "certificate", "x509")
        if target.client_key:
            key = _read_pem(target.client_key, "key", "pkey")
        self._check_contents(pem, key)
        try:
            self._chain = x509.load_pem_x509_certificates(pem)
            self.subject = self._chain[0].subject.rfc4514_string()
            self.issuer = self._chain[0].issuer.rfc4514_string()
        except (ValueError, x509.InvalidVersion) as error:
            message = f"The client certificate {self._file} is damaged."
            raise _unusable(message, "Copy or export it again.") from error

    def _check_contents(self, pem: bytes, key: bytes) -> None:
        if _CERTIFICATE not in pem and _KEY in pem and _CERTIFICATE in key:
            raise _unusable(
                f"The client certificate and key are swapped: {self._file} is the key.", "Swap the two files."
            )
        if _CERTIFICATE not in pem:
            found = "a private key, but no certificate" if _KEY in pem else "no certificate in PEM format"
            raise _unusable(
                f"The client certificate {self._file} contains {found}.",
                "Give the file that has the line BEGIN CERTIFICATE.",
            )
        if _KEY not in key:
            raise _unusable(
                f"There is no private key in {self._key_file}.",
                "Give the file that has the line BEGIN PRIVATE KEY as the client key (--client-key FILE).",
            )
        if any(mark in key for mark in _ENCRYPTED):
            raise _unusable(
                f"The client key in {self._key_file} is encrypted.",
                f"Use a copy without a passphrase: `openssl pkey -in {self._key_file.name} -out plain.key`.",
            )

    def add_to(self, context: ssl.SSLContext) -> None:
        try:
            # With a password, OpenSSL never prompts for one.
            context.load_cert_chain(self._file, self._key_file, password="")
        except OSError as error:
            reason = getattr(error, "reason", None) or ""
            if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
                raise _unusable(
                    f"The key in {self._key_file} does not belong to the certificate {self.subject}.",
                    f"Give the key that it was issued for. In {self._file.name}, your own certificate must"
                    " come before those of any CAs.",
                ) from error
            message = f"The client certificate {self._file} or its key is damaged, or too weak for OpenSSL."
            raise _unusable(message, "Export both again in PEM format.", reason) from error

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self._chain[0].public_bytes(Encoding.DER)).hexdigest()

    @property
    def date_problem(self) -> str:
        own = self._chain[0]
        now = datetime.now(UTC)
        if now > own.not_valid_after_utc:
            return f"expired on {own.not_valid_after_utc:%Y-%m-%d}"
        if now < own.not_valid_before_utc:
            return f"is not valid before {own.not_valid_before_utc:%Y-%m-%d %H:%M} UTC"
        return ""

    def has_issuer_in(self, request: bytes) -> bool:
        """Return whether a server's CertificateRequest names the issuer of any certificate in the file."""
        return any(each.issuer.public_bytes() in request for each in self._chain)


def _read_pem(file: Path, noun: str, openssl_command: str) -> bytes:
    name = f"The client {noun} {file}"
    try:
        with file.open("rb") as stream:
            content = stream.read(limits.MIB)
    except OSError as error:
        raise _unusable(f"{name} cannot be read: {error.strerror}.", "Check the path.") from error
    if _CERTIFICATE in content or _KEY in content:
        return content
    if b"B\0E\0G\0I\0N" in content:
        raise _unusable(f"{name} is in UTF-16.", "Save it as UTF-8 or ASCII.")
    if content.startswith(_DER_SEQUENCE) and _PKCS12_VERSION in content[:8]:
        line = f"openssl pkcs12 -in {file.name} -nodes -out client.pem"
        raise _unusable(f"{name} is in PKCS#12 format, not PEM.", f"Convert it: `{line}`.")
    if content.startswith(_DER_SEQUENCE):
        line = f"openssl {openssl_command} -inform DER -in {file.name} -out {noun}.pem"
        raise _unusable(f"{name} is in DER format, not PEM.", f"Convert it: `{line}`.")
    return content


def _unusable(message: str, advice: str, evidence: str = "") -> ConnectionFailed:
    return ConnectionFailed(Failure(FailureKind.UNREACHABLE, message, evidence=evidence, next_step=advice))
