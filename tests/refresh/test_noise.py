"""`changes` names every edit that a reader would see, and nothing that is shown to be noise."""

import secrets
import time
from email.utils import formatdate

import pytest

from tests.support.newspaper import PATHS, words
from tests.support.nights import changes_in

EDITS = [
    ("Pay to DE89370400440532013000.", "Pay to DE02120300000000202051."),
    ("<pre>9f86d081884c7d659a2f  a.iso</pre>", "<pre>60303ae22b998861bce3  a.iso</pre>"),
    (
        "<table><tr><td>a.iso<td>9f86d081884c7d65</table>",
        "<table><tr><td>a.iso<td>60303ae22b998861</table>",
    ),
    ("Check-out time is 11:00", "Check-out time is 10:00"),
    ("Apply by 2031-03-01 12:00:00", "Apply by 2031-04-01 12:00:00"),
    (
        '<a href="https://a.example/get">Download</a>',
        '<a href="https://b.example/get">Download</a>',
    ),
    ('<img src="https://a.example/1.png">', '<img src="https://a.example/2.png">'),
    ("<span>£90</span>", "<s>£90</s>"),
    ("<div><button>Sold out</button></div>", "<div><button>Add to cart</button></div>"),
    ("<b>Open</b><b hidden>Closed</b>", "<b hidden>Open</b><b>Closed</b>"),
    ("<div class=comment>Works for me</div>", "<div class=comment>Still broken</div>"),
]


def with_noise(paper, noise):
    """Add what the function gives to each article, and return their texts, to be edited."""
    texts = {path: paper.texts[path] for path in PATHS}
    paper.texts |= {path: lambda path=path: f"{texts[path]}<p>{noise()}" for path in PATHS}
    return texts


def extra_requests(site):
    extra = len(site.requested) - len(set(site.requested))
    site.log.clear()
    return extra


@pytest.mark.parametrize(
    ("command", "state_kind"), [("get", "sqlite"), ("archive", "postgresql"), ("text", "sqlite")]
)
def test_edits_that_look_like_noise_are_named_beside_real_noise(site, sitecomb, paper, command):
    line = command, site.url(), "--rate", 0, "--output", "downloads", "--skip", "example"
    texts = with_noise(paper, lambda: secrets.token_hex(12))
    paper.footer = lambda: f"Anfrage {secrets.token_urlsafe(12)}, Besucher {next(paper.numbers)}"
    plain = dict(texts)
    found, extra = [], []
    for side in (0, 0, 0, 1):
        texts |= {p: f"{plain[p]}<p>{edit[side]}" for p, edit in zip(PATHS, EDITS, strict=False)}
        assert sitecomb(*line).code == 0
        found.append(changes_in(sitecomb))
        extra.append(extra_requests(site))

    assert found == [{}, {}, {}, dict.fromkeys(PATHS[: len(EDITS)], "changed")]
    assert (extra[0], extra[1] in (1, 2), extra[2], extra[3] <= 3) == (0, True, 0, True), extra


NOISE = {
    "a link's token": lambda: f'<a href="/?csrf={secrets.token_hex(16)}#">Like</a>',
    "a tip": lambda: f"Tip: {words(secrets.token_hex(), 6)}",
    "Chinese": lambda: f"请求编号{secrets.token_hex(6)}已记录",
    "shuffled links": lambda: (
        "</p><ul class=related>"
        + "".join(f"<li>{words(secrets.token_hex(), 3)}" for _ in range(2 + secrets.randbelow(3)))
    ),
}


@pytest.mark.parametrize("kind", NOISE)
def test_what_differs_again_on_a_second_request_is_noise(site, sitecomb, paper, kind):
    texts = with_noise(paper, NOISE[kind])
    sitecomb.get(site.url(), "--skip", "csrf")
    texts[PATHS[5]] = texts[PATHS[5]].replace(words(PATHS[5], 1), "edited")

    run = sitecomb.get(site.url(), "--skip", "csrf")

    assert changes_in(sitecomb) == {PATHS[5]: "changed"}
    assert "11 differ only in noise" in run.err


