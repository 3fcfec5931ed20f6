import os

import pytest
import trustme

from tests.support.command import patched

DAMAGED = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"


def environment(**more):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SSL_CERT")}
    return kept | {name: str(value) for name, value in more.items()}


@pytest.fixture
def url(new_tls_site):
    return new_tls_site().page("/").url()


def test_the_file_that_the_environment_names_is_trusted(url, sitecomb, ca_file):
    ca_file.write_bytes(DAMAGED + ca_file.read_bytes())

    assert sitecomb.get(url, env=environment(SSL_CERT_FILE="missing")).code == 4
    assert sitecomb.get(url, env=environment(SSL_CERT_FILE=ca_file)).code == 0


def test_the_folders_that_the_environment_names_are_trusted(url, sitecomb, ca_file):
    ca_file.rename(ca_file.with_name("0123abcd.0"))
    folders = f"missing{os.pathsep}{ca_file.parent}"

    assert sitecomb.get(url, env=environment(SSL_CERT_DIR=folders)).code == 0


def test_the_systems_store_is_trusted(url, sitecomb, ca_file):
    moved = f"from sitecomb.net import trust\ntrust._SYSTEM_FILES = ('missing', {str(ca_file)!r})"

    assert sitecomb.get(url, program=patched(moved), env=environment()).code == 0


def test_ca_cert_replaces_all_others(url, sitecomb, ca_file, tmp_path):
    trustme.CA().cert_pem.write_to_path(other := tmp_path / "other.pem")

    assert sitecomb.get("--ca-cert", other, url, env=environment(SSL_CERT_FILE=ca_file)).code == 4


def test_it_is_trusted_for_a_proxy_too(new_tls_site, sitecomb, ca_file):
    proxy = new_tls_site().page("http://site.test/")
    env = environment(SSL_CERT_FILE=ca_file)

    assert sitecomb.get("--proxy", proxy.origin, "http://site.test/", env=env).code == 0
