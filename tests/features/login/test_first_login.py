"""`--login`: the first login, and where the password goes."""

import os
from urllib.parse import quote, quote_plus

import pytest

import sitecomb as library
from tests.net.test_echoes import assert_nowhere
from tests.support.cluster import ended, wait_until_crawling
from tests.support.jobs import write_job
from tests.support.members import FORM, PASSWORD, USER, Members, posted
from tests.support.traffic import JITTER, gaps, unanswered
from tests.support.waiting import PATIENCE


def posts(site):
    return [request for request in site.log if request.method == "POST"]


def test_the_form_is_filled_in_before_the_crawl(site, sitecomb):
    members = Members(site, pages=2)
    site.robots("User-agent: *\nDisallow: /login")

    run = sitecomb("get", "--rate", 5, site.url(), *members.options())

    assert run.code == 0, run.err
    assert [(request.method, request.path) for request in site.log] == [
        *(("GET", "/robots.txt"), ("GET", "/login"), ("POST", "/login"), ("GET", "/")),
        *(("GET", "/"), ("GET", "/p0"), ("GET", "/p1")),
    ]
    assert min(gaps(site.log)) > 1 / 5 - JITTER
    assert all(b"For members" in body for body in sitecomb.saved().values())
    assert not any(request.headers["Authorization"] for request in site.log)
    sent = posts(site)[0].headers
    assert (sent["Origin"], sent["Referer"]) == (site.origin, site.url("/login"))
    assert f"Logged in with the form at {site.url('/login')}" in run.err


def test_the_password_may_come_from_netrc(site, sitecomb, tmp_path):
    Members(site, pages=1).site.status("/p0", 401, {"WWW-Authenticate": "Basic"})
    (netrc := tmp_path / "netrc").write_text(f"machine 127.0.0.1 login {USER} password {PASSWORD}")
    env = os.environ | {"NETRC": str(netrc)}

    sitecomb.get(site.url(), "--login", site.url("/login"), env=env)

    assert b"For members" in sitecomb.content(site.url())
    assert not any(request.headers["Authorization"] for request in site.log)


@pytest.mark.parametrize(
    "refuses", ["form", "redirect", "forbid", "tease", "scold", "fail", "hang_up"]
)
def test_a_refused_password_stops_the_crawl_and_is_not_tried_again(site, sitecomb, refuses):
    members = Members(site)
    members.refuses = refuses
    members.public.add("/")

    run = sitecomb.get(site.url(), *members.options("wrong-one-7"))

    assert (run.code, members.passwords, sitecomb.saved()) == (4, ["wrong-one-7"], {})
    assert f"cannot log in at {site.url('/login')}" in run.err
    assert "Logged in" not in run.err
    assert run.err.endswith("; correct the login before you run it again.\n")


def test_a_run_after_one_that_got_nothing_is_not_called_a_refresh(site, sitecomb):
    Members(site)
    assert sitecomb.get(site.url()).code == 4

    assert "the last run got nothing: starting again" in sitecomb.get(site.url()).err


@pytest.mark.parametrize("more", [(), ("--skip", "/other")], ids=["resumed", "in a new pass"])
def test_a_second_run_with_the_right_password_carries_on(site, sitecomb, more):
    members = Members(site)
    sitecomb.get(site.url(), *members.options("wrong-one-7"))

    assert sitecomb.get(site.url(), *members.options(), *more).code == 0
    assert len(sitecomb.saved()) == 13


def test_a_refusal_that_looks_like_a_welcome_is_not_tried_again_either(site, sitecomb):
    members = Members(site, has_logout=False)
    members.refuses, members.public = "detour", {"/", "/robots.txt"}
    members.detour = lambda handler: handler.reply("", 302, headers={"Location": "/"})

    run = sitecomb.get(site.url(), *members.options("wrong-one-7"))

    assert (run.code, members.passwords, len(sitecomb.saved())) == (3, ["wrong-one-7"], 1)


def test_the_password_does_not_go_to_a_form_action_elsewhere(site, new_site, sitecomb):
    members, other_port = Members(site), new_site()
    members.action = other_port.url("/login")

    run = sitecomb.get(site.url(), *members.options())

    assert (run.code, other_port.log) == (4, [])
    assert f"sends the password to {other_port.origin}" in run.err


@pytest.mark.parametrize(
    ("status", "query"),
    [
        *((307, ""), (308, ""), (302, f"?p={quote(PASSWORD)}"), (302, f"/{quote(PASSWORD)}")),
        (302, "?back=" + quote(f"/in?p={quote(PASSWORD)}")),
    ],
)
def test_nor_does_it_follow_a_redirect_elsewhere(site, other_site, sitecomb, status, query):
    site.html("/login", FORM.format(action="/in", token=1))
    site.redirect("/in", other_site.url("/in" + query), status)

    run = sitecomb.get(site.url(), "--login", site.url("/login"), "--user", f"me:{PASSWORD}")

    assert (run.code, other_site.log) == (4, [])
    assert other_site.origin in run.err


