import pytest

# libcurl answers for any name under localhost itself, so none could reach a resolver.
LONG_HOST = "a." * 123 + "localhost"
LONG_BASE = "/" + "b" * 7_000 + "/"


def anchors(count):
    return "".join(f"<a href={number}.zip>" for number in range(count))


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_host_name_that_the_dns_cannot_carry_is_reported_and_not_requested(site, capped):
    site.page("/", f"http://{LONG_HOST}/a.zip", "/next").page("/next")

    run = capped("get", site.url(), "--external", "files")

    assert (run.code, site.requested) == (3, ["/", "/next"])
    assert "1 over the limit on a URL's length" in run.err


def test_such_a_seed_is_refused(capped):
    run = capped("get", f"http://{LONG_HOST}/")

    assert run.code == 2
    assert "has a host name of over 253 characters" in run.err


@pytest.mark.parametrize("target", [f"http://{LONG_HOST}/a.zip", f"/{'x' * 8_000}/a.zip"])
def test_a_file_is_not_followed_to_an_overlong_mirror(site, capped, target):
    site.listing("/pub/", "a.zip").redirect("/pub/a.zip", target)

    run = capped("get", site.url("/pub/"))

    assert (run.code, site.requested) == (3, ["/pub/", "/pub/a.zip"])
    assert "1 over the limit on a URL's length" in run.err


def test_a_page_may_have_two_million_links(site, capped):
    site.html("/", anchors(2_000_001))

    run = capped("list", site.url(), megabytes=2_000)

    assert (run.code, run.lines) == (3, [site.url()])
    assert "its 2,000,001 links are not read: the limit is 2,000,000" in run.err


@pytest.mark.parametrize("excess", [0, 1])
def test_links_are_read_up_to_the_limit_and_repeats_do_not_count(site, capped, excess):
    most = 200_000_000 // len(site.url(LONG_BASE))
    links = "".join(f"<a href=/{number}.zip>" for number in range(most + excess))
    site.html(LONG_BASE, links * 2)
    # One request then shows that the names are true. Were they dead, each would be asked for.
    site.fallback = lambda handler: handler.reply("PK", type="application/zip")

    run = capped("list", site.url(LONG_BASE), "--type", "zip")

    assert (run.code, len(run.lines)) == ((3, 0) if excess else (0, most))


def test_a_page_with_too_many_links_is_saved_and_reported_by_a_refresh_too(site, sitecomb, capped):
    page = f'<base href="{LONG_BASE}">{anchors(200_000)}'
    site.page("/", "/many.html", "/next").page("/next").html("/many.html", page)

    for _ in range(2):
        run = capped("get", site.url())

        assert run.code == 3
        assert f"{site.url('/many.html')} (its 200,001 links are not read" in run.err
        assert "for a base URL of 7,0" in run.err
    assert sitecomb.content(site.url("/many.html")) == page.encode()
    assert set(site.requested) == {"/", "/many.html", "/next"}


@pytest.mark.parametrize("kind", ["text/css", "application/xml"])
def test_a_stylesheet_and_a_bucket_have_the_same_limit(site, capped, kind):
    numbers = range(100_000)
    if kind == "text/css":
        body = "".join(f"a{{background:URL({number}.png)}}" for number in numbers)
    else:
        keys = "".join(f"<Contents><Key>{number}.zip</Key></Contents>" for number in numbers)
        body = f"<ListBucketResult>{keys}</ListBucketResult>"
    site.file(LONG_BASE, body, kind)

    run = capped("get", site.url(LONG_BASE))

    assert (run.code, site.requested) == (3, [LONG_BASE])
    assert "its 100,000 links are not read" in run.err