def test_a_block_that_comes_with_the_session_is_noise(site, sitecomb, paper):
    shown, cookies = set(), []

    def page(handler):
        cookies.append(handler.headers["Cookie"])
        block = "<div class=trail>Back to your list</div>" * bool(cookies[-1])
        markup = paper.page(handler.path) + block * (handler.path in shown)
        handler.reply(markup, headers={"Set-Cookie": "visit=1"})

    site.routes = dict.fromkeys(site.routes, page)
    for paths in (PATHS[:3], PATHS[2:6], PATHS[5:]):
        shown = set(paths)
        sitecomb.get(site.url())

        assert changes_in(sitecomb) == {}


def test_a_block_that_depends_on_the_page_before_is_noise(site, sitecomb, paper):
    def page(handler):
        is_after_the_list = site.requested[-2:-1] == ["/"] and len(site.requested) > 13
        has_list = handler.headers["Cookie"] and (is_after_the_list or not night)
        has_list = has_list and handler.path in PATHS[:2]
        block = "<div class=trail>Back to your list</div>" * bool(has_list)
        handler.reply(paper.page(handler.path) + block, headers={"Set-Cookie": "visit=1"})

    site.routes = dict.fromkeys(site.routes, page)
    for night in (0, 1):  # noqa: B007
        site.log.clear()
        sitecomb.get(site.url(), "--connections", 1)

    assert changes_in(sitecomb, "--all") == dict.fromkeys(PATHS[:2], "noise")


def test_clocks_and_ages_cost_no_request(site, sitecomb, paper):
    days = [0]

    def clocks():
        now = time.gmtime(time.time() + days[0] * 86_400)
        return f"Stand: {time.strftime('%d.%m.%Y, %H:%M', now)} Uhr<p>vor {3 + days[0]} Tagen"

    def gate(handler):
        handler.date_time_string = lambda: formatdate(time.time() + days[0] * 86_400, usegmt=True)

    site.gate = gate
    with_noise(paper, clocks)
    sitecomb.get(site.url())
    days[0] = 2
    site.log.clear()

    sitecomb.get(site.url())

    assert (changes_in(sitecomb), extra_requests(site)) == ({}, 0)
    assert changes_in(sitecomb, "--all") == dict.fromkeys(PATHS, "noise")


REWORDED = [
    (456, "by Ann {about 1 year} ago", "by Ann {over 1 year} ago", "noise"),
    (640, "by Ann {over 1 year} ago", "by Ann {almost 2 years} ago", "noise"),
    (60, "by Ann {about 2 months} ago", "by Ann {2 months} ago", "noise"),
    (456, "il y a {environ un an}", "il y a {plus d'un an}", "noise"),
    (456, "{約1年}前に追加", "{1年以上}前に追加", "noise"),
    (456, "{около 1 года} назад", "{больше 1 года} назад", "noise"),
    (456, "open {about 1 year}", "closed {over 1 year}", "changed"),
    (456, "{about 1 year} ago", "{over 5 years} ago", "changed"),
    (456, "{Year in review}", "{Year in pictures}", "changed"),
    (300, "{3 months free}", "{3 months half price}", "changed"),
    (300, "Warranty {1 year}", "Warranty {2 years}", "changed"),
]


def test_an_old_age_may_be_put_in_other_words(site, sitecomb, paper):
    plain, rows = dict(paper.texts), dict(zip(PATHS, REWORDED, strict=False))
    today = time.time()
    for side in (0, 1):
        for path, (days, *lines, _) in rows.items():
            order = "%m/%d/%Y" if "Ann" in lines[0] else "%Y-%m-%d"
            stamp = time.strftime(f"{order} 10:00", time.gmtime(today - days * 86_400))
            line = lines[side].replace("{", f'<a title="{stamp}">').replace("}", "</a>")
            paper.texts[path] = f"{plain[path]}<p>{line}"
        sitecomb.get(site.url())

    assert changes_in(sitecomb, "--all") == {path: row[-1] for path, row in rows.items()}


def test_a_status_beside_the_content_is_an_edit_though_the_menu_has_its_words(
    site, sitecomb, paper
):
    paper.menu += ["In stock", "Sold out"]
    plain = dict(paper.texts)
    for status in ("In stock", "Sold out"):
        paper.texts |= {path: f"{plain[path]}<aside><p>In stock</aside>" for path in PATHS}
        paper.texts[PATHS[3]] = f"{plain[PATHS[3]]}<aside><p>{status}</aside>"
        sitecomb.get(site.url())

    assert changes_in(sitecomb) == {PATHS[3]: "changed"}


