"""A logged-in crawl presses no button, however it comes by the URL, and keeps the content."""

import re
from urllib.parse import quote, unquote

import pytest

import sitecomb as library
from sitecomb.common.errors import OptionError
from sitecomb.config.job import Job
from sitecomb.features.logged_in import marks
from sitecomb.features.logged_in.buttons import button_sign
from sitecomb.links.html import Page
from tests.support import edits, needs, released
from tests.support.noticeboard import BY_URL, COOKIE, FILES, LOGIN, PAGES, Noticeboard

MORE_BUTTONS = """
    /?action=edit /doku.php?id=a&do=subscribe /delete/7 /vote?id=7&how=up /?remove_item=ab12
    /admin.php?page=x&_wpnonce=1f /wp-admin/post-new.php /files.php?action=delete&name=a.pdf
    /course/mod.php?sesskey=a1&hide=7 /?action=getAndDelete /?task=article.trash /posts/7/edit
    /attachment.php?id=7&type=del /admin_delete_all_old_records.php /wiki/Tides/delete /delete.html
    /posts/7/DELETE/ /posts/7/delete;jsessionid=1 /Posts/Delete/7 /delete_all_of_its_comments/7
    /posts/my-trip/remove-from-my-reading-list /list?deleteId=7 /list?del_id=7 /wiki/A/edit
    /posts/7/toggle-visibility /users/7/reset-password /orders/7/mark-as-shipped /reset /ban/ann
    /admin/clear-logs /cart/add/blue-mug /posts/7/vote/up /users/ann/follow /posts/7/delete.json
    /delete-post-7.html /files/del/a.pdf /delprod.php?id=7 /del_img.php?f=a /beitragloeschen.php
    /article/7/suppression /post/7/ta-bort /?action=list_clear /?action=image_crop /?do[save]=1
    /?hide=7 /?set_theme=dark /?page=users&sub=del&name=ann /?done=7 /todo?complete=7
    /posts/7/status/closed /orders/7/set-state/paid/ /issue7?@action=retire /?:action=burn
    /?tx_news[action]=burn /?shop.cmd=burn
"""
MORE_PAGES = """
    /wiki/Edit /wiki/HowToDeleteAFile /docs/delete.html /docs/15/delete.html /2020/05/edit/ /login
    /index.php?title=Delete /doku.php?id=delete /?page=print /?action=history /?page=2&sort=date
    /file.php?do=download&sectok=1 /attachment.php?id=7 /?action=showTopic&id=7
    /?task=7 /posts/7/fresh-start /?action=view_updates
    /hotels?star=4 /people?address=7 /docs/commands/add/ /docs/3/install/ /?task=article.view
    /?mode=grid /login?next=/posts/7/delete /ships/destroyer /mail/deleted /?action= /?delete=0
    /questions/123/how-do-i-delete-a-branch /issues?op[status]=o /?list-type=2&prefix=trash/
    /wiki/WikiStart?version=1 /archive?year=2020 /delivery.php /js/delete.js?v=12 /?hide=old
    /?aktion=anzeigen&id=7 /?do=export_code /?action=page_view /?set=7 /posts/7/comments.json
    /posts/7/start-of-a-long-journey /users/ann/posts /news/2020/05/set-sail /?start=20 /?done=0
    /ann/status/7 /posts/status/closed /posts/7/status /2020/05/state/ohio /?archive=202005
    /issue?@action=export_csv /?tx_news[action]=detail /?transaction=7
"""


@pytest.mark.parametrize("path", [*BY_URL, *MORE_BUTTONS.split()])
def test_a_url_that_may_change_the_site(path):
    assert button_sign("http://h" + quote(path, "/?&=;"))


@pytest.mark.parametrize("path", [*PAGES, *FILES, *MORE_PAGES.split()])
def test_a_url_that_names_a_page_or_a_file(path):
    assert button_sign("http://h" + quote(path, "/?&=")) is None


