"""`--login` on real applications, with each session ended part-way."""

import os
import re
import signal
import time

import pytest

from tests.applications.test_real_applications import assert_whole
from tests.support import login_apps, wikis
from tests.support.login_apps import PASSWORD, USER
from tests.support.namespace import loopback_only
from tests.support.waiting import PATIENCE, wait_until


@pytest.fixture
def start(stack):
    stack.enter_context(loopback_only())
    return stack.enter_context


def logins(app):
    return sum(method == "POST" for _, method, _ in app.log)


def assert_refuses_a_wrong_password(sitecomb, app, seed):
    run = sitecomb.get(seed, "--login", app.login_url, "--user", f"{USER}:wrong")

    assert (run.code, logins(app), sitecomb.saved()) == (4, 1, {})
    assert "the name or the password was refused" in run.err


def crawl_and_end_the_session(sitecomb, app, end_session, *arguments):
    """The crawl is frozen meanwhile, so it has pages left however slow the machine is."""
    begun = len(app.log)
    login = "--login", app.login_url, "--user", f"{USER}:{PASSWORD}"
    crawl = sitecomb.start("get", "--rate", 10, *login, *arguments)
    wait_until(lambda: len(app.log) >= begun + 6)
    crawl.send_signal(signal.SIGSTOP)
    end_session()
    crawl.send_signal(signal.SIGCONT)
    _, err = crawl.communicate(timeout=PATIENCE)

    assert (crawl.returncode, logins(app)) == (0, 3), err
    return {url: sitecomb.content(url) for url in sitecomb.manifest()}


def test_django_admin(start, sitecomb):
    app = start(login_apps.django())
    assert_refuses_a_wrong_password(sitecomb, app, app.url("/admin/"))

    # Each of its pages says nofollow.
    options = "--ignore-robots", "--depth", 2, "--reject-type", "css,js,svg"
    saved = crawl_and_end_the_session(sitecomb, app, app.end_sessions, app.url("/admin/"), *options)

    assert b"Lighthouse keepers" in saved[app.url("/admin/auth/group/")]
    assert b"alice" in saved[app.url("/admin/auth/user/1/change/")]
    assert not [url for url, body in saved.items() if b'id="login-form"' in body]


def test_dokuwiki(start, sitecomb):
    wiki = start(wikis.dokuwiki(is_private=True))
    assert_refuses_a_wrong_password(sitecomb, wiki, wiki.url())

    def end_session():
        # It logs a member in anew from a cookie, unless the key to that has changed.
        (wiki.home / "data/meta/_htcookiesalt2").write_text("another key")
        (wiki.home / "data/meta/_htcookiesalt").write_text("another salt")
        (purge := wiki.home / "data/cache/sessionpurge").touch()
        os.utime(purge, (time.time() + 2, time.time() + 2))

    saved = crawl_and_end_the_session(
        sitecomb, wiki, end_session, wiki.url(), "--skip", "do=|/lib/(tpl|images)/"
    )

    for title in wikis.TITLES:
        assert wikis.sentence(title).encode() in saved[wiki.page_url(title)]
    assert wikis.ATTACHMENTS["timetable.pdf"] in saved.values()
    assert not [url for url, body in saved.items() if b'type="password"' in body]


def test_wordpress(start, sitecomb):
    app = start(login_apps.wordpress())
    assert_refuses_a_wrong_password(sitecomb, app, app.url())

    only_posts = "--follow", r"/(\?(p|paged)=\d+)?$", "--skip", "rest_route"
    saved = crawl_and_end_the_session(sitecomb, app, app.end_sessions, app.url(), *only_posts)

    posts = [body.decode() for url, body in saved.items() if "?p=" in url]
    for title in (*login_apps.POSTS, login_apps.PRIVATE_POST):
        assert any(f"wrote {title.lower()}." in post for post in posts), title
    assert not [url for url, body in saved.items() if b"action=logout" not in body]


def test_a_crawl_through_the_login_form_leaves_no_lock_and_no_change(sitecomb):
    with loopback_only(), wikis.dokuwiki(is_private=True) as wiki:
        login = "--login", wiki.login_url, "--user", f"{wikis.USER}:{wikis.PASSWORD}"
        before = wiki.contents()

        run = sitecomb.get(wiki.url(), *login)

        assert (run.code, len(wiki.requested) <= 80) == (0, True), run.err
        assert (wiki.locks, wiki.contents()) == ([], before)
        assert not re.search(r"do=(?!login)|taskrunner", " ".join(wiki.requested))
    assert_whole(sitecomb, wiki)
    kept = [path.read_bytes() for path in sitecomb.folder.rglob("*") if path.is_file()]
    assert not any(wikis.PASSWORD.encode() in content for content in kept)
