"""A refresh takes no error page for an edit, and lets an honest site's edits arrive."""

import json
import secrets
import shutil

import pytest

from tests.refresh.test_bad_nights import fail_with
from tests.support import documents
from tests.support.newspaper import PATHS, words
from tests.support.nights import changes_in
from tests.support.transfers import noise

LOGIN = ("--header", "Cookie: id=12345678")


def articles(sitecomb):
    """The saved files but the front page, which has a new token each night."""
    return {name: body for name, body in sitecomb.saved().items() if "index" not in name}


def fail_from(site, number, answer):
    site.log.clear()
    site.gate = lambda handler: len(site.requested) >= number and answer(handler)


BAD_PAGES = {
    "in the template": lambda paper, path: paper.error(),
    "of 2 MB": lambda paper, path: f"<h1>Back soon</h1><p>{words(0, 300) * 900}",
    "teasers": lambda paper, path: paper.themed(path, f"<p>{words(path, 12)}…<p>Subscribe now"),
    "bare teasers": lambda paper, path: paper.themed(path, f"<p>{words(path, 12)}"),
    "in Japanese": lambda paper, path: paper.themed("エラー", "データベースに接続できません"),
}


@pytest.mark.parametrize("kind", BAD_PAGES)
def test_what_hits_most_of_a_site_is_never_taken(site, sitecomb, paper, kind):
    sitecomb.get(site.url())
    before = articles(sitecomb)
    fail_with(site, lambda path: BAD_PAGES[kind](paper, path), PATHS)

    nights = 4 if kind == "in the template" else 1
    assert [sitecomb.get(site.url()).code for _ in range(nights)] == [3] * nights
    assert articles(sitecomb) == before


def test_files_that_all_become_one_answer_are_kept(site, sitecomb, paper):
    rows = {f"/{n}.json": json.dumps({"gauge": words(n, 2), "level": n}) for n in range(4)}
    photos = {f"/{n}.jpg": b"\xff\xd8\xff\0" + noise(9_000 + n) for n in range(3)}
    paper.add_files(rows, "application/json"), paper.add_files(photos, "image/jpeg")
    sitecomb.get(site.url())
    before = {path: sitecomb.content(site.url(path)) for path in paper.files}
    rows |= {p: json.dumps({"error": "rate limit", "request": secrets.token_hex(8)}) for p in rows}
    photos |= dict.fromkeys(photos, b"\xff\xd8\xff\0" + noise(600_000))

    assert sitecomb.get(site.url()).code == 3
    assert {path: sitecomb.content(site.url(path)) for path in paper.files} == before


def test_readings_may_all_change_at_once(site, sitecomb, paper):
    def readings(night):
        sky = ["clear", "light rain"][night]
        return {f"/{n}.json": json.dumps({"level": n + night * 9, "sky": sky}) for n in range(20)}

    rows = paper.add_files(readings(0), "application/json")
    sitecomb.get(site.url())
    rows |= readings(1)

    assert sitecomb.get(site.url()).code == 0
    assert changes_in(sitecomb) == dict.fromkeys(rows, "changed")


def test_one_page_that_a_made_up_url_gives_too_is_held(site, sitecomb, paper):
    sitecomb.get(site.url())
    before = sitecomb.content(site.url(PATHS[3]))
    site.fallback = lambda handler: handler.reply(paper.themed("Sorry", "There is no such page"))
    del site.robots("").routes[PATHS[3]]

    run = sitecomb.get(site.url())

    assert (run.code, "a made-up URL" in run.err) == (3, True)
    assert sitecomb.content(site.url(PATHS[3])) == before


@pytest.mark.parametrize("kind", ["bare", "in the template"])
def test_no_maintenance_page_of_a_first_run_is_saved(site, sitecomb, paper, kind):
    fail_from(site, 6, lambda h: h.reply("<h1>Back soon" if kind == "bare" else paper.error()))

    run = sitecomb.get(site.url(), "--connections", 1)

    assert (run.code, len(sitecomb.saved()), len(sitecomb.manifest())) == (3, 5, 5)
    assert "8 answered with an error page" in run.err