def test_an_edit_in_the_middle_of_a_pass_may_show_on_the_front_page_too(site, sitecomb, paper):
    plain = dict(paper.texts)

    def announce(status):
        paper.texts["/"] = f"{plain['/']}<table><tr><td>Route 12<td>{status}</table>"
        paper.texts[PATHS[-1]] = f"{plain[PATHS[-1]]}<aside><p>{status}</aside>"

    announce("Running")
    sitecomb.get(site.url())
    sitecomb.get(site.url(), "--max-pages", 9, "--connections", 1)
    announce("Cancelled")

    assert "resuming" in sitecomb.get(site.url(), "--max-pages", 50).err
    assert changes_in(sitecomb) == {PATHS[-1]: "changed"}


def test_an_edit_of_the_template_is_noise_and_the_same_edit_of_many_pages_is_not(
    site, sitecomb, paper
):
    paper.texts |= {path: paper.texts[path] + "<div><button>Sold out</button>" for path in PATHS}
    sitecomb.get(site.url())
    paper.menu.append("Shop")
    sitecomb.get(site.url())
    run = sitecomb("changes", "downloads", "--all", "--diff")

    assert (run.code, run.lines.count("+Shop"), run.lines[0].split()[0]) == (0, 13, "noise")
    assert "13 pages; see --all" in run.err

    paper.texts = {path: text.replace("Sold out", "Buy") for path, text in paper.texts.items()}
    sitecomb.get(site.url())

    assert changes_in(sitecomb) == dict.fromkeys(PATHS, "changed")


def test_a_page_that_missed_a_pass_shows_no_edit_of_the_template(site, sitecomb, paper):
    sitecomb.get(site.url())
    paper.menu.append("Shop")
    site.gate = lambda handler: handler.path == PATHS[0] and handler.reply("", 500)
    sitecomb.get(site.url(), "--retries", 0)
    site.gate = None
    sitecomb.get(site.url())

    assert changes_in(sitecomb, "--all") == {PATHS[0]: "noise"}


def test_a_page_may_miss_several_edits_of_the_template(site, sitecomb, paper):
    sitecomb.get(site.url())
    site.gate = lambda handler: handler.path == PATHS[0] and handler.reply("", 500)
    for paper.footer in ("The lifeboat station", "Made by volunteers"):
        sitecomb.get(site.url(), "--retries", 0)
    site.gate = None
    sitecomb.get(site.url())

    assert changes_in(sitecomb, "--all") == {PATHS[0]: "noise"}


def test_the_template_may_be_edited_in_the_middle_of_a_pass(site, sitecomb, paper):
    sitecomb.get(site.url())
    sitecomb.get(site.url(), "--max-pages", 9, "--connections", 1)
    paper.menu[1] = "Who we are"
    paper.texts[PATHS[-1]] += "<p>Closed on Mondays"

    assert "resuming" in sitecomb.get(site.url(), "--max-pages", 50).err
    assert changes_in(sitecomb) == {PATHS[-1]: "changed"}
    sitecomb.get(site.url())
    assert changes_in(sitecomb) == {}


def test_edited_links_do_not_end_the_search_for_a_new_token(site, sitecomb, paper):
    plain = dict(paper.texts)
    for night in range(3):
        link = f'<a href="https://a.example/1000000{night // 2}">More</a>'
        paper.texts |= {path: plain[path] + link for path in PATHS[1:3]}
        if night == 1:
            paper.texts[PATHS[0]] = lambda: f"{plain[PATHS[0]]}<p>Case {secrets.token_hex(5)}0"
        sitecomb.get(site.url())

    assert changes_in(sitecomb) == dict.fromkeys(PATHS[1:3], "changed")


def test_pages_that_were_deleted_long_ago_do_not_stand_for_the_template(site, sitecomb, paper):
    old = [f"/{letter}{n}" for letter in "agtz" for n in range(30)]
    for path in old:
        paper.texts[path] = f"<p>{words(path, 20)}"
        site.route(path, site.routes["/"])
    sitecomb.get(site.url())
    for path in old:
        del paper.texts[path], site.routes[path]
    sitecomb.get(site.url(), "--delete", "--max-delete", 200, "--trust-changes")
    sitecomb.get(site.url())
    paper.footer += f"<p>{words('notice', 60)}"
    site.gate = lambda handler: handler.path in PATHS[4:] and handler.reply("", 500)
    sitecomb.get(site.url(), "--retries", 0)
    site.gate = None
    sitecomb.get(site.url())

    assert (len(sitecomb.saved()), changes_in(sitecomb)) == (13, {})


