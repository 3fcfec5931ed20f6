import threading

import pytest

from tests.support.planted import PNG


def verdicts(run):
    return {row["url"]: row["verdict"] for row in run.rows}


def test_hosts_are_asked_side_by_side_and_once_for_each_url(check, site, new_site):
    others, meeting = [new_site(f"127.0.0.{n}") for n in (2, 3, 4)], threading.Barrier(3)
    for other in others:
        other.route("/x", lambda handler: (meeting.wait(60), handler.reply("<p id=a>")))
    links = [other.url(path) for other in others for path in ("/x", "/x#a")]
    site.page("/", "/b", *links).page("/b", *links)

    check(site.url(), "--strict", "--timeout", "90s", code=0)

    assert [other.requested for other in others] == [["/x"]] * 3


def test_external_none_contacts_no_other_host(check, site, other_site):
    site.page("/", other_site.url("/gone"), "/away").redirect("/away", other_site.url("/gone"))

    check(site.url(), "--external", "none", "--strict", code=0)

    assert not other_site.log


def test_a_resumed_run_checks_what_external_none_left_out(check, site, other_site):
    site.page("/", other_site.url("/gone"), "/a").page("/a")
    check(site.url(), "--state", "s", "--external", "none", "--max-pages", 1, code=0)

    assert list(verdicts(check(site.url(), "--state", "s", code=1))) == [other_site.url("/gone")]


def test_a_silent_host_costs_one_timeout(check, site, other_site):
    other_site.gate = lambda handler: not handler.stall()
    site.page("/", other_site.url("/a"), other_site.url("/b"))

    run = check(site.url(), "--timeout", "3s", "--retries", 3, code=1)

    assert len(other_site.log) == 1
    assert list(verdicts(run).values()) == ["broken"] * 2


def test_a_host_whose_pages_hang_is_left_and_the_rest_is_not_called_broken(check, site, other_site):
    other_site.robots("").fallback = lambda handler: handler.stall()
    site.page("/", *(other_site.url(f"/{n}") for n in range(40)))

    run = check(site.url(), "--timeout", "3s", "--retries", 3, "--strict", code=1)

    assert len(other_site.requested) <= 4
    assert len(run.rows) == 40
    assert 1 <= list(verdicts(run).values()).count("broken") <= 4


def test_a_long_retry_after_is_obeyed_and_not_waited_for(check, site, other_site):
    other_site.status("/a", 429, {"Retry-After": 1800})
    site.page("/", other_site.url("/a"))

    for _ in range(2):
        assert "1 not checked" in check(site.url(), "--state", "state", code=0).err
    assert other_site.requested == ["/a"]


def test_a_page_that_never_ends_has_answered(check, site, other_site):
    def drip(handler):
        handler.begin(200, {"Content-Type": "text/html"})
        while handler.stall(0.1):
            handler.wfile.write(b"<p>more" * 10)

    other_site.route("/live", drip)
    site.page("/", other_site.url("/live"), other_site.url("/live#end"))

    run = check(site.url(), "--timeout", "3s", "--strict", code=1)

    assert verdicts(run) == {other_site.url("/live#end"): "unchecked"}
    assert other_site.requested == ["/live"]


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_recent_good_answer_is_not_asked_for_again(check, sitecomb, site, other_site):
    other_site.redirect("/old", "/new", 301).html("/new", "<p id=a>").file("/i.png", PNG)
    other_site.file("/s.css", "p { background: url(i.png) }", "text/css")
    sheet, link = other_site.url("/s.css"), other_site.url("/old#a")
    site.html("/", f"<link rel=stylesheet href={sheet}><a href={link}></a>")
    options = [site.url(), "--strict", "--redirects", *([] if sitecomb.state else ["--state", "s"])]
    first = check(*options, code=0)
    other_site.log.clear()

    second = check(*options, code=0)

    assert not other_site.log
    assert verdicts(second) == verdicts(first) == {link: "moved"}
    assert "not asked again: 4 URLs on other hosts, fine within the last 24 h" in second.err
    other_site.status("/new", 404)
    assert verdicts(check(*options, "--max-cache-age", "1ms", code=1)) == {link: "broken"}


def test_whatever_led_to_a_broken_link_is_asked_for_again(check, site, other_site):
    other_site.redirect("/old", "/gone").html("/page", "<p>")
    site.page("/", other_site.url("/old"), other_site.url("/page#new"))
    assert len(check(site.url(), "--state", "state", code=1).rows) == 2
    other_site.redirect("/old", "/page").html("/page", "<p id=new>")

    check(site.url(), "--state", "state", code=0)


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_remembered_answer_never_makes_a_link_broken(check, sitecomb, site, other_site):
    other_site.html("/page", "<p id=old>").redirect("/short", "/page").html("/fine", "<p>")
    site.page("/", other_site.url("/short#old"), other_site.url("/fine"))
    options = [site.url(), "--strict", *([] if sitecomb.state else ["--state", "s"])]
    check(*options, code=0)
    other_site.html("/page", "<p id=new>").log.clear()
    site.page("/", *map(other_site.url, ("/short#new", "/page#absent", "/fine")))

    run = check(*options, code=1)

    assert verdicts(run) == {other_site.url("/page#absent"): "broken"}
    assert sorted(other_site.requested) == ["/page", "/short"]
    assert "not asked again: 1 URL" in run.err