def test_a_first_run_outlasts_a_short_maintenance(site, sitecomb, paper):
    site.gate = lambda handler: 4 < len(site.requested) < 9 and handler.reply(paper.error())

    assert sitecomb.get(site.url(), "--connections", 1).code == 0
    assert [name for name, body in sitecomb.saved().items() if b"database" in body] == []


@pytest.mark.parametrize(
    ("command", "state_kind"), [("get", "sqlite"), ("get", "postgresql"), ("text", "sqlite")]
)
def test_pages_that_become_alike_arrive_in_the_third_pass(site, sitecomb, paper, command):
    result = "downloads" if command == "get" else "corpus.jsonl"
    state = ("--state", "state") * (command == "text")
    line = command, site.url(), "--rate", 0, "--output", result, *state
    sitecomb(*line)
    paper.texts |= dict.fromkeys(PATHS[:2], "<p>This event is over.")

    runs = [sitecomb(*line) for _ in range(4)]

    assert [run.code for run in runs] == [3, 3, 0, 0]
    assert ["lasted for 3 passes" in run.err for run in runs] == [False, False, True, False]
    saved = sitecomb.content(site.url(PATHS[0])) if command == "get" else None
    assert b"event is over" in (saved or (sitecomb.folder / result).read_bytes())


def test_a_doubt_starts_anew_once_the_page_has_been_well(site, sitecomb, paper):
    sitecomb.get(site.url())
    codes = []
    for paths in (PATHS[:2], PATHS[:2], [], PATHS[:2]):
        fail_with(site, paper.error, paths)
        codes.append(sitecomb.get(site.url()).code)

    assert codes == [3, 3, 0, 3]


def test_a_redesign_with_a_login_box_and_daily_news_arrives(site, sitecomb, paper):
    sitecomb.get(site.url())
    paper.footer = f"{words('new footer', 30)} <form><input name=a><input type=password></form>"
    paper.menu = words("new menu", 20).split()
    for night in range(2):
        paper.texts["/"] = f"<p>{words(night, 200)}"

        assert sitecomb.get(site.url()).code == 0
        assert changes_in(sitecomb) == {"/": "changed"}


def test_a_page_may_alternate_between_two_headlines(site, sitecomb, paper):
    headlines = [f"<h2>Storm closes the harbour: {words(0, 12)}", "<h2>Ferry runs again"]
    paper.texts[PATHS[0]] = lambda: headlines[len(site.requests_for(PATHS[0])) % 2]

    assert [sitecomb.get(site.url()).code for _ in range(4)] == [0] * 4


@pytest.mark.parametrize(("listed", "codes"), [(0, [0]), (2_000, [3, 3, 0])])
def test_an_empty_log_arrives_at_once_if_its_listing_agrees(site, sitecomb, listed, codes):
    names = "a.log", "b.log", "c.log"
    for name in names:
        site.file(f"/{name}", words(name, 250), "text/plain")
    sitecomb.get(site.listing("/", *names, size=2_000).url())
    site.listing("/", *names, size=listed).file("/a.log", "", "text/plain")

    assert [sitecomb.get(site.url()).code for _ in codes] == codes
    assert sitecomb.content(site.url("/a.log")) == b""


def serve(site, bodies):
    """Serve these bodies with no validator, below a front page. The dictionary stays in use."""
    types = {"json": "application/json", "txt": "text/plain", "csv": "text/csv"}
    site.page("/", *bodies)
    for path in bodies:
        kind = types.get(path.rpartition(".")[2], "text/html")
        site.route(path, lambda handler, kind=kind: handler.reply(bodies[handler.path], type=kind))
    return bodies


def item(number, text):
    return f"<title>Item {number}</title><h1>Shop</h1><main>{text}</main>"


