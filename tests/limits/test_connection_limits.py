import pytest

from tests.support.traffic import failing_first, with_files


@pytest.mark.parametrize("value", ["3601", "9" * 400, "Fri, 31 Dec 9999 23:59:59 GMT"])
def test_a_retry_after_of_over_an_hour_ends_the_run(site, capped, value):
    with_files(site, 9).gate = failing_first(
        1, lambda handler: handler.reply("", 503, headers={"Retry-After": value})
    )

    run = capped("get", "--connections", 1, site.url())

    assert (run.code, site.requested) == (3, ["/", "/0.zip"])
    assert "asked to be left alone" in run.err


def test_it_binds_later_runs_for_a_day_at_most(site, capped):
    capped("get", site.status("/", 503, {"Retry-After": 10**7}).url())

    run = capped("get", site.url())

    assert (run.code, site.requested) == (4, ["/"])
    assert "left alone for 24 h" in run.err or "left alone for 23 h" in run.err


@pytest.mark.parametrize("delay", ["3601", "1.7e308"])
def test_a_crawl_delay_of_over_an_hour_is_reported_instead_of_waited_for(site, capped, delay):
    with_files(site, 2).robots(f"User-agent: *\nCrawl-delay: {delay}")

    run = capped("get", site.url())

    assert (run.code, site.requested) == (4, [])
    assert "between requests; see --ignore-robots" in run.err


@pytest.mark.parametrize(("size", "sent"), [(1, 180), (5_000, 0)])
def test_only_so_many_cookies_are_sent_back(site, capped, size, sent):
    def giving(handler):
        number = int(handler.path[1:])
        cookies = "".join(f"Set-Cookie: c{number}x{n}={'v' * size}\r\n" for n in range(40))
        head = f"HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: /{number + 1}\r\n"
        handler.wfile.write(f"{head}{cookies}\r\n".encode())

    site.robots("").page("/5").fallback = giving

    assert capped("get", site.url("/0"), "--scope", "host").code == 0
    assert site.log[-1].headers.get("Cookie", "").count("=") == sent


def test_a_proxy_that_stops_working_stops_the_crawl_and_costs_no_url(site, sitecomb, capped):
    """The site plays the proxy."""
    seed = "http://site.test/"
    site.page(seed, "a.zip").status(seed + "a.zip", 407)
    command = ("get", seed, "--proxy", site.origin, "--retries", 9)

    run = capped(*command)

    assert (run.code, f"error: the proxy at {site.authority}" in run.err) == (4, True)
    assert site.log[-1].time - site.requests_for(seed + "a.zip")[0].time > 4
    site.file(seed + "a.zip")
    assert (capped(*command).code, len(sitecomb.saved())) == (0, 2)
    assert len(site.requests_for(seed)) == 1


def test_few_file_descriptors_lower_the_concurrency_and_blame_no_host(site, sitecomb, capped):
    with_files(site, 150, delay=0.1)
    options = ("--concurrency", 300, "--connections", 300, "--retries", 0)

    run = capped("get", site.url(), *options, files=100)

    assert (run.code, len(sitecomb.saved())) == (0, 150)
