"""`--login`: sessions that end, and answers that only look as if one had."""

import pytest

from tests.support import archives, needs
from tests.support.browser import scripted, search
from tests.support.members import Members


def assert_whole(sitecomb, members):
    for path in ("/", *members.paths):
        assert f"For members: {path} ".encode() in sitecomb.content(members.site.url(path))
    assert len(sitecomb.saved()) == len(members.paths) + 1


@pytest.mark.parametrize("has_logout", [True, False])
@pytest.mark.parametrize("turns_away", ["redirect", "detour", "form", "forbid", "hide"])
def test_the_pages_that_met_an_ended_session_are_fetched_again(
    site, sitecomb, turns_away, has_logout
):
    members = Members(site, pages=30, lasts=9, turns_away=turns_away, has_logout=has_logout)

    run = sitecomb.get(site.url(), *members.options())

    assert run.code == 0, run.err
    assert_whole(sitecomb, members)
    assert "logging in again" in run.err
    assert len(members.passwords) <= 5


def test_a_visitors_version_of_a_page_is_not_saved_either(site, sitecomb):
    members = Members(site, lasts=6, turns_away="tease")

    assert sitecomb.get(site.url(), *members.options()).code == 0
    assert_whole(sitecomb, members)


def test_a_file_is_fetched_again_too(site, sitecomb):
    members = Members(site, pages=0, lasts=3, turns_away="form")
    members.page("/", *(paths := [f"/{number}.pdf" for number in range(4)]))
    for path in paths:
        site.file(path, f"%PDF-1.4 {path}")

    assert sitecomb.get(site.url(), *members.options(), "--type", "pdf").code == 0
    assert sorted(sitecomb.saved().values()) == [f"%PDF-1.4 {path}".encode() for path in paths]


def test_a_members_corner_of_a_public_site_is_whole(site, sitecomb):
    members = Members(site, pages=0, lasts=4, has_logout=False)
    members.paths = [f"/club/{number}" for number in range(8)]
    members.public |= {"/"}
    for path in members.paths:
        members.page(path)
    members.page("/", *members.paths)

    assert sitecomb.get(site.url(), *members.options()).code == 0
    assert_whole(sitecomb, members)


def test_an_archive_and_a_refresh_have_nothing_of_an_ended_session(site, sitecomb):
    members = Members(site, lasts=6)

    for _ in range(2):
        assert sitecomb("archive", site.url(), "--rate", 0, *members.options()).code == 0

    records = archives.records(sitecomb, "response")
    payloads = [r.payload for r in records if "robots" not in r.fields["WARC-Target-URI"]]
    assert [b"For members" in payload for payload in payloads] == [True] * 13


@pytest.mark.parametrize("has_logout", [True, False])
def test_real_refusals_cost_no_login_and_few_requests(site, sitecomb, has_logout):
    members = Members(site, pages=60, has_logout=has_logout)
    for number, path in enumerate(members.paths):
        site.status(path, 403 if number % 2 else 404)

    run = sitecomb.get(site.url(), *members.options())

    assert (run.code, len(members.passwords)) == (0, 1)
    assert "30 not found" in run.err
    assert "30 forbidden" in run.err
    assert len(site.log) < 80


def test_a_crawl_in_several_runs_logs_in_for_each(site, sitecomb):
    members = Members(site, lasts=4, turns_away="hide")

    codes = [sitecomb.get(site.url(), *members.options(), "--max-pages", 5).code for _ in range(3)]

    assert codes == [0, 0, 0]
    assert_whole(sitecomb, members)


def test_a_page_that_changes_the_password_is_a_page(site, sitecomb):
    members = Members(site, pages=1, has_logout=False)
    site.html("/p0", "For members: /p0 <form method=post><input type=password name=new></form>")

    assert sitecomb.get(site.url(), *members.options()).code == 0
    assert_whole(sitecomb, members)


def test_a_login_form_that_no_login_removes_is_not_saved(site, sitecomb):
    members = Members(site, pages=2)
    site.route("/p0", members.form)

    run = sitecomb.get(site.url(), *members.options())

    assert (run.code, len(members.passwords), len(sitecomb.saved())) == (3, 1, 2)


def test_a_link_that_ends_the_session_costs_only_itself(site, sitecomb):
    members = Members(site)
    members.page("/", "/bye", *members.paths)
    site.route("/bye", lambda handler: members.sessions.clear() or members.redirect(handler))

    run = sitecomb.get(site.url(), *members.options(), "--connections", 1)

    assert (run.code, len(site.requests_for("/bye"))) == (3, 3)
    assert_whole(sitecomb, members)


def test_sessions_that_bring_nothing_are_not_begun_for_ever(site, sitecomb):
    members = Members(site, lasts=1)

    run = sitecomb.get(*map(site.url, members.paths), *members.options())

    assert (run.code, len(members.passwords), sitecomb.saved()) == (4, 8, {})
    assert "ends before it has brought a page" in run.err


def test_a_password_that_is_changed_during_the_crawl_is_tried_once(site, sitecomb):
    members = Members(site, lasts=5)
    site.route("/p0", lambda h: setattr(members, "password", "new") or h.reply(members.footer))

    run = sitecomb.get(site.url(), *members.options(), "--connections", 1)

    assert (run.code, len(members.passwords), len(sitecomb.saved())) == (4, 2, 4)


def test_a_scripts_request_is_repeated_after_the_new_login(site, sitecomb):
    needs.program("chromium")
    members = Members(site, pages=0, lasts=2, turns_away="forbid")
    script = "fetch('/data').then(answer => answer.text()).then(show)"
    scripted(site, "/", script, members.footer).file("/data", "needle", "text/plain")

    run = search(sitecomb, "needle", site.url(), *members.options())

    assert (run.code, run.lines) == (0, [site.url()])
    assert [request.status for request in site.requests_for("/data")] == [403, 200]