# By name: the ending of the URLs, what each holds before and after, and the exit code.
SECOND_NIGHTS = {
    "a teaser of nearly half": (
        "html",
        lambda n: item(n, f"<p>{words(n, 41)}<p>{words(-n - 1, 39)}"),
        lambda n: item(n, f"<p>{words(n, 41)}<p>Subscribe or log in"),
        3,
    ),
    "an error for texts that differ by a number": (
        "html",
        lambda n: item(n, f"This is the text of item {n}. {words(0, 60)}"),
        lambda n: item(n, "Could not connect to the database"),
        3,
    ),
    "an error in the same envelope": (
        "json",
        lambda n: json.dumps({"status": "ok", "id": n, "value": 100 + n}),
        lambda n: json.dumps({"status": "error", "message": "no database", "id": f"a{n}f0"}),
        3,
    ),
    "an error of one word": ("txt", lambda n: words(n, 6), lambda n: "Error 503", 3),
    "numbered pages that are reworded": (
        "html",
        lambda n: f"<p>Old page {n} text",
        lambda n: f"<p>Updated article {n} body",
        0,
    ),
    "new readings": (
        "csv",
        lambda n: "level" + "".join(f"\n{n}.{k}" for k in range(12)),
        lambda n: "level" + "".join(f"\n{n + 10}.{k}" for k in range(12)),
        0,
    ),
}


@pytest.mark.parametrize("night", SECOND_NIGHTS)
def test_small_answers_are_told_apart(site, sitecomb, night):
    ending, before, after, code = SECOND_NIGHTS[night]
    bodies = serve(site, {f"/i{n}.{ending}": before(n) for n in range(6)})
    sitecomb.get(site.url())
    bodies |= {f"/i{n}.{ending}": after(n) for n in range(6)}

    assert sitecomb.get(site.url()).code == code
    assert sitecomb.content(site.url(f"/i2.{ending}")) == (before if code else after)(2).encode()


def test_files_that_the_user_has_removed_come_back(site, sitecomb):
    bodies = serve(site, {f"/{n}.html": item(n, f"<!-- a -->Item {n} is here") for n in range(6)})
    sitecomb.get(site.url())
    shutil.rmtree(sitecomb.downloads / site.folder)
    bodies |= {path: body.replace("-- a", "-- b") for path, body in bodies.items()}

    assert (sitecomb.get(site.url()).code, len(sitecomb.saved())) == (0, 7)


def test_a_stored_maintenance_page_is_found_out_on_a_first_run(site, sitecomb, paper):
    fail_from(site, 6, lambda h: h.reply_like_a_file_server(b"<p>Back soon", "text/html") or True)

    assert (sitecomb.get(site.url(), "--connections", 1).code, len(sitecomb.saved())) == (3, 5)


def test_two_names_of_one_export_may_get_the_same_bytes(site, sitecomb):
    stamps = {"/a.pdf": "1", "/b.pdf": "2"}
    site.page("/", *stamps)
    for path in stamps:
        site.route(
            path,
            lambda h: h.reply(
                documents.pdf(words(0, 9)) + f"%{stamps[h.path]}".encode(), type="application/pdf"
            ),
        )
    sitecomb.get(site.url())
    stamps |= dict.fromkeys(stamps, "3")

    assert sitecomb.get(site.url()).code == 0


def test_a_new_page_that_meets_a_passing_fault_twice_is_not_saved(site, sitecomb, paper):
    sitecomb.get(site.url())
    paper.add_files({"/new.html": paper.themed("/new.html", f"<p>{words(99, 80)}")}, "text/html")
    left = dict.fromkeys(PATHS[:3], 1) | {"/new.html": 2}

    def gate(handler):
        if not left.get(handler.path):
            return False
        left[handler.path] -= 1
        return handler.reply(f"<h1>Back soon</h1><p>Reference {secrets.randbelow(9000) + 1000}")

    site.gate = gate

    assert sitecomb.get(site.url()).code in (0, 3)
    assert not any(b"Back soon" in body for body in sitecomb.saved().values())
    assert sitecomb.get(site.url()).code == 0
    assert words(99, 80).encode() in sitecomb.content(site.url("/new.html"))


def test_a_page_that_was_saved_empty_takes_no_error_page(site, sitecomb, paper):
    fail_with(site, lambda _: "", PATHS[-1:])
    sitecomb.get(site.url())
    before = articles(sitecomb)
    fail_with(site, paper.error, PATHS)

    assert b"" in before.values()
    assert sitecomb.get(site.url()).code == 3
    assert articles(sitecomb) == before


