import pytest

from tests.support.traffic import with_files

SECRET = "hunter2-4f9c"


def cookies(site, path):
    [request] = site.requests_for(path)
    lines = request.headers.get_all("Cookie", [])
    assert len(lines) <= 1
    return sorted(lines[0].split("; ")) if lines else []


def test_a_cookie_set_during_the_crawl_stays_with_its_host(site, other_site, sitecomb):
    site.page("/", "/a.zip", "/b.zip", headers={"Set-Cookie": "visit=1"}).file("/a.zip")
    site.redirect("/b.zip", other_site.file("/b.zip").url("/b.zip"))

    assert sitecomb.get(site.url()).code == 0

    assert cookies(site, "/a.zip") == ["visit=1"]
    assert cookies(other_site, "/b.zip") == []


def test_the_users_cookies_join_the_sites_on_one_line(site, sitecomb):
    site.page("/", "/a.zip", headers={"Set-Cookie": "visit=1"}).file("/a.zip")

    sitecomb.get("--header", "Cookie: user=me; theme=dark", "--header", "cookie: x=y", site.url())

    assert cookies(site, "/") == ["theme=dark", "user=me", "x=y"]
    assert cookies(site, "/a.zip") == ["theme=dark", "user=me", "visit=1", "x=y"]


def test_a_cookie_that_the_site_renews_replaces_the_users_where_it_applies(site, sitecomb):
    renewal = {"Set-Cookie": "session=new; Path=/app; HttpOnly"}
    site.page("/", "/app/a.zip", "/apple.zip", headers=renewal)

    sitecomb.get("--header", "Cookie: session=old", site.url())

    assert cookies(site, "/app/a.zip") == ["session=new"]
    assert cookies(site, "/apple.zip") == ["session=old"]


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2"])
def test_headers_reach_only_the_seeds_origin(site, new_site, sitecomb, host):
    elsewhere = with_files(new_site(host), 1)
    with_files(site, 1).redirect("/0.zip", elsewhere.url("/0.zip"))
    site.redirect("/robots.txt", elsewhere.url("/rules"))
    lines = {"Authorization": f"Bearer {SECRET}", "Cookie": f"id={SECRET}", "X-Empty": ""}

    sitecomb.get(*(f"--header={name}: {value}" for name, value in lines.items()), site.url())

    assert elsewhere.requested == ["/rules", "/0.zip"]
    assert not any(name in request.headers for request in elsewhere.log for name in lines)
    assert all(request.headers[name] == lines[name] for request in site.log for name in lines)


def test_no_secret_is_written_or_shown(site, sitecomb):
    with_files(site, 3, headers={"Set-Cookie": f"given={SECRET}"}).status("/1.zip", 500)
    headers = ("--header", f"X-Key: {SECRET}", "--header", f"Cookie: id={SECRET}")

    run = sitecomb.get("-v", "--retries", 0, *headers, site.url())

    written = [path.read_bytes() for path in sitecomb.folder.rglob("*") if path.is_file()]
    assert len(written) > 3
    assert not any(SECRET.encode() in content for content in written)
    assert SECRET not in run.out + run.err
