from datetime import UTC, datetime

import pytest
import trustme

from tests.support.command import files_in
from tests.support.traffic import folder_of_files, gaps, tls, with_files

LONG_AGO = {"not_before": datetime(2001, 1, 1, tzinfo=UTC), "not_after": datetime(2002, 1, 1)}


@pytest.mark.parametrize(
    ("issue", "cause"),
    [
        (lambda _: trustme.CA().issue_cert("127.0.0.1"), "issuer"),
        (lambda authority: authority.issue_cert("127.0.0.1", **LONG_AGO), "expired"),
        (lambda authority: authority.issue_cert("elsewhere.test"), "subject name"),
    ],
)
def test_a_bad_certificate_stops_the_crawl_unless_insecure(
    new_site, sitecomb, authority, ca_file, issue, cause
):
    site = with_files(new_site(tls=tls(issue(authority))), 2)

    run = sitecomb.get("-q", "--ca-cert", ca_file, site.url())

    assert (run.code, site.log) == (4, [])
    assert "certificate that cannot be trusted" in run.err
    assert cause in run.err
    assert sitecomb.get("--insecure", site.url()).code == 0
    assert len(sitecomb.saved()) == 2


def test_a_private_authority_is_trusted_only_when_named(new_tls_site, sitecomb, ca_file):
    site = with_files(new_tls_site(), 2)

    run = sitecomb.get(site.url())

    assert run.code == 4
    assert "--ca-cert" in run.err
    assert sitecomb.get("--ca-cert", ca_file, site.url()).code == 0
    assert len(sitecomb.saved()) == 2


def test_http2_survives_a_server_that_keeps_closing_connections(
    new_http2, sitecomb, ca_file, tmp_path
):
    root = folder_of_files(tmp_path / "root", 200, 50_000)
    server = new_http2(root, "keepalive_requests 15;")

    run = sitecomb.get("--ca-cert", ca_file, "--connections", 8, server.url())

    assert run.code == 0, run.err
    assert sitecomb.saved(server.folder) == files_in(root)
    assert {line.protocol for line in server.log} == {"HTTP/2.0"}


def test_http2_streams_are_paced_like_connections(new_http2, sitecomb, ca_file, tmp_path):
    server = new_http2(folder_of_files(tmp_path / "root", 5), "keepalive_requests 3;")

    assert sitecomb("get", "--rate", 5, "--ca-cert", ca_file, server.url()).code == 0

    # nginx stamps a request when it gets to it, so single gaps say little.
    assert len(server.log) == 7
    assert sum(gaps(server.log)) > 6 / 5 / 2
