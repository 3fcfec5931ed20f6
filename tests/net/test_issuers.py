"""Servers that leave out an intermediate certificate."""

import re
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.jobs.crawls import open_crawl
from sitecomb.net import guard
from sitecomb.outputs.mirror.output import Files
from tests.support import proxies
from tests.support.traffic import with_files


@dataclass
class Party:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    def encoded(self, encoding=Encoding.DER):
        return self.certificate.public_bytes(encoding)


def issue(name, by=None, at=None, *, is_ca=True, issuer=None, days=1):
    """Make a certificate that says its issuer's is `at` a URL. With no `by`, it signs itself."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject, claimed = (x509.Name.from_rfc4514_string(f"CN={n}") for n in (name, issuer or name))
    builder = x509.CertificateBuilder(
        by.certificate.subject if by else claimed,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(9),
        now + timedelta(days),
    ).add_extension(x509.BasicConstraints(is_ca, None), critical=True)
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    builder = builder if is_ca else builder.add_extension(addresses, critical=False)
    if at:
        method = x509.AuthorityInformationAccessOID.CA_ISSUERS
        place = x509.AccessDescription(method, x509.UniformResourceIdentifier(at))
        builder = builder.add_extension(x509.AuthorityInformationAccess([place]), critical=False)
    return Party(builder.sign(by.key if by else key, hashes.SHA256()), key)


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = issue("Root")
    (tmp_path / "root.pem").write_bytes(root.encoded(Encoding.PEM))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "root.pem"))
    return root


@pytest.fixture
def serve(new_site, other_site, tmp_path):
    """Start a site whose certificate `issuer` has signed, and publish that one's as /ca."""

    def start(issuer, published=None, *, also_sent=(), at=None):
        leaf = issue("Site", issuer, at or other_site.url("/ca"), is_ca=False)
        key = leaf.key.private_bytes(
            Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        chain = b"".join(each.encoded(Encoding.PEM) for each in (leaf, *also_sent))
        (tmp_path / "site.pem").write_bytes(key + chain)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "site.pem")
        other_site.file("/ca", published or issuer.encoded())
        return with_files(new_site(tls=context), 5)

    return start


@pytest.mark.parametrize(
    "encode",
    [
        lambda party, _: party.encoded(),
        lambda party, root: root.encoded(Encoding.PEM) + party.encoded(Encoding.PEM),
        lambda party, root: pkcs7.serialize_certificates(
            [root.certificate, party.certificate], Encoding.DER
        ),
    ],
)
def test_the_missing_certificate_is_fetched_once(serve, root, other_site, sitecomb, encode):
    middle = issue("Middle", root)
    site = serve(middle, encode(middle, root))

    run = sitecomb.get(site.url(), "--user", "me:pw")

    assert (run.code, len(sitecomb.saved()), len(site.log)) == (0, 5, 7), run.err
    assert [(r.path, r.headers["Authorization"]) for r in other_site.log] == [("/ca", None)]


def test_many_requests_may_wait_for_it(serve, root, other_site, sitecomb, tmp_path):
    site = serve(issue("Middle", root))
    seeds = [site.url(f"/{number}.zip") for number in range(5)]

    run = sitecomb.get(
        *seeds, "--ignore-robots", "--retries", 0, "--ca-cert", tmp_path / "root.pem"
    )

    assert (run.code, len(sitecomb.saved()), other_site.requested) == (0, 5, ["/ca"])


@pytest.mark.parametrize(("sends_lower", "fetched"), [(False, ["/ca"]), (True, [])])
def test_a_longer_chain_is_followed(serve, root, other_site, sitecomb, sends_lower, fetched):
    upper = issue("Upper", root)
    lower = issue("Lower", upper, other_site.url("/moved"))
    other_site.redirect("/moved", "/upper").file("/upper", upper.encoded())
    site = serve(lower, also_sent=[lower] * sends_lower)

    assert sitecomb.get(site.url()).code == 0
    assert other_site.requested == [*fetched, "/moved", "/upper"]


@pytest.mark.parametrize(
    "make",
    [
        lambda _: issue("Own root"),
        lambda _: issue("Own root", issuer="OWN   ROOT"),
        lambda _: issue("Middle", issue("Unknown root")),
        lambda _: issue("Middle", issue("Root")),
        lambda root: issue("Another site", root, is_ca=False),
        lambda root: issue("Expired", root, days=-1),
    ],
)
def test_a_fetched_certificate_is_never_trusted_for_itself(serve, root, other_site, sitecomb, make):
    site = serve(make(root))

    run = sitecomb.get(site.url())

    assert (run.code, site.log, other_site.requested) == (4, [], ["/ca"])
    assert re.search("certificate that cannot be trusted|signature failure", run.err)


def test_an_endless_chain_is_cut(serve, root, other_site, sitecomb):
    issuer = issue("Unknown root")
    for number in range(9):
        issuer = issue(f"Middle {number}", issuer, other_site.url(f"/{number - 1}"))
        other_site.file(f"/{number}", issuer.encoded())

    assert sitecomb.get(serve(issuer).url()).code == 4
    assert len(other_site.log) == 4


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda handler: handler.reply("", 404), "HTTP 404"),
        (lambda handler: handler.reply("", 500), "HTTP 500"),
        (lambda handler: handler.reply(b"0" * 5_000_000), "no intermediate certificate"),
    ],
)
def test_a_failure_to_fetch_it_is_named(serve, root, other_site, sitecomb, answer, cause):
    site = serve(issue("Middle", root))
    other_site.route("/ca", answer)

    run = sitecomb.get(site.url(), "--retries", 1)

    assert run.code == 4
    assert f"{other_site.url('/ca')}: {cause}" in run.err


def test_external_none_forbids_it(serve, root, other_site, sitecomb):
    run = sitecomb.get(serve(issue("Middle", root)).url(), "--external", "none")

    assert (run.code, other_site.log, "--external is none" in run.err) == (4, [], True)


def test_it_is_fetched_through_the_proxy(serve, root, other_site, sitecomb, tmp_path):
    site = serve(issue("Middle", root))

    with proxies.tinyproxy(tmp_path) as proxy:
        assert sitecomb.get(site.url(), "--proxy", proxy.url()).code == 0

    assert "tinyproxy" in other_site.log[0].headers["Via"]


def test_it_is_not_fetched_from_a_private_address(serve, root, other_site, tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "is_private", lambda address: address != "127.0.0.1")
    job = Job(seeds=[serve(issue("Middle", root)).url()], rate=0)

    with open_crawl(job, [Files(output=tmp_path / "out")], Observer()) as crawl:
        crawl.run()

        assert (crawl.summary().exit_code, other_site.log) == (4, [])
