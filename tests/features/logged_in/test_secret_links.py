"""A link that holds a secret of the login is followed only to the site that the secret is for."""

from urllib.parse import quote

import pytest

from sitecomb.config.secrets import Secrets, unknown_key
from tests.net.test_echoes import CORE, assert_nowhere

KEY = "5f1c9a7e30b84d62a1f0c3e98b7d4a6512ce90fb"
SKIPPED = "a link that would give a secret of the login to another site"
ELSEWHERE = [
    ("sesame", "/sesame/a.png"),
    ("sesame", "/a.png?as=ann:sesame"),
    ("größe9", "/?p=gr%F6%DFe9"),
]


@pytest.mark.parametrize(
    ("command", "secret", "login"),
    [
        (["archive"], "sesame", ["--user", "ann:sesame"]),
        (["get", "--external", "files"], CORE, ["--header", f"X-Api-Key: {CORE}"]),
        (["get", "--external", "files"], CORE, ["--header", f"Cookie: session={CORE}"]),
    ],
)
def test_another_host_is_not_sent_a_secret(site, other_site, sitecomb, command, secret, login):
    away = other_site.file("/plain.png").url
    site.html(
        "/",
        f"<title>A</title><img src={away(f'/a.png?p={secret}')}><img src={away('/plain.png')}>"
        f"<img src={away('/b.png?back=' + quote(f'/in?p={secret}&a=1'))}><img src=/moved.png>"
        f"<img src=/own.png?p={secret}>",
    )
    site.redirect("/moved.png", away(f"/moved.png?p={secret}")).file(f"/own.png?p={secret}", "a")

    run = sitecomb(*command, "--rate", 0, "-v", site.url(), *login)

    assert (run.code, other_site.requested) == (0, ["/plain.png"]), run.err
    assert f"/own.png?p={secret}" in site.requested
    assert f"3 {SKIPPED}" in run.err
    assert_nowhere(secret, sitecomb, run)


@pytest.mark.parametrize(("password", "path"), ELSEWHERE)
@pytest.mark.parametrize("command", ["archive"])
def test_nor_is_it_sent_in_another_place_or_charset(
    site, other_site, sitecomb, command, password, path
):
    site.html("/", f'<img src="{other_site.url(path)}">')

    run = sitecomb(command, "--rate", 0, site.url(), "--user", f"ann:{password}")

    assert (run.code, other_site.requested, f"1 {SKIPPED}" in run.err) == (0, [], True)


def test_nor_is_one_seeds_site_sent_the_password_of_another(site, other_site, sitecomb):
    site.page("/", other_site.page("/").url(f"/a?p={CORE}"))

    sitecomb.get(f"http://ann:{CORE}@{site.authority}/", f"http://bo:pw-2@{other_site.authority}/")

    assert other_site.requested == ["/"]


def test_nor_does_a_redirect_of_robots_txt_carry_it(site, other_site, sitecomb):
    site.page("/").redirect("/robots.txt", other_site.url(f"/robots.txt?p={CORE}"))

    sitecomb.get(site.url(), "--user", f"ann:{CORE}", "--external", "files")

    assert [CORE in request.path for request in other_site.log] == [False]


def test_nor_is_it_looked_up_as_part_of_a_hosts_name(site, sitecomb):
    """The site plays the proxy, to have host names."""
    site.page("http://a.test/", f"http://{CORE}.b.test/x.zip")
    options = "--proxy", site.origin, "--user", f"ann:{CORE}", "--external", "files"

    run = sitecomb.get("http://a.test/", *options)

    assert (site.requested, f"1 {SKIPPED}" in run.err) == (
        ["http://a.test/robots.txt", "http://a.test/"],
        True,
    )
    assert_nowhere(CORE.lower(), sitecomb, run)


@pytest.mark.parametrize(
    ("text", "is_hidden"),
    [
        *(("/a?p=sesame", True), ("/a?x=1&p=sesame&y=2", True), ("/a;p=sesame", True)),
        *(("/a?next=%2Fb%3Fp%3Dsesame%26y", True), ("/a?p=%73esame#top", True)),
        *(("/sesame/", False), ("/a?sesame=1", False), ("/a?q=open+sesame", False)),
        *(("/a?q=sesame+oil", False), ("/a?q=sesame-oil", False), ("x=sesame", False)),
    ],
)
def test_a_plain_word_is_a_secret_only_as_a_parameters_whole_value(text, is_hidden):
    secrets = Secrets([("password", "sesame")], [])

    assert (secrets.hide(text) != text) == is_hidden


@pytest.mark.parametrize(
    ("seed", "link", "is_hidden"),
    [
        ("http://a.test/?p=sesame", "http://a.test/b?p=sesame", False),
        ("http://a.test/?p=sesame", "http://b.test/b?p=sesame", True),
        ("http://a.test/sesame/", "http://a.test/sesame/?p=sesame", True),
    ],
)
def test_what_a_seed_spells_out_stays_on_its_own_host(seed, link, is_hidden):
    secrets = Secrets([("password", "sesame")], [seed])

    assert (secrets.hide_in_url(link, seed) != link) == is_hidden


def test_a_one_word_password_is_in_no_file_name(site, sitecomb):
    site.page("/", "/feed?p=sesame", "/sesame/").page("/feed?p=sesame").page("/sesame/")

    run = sitecomb.get(site.url(), "--user", "ann:sesame")

    assert (run.code, len(sitecomb.saved())) == (0, 3)
    assert [url for url in sitecomb.manifest() if "sesame" in url] == [site.url("/sesame/")]
    assert [name for name in sitecomb.saved(site.folder) if "sesame" in name] == [
        "sesame/index.html"
    ]
    assert f"in the stored body of {site.url()} and 1 more;" in run.err


@pytest.mark.parametrize(
    ("query", "name"),
    [
        *((f"?key={KEY}", "key"), (f"?a=1&feed_token={CORE}", "feed_token")),
        *((f"?commit={KEY}", None), ("?key=east", None), ("?key=installation-guide-for-all", None)),
        ("?token=REDACTED-1a2b3c4d-000", None),
    ],
)
def test_what_looks_like_a_key(query, name):
    assert unknown_key("http://a.test/feed" + query) == name


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_key_that_the_site_gives_its_member_gets_one_warning(site, sitecomb):
    feeds = [f"/{name}.atom?key={KEY}" for name in ("news", "issues")]
    site.page("/", *feeds).file(feeds[0]).file(feeds[1])

    member = sitecomb.get(site.url(), "--header", "Cookie: id=1")
    visitor = sitecomb.get(site.url())

    assert (member.code, member.err.count("'key' that may be a personal key")) == (0, 1)
    assert (KEY in member.err, "personal key" in visitor.err) == (False, False)