def test_a_lone_picture_is_kept_while_most_of_its_site_fails(site, sitecomb, paper):
    photos = paper.add_files({"/a.jpg": b"\xff\xd8\xff\0" + noise(9_000)}, "image/jpeg")
    sitecomb.get(site.url())
    before = articles(sitecomb)
    photos["/a.jpg"] = b"\xff\xd8\xff\0" + noise(9_001)[::-1]
    fail_with(site, paper.error, PATHS)

    assert (sitecomb.get(site.url()).code, articles(sitecomb)) == (3, before)
    site.gate = None
    assert sitecomb.get(site.url()).code == 0
    assert sitecomb.content(site.url("/a.jpg")) == photos["/a.jpg"]


def test_new_urls_take_no_error_while_most_of_their_site_fails(site, sitecomb, paper):
    sitecomb.get(site.url())
    before = articles(sitecomb)
    paper.add_files({"/a.jpg": b"\xff\xd8\xff\0" + noise(9_000)}, "image/jpeg")
    paper.add_files({"/a.json": "[]"}, "application/json")
    error, hit = json.dumps({"error": "the database is down"}), [*PATHS, "/a.json"]
    site.gate = lambda handler: (
        handler.path in hit and handler.reply(error, type="application/json")
    )

    assert (sitecomb.get(site.url()).code, articles(sitecomb)) == (3, before)
    site.gate = None
    assert sitecomb.get(site.url()).code == 0
    assert changes_in(sitecomb) == {"/a.jpg": "new", "/a.json": "new"}


def test_a_page_that_was_bare_takes_no_teaser(site, sitecomb, paper):
    paper.texts[PATHS[0]] = ""
    sitecomb.get(site.url())
    before = articles(sitecomb)
    fail_with(site, lambda path: BAD_PAGES["teasers"](paper, path), PATHS)

    assert (sitecomb.get(site.url()).code, articles(sitecomb)) == (3, before)


@pytest.mark.parametrize("login", [(), LOGIN])
def test_a_new_menu_casts_no_doubt_on_pages_with_no_text_of_their_own(site, sitecomb, paper, login):
    paper.footer = lambda: f"Request {secrets.token_hex(4)}0"
    paper.menu += ["Opening hours", "Who we are", "Getting here", "Tickets and prices"]
    fail_with(site, lambda _: paper.themed("Notice", "<p>This event is over."), PATHS[:4])
    sitecomb.get(site.url(), *login, "--trust-changes")
    paper.menu[2:] = ["Shop"]

    assert sitecomb.get(site.url(), *login).code == 0
    assert changes_in(sitecomb) == {}


@pytest.mark.parametrize(("length", "changes"), [(3, {}), (40, {"/a.json": "changed"})])
def test_a_passing_error_in_a_data_file_is_never_its_noise(site, sitecomb, paper, length, changes):
    rows = [{"name": words(n, 4), "visits": n} for n in range(8)]
    paper.add_files({"/a.json": json.dumps(rows)}, "application/json")
    sitecomb.get(site.url())
    errors = [json.dumps({"error": words("error", length)})]
    site.gate = lambda handler: (
        handler.path == "/a.json"
        and errors
        and handler.reply(errors.pop(), type="application/json")
    )

    sitecomb.get(site.url())

    is_taken = b"error" in sitecomb.content(site.url("/a.json"))
    assert (changes_in(sitecomb), is_taken) == (changes, bool(changes))


@pytest.mark.parametrize("notice", ["", "<p>Could not connect to the database. Try again later."])
def test_pages_of_figures_are_kept_when_all_lose_them(site, sitecomb, paper, notice):
    for n, path in enumerate(PATHS):
        paper.texts[path] = "".join(f"<p>{n}.{day:02} {n * day}:30" for day in range(28))
    sitecomb.get(site.url())
    before = articles(sitecomb)
    paper.texts |= dict.fromkeys(PATHS, notice) | {"/": paper.texts["/"] + notice}

    assert (sitecomb.get(site.url()).code, articles(sitecomb)) == (3, before)
