"""`--external none`, once the user has said it, lets no request reach another host."""

import pytest

import sitecomb as api

NONE = ("--external", "none")
COUNTED = "1 on or redirected to another host"


@pytest.fixture
def mirrored(site, other_site):
    other_site.file("/a.png", type="image/png")
    site.html("/", '<img src="/fetch?u=1">').redirect("/fetch?u=1", other_site.url("/a.png"))
    return site


@pytest.mark.parametrize("path", ["/fetch?u=1", "/a.png", "/get/7"])
@pytest.mark.parametrize("command", [["get"], ["archive"], ["list", "--probe"]])
def test_a_redirect_to_another_host_is_refused(sitecomb, site, other_site, command, path):
    site.html("/", f'<img src="{path}">').redirect(path, other_site.url("/a.png"))

    run = sitecomb(*command, site.url(), "--rate", "0", *NONE)

    assert (run.code, other_site.log) == (0, [])
    assert COUNTED in run.err


def test_with_no_option_a_file_follows_its_mirror(sitecomb, mirrored, other_site):
    job = sitecomb.get(mirrored.url(), "--print-job").out
    (sitecomb.folder / "job.toml").write_text(job)

    assert sitecomb("run", "job.toml").code == 0
    assert other_site.requested == ["/a.png"]


def test_it_holds_in_a_printed_job_and_from_python(sitecomb, mirrored, other_site, tmp_path):
    job = sitecomb.get(mirrored.url(), *NONE, "--print-job").out
    (sitecomb.folder / "job.toml").write_text(job)

    assert COUNTED in sitecomb("run", "job.toml").err
    api.get(mirrored.url(), external="none", rate=0, output=tmp_path / "python")
    assert other_site.log == []


def test_it_holds_for_what_was_queued_without_it(sitecomb, mirrored, other_site):
    mirrored.page("/", "/a.png", "/b").redirect("/a.png", other_site.url("/a.png")).page("/b")
    sitecomb.get(mirrored.url(), "--max-pages", "1")

    run = sitecomb.get(mirrored.url(), *NONE, "--max-pages", "1", "--connections", "1")
    assert ("resuming" in run.err, COUNTED in run.err, other_site.log) == (True, True, [])

    sitecomb.get(mirrored.url())
    assert other_site.requested == ["/a.png"]


@pytest.mark.parametrize("more", [[], ["--sitemaps"]])
def test_a_seed_is_followed_wherever_it_leads(sitecomb, site, other_site, more):
    other_site.robots("").page("/", "/b").page("/b").file("/a.zip")
    site.redirect("/robots.txt", other_site.url("/robots.txt"))
    site.redirect("/", other_site.url()).redirect("/a.zip", other_site.url("/a.zip"))

    assert sitecomb.get(site.url(), site.url("/a.zip"), *NONE, *more).code == 0
    assert set(other_site.requested) - {"/sitemap.xml"} == {"/", "/a.zip", "/b"}


@pytest.mark.parametrize("more", [[], ["--sitemaps"]])
def test_rules_kept_on_another_host_are_neither_read_nor_ignored(sitecomb, site, other_site, more):
    site.redirect("/robots.txt", other_site.url("/robots.txt")).page("/", "/b").page("/b")

    run = sitecomb.get(site.url(), *NONE, *more)

    assert (run.code, other_site.log, site.requested) == (3, [], ["/"])
    assert "--external is none; see --ignore-robots" in run.err


def test_a_sitemap_on_another_host_is_not_read(sitecomb, site, other_site):
    site.robots(f"Sitemap: {other_site.url('/sitemap.xml')}").page("/")

    run = sitecomb.list(site.url(), "--sitemaps", *NONE)

    assert (COUNTED in run.err, other_site.log) == (True, [])
