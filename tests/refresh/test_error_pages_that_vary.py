"""Error pages that differ from URL to URL, and real changes that look like error pages."""

import itertools
import random

import pytest

from tests.refresh.test_bad_nights import fail_with

NAMES = ["spring-tides", "river-gauges", "flood-maps", "storm-surges", "dry-summers", "old-weirs"]
PATHS = [f"/{name}" for name in NAMES]
LOGIN = ("--header", "Cookie: id=12345678")
_tokens = random.Random(1)


def words(seed, count):
    letters = random.Random(seed)
    return " ".join("".join(letters.choices("aeioubdklmnprst", k=7)) for _ in range(count))


def themed(title, content, account=""):
    """A page that is mostly menus, as in a wiki."""
    menu = "".join(f"<li><a href={path}>{words(path, 30)}</a>" for path in PATHS)
    footer = "".join(f"<p>{words(n, 12)}</p>" for n in range(20))
    return f"<title>{title}</title>{account}<ul>{menu}</ul><main><p>{content}</p></main>{footer}"


def build(site, account=""):
    for path in ["/", *PATHS]:
        site.html(path, themed(path[1:], f"needle {words(path + 'text', 60)}", account))
    return site.url()


def letters():
    return "".join(_tokens.choices("ABCDEFGHKLMN", k=10))


ERROR_PAGES = {
    "a token of letters": lambda path: f"<title>Down</title><p>Back soon. Your ref is {letters()}",
    "a tip": lambda path: themed("Down", f"Back soon. Meanwhile: {words(_tokens.random(), 3)}"),
    "the slug": lambda path: f"<p>Sorry, {path[1:].replace('-', ' ')} is not available just now",
    "its own title": lambda path: themed(path[1:], "This topic does not exist yet, it seems"),
    "a login form": lambda path: themed(path[1:], "Permission denied <input type=password>"),
}


@pytest.mark.parametrize("kind", ERROR_PAGES)
def test_it_replaces_no_saved_page(site, sitecomb, kind):
    sitecomb.get(build(site))
    before = sitecomb.saved()
    for paths in (None, PATHS):
        fail_with(site, ERROR_PAGES[kind], paths)

        run = sitecomb.get(site.url())

        assert (run.code, sitecomb.saved()) == (3, before), (paths, run.err)


def test_a_members_page_that_loses_its_text_and_its_logout_link(site, sitecomb):
    sitecomb.get(build(site, "<a href=/logout>Leave</a>"), *LOGIN)
    before = sitecomb.saved()
    site.html(PATHS[2], themed(NAMES[2], "The rest of this article is for members"))

    run = sitecomb.get(site.url(), *LOGIN)

    assert (run.code, "renew the login" in run.err, sitecomb.saved()) == (3, True, before)


@pytest.mark.parametrize("blank", ["", "<!DOCTYPE html>\n<html><body></body></html>"])
def test_one_blank_answer_replaces_no_page(site, sitecomb, blank):
    sitecomb.get(build(site))
    before = sitecomb.saved()
    site.html(PATHS[2], blank)

    assert (sitecomb.get(site.url()).code, sitecomb.saved()) == (3, before)


def test_a_passing_error_page_holds_no_edit_back(site, sitecomb):
    sitecomb.get(build(site))
    site.html(PATHS[1], themed("New", words("new", 60)))
    asked = itertools.count()
    site.gate = lambda handler: (
        handler.path == PATHS[4] and not next(asked) and handler.reply("<h1>Back soon")
    )

    assert sitecomb.get(site.url()).code == 0
    assert words("new", 60).encode() in sitecomb.content(site.url(PATHS[1]))


@pytest.mark.parametrize("status", [302, 403])
def test_a_night_of_refusals_does_not_disarm_the_next(site, sitecomb, status):
    sitecomb.get(build(site))
    before = sitecomb.saved()
    fail_with(site, lambda _: "", PATHS[:1], status=status, headers={"Location": "/"})
    assert sitecomb.get(site.url()).code == 0
    fail_with(site, lambda _: "<h1>Back soon", PATHS[:2])

    assert (sitecomb.get(site.url()).code, sitecomb.saved()) == (3, before)


NIGHTS = {
    "inner pages": lambda site: fail_with(site, lambda _: "<h1>Back soon", PATHS),
    "forbidden": lambda site: fail_with(site, lambda _: "", PATHS, status=403),
    "a link to the status": lambda site: site.page("/", "/status").html("/status", "All is down"),
    "moved": lambda site: site.redirect("/", "/down", 301).html("/down", "Back soon"),
}