def test_nor_is_it_typed_into_the_page_of_another_origin(site, other_site, sitecomb):
    members = Members(other_site)
    site.redirect("/login", other_site.url("/login"))

    run = sitecomb.get(site.url(), "--login", site.url("/login"), "--user", f"me:{PASSWORD}")

    assert (run.code, members.passwords) == (4, [])
    assert f"--login {other_site.url('/login')}" in run.err


def test_a_307_within_the_origin_is_followed(site, sitecomb):
    members = Members(site, pages=0)
    members.action, gate = "/old", site.gate
    moved = {"Location": "/login"}
    site.gate = lambda h: (
        posted(h) and h.reply("", 307, headers=moved) if h.path == "/old" else gate(h)
    )

    assert sitecomb.get(site.url(), *members.options()).code == 0
    assert members.passwords == [PASSWORD]


def test_a_login_on_another_host_may_hand_its_session_to_the_seeds(site, other_site, sitecomb):
    other_site.html("/login", FORM.format(action="/in", token=1))
    other_site.route("/in", lambda h: posted(h) and h.reply("", 302, headers={"Location": ticket}))
    site.redirect("/ticket", "/", headers={"Set-Cookie": "id=1"})
    site.route("/", lambda h: h.reply("For members", 200 if h.headers["Cookie"] else 403))
    ticket = site.url("/ticket")

    run = sitecomb.get(site.url(), "--login", other_site.url("/login"), "--user", "me:pw")

    assert (run.code, sitecomb.content(site.url())) == (0, b"For members")


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("<form><input name=u><input type=password name=p></form>", "password in a URL"),
        ("<form method=post action=javascript:go()><input type=password name=p>", "by a script"),
        ("<div id=app></div>", "no password form"),
        (None, "HTTP 404"),
    ],
)
def test_a_page_that_cannot_be_filled_in_is_named(site, sitecomb, page, cause):
    if page:
        site.html("/login", page)

    run = sitecomb.get(site.url(), "--login", site.url("/login"), "--user", "me:pw")

    assert (run.code, site.requested) == (4, ["/login"])
    assert cause in run.err


def test_a_second_factor_is_named(site, sitecomb):
    site.html("/login", FORM.format(action="/in", token=1))
    site.html(
        "/in", "<input name=totp_code><a href=/logout>Cancel</a>", headers={"Set-Cookie": "half=1"}
    )

    run = sitecomb.get(site.url(), "--login", site.url("/login"), "--user", "me:pw")

    assert (run.code, "one-time code" in run.err) == (4, True)


@pytest.mark.parametrize(
    ("login", "cause"),
    [("{}/login", "--user NAME:PASSWORD"), ("http://me:hush@{}/", "--user"), ("/login", "a path")],
)
def test_bad_options_are_refused_before_any_request(site, sitecomb, login, cause):
    run = sitecomb.get(site.url(), "--login", login.format(site.authority))

    assert (run.code, site.log, "hush" in run.err) == (2, [], False)
    assert cause in run.err


def test_a_job_file_logs_in_and_keeps_no_secret(site, sitecomb):
    members = Members(site, lasts=6)
    job = write_job(sitecomb, [site.url()], login=site.url("/login"), user=f"{USER}:{PASSWORD}")

    run = sitecomb("run", job, "-v")

    (sitecomb.folder / job).unlink()
    assert run.code in (0, 1), run.err
    assert len((sitecomb.folder / "crawl/files/manifest.jsonl").read_text().splitlines()) == 13
    for secret in (PASSWORD, quote_plus(PASSWORD), *members.sessions):
        assert_nowhere(secret, sitecomb, run)


def test_python_logs_in(site):
    Members(site, lasts=6)

    pages = library.crawl(site.url(), login=site.url("/login"), user=f"{USER}:{PASSWORD}", rate=0)

    assert ["For members" in page.text for page in pages] == [True] * 13


def test_the_workers_of_a_cluster_log_in(site, sitecomb, database):
    members = Members(site, lasts=6)
    line = "get", site.url(), *members.options(), "--state", database, "--rate", 20

    for worker in [sitecomb.start(*line), sitecomb.start(*line)]:
        ended(worker)

    assert [b"For members" in body for body in sitecomb.saved().values()] == [True] * 13


def test_only_one_of_them_tries_a_wrong_password(site, sitecomb, database):
    members = Members(site)
    line = "get", site.url(), *members.options("wrong-one-7"), "--state", database, "--rate", 0

    with unanswered(site):
        workers = [sitecomb.start(*line), sitecomb.start(*line)]
        wait_until_crawling(database, 2)

    assert [worker.wait(PATIENCE) for worker in workers] == [4, 4]
    assert members.passwords == ["wrong-one-7"]


def test_a_saved_page_that_echoes_the_password_as_a_form_spells_it_is_named(site, sitecomb):
    site.html("/", "<p>p=open+sesame%269")

    assert "stored body" in sitecomb.get(site.url(), "--user", "me:open sesame&9").err


def test_a_link_to_another_port_is_not_sent_the_password(site, new_site, sitecomb):
    members, other = Members(site, pages=0), new_site()
    members.page("/", other.url(f"/{quote(PASSWORD)}/a.zip"))

    run = sitecomb.get(site.url(), *members.options(), "--external", "files")

    assert (run.code, other.log, "1 a link that would give a secret" in run.err) == (0, [], True)
