"""Where a test needs host names, a `Site` plays the proxy and answers for them itself."""

import pytest

from sitecomb.common.errors import CrawlError
from sitecomb.common.model import Head
from sitecomb.config.proxy import parse_proxy
from sitecomb.net.routes import Route, Routes
from tests.support.archives import archive, assert_readers_accept, by_path, records
from tests.support.nginx import free_port
from tests.support.proxies import environment, microsocks, tinyproxy
from tests.support.traffic import with_files

LOGIN = "me:hunter2"
both_proxies = pytest.mark.parametrize("serve", [tinyproxy, microsocks])
both_schemes = pytest.mark.parametrize("scheme", ["http", "https"])


@pytest.fixture
def target(new_site, new_tls_site, scheme):
    return (new_tls_site if scheme == "https" else new_site)("127.0.0.2")


@both_proxies
@both_schemes
def test_an_archive_through_a_proxy_holds_nothing_of_the_proxy(
    serve, target, sitecomb, stack, tmp_path, ca_file
):
    proxy = stack.enter_context(serve(tmp_path, LOGIN))
    target.page("/", "/a%2fb.zip?sig=%3d").file("/a%2fb.zip?sig=%3d", "zip")
    options = ("--proxy", proxy.url(LOGIN), "--ca-cert", ca_file, "--user", "you:hunter3")

    run = archive(sitecomb, "-v", *options, target.url(), env=environment(no_proxy="*"))

    assert (run.code, target.requested) == (0, ["/", "/a%2fb.zip?sig=%3d"])
    assert target.authority in proxy.log.read_text()
    assert not any("Proxy-Authorization" in request.headers for request in target.log)
    response = by_path(sitecomb, "response")["/a%2fb.zip?sig=%3d"]
    assert (response.payload, response.http.statusline) == (b"zip", "200 OK")
    assert response.http["Proxy-agent"] is None
    assert not any("WARC-IP-Address" in record.fields for record in records(sitecomb))
    assert "hunter" not in run.err
    assert_readers_accept(sitecomb)


def test_a_socks_proxy_is_given_the_name(site, sitecomb, stack, tmp_path):
    proxy = stack.enter_context(microsocks(tmp_path, "me:p@ss/#1"))
    seed = with_files(site, 1).url().replace("127.0.0.1", "localhost")

    assert sitecomb.get("--proxy", proxy.url("me:p%40ss/#1"), seed).code == 0
    assert "connected to localhost:" in proxy.log.read_text()


def test_a_proxy_may_itself_speak_tls(new_tls_site, sitecomb, ca_file):
    proxy = new_tls_site().page("http://site.test/")
    arguments = ("--proxy", proxy.origin, "http://site.test/")

    assert (sitecomb.get(*arguments).code, proxy.log) == (4, [])
    assert sitecomb.get(*arguments, "--ca-cert", ca_file).code == 0


def test_connect_carries_none_of_the_sites_secrets(site, sitecomb, monkeypatch):
    monkeypatch.setattr(
        "tests.support.site.Handler.do_CONNECT", lambda h: h.do_GET(), raising=False
    )
    secrets = ("--header", "X-Key: 1", "--header", "Cookie: a=b", "--user", LOGIN)

    sitecomb.get("--proxy", site.origin, "--retries", 0, *secrets, "https://site.test/")

    [request] = site.log
    assert (request.method, request.path) == ("CONNECT", "site.test:443")
    assert not {"X-Key", "Cookie", "Authorization"} & set(request.headers)


@both_proxies
@both_schemes
@pytest.mark.parametrize(
    ("login", "cause"), [(None, "wants a login"), ("me:hunter3", "refused the name and password")]
)
def test_a_refused_login_stops_the_crawl_and_says_so(
    serve, target, sitecomb, stack, tmp_path, login, cause
):
    proxy = stack.enter_context(serve(tmp_path, LOGIN))

    run = archive(sitecomb, "--proxy", proxy.url(login), target.url())

    assert (run.code, target.log, records(sitecomb, "response")) == (4, [], [])
    assert f"error: the proxy at {proxy.address} {cause}" in run.err
    assert "hunter" not in run.err


def test_a_dead_proxy_costs_no_url(site, sitecomb):
    address = f"127.0.0.1:{free_port()}"
    dead = environment(ALL_PROXY=f"socks5://{LOGIN}@{address}")

    run = sitecomb.get(with_files(site, 1).url(), env=dead)

    assert (run.code, site.log) == (4, [])
    assert f"error: the proxy at {address} (from ALL_PROXY) cannot be reached" in run.err
    again = sitecomb.get(site.url(), "--proxy", "none", env=dead)
    assert (again.code, "resuming: 0 done, 1 queued" in again.err) == (0, True)