def test_noise_in_a_bare_place_hides_no_edit_in_another_like_it(site, sitecomb, paper):
    def noise():
        cells = (f"<tr><td>{name}<td>{secrets.token_hex(8)}" for name in ("Request", "Node"))
        links = (f"<a href=https://ads.example/{secrets.token_hex(4)}>Ad</a>" for _ in range(2))
        return f"{''.join(links)}<table>{''.join(cells)}</table>"

    def page(handler):
        handler.reply(f"<title>{handler.path}</title><p>{texts[handler.path]}<p>{noise()}")

    texts = {path: words(path, 40) for path in PATHS}
    site.page("/", *PATHS).routes.update(dict.fromkeys(PATHS, page))
    for side in (0, 1):
        texts |= {PATHS[n]: f"{words(n, 40)}<p>{EDITS[n][side]}" for n in (2, 5)}
        sitecomb.get(site.url(), "--skip", "example")

    assert changes_in(sitecomb) == {PATHS[2]: "changed", PATHS[5]: "changed"}


def test_an_error_page_on_the_second_request_teaches_nothing(site, sitecomb, paper):
    paper.texts |= {path: f"<p>{words(path, 80)}" for path in PATHS}
    sitecomb.get(site.url())
    paper.texts |= {path: f"<p>{words(path + 'new', 80)}" for path in PATHS}
    site.log.clear()
    site.gate = lambda handler: len(site.requested) > 13 and handler.reply(paper.error())

    sitecomb.get(site.url())

    assert changes_in(sitecomb) == dict.fromkeys(PATHS, "changed")


def test_what_is_ignored_needs_no_new_crawl(site, sitecomb, paper):
    texts = with_noise(paper, lambda: f"Request {secrets.token_hex(8)}")
    plain = dict(texts)
    for views in (17, 23):
        texts |= {path: f"{plain[path]}<p>Viewed {views} times" for path in PATHS[:2]}
        texts[PATHS[1]] += f"<p>It costs {views}"
        sitecomb.get(site.url())
    ignore = "--ignore", r"Viewed \d+"

    assert changes_in(sitecomb) == dict.fromkeys(PATHS[:2], "changed")
    assert changes_in(sitecomb, *ignore) == {PATHS[1]: "changed"}
    assert changes_in(sitecomb, *ignore, "--ignore", r"costs \d+") == {}
    assert changes_in(sitecomb, *ignore, "--all")[PATHS[0]] == "noise"
    wrong = sitecomb("changes", "downloads", "--ignore", "(")
    assert (wrong.code, "--ignore" in wrong.err) == (2, True)


def test_a_document_that_is_made_on_request_may_have_noise_too(site, sitecomb):
    levels = {"a": 1, "b": 1}
    site.page("/", "/a.json", "/b.json")
    for name in levels:
        site.route(
            f"/{name}.json",
            lambda handler, name=name: handler.reply(
                f'{{"{name}": {levels[name]}, "id": "{secrets.token_hex(8)}"}}',
                type="application/json",
            ),
        )
    sitecomb.get(site.url())
    levels["b"] = 2
    sitecomb.get(site.url())

    assert changes_in(sitecomb) == {"/b.json": "changed"}


def test_one_word_of_a_long_repetitive_text_is_two_lines(site, sitecomb):
    lines = [line for n in range(500) for line in ("### Fixed", "- A crash", f"## 1.{n}")]
    for word in ("crash", "hang"):
        lines[751] = f"- A {word}"
        sitecomb.get(site.file("/CHANGES.txt", "\n".join(lines), "text/plain").url("/CHANGES.txt"))

    diff = sitecomb("changes", "downloads", "--diff").lines[3:]

    assert [line for line in diff if line[0] in "+-"] == ["-- A crash", "+- A hang"]


def test_a_text_too_long_for_the_state_has_its_diff_from_the_versions(site, sitecomb):
    rows = [f"{number},{words(number % 50, 3)}" for number in range(50_000)]
    for word in ("low", "high"):
        rows[700] = f"700,{word}"
        sitecomb.get(site.file("/a.csv", "\n".join(rows), "text/csv").url("/a.csv"))

    diff = sitecomb("changes", "downloads", "--diff").lines[3:]

    assert [line for line in diff if line[0] in "+-"] == ["-700,low", "+700,high"]