@pytest.mark.parametrize(
    ("markup", "hops"),
    [
        ('<a href="/x/7" data-confirm>Go</a><a href="/x/7">Go</a>', "XB"),
        ('<a href="/x/7" data-method="delete" data-confirm="Sure?">Delete</a>', "X"),
        ('<a href="/x/7" data-method="delete">Delete</a><a href="/x/7">Seven</a>', "L"),
        ('<a href="/x/7" onclick="if (confirm()) f.submit(); return false">Delete</a>', "X"),
        ('<a href="/x/7" data-method="get" data-remote="false" class="confirmed">Go</a>', "L"),
        ('<a href="/x/7" title="Remove dead code">#7</a>', "L"),
        ('<a href="/x/7">Delete invoice</a><a href="/x/8">Delete invoice</a>', "XXBB"),
        ('<a href="/x/7">Cancel</a>', "X"),
        ('<a href="/rm/a.pdf">Delete</a><a href="/b.pdf">Remove stains</a>', "XLB"),
        ('<a href="/a/remove-for-good-and-for-ever">Remove</a>', "XB"),
        ('<a href="/list?page=2" role="button" rel="next">More</a>', "L"),
        ('<a href="/os#os.remove">remove()</a><a href="/os">os</a>', "L"),
        ('<a href="/tuning.html">Remove indexes</a><a href="/docs/gc/">Purge logs</a>', "LL"),
        ('<a href="/docs/7/x">Delete</a><a href="/x/7.html">Delete</a>', "XXBB"),
        ('<a href="/index/x">X</a><a href="/x/7">X</a>', "LX"),
        ('<a href="/a.pdf?v=2" role="button">Download</a>', "L"),
        ('<a href="/#x" data-confirm>Delete</a>', "L"),
        ("<iframe srcdoc='<a href=/x/7>Delete</a>'></iframe>", "XB"),
        ('<template><a href="/x/7">Delete</a></template><a href="/x/7">Go</a>', "XB"),
        ('<map><area href="/x/7" alt="Delete"></map>', "XB"),
        ('<a href="/x/7">Click here to delete your account</a>', "X"),
        ('<a href="/x/7/ways-to-remove-rust">Five good ways to remove rust</a>', "L"),
        ('<a href="/x/7">Leave group</a><a href="/y?id=7">Mark as paid</a>', "XX"),
        ('<a href="/x/7">Delete post</a><a href="/x/8">A b</a><a href="/x/9">C d</a>', "XLLB"),
        ('<a href="/x/7">[x]</a><a href="/x/abc">&times;</a><a href="/a.html">Delete</a>', "XXX"),
        ('<a href="/x/7" class="btn-delete">Go</a>', "XB"),
        ('<a href="/x/7" class="remove-underline" onclick="a.classList.remove(1)">Go</a>', "L"),
        ('<a href="/x/7" aria-label="Delete post">Go</a>', "XB"),
        ('<a href="/x/7"><svg><use href="#icon-trash"/></svg></a>', "XB"),
        ('<a href="/x/7"><i class="fa fa-times"></i></a>', "XB"),
        ('<a href="/x/7"><img src="/times-square.jpg"></a>', "LE"),
        ('<a href="/x/7" onclick="return areYouSure()">Go</a>', "XB"),
        ('<a href="/x/7" data-toggle="confirmation">Go</a>', "XB"),
        ('<b onclick="return confirm()"><a href="/x/7">Go</a></b>', "XB"),
        ('<a href="/x/7"><b onclick="return confirm()">Go</b></a>', "XB"),
        ('<a href="/x/7" class="btn" role="button">View details</a>', "L"),
        ('<a href="/t?f=2&t=7">Add search</a><a href="/t?f=2&t=8">Slow start</a>', "LL"),
        ('<a href="/x/7"><img src="/7@2x.png" alt="Start line"></a>', "LE"),
        ('<a href="http://other/x/7">Delete</a>', "LB"),
    ],
)
def test_what_a_page_says_of_a_link(markup, hops):
    page = Page(markup.encode(), "text/html", "http://h/")

    lines = marks.mark([page], "http://h/", page.link_lines())

    assert "".join(line[0] for line in lines) == hops


@pytest.mark.parametrize("command", [["get", "--follow-actions"], ["archive"]])
def test_an_application_of_plain_links_is_left_as_it_was(site, sitecomb, command):
    board = Noticeboard(site)
    before = board.dump()

    run = sitecomb(*command, site.url(), "--rate", 0, *LOGIN)

    assert (run.code, board.dump()["records"]) == (0, before["records"]), run.err
    assert set(map(unquote, site.requested)) == {"/", "/manage", *PAGES, *FILES}
    assert f"{len(board.actions)} a link that may change the site" in run.err
    if command[0] == "get":
        saved = b"".join(sitecomb.saved().values())
        assert all(edits.paragraph(path).encode() in saved for path in PAGES)


