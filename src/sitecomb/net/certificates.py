"""Reads certificates, to find the intermediate ones that a server has left out of its chain."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

from sitecomb.common import urls

_MOST_READ = 20
_READERS = (
    lambda data: [x509.load_der_x509_certificate(data)],
    x509.load_pem_x509_certificates,
    pkcs7.load_der_pkcs7_certificates,
    pkcs7.load_pem_pkcs7_certificates,
)


class Certificate(NamedTuple):
    """Holds what is needed of a certificate to find its issuer. Nothing in it is verified."""

    pem: bytes
    subject: str
    issuer: str
    issuer_urls: tuple[str, ...]  # from its Authority Information Access

    @property
    def may_be_a_root(self) -> bool:
        """Whether OpenSSL could take it for its own issuer, and so trust it for being known.

        OpenSSL compares names without regard to case, blanks or encoding. This is looser still.
        """
        subject, issuer = (
            sorted(re.findall("[a-z0-9]", name.encode("ascii", "ignore").decode().lower()))
            for name in (self.subject, self.issuer)
        )
        return subject == issuer


def read(data: bytes) -> list[Certificate]:
    """Return the certificates in DER, PEM or PKCS #7, and none for anything else."""
    for reader in _READERS:
        # The library warns of what real authorities do, and has many kinds of error for the rest.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            return list(map(_described, reader(data)[:_MOST_READ]))
    return []


def chain_from(first: Certificate, others: Sequence[Certificate]) -> list[Certificate]:
    """Return it and its issuers, as far as they are among the others, and short of any root."""
    chain = [first]
    by_subject = {each.subject: each for each in others if not each.may_be_a_root}
    while issuer := by_subject.pop(chain[-1].issuer, None):
        chain.append(issuer)
    return chain


def _described(certificate: x509.Certificate) -> Certificate:
    places = [
        urls.resolve("about:blank", each.access_location.value)
        for extension in certificate.extensions
        if isinstance(extension.value, x509.AuthorityInformationAccess)
        for each in extension.value
        if each.access_method == AuthorityInformationAccessOID.CA_ISSUERS
        and isinstance(each.access_location, x509.UniformResourceIdentifier)
    ]
    names = (
        ", ".join(each.value for each in name if isinstance(each.value, str))
        for name in (certificate.subject, certificate.issuer)
    )
    pem = certificate.public_bytes(Encoding.PEM)
    return Certificate(pem, next(names), next(names), tuple(filter(None, places)))
