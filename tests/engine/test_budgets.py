import os

import pytest

from tests.support.traffic import with_files


def test_max_pages_stops_early_and_the_same_command_carries_on(site, sitecomb):
    with_files(site, 8)

    for saved in (2, 5):
        run = sitecomb.get("--max-pages", 3, site.url())
        assert (run.code, len(sitecomb.saved())) == (0, saved)
        assert "Stopped at --max-pages" in run.err
    last = sitecomb.get("--max-pages", 3, site.url())

    assert (last.code, len(sitecomb.saved()), len(site.requested)) == (0, 8, 9)
    assert "Stopped" not in last.err


def test_redirects_and_robots_refusals_cost_no_pages(site, sitecomb):
    site.redirect("/", "/a").page("/a", "/no", "/b").page("/b", "/c").page("/c")
    site.robots("User-agent: *\nDisallow: /no")

    assert sitecomb.get("--max-pages", 2, site.url()).code == 0

    assert site.requested == ["/", "/a", "/b"]


def test_max_time_leaves_a_hanging_request_for_the_next_run(site, sitecomb):
    with_files(site, 3).file("/1.zip", delay=60)

    run = sitecomb.get("--max-time", "2s", site.url(), timeout=20)

    assert (run.code, len(sitecomb.saved())) == (0, 2)
    assert "Stopped at --max-time with 1 URL still queued" in run.err
    assert sitecomb.get("--max-time", "20s", site.file("/1.zip").url()).code == 0
    assert (len(sitecomb.saved()), len(site.requested)) == (3, 5)


def test_max_total_stops_early_and_the_same_command_carries_on(site, sitecomb):
    with_files(site, 6, body=b"x" * 10_000)
    command = ("--max-total", "25kB", "--connections", 1, site.url())

    run = sitecomb.get(*command)

    assert (run.code, len(sitecomb.saved())) == (0, 3)
    assert "Stopped at --max-total" in run.err
    assert sitecomb.get(*command).code == 0
    assert (len(sitecomb.saved()), len(site.requested)) == (6, 7)


def test_a_file_larger_than_max_total_arrives_over_several_runs(site, sitecomb):
    body = os.urandom(5_000_000)
    url = site.file("/big.zip", body).url("/big.zip")

    for _ in range(2):
        assert (sitecomb.get("--max-total", "2MB", url).code, sitecomb.saved()) == (0, {})
    assert sitecomb.get("--max-total", "2MB", url).code == 0

    assert sitecomb.content(url) == body


@pytest.mark.parametrize("status", [404, 500])
def test_halt_on_error_stops_at_the_first_failure_and_loses_nothing(site, sitecomb, status):
    with_files(site, 9).status("/2.zip", status)

    run = sitecomb.get("--halt-on-error", "--retries", 0, "--connections", 1, site.url())

    assert (run.code, site.requested[-1], len(sitecomb.saved())) == (4, "/2.zip", 2)
    assert f"--halt-on-error: {site.url('/2.zip')} failed (HTTP {status})" in run.err
    sitecomb.get(site.url())
    assert len(sitecomb.saved()) == 8