@pytest.fixture
def board(site):
    markup = '<a href="/b?action=collapse&id=1">a</a><a href="/b?action=collapse&id=2">b</a>'
    markup += '<a href="/cards/7/more" data-remote="true">More</a><a href="/cards/7/delete">c</a>'
    site.html("/", markup).page("/cards/7/more")
    return site.page("/b?action=collapse&id=1").page("/b?action=collapse&id=2")


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_the_summary_names_what_was_left_and_safe_lets_it_through(board, sitecomb):
    run = sitecomb.get(board.url(), *LOGIN)

    assert (run.code, board.requested) == (0, ["/"])
    for part in ("action=collapse (2)", "/cards/N/more (1)", "/delete (1)", "--safe"):
        assert part in run.err

    sitecomb.get(board.url(), *LOGIN, "--safe", "action=collapse", "--safe", "/more$")

    assert set(board.requested) == set(board.routes)


@pytest.mark.parametrize("pattern", ["", "/more$|", "("])
def test_a_slip_in_safe_is_refused(pattern):
    with pytest.raises(OptionError, match=re.escape(f"'{pattern}'")):
        Job(seeds="a.test", safe=[pattern])


def test_it_is_refused_before_any_request(board, sitecomb):
    run = sitecomb.get(board.url(), *LOGIN, "--safe", "")

    assert (run.code, "--safe: ''" in run.err, board.log) == (2, True, [])


def test_why_names_the_sign_and_the_option(board, sitecomb):
    sitecomb.get(board.url(), *LOGIN)

    by_url = sitecomb("why", "downloads", board.url("/b?action=collapse&id=1")).out
    by_page = sitecomb("why", "downloads", board.url("/cards/7/more")).out

    assert "its URL has action=collapse" in by_url
    assert "a page marks it as a button" in by_page
    assert all("--safe" in said for said in (by_url, by_page))


def test_safe_in_python(board):
    list(library.crawl(board.url(), header=f"Cookie: {COOKIE}", safe="/more$", rate=0))

    assert board.requested == ["/", "/cards/7/more"]


def test_safe_in_a_job_file(board, sitecomb, tmp_path):
    options = f'seeds = ["{board.url()}"]\nheader = ["Cookie: {COOKIE}"]\nrate = 0\n'
    (job := tmp_path / "job.toml").write_text(options + 'safe = ["/more$"]\n[get]\n')

    run = sitecomb("run", job)

    assert (run.code, board.requested) == (0, ["/", "/cards/7/more"]), run.err


def test_a_visitor_follows_what_only_a_login_makes_unsafe(board, sitecomb):
    sitecomb.get(board.url())

    assert {"/b?action=collapse&id=1", "/cards/7/more"} < set(board.requested)


def test_a_folder_that_the_user_names_is_no_command(site, sitecomb):
    site.page("/trash/", "/trash/a", "/trash/a/delete").page("/trash/a")

    sitecomb.get(site.url("/trash/"), *LOGIN)

    assert site.requested == ["/trash/", "/trash/a"]


@pytest.mark.parametrize("command", ["get"])
def test_no_other_way_leads_to_a_button(site, sitecomb, command):
    site.html(
        "/",
        '<img src="/1/delete"><iframe src="/2/delete"></iframe><script src="/?do=3"></script>'
        '<link rel=stylesheet href="/a.css"><link rel=canonical href="/4/delete">'
        '<meta http-equiv=refresh content="9; url=/5/delete"><div data-bg="/delete/6.png"></div>'
        '<a href="/go">a</a><a href="/a.zip">b</a><a href="/b.zip">c</a><a href="/to">d</a>'
        '<a href="/marked" data-confirm="Sure?">e</a><img src="/marked">',
        headers={"Refresh": "9; url=/7/delete"},
    )
    site.file("/a.css", "a { background: url(/8/delete) }", "text/css")
    site.redirect("/go", "/9/delete").redirect("/a.zip", "/get?action=burn")
    site.redirect("/b.zip", "/marked").redirect("/to", "/marked")
    listed = "".join(f"<url><loc>{site.url(p)}</loc></url>" for p in ("/10/delete", "/marked"))
    site.file("/sitemap.xml", f"<urlset>{listed}</urlset>", "application/xml")
    site.robots(f"Sitemap: {site.url('/sitemap.xml')}\nSitemap: {site.url('/11/delete')}")

    sitecomb(command, site.url(), "--rate", 0, "--sitemaps", *LOGIN)

    assert set(site.requested) == {"/", "/a.css", "/go", "/a.zip", "/b.zip", "/to", "/sitemap.xml"}