def test_a_proxy_that_has_served_is_waited_for():
    route, url = Route(parse_proxy("proxy.test:1"), None), "http://site.test/"
    route.own_answer(url, Head(200, {}), 0)

    assert route.own_answer(url, Head(407, {}), 100)
    assert route.own_answer(url, Head(407, {}), 140)
    assert route.own_answer(url, Head(407, {"via": "the site said it"}), 145) is None
    assert route.own_answer(url, Head(407, {}), 200)
    with pytest.raises(CrawlError):
        route.own_answer(url, Head(407, {}), 310)


@both_proxies
@both_schemes
def test_a_site_that_the_proxy_cannot_reach_fails_alone(
    serve, scheme, site, sitecomb, stack, tmp_path
):
    proxy, gone = stack.enter_context(serve(tmp_path)), f"127.0.0.2:{free_port()}"
    seeds = (f"{scheme}://{gone}/", site.page("/").url())

    run = archive(sitecomb, "--proxy", proxy.url(), "--retries", 0, *seeds)

    assert run.code == 3
    assert f"the proxy at {proxy.address} could not reach {gone}" in run.err
    assert sorted(record.status for record in records(sitecomb, "response")) == [200, 404]


@both_schemes
def test_a_proxys_ban_is_not_taken_for_the_sites(target, sitecomb, stack, tmp_path):
    proxy = stack.enter_context(tinyproxy(tmp_path, config="Deny 127.0.0.1"))

    run = sitecomb.get("--proxy", proxy.url(), "--retries", 0, target.url())

    assert run.code == 4
    assert f"the proxy at {proxy.address} refused to go to {target.authority}: HTTP 403" in run.err


def test_behind_a_private_proxy_only_literal_addresses_are_judged(site, other_site, sitecomb):
    private = [other_site.url("/a.zip"), other_site.url("/b.zip").replace("127.0.0.2", "localhost")]
    site.page("http://site.test/", "http://files.test/c.zip", *private)
    site.file("http://files.test/c.zip")

    run = sitecomb.get("--proxy", site.origin, "--external", "files", "http://site.test/")

    assert {request.headers["Host"] for request in site.log} == {"site.test", "files.test"}
    assert (run.code, other_site.log) == (3, [])
    assert "2 on a private address" in run.err


def test_a_host_in_no_proxy_is_asked_directly_and_gets_no_login(
    site, other_site, sitecomb, stack, tmp_path
):
    proxy = stack.enter_context(tinyproxy(tmp_path, LOGIN))
    variables = environment(http_proxy=proxy.url(LOGIN), NO_PROXY="example.org, 127.0.0.2")
    site.page("/", with_files(other_site, 1).url("/0.zip"))

    assert sitecomb.get("--external", "files", site.url(), env=variables).code == 0

    assert ["Via" in request.headers for request in site.log] == [True, True]
    assert [{"Via", "Proxy-Authorization"} & set(r.headers) for r in other_site.log] == [set()] * 2


@pytest.mark.parametrize(
    ("variables", "url", "proxy"),
    [
        ({"http_proxy": "p:1"}, "https://a.test/", None),
        ({"HTTPS_PROXY": "p:1"}, "https://a.test/", "http://p:1"),
        ({"http_proxy": "", "all_proxy": "socks://[::1]"}, "http://a/", "socks5h://[::1]:1080"),
        ({"HTTP_PROXY": "p:1", "REQUEST_METHOD": "GET"}, "http://a.test/", None),
        *[
            ({"all_proxy": "p:1", "no_proxy": entry}, url, None if is_direct else "http://p:1")
            for entry, url, is_direct in [
                ("*", "http://10.0.0.1/", True),
                ("A.test", "http://www.a.test/", True),
                ("x,.a.test", "http://a.test/", True),
                ("*.a.test", "http://b.a.test/", True),
                ("a.test", "http://data.test/", False),
                ("a.test:443", "https://a.test/", True),
                ("a.test:443", "http://a.test/", False),
                ("10.0.0.0/8", "http://10.1.2.3:81/", True),
                ("2.3", "http://10.1.2.3/", False),
                ("::1", "http://[::1]:81/", True),
            ]
        ],
    ],
)
def test_the_environment_chooses_the_route(monkeypatch, variables, url, proxy):
    monkeypatch.setattr("os.environ", environment(**variables))

    route = Routes(None).of(url)

    assert (route and route.proxy.url) == proxy


def test_a_bad_variable_is_named_and_not_echoed(site, sitecomb):
    run = sitecomb.get(site.url(), env=environment(https_proxy=f"ftp://{LOGIN}@127.0.0.1:1"))

    assert (run.code, site.log) == (2, [])
    assert "the variable https_proxy: expected a URL" in run.err
    assert "hunter2" not in run.err