@pytest.mark.parametrize("night", NIGHTS)
@pytest.mark.parametrize("state", [(), ("--state", "state")], ids=["no state", "a state"])
def test_a_result_file_is_kept(site, sitecomb, night, state):
    # The report of grep would name the pages that are forbidden.
    verb = ["map"] if night == "forbidden" else ["grep", "needle"]
    command = *verb, build(site), "--rate", 0, "-o", "found.json", *state
    assert sitecomb(*command).code == 0
    before = (sitecomb.folder / "found.json").read_text()
    NIGHTS[night](site)

    assert sitecomb(*command).code == 3
    assert (sitecomb.folder / "found.json").read_text() == before


def test_a_narrower_crawl_replaces_a_result_file(site, sitecomb):
    sitecomb("map", build(site), "--rate=0", "-o", "map.json")

    for option in (("--skip", "-"), ("--depth", 0)):
        sitecomb("map", site.url(), "--rate=0", "-o", "map.json")
        assert (
            sitecomb(
                "map", site.url(), "--rate=0", "-o", "map.json", *[f"{option[0]}={option[1]}"]
            ).code
            == 0
        )
        assert NAMES[0] not in (sitecomb.folder / "map.json").read_text()


REAL_CHANGES = {
    "redirects by query": lambda site, path: site.redirect(path, f"/view?page={path[1:5]}").html(
        f"/view?page={path[1:5]}", themed(path, words(path, 60) + " arrived")
    ),
    "photos": lambda site, path: site.html(
        path, f"<p>arrived <img src=/{words(path, 1)}.png>"
    ).file(f"/{words(path, 1)}.png", b"\x89PNG\0", "image/png"),
}


@pytest.mark.parametrize("kind", REAL_CHANGES)
def test_real_changes_arrive(site, sitecomb, kind):
    site.page("/", *PATHS)
    for path in PATHS:
        site.html(path, f"<title>{path}</title><p>A short caption")
    sitecomb.get(site.url())
    for path in PATHS:
        REAL_CHANGES[kind](site, path)

    assert sitecomb.get(site.url()).code == 0
    assert sum(b"arrived" in content for content in sitecomb.saved().values()) == len(PATHS)


def test_version_files_may_become_equal(site, sitecomb):
    site.page("/", "a.txt", "b.txt", "c.txt")
    for versions in (("1.0", "1.1", "1.2"), ("2.0",) * 3):
        for name, version in zip("abc", versions, strict=True):
            site.file(f"/{name}.txt", version, "text/plain")
        assert sitecomb.get(site.url()).code == 0

    assert sitecomb.content(site.url("/b.txt")) == b"2.0"


def test_an_error_page_that_comes_and_goes_is_no_edit(site, sitecomb):
    sitecomb.get(build(site))
    before, asked = sitecomb.saved(), itertools.count()
    site.gate = lambda handler: (
        handler.path == PATHS[4] and next(asked) % 2 == 0 and handler.reply("<h1>Back soon")
    )

    assert (sitecomb.get(site.url()).code, sitecomb.saved()) == (3, before)


def test_a_page_may_replace_all_its_files_or_lose_its_match(site, sitecomb):
    for version, text, code in (("1", "needle", 0), ("2", "hay", 1)):
        names = [f"/{system}-{version}.png" for system in ("linux", "mac", "windows")]
        site.html("/", text + "".join(f"<a href={name}>get</a>" for name in names))
        for name in names:
            site.file(name, b"\x89PNG\0", "image/png")

        assert sitecomb.list(site.url(), "-o", "urls.txt").code == 0
        assert sitecomb("grep", "needle", site.url(), "--rate=0", "-o", "found.txt").code == code

    assert "mac-2.png" in (sitecomb.folder / "urls.txt").read_text()


@pytest.mark.parametrize("is_a_move", [False, True], ids=["to one page", "each to its own"])
def test_a_permanent_redirect_of_the_whole_site(site, other_site, sitecomb, is_a_move):
    sitecomb.get(build(site))
    before = sitecomb.saved()
    build(other_site)
    site.html("/down", "<h1>Back soon")
    for path in ["/", *PATHS]:
        site.redirect(path, other_site.url(path) if is_a_move else "/down", 301)

    run = sitecomb.get(site.url())

    assert (run.code, sitecomb.saved() == before) == ((0, False) if is_a_move else (3, True))