@pytest.mark.parametrize("slow", ["/marks", "/plain"])
@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_mark_outweighs_a_plain_link_whichever_comes_first(site, sitecomb, slow):
    site.page("/", "/plain", "/marks").page("/next")
    site.page("/plain", "/x/7", "/next", delay=0.5 * (slow == "/plain"))
    site.html("/marks", '<a href="/x/7" data-confirm>Go</a>', delay=0.5 * (slow == "/marks"))

    run = sitecomb.get(site.url(), *LOGIN)

    assert (run.code, set(site.requested)) == (0, {"/", "/plain", "/marks", "/next"})


def test_a_rendered_page_presses_no_button(site, sitecomb):
    needs.program("chromium")
    script = """
        fetch("/7/delete"); fetch("/api?action=collapse"); fetch("/api?action=list");
        document.querySelector("a").removeAttribute("data-confirm");
        document.write('<a href="/x/8">Delete</a><a href="/made">Made</a>');
    """
    site.html("/", f'<a href="/x/7" data-confirm>Go</a><script>{script}</script>').page("/made")
    site.file("/api?action=list", "[]", "application/json")

    run = sitecomb.get(site.url(), "--render", *LOGIN)

    assert (run.code, set(site.requested)) == (0, {"/", "/api?action=list", "/made"}), run.err


@pytest.mark.parametrize(
    ("command", "first"),
    [(["get", "--delete"], []), (["get"], ["--max-pages", 2]), (["text", "--state", "state"], [])],
    ids=["refreshed", "resumed", "text"],
)
def test_the_links_that_a_released_version_stored_are_judged_anew(site, sitecomb, command, first):
    site.page("/", "/a").page("/x/7").page("/7/loeschen")
    site.html("/a", '<a href="/x/7" data-remote="true">Go</a><a href="/7/loeschen">Go</a>')
    arguments = *command, site.url(), "--rate", 0, *LOGIN
    sitecomb(*arguments, *first, program=released.program(released.FORMAT_3))
    assert "/a" in site.requested
    site.log.clear()

    run = sitecomb(*arguments)

    assert (run.code, set(site.requested)) == (0, {"/", "/a"}), run.err


@pytest.mark.parametrize("command", [["get", "--follow-actions"]])
def test_with_a_login_nothing_that_may_change_the_site_is_requested(site, sitecomb, command):
    site.page("/in/", "/in/8/delete", "/in/go", "/out?action=delete", "/in/Edit", "/in/pub/7/")
    site.redirect("/in/go", "/in/new?do=edit").page("/in/Edit")
    site.listing("/in/pub/7/", "delete/").listing("/in/pub/7/delete/", "edit")
    site.file("/in/pub/7/delete/edit")

    run = sitecomb(*command, site.url("/in/"), "--rate", 0, "--user", "alice:a-long-password")

    assert (run.code, "may change the site" in run.err) == (0, True), run.err
    assert sorted(site.requested) == [
        *("/in/", "/in/Edit", "/in/go", "/in/pub/7/", "/in/pub/7/delete/", "/in/pub/7/delete/edit")
    ]


@pytest.mark.parametrize("command", ["get", "archive"])
def test_with_a_login_no_guess_and_no_check_acts(site, sitecomb, command):
    acting = ["/posts/7/delete", "/do.php?action=delete&name=a.png", "/logout", "/cart/clear"]
    markup = "".join(
        f'<img data-lazy-src="{url}"><div data-bg="{url}"></div><a href="{url}">a</a>'
        f'<link rel=alternate href="{url}"><script type=module>import("{url}" + x)</script>'
        for url in acting
    )
    markup += '<a href="/in/remove" data-confirm="Sure?">a</a><img data-lazy-src="/moved.png">'
    markup += '<form role=search action="/in/7/reset"><input type=search name=q></form>'
    site.html("/in/", markup + '<img data-lazy-src="/lazy.png">').file("/lazy.png")
    site.redirect("/moved.png", "/posts/8/delete")

    sitecomb(command, site.url("/in/"), "--rate", 0, "--user", "alice:a-long-password")

    assert set(site.requested) <= {"/in/", "/lazy.png", "/moved.png"}
    assert command == "check" or "/lazy.png" in site.requested
