import re
from pathlib import Path

import pytest

from sitecomb import __version__
from sitecomb.cli.commands import root
from tests.support.waiting import wait_until, wait_until_said


def test_the_summary_names_the_scope_and_counts_each_rule(sitecomb, site):
    site.robots("User-agent: *\nDisallow: /docs/private")
    site.page("/docs/", "a.pdf", "b.zip", "private", "gone", "/about.html").file("/docs/a.pdf")

    run = sitecomb.list(site.url("/docs/"), "--reject-type", "zip")

    assert run.code == 0
    assert run.lines == [site.url("/docs/"), site.url("/docs/a.pdf")]
    assert "2 files listed (5 requests" in run.err
    assert f"Scope: the tree at {site.url('/docs/')}\n" in run.err
    for line in (
        "outside the scope",
        "excluded by --reject-type",
        "disallowed by robots.txt",
        "not found",
    ):
        assert f" 1 {line}" in run.err
    assert run.err.count(site.url("/docs/gone")) == run.err.count(site.url("/docs/private")) == 1
    assert "\x1b" not in run.err


def test_an_empty_result_says_why(sitecomb, site):
    site.listing("/", *(f"{n}.zip" for n in range(412)))

    run = sitecomb.list(site.url(), "--accept", "pdf$")

    assert (run.code, run.out) == (0, "")
    assert "412 files found, all excluded by --accept" in run.err


def test_quiet_prints_errors_only(sitecomb, site):
    site.page("/", "/a").page("/a")
    assert sitecomb.get(site.url(), "-q").err == ""

    site.status("/a", 400)
    run = sitecomb.get(site.url(), "-q")

    assert run.code == 3
    assert f"failed: {site.url('/a')} (HTTP 400)" in run.err
    assert "Scope" not in run.err


def test_verbose_logs_each_request(sitecomb, site):
    site.page("/", "/a").redirect("/a", "/b").page("/b")

    run = sitecomb.get(site.url(), "-v")

    logged = [line.split()[1:3] for line in run.err.splitlines() if line.startswith("GET ")]
    assert logged == [[site.url(request.path), str(request.status)] for request in site.log]
    assert len(logged) == 4


def test_a_site_cannot_put_control_codes_in_messages(sitecomb, site):
    site.page("/", "/a", "/%1B%5B2J.txt").redirect("/a", "evil:\x1b]0;owned\x07")

    run = sitecomb.list(site.url(), "-v", "--format", "tree")

    assert "evil:\\x1b]0;owned\\x07" in run.err
    assert "\\x1b[2J.txt" in run.out
    assert not {"\x1b", "\x07"} & set(run.out + run.err)


def test_a_crawl_that_the_default_pace_will_hold_says_so_once(sitecomb, site):
    site.listing("/", *(f"{n}.zip" for n in range(200)))
    site.fallback = lambda handler: handler.reply("x", type="application/zip")
    process = sitecomb.start("get", site.url())

    first = process.stderr.readline()
    wait_until(lambda: len(site.log) > 5)
    process.terminate()

    assert "will take over a minute: paced at 2/s, see --rate" in first
    assert "over a minute" not in process.communicate()[1]


def test_listed_files_that_need_no_request_do_not_look_slow(sitecomb, site):
    site.listing("/", "sub/", *(f"{n}.zip" for n in range(2000))).listing("/sub/")

    assert "over a minute" not in sitecomb("list", site.url()).err


@pytest.mark.parametrize(
    "command", [[], ["list"], ["get"], ["grep"], ["map"], ["archive"], ["run"]]
)
def test_help_has_examples(sitecomb, command):
    run = sitecomb(*command, "--help")

    assert run.code == 0
    assert f"Examples:\n    sitecomb {' '.join(command)}" in run.out


def test_help_lists_every_command_under_one_task(sitecomb):
    tasks = sitecomb("--help").out.partition("\nDownload a site:")[2]

    assert sorted(re.findall(r"^  ([a-z]+)  ", tasks, re.M)) == sorted(root.sitecomb.commands)


def test_the_version_is_the_changelogs_latest(sitecomb):
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")

    assert re.search(r"^## (\d.*)", changelog, re.M)[1] == __version__
    assert __version__ in sitecomb("--version").out


def test_an_upgrade_that_changes_the_user_agent_downloads_nothing_again(site, sitecomb):
    site.page("/")
    sitecomb.get(site.url(), "--user-agent", "WebSpider (sitecomb/0.1.0)")

    sitecomb.get(site.url(), "--user-agent", f"WebSpider (sitecomb/{__version__})")

    assert [request.status for request in site.log if request.path == "/"] == [200, 304]


def test_the_demo_shows_all_five_results(sitecomb):
    run = sitecomb("demo")

    assert run.code == 0
    assert "/data/read%20me.txt\n" in run.out
    assert "/data/2026/february.csv\n" in run.out.partition("find crawl/files")[2]
    assert "/data/read%20me.txt: Heights are in centimetres above chart datum." in run.out
    assert '/method.html", "assets": ["http' in run.out
    assert ".warc.gz\n" in run.out
    assert not list(sitecomb.folder.iterdir())


def test_a_failure_names_the_page_that_links_to_it(sitecomb, site):
    site.page("/", "/gone")

    assert f"{site.url('/gone')} (HTTP 404), from {site.url()}\n" in sitecomb.get(site.url()).err


def test_a_refresh_counts_as_unchanged_only_what_it_counts_as_files(sitecomb, site):
    for path in ("/", "/index.html"):
        site.html(path, '<a href="index.html"></a><a href="a.zip"></a>').file("/a.zip")
    sitecomb.get(site.url())

    assert "0 new, 0 changed, 0 gone, 2 unchanged" in sitecomb.get(site.url()).err


def test_a_wait_that_an_earlier_run_was_asked_for_is_explained(sitecomb, site):
    site.status("/", 429, {"Retry-After": "590"})
    first = sitecomb.start("get", site.url(), "--rate", 0, "--verbose")
    wait_until_said(first, f"{site.url()} 429")
    first.terminate()
    first.wait()

    assert "127.0.0.1: server asked for 9 min" in sitecomb.get(site.url(), "--max-time", "1ms").err


def test_the_summary_counts_pages_and_other_files(sitecomb, site):
    site.page("/", "/about", "/pub/", "/gone").page("/about")
    site.listing("/pub/", "a.pdf", "b.html").file("/pub/a.pdf").page("/pub/b.html")

    for run in (sitecomb.list(site.url()), sitecomb.get(site.url()), sitecomb.get(site.url())):
        assert " 4 OK: 3 pages, 1 other file\n" in run.err
