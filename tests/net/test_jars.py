import json
from itertools import pairwise

import pytest

from sitecomb.net.jars import Jar


def received(site, path):
    [line] = site.requests_for(path)[0].headers.get_all("Cookie")
    return dict(pair.split("=") for pair in line.split("; "))


@pytest.mark.parametrize(("count", "size"), [(4, 3000), (200, 5), (1, 9000)])
@pytest.mark.parametrize("source", ["file", "header"])
def test_every_cookie_of_the_users_is_sent(site, sitecomb, tmp_path, count, size, source):
    pairs = {f"c{number}": "v" * size for number in range(count)}
    cookies = [{"domain": "127.0.0.1", "name": name, "value": pairs[name]} for name in pairs]
    (file := tmp_path / "cookies.json").write_text(json.dumps(cookies))
    line = "Cookie: " + "; ".join(map("=".join, pairs.items()))
    site.page("/", "/a.zip", headers={"Set-Cookie": "visit=1"}).file("/a.zip")

    sitecomb.get(*(("--cookies", file) if source == "file" else ("--header", line)), site.url())

    assert received(site, "/a.zip") == pairs | {"visit": "1"}


def test_the_sites_cookies_may_pass_8_kb_too(site, sitecomb):
    for page, link in pairwise(["/", "/a", "/b", "/c", "/end"]):
        site.page(page, link, headers={"Set-Cookie": f"to-{link[1:]}={'v' * 3000}"})

    sitecomb.get(site.url())

    assert len(received(site, "/end")) == 4


@pytest.mark.parametrize(
    ("attributes", "url", "is_sent"),
    [
        ("", "https://www.example.co.uk/a/c", True),
        ("", "https://www.example.co.uk/ab", False),
        ("", "https://x.www.example.co.uk/a/", False),
        ("Domain=.Example.co.uk; Path=/", "https://cdn.example.co.uk/", True),
        ("Domain=co.uk", "https://other.co.uk/a/", False),
        ("Domain=other.org", "https://other.org/a/", False),
        ("Secure", "http://www.example.co.uk/a/", False),
        ("Max-Age=0", "https://www.example.co.uk/a/", False),
        ("Expires=Thu, 01-Jan-1970 00:00:00 GMT", "https://www.example.co.uk/a/", False),
        ("Expires=Thu, 01 Jan 1970 00:00:01 GMT; Max-Age=60", "https://www.example.co.uk/a/", True),
        ("Expires=Fri, 31 Dec 9999 23:59:59 GMT", "https://www.example.co.uk/a/", True),
        (f"Expires=soon; Max-Age={'9' * 400}", "https://www.example.co.uk/a/", True),
    ],
)
def test_where_a_cookie_goes(attributes, url, is_sent):
    jar = Jar([])

    jar.take("https://www.example.co.uk/a/b", f"id=1; {attributes}", None)

    assert bool(jar.for_url(url)) == is_sent


def test_a_site_cannot_pile_cookies_up_without_end():
    jar = Jar([])

    for number in range(500):
        jar.take("http://a.test/", f"c{number}=1", None)

    assert [cookie.name for cookie in jar.for_url("http://a.test/")] == [
        f"c{number}" for number in range(320, 500)
    ]
