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
    with_files(site, 3).route("/2.zip", lambda handler: handler.stall())
    sitecomb.get("--max-pages", 3, site.url())

    run = sitecomb.get("--max-time", "1s", "--timeout", "10m", site.url())

    assert (run.code, len(sitecomb.saved())) == (0, 2)
    assert "Stopped at --max-time with 1 URL still queued" in run.err
    assert sitecomb.get("--max-time", "10m", site.file("/2.zip").url()).code == 0
    assert (len(sitecomb.saved()), len(site.requests_for("/0.zip"))) == (3, 1)


def test_max_total_stops_early_and_the_same_command_carries_on(site, sitecomb):
    with_files(site, 6, body=b"x" * 10_000)
    command = ("--max-total", "25kB", "--connections", 1, site.url())

    run = sitecomb.get(*command)

    assert (run.code, len(sitecomb.saved())) == (0, 3)
    assert "Stopped at --max-total" in run.err
    assert sitecomb.get(*command).code == 0
    assert (len(sitecomb.saved()), len(site.requested)) == (6, 7)


@pytest.mark.parametrize("status", [404, 500])
def test_halt_on_error_stops_at_the_first_failure_and_loses_nothing(site, sitecomb, status):
    with_files(site, 9).status("/2.zip", status)

    run = sitecomb.get("--halt-on-error", "--retries", 0, "--connections", 1, site.url())

    assert (run.code, site.requested[-1], len(sitecomb.saved())) == (4, "/2.zip", 2)
    assert f"--halt-on-error: {site.url('/2.zip')} failed (HTTP {status})" in run.err
    sitecomb.get(site.url(), "--retries", 0)
    assert len(sitecomb.saved()) == 8
