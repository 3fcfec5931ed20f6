import pytest

from sitecomb.common.model import Head
from sitecomb.net import headers

ONWARD = {"Refresh": "0; url=/home.html"}


@pytest.mark.parametrize(
    ("value", "path"),
    [
        ("0; url=/a", "/a"),
        ("5;URL = 'a b' ignored", "/d/a%20b"),
        ('0.5, "/a#top"', "/a"),
        ("0 /a;b", "/a;b"),
        ("0;url=/caf\xc3\xa9", "/caf%C3%A9"),
        ("30", None),
        ("30; url=", None),
        ("soon; url=/a", None),
        ("0; url=javascript:x", None),
    ],
)
def test_the_target(value, path):
    target = headers.refresh(Head(200, {"refresh": value}), "http://a.test/d/")

    assert target == (path and "http://a.test" + path)


@pytest.mark.parametrize(
    ("body", "type"), [("<p>Moved", "text/html"), ("", None), ("Moved", "text/plain")]
)
@pytest.mark.parametrize(
    "command", [("get",), ("get", "--type", "html"), ("list", "--state", "state")], ids=" ".join
)
def test_it_is_followed_at_no_depth_on_every_run(site, sitecomb, command, body, type):
    site.file("/", body, type, ONWARD).page("/home.html")

    runs = [sitecomb(*command, "--rate", 0, "--depth", 0, site.url()) for _ in range(2)]

    assert ([run.code for run in runs], site.requested) == ([0, 0], ["/", "/home.html"] * 2)


def test_a_304_that_leaves_it_out_keeps_it_and_one_that_brings_it_is_heeded(site, sitecomb):
    site.html("/", "Moved", headers=ONWARD).page("/home.html").page("/new.html")
    sitecomb.get(site.url())
    site.html("/", "Moved")
    sitecomb.get(site.url())
    assert len(site.requests_for("/home.html")) == 2

    site.html("/", "Moved", headers={"Refresh": "0; url=new.html"})
    sitecomb.get(site.url())

    assert [request.status for request in site.requests_for("/")] == [200, 304, 304]
    assert "new.html" in sitecomb.saved(site.folder)


def test_it_keeps_to_the_scope_and_to_nofollow(site, other_site, sitecomb):
    site.page("/", "/away", "/quiet").page("/home.html")
    site.html("/away", "", headers={"Refresh": f"0; url={other_site.url()}"})
    site.file("/quiet", "text", "text/plain", ONWARD | {"X-Robots-Tag": "nofollow"})

    run = sitecomb.get(site.url())

    assert (other_site.log, sorted(site.requested)) == ([], ["/", "/away", "/quiet"])
    assert "1 outside the scope" in run.err
