"""A URL that is not found counts as gone only while its site, and the login, work as before."""

import pytest

from tests.refresh.test_bad_nights import fail_with
from tests.refresh.test_error_pages import LOGIN, fail_from
from tests.support.newspaper import PATHS, words
from tests.support.nights import changes_in


@pytest.mark.parametrize("status", [404, 403])
def test_a_servers_default_page_takes_nothing_with_it(site, sitecomb, paper, status):
    sitecomb.get(site.url())
    before = sitecomb.saved()
    site.routes.clear()
    site.robots("").fallback = lambda handler: handler.reply("", status)
    site.html("/", f"<title>It works</title><p>{words('welcome', 400)}")

    assert [sitecomb.get(site.url(), "--delete").code for _ in range(3)] == [3, 3, 3]
    assert (sitecomb.saved(), changes_in(sitecomb)) == (before, {})


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_nothing_is_gone_while_all_is_not_found(site, sitecomb, paper):
    sitecomb.get(site.url())
    names = sitecomb.saved().keys()
    fail_from(site, 10, lambda handler: handler.reply("", 404))

    run = sitecomb.get(site.url(), "--delete", "--connections", 1)

    assert (run.code, "does not answer as before" in run.err) == (3, True)
    assert (sitecomb.saved().keys(), changes_in(sitecomb)) == (names, {})


def test_a_404_that_passes_deletes_nothing(site, sitecomb, paper):
    sitecomb.get(site.url())
    site.log.clear()
    site.gate = lambda handler: 4 < len(site.requested) < 8 and handler.reply("", 404)

    assert sitecomb.get(site.url(), "--delete", "--connections", 1).code == 0
    assert (len(sitecomb.saved()), changes_in(sitecomb)) == (13, {})


@pytest.mark.parametrize("stay_linked", [True, False])
def test_an_expired_cookie_deletes_nothing_and_a_good_one_does(site, sitecomb, paper, stay_linked):
    private, valid = {path: paper.texts[path] for path in PATHS[:4]}, [True]

    def gate(handler):
        is_member = valid[0] and handler.headers["Cookie"]
        return handler.path in private and not is_member and handler.reply("", 404)

    site.gate = gate
    sitecomb.get(site.url(), *LOGIN)
    valid[0] = False
    for path in () if stay_linked else private:
        del paper.texts[path]

    assert [sitecomb.get(site.url(), *LOGIN, "--delete").code for _ in range(3)] == [3, 3, 3]
    assert len(sitecomb.saved()) == 13

    valid[0] = True
    paper.texts |= private
    del site.routes[PATHS[0]], site.routes[PATHS[9]]

    assert sitecomb.get(site.url(), *LOGIN, "--delete").code == 0
    assert len(sitecomb.saved()) == 11


def test_a_link_that_rotates_is_no_sign_of_the_login(site, sitecomb, paper):
    front = paper.texts["/"]
    paper.texts["/"] = lambda: f"{front}<a href=https://ads.example/{next(paper.numbers)}>Ad</a>"
    sitecomb.get(site.url(), *LOGIN, "--skip", "example")
    fail_with(site, lambda _: "", PATHS[:3], status=404)

    run = sitecomb.get(site.url(), *LOGIN, "--skip", "example", "--delete")

    assert (run.code, len(sitecomb.saved())) == (3, 13)


def test_a_password_that_was_never_sent_deletes_nothing(site, sitecomb, paper):
    site.gate = lambda handler: (
        handler.path in PATHS[:3]
        and not handler.headers["Authorization"]
        and handler.reply("", 404)
    )
    line = site.url(), "--user", "ann:correct-horse"
    sitecomb.get(*line, "--auth-no-challenge")

    assert (sitecomb.get(*line, "--delete").code, len(sitecomb.saved())) == (3, 13)


def test_an_unfinished_pass_marks_no_file_as_gone(site, sitecomb, paper):
    sitecomb.get(site.url())
    site.gate = lambda handler: handler.path in PATHS and handler.reply("", 404)

    sitecomb.get(site.url(), "--max-pages", 4)

    assert 404 in {request.status for request in site.log}
    assert [url for url, line in sitecomb.manifest().items() if line.get("gone")] == []


def test_a_budget_that_ends_with_the_walk_marks_no_file_as_gone(site, sitecomb, paper):
    paper.texts[PATHS[0]] += '<a href="/minutes">Minutes</a>'
    site.page("/minutes")
    sitecomb.get(site.url())
    site.gate = lambda handler: handler.path == PATHS[0] and handler.reply("", 404)

    run = sitecomb.get(site.url(), "--delete", "--max-pages", 13)

    assert "Stopped at --max-pages" in run.err
    assert [url for url, line in sitecomb.manifest().items() if line.get("gone")] == []


def test_dead_links_to_most_of_a_site_are_gone_only_on_the_users_word(site, sitecomb, paper):
    sitecomb.get(site.url())
    site.gate = lambda handler: handler.path in PATHS[3:] and handler.reply("", 404)

    assert [sitecomb.get(site.url()).code for _ in range(3)] == [3, 3, 3]
    assert changes_in(sitecomb) == {}
    assert sitecomb.get(site.url(), "--trust-changes").code == 0
    assert changes_in(sitecomb) == dict.fromkeys(PATHS[3:], "gone")


def test_a_witness_of_a_404_is_a_file_of_the_same_kind(site, sitecomb, paper):
    paper.add_files({"/a.php": "A", "/m.txt": "B", "/m1.php": "C", "/m2.php": "D"}, "text/plain")
    sitecomb.get(site.url())
    site.log.clear()

    def gate(handler):
        has_failed = "/m1.php" in site.requested and handler.path.endswith(".php")
        return has_failed and handler.reply("", 404)

    site.gate = gate

    assert sitecomb.get(site.url(), "--delete", "--connections", 1).code == 3
    assert len(sitecomb.saved()) == 17


def test_stylesheets_that_still_answer_do_not_make_up_for_the_pages(site, sitecomb, paper):
    sheets = paper.add_files({f"/{n}.css": f".a{n} {{ top: 0 }}" for n in range(20)}, "text/css")
    paper.account = "".join(f'<link rel="stylesheet" href="{path}">' for path in sheets)
    paper.files.clear()
    sitecomb.get(site.url(), "--delete")
    before = sitecomb.saved()
    site.html("/", paper.themed("Front page", "<p>Nothing was found."))
    site.gate = lambda handler: handler.path in PATHS and handler.reply("", 404)

    assert (sitecomb.get(site.url(), "--delete").code, sitecomb.saved()) == (3, before)


def test_a_front_page_is_not_replaced_by_data_while_all_else_is_not_found(site, sitecomb, paper):
    sitecomb.get(site.url())
    before = sitecomb.saved()
    site.route("/", lambda handler: handler.reply('{"error": "no route"}', type="application/json"))
    site.gate = lambda handler: handler.path in PATHS and handler.reply("", 404)

    assert (sitecomb.get(site.url()).code, sitecomb.saved()) == (3, before)


def test_what_fails_with_the_login_too_does_not_show_that_it_is_heeded(site, sitecomb, paper):
    sitecomb.get(site.url(), *LOGIN)
    site.log.clear()

    def gate(handler):
        has_failed = any("Cookie" not in request.headers for request in site.log[2:])
        is_down = has_failed and handler.path != "/" and handler.reply(paper.error())
        return is_down or (handler.path == PATHS[0] and handler.reply("", 404))

    site.gate = gate

    assert sitecomb.get(site.url(), *LOGIN, "--delete", "--connections", 1).code == 3
    assert len(sitecomb.saved()) == 13
