"""Addresses here are only ever strings. The crawls stay on loopback, part of which plays public."""

import pytest

from sitecomb.common.model import Reason
from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.jobs.crawls import open_crawl
from sitecomb.net import guard
from sitecomb.net.guard import AddressGuard, is_private
from sitecomb.outputs.mirror.output import Files
from tests.support.traffic import with_files

PUBLIC = "93.184.216.34"
PRIVATE = """
    127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1
    255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1::
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_addresses(address):
    assert is_private(address)


@pytest.mark.parametrize(
    "address", [PUBLIC, "172.32.0.1", "2606:2800::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"]
)
def test_public_addresses(address):
    assert not is_private(address)


def test_a_seed_that_resolves_to_a_private_address_opens_the_guard():
    gate = AddressGuard(["http://intranet.test/"], allow_private=False)

    assert not gate.permits("other.test", "10.0.0.2")
    assert gate.permits("intranet.test", "10.0.0.1")
    assert gate.permits("other.test", "10.0.0.2")


def test_a_public_seed_gains_nothing_by_resolving_differently_later():
    gate = AddressGuard(["http://site.test/"], allow_private=False)

    assert gate.permits("site.test", PUBLIC)
    assert not gate.permits("site.test", "10.0.0.1")


@pytest.fixture
def crawl(monkeypatch, tmp_path):
    monkeypatch.setattr(guard, "is_private", lambda address: address != "127.0.0.1")

    def run(*seeds, **options):
        job = Job(seeds=seeds, rate=0, **options)
        with open_crawl(job, [Files(output=tmp_path / "out")], Observer()) as crawl:
            list(crawl.run())
            return crawl.summary()

    return run


@pytest.mark.parametrize("ignore_robots", [False, True])
def test_a_public_site_cannot_link_or_redirect_to_a_private_one(
    site, other_site, crawl, ignore_robots
):
    with_files(other_site, 2)
    site.page("/", other_site.url("/0.zip"), "/1.zip").redirect("/1.zip", other_site.url("/1.zip"))

    summary = crawl(site.url(), external="files", ignore_robots=ignore_robots)

    assert other_site.log == []
    assert summary.totals.reasons == {Reason.RESULT: 1, Reason.PRIVATE: 2}
    assert summary.exit_code == 3


@pytest.mark.parametrize("path", ["/", "/robots.txt"])
def test_nor_can_its_seed_or_its_robots_txt(site, other_site, crawl, path):
    summary = crawl(site.redirect(path, other_site.url()).url())

    assert (other_site.log, summary.exit_code) == ([], 4)


def test_allow_private_lifts_the_guard(site, other_site, crawl):
    site.page("/", with_files(other_site, 1).url("/0.zip"))

    assert crawl(site.url(), external="files", allow_private=True).exit_code == 0
    assert other_site.requested == ["/0.zip"]


def test_a_redirect_cannot_read_a_local_file(site, sitecomb, tmp_path):
    local = tmp_path / "local.zip"
    local.write_text("private")
    with_files(site, 1).redirect("/0.zip", local.as_uri())

    run = sitecomb.get(site.url())

    assert (run.code, sitecomb.saved()) == (3, {})
    assert "HTTP 302 to file:" in run.err
