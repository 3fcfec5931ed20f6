import json
import random
from collections import deque

import pytest

from tests.support.prose import ARABIC, ENGLISH, FRENCH

TEXTS = {"french": [FRENCH], "english": [ENGLISH], "mixed": [ENGLISH] * 3 + [FRENCH], "short": []}


def write(site, path, paragraphs, *links, extra="", **details):
    text = "".join(f"<p>{paragraph}" for paragraph in paragraphs)
    anchors = "".join(f'<a href="{link}">→</a>' for link in links)
    site.html(path, f'<html lang="en">{text}<p>{anchors}{extra}', **details)


def paths(site, urls):
    return {url.removeprefix(site.origin) for url in urls}


@pytest.fixture
def bilingual(site):
    write(site, "/", [ENGLISH], "/fr.html", "/ar.html", "/half.html", "/short.html", "/notes.txt")
    write(site, "/fr.html", ["Horaires", FRENCH], extra="<img src=/fr.png>")
    write(site, "/ar.html", [ARABIC], extra="<img src=/ar.png>")
    write(site, "/half.html", [ENGLISH, ENGLISH, FRENCH])
    write(site, "/short.html", ["Bonjour"])
    return site.file("/notes.txt", "notes", "text/plain").file("/fr.png").file("/ar.png")


@pytest.mark.parametrize(
    ("options", "pages"),
    [
        (["--language", "fr"], {"/fr.html"}),
        (["--language", "French,ara"], {"/fr.html", "/ar.html"}),
        (["--language", "en"], {"/", "/half.html"}),
        (["--language", "fr", "--language-share", "0.25"], {"/fr.html", "/half.html"}),
        (["--language", "fr", "--language-share", "0"], {"/fr.html", "/half.html"}),
        (["--language", "en", "--language-share", "1"], {"/"}),
    ],
)
def test_a_page_is_a_result_by_its_share_of_text(sitecomb, bilingual, options, pages):
    run = sitecomb.list(bilingual.url(), *options)

    assert run.code == 0
    assert {path for path in paths(bilingual, run.lines) if ".png" not in path} == {
        *pages,
        "/notes.txt",
    }
    assert "excluded by --language" in run.err


def test_get_takes_the_assets_of_kept_pages_only(sitecomb, bilingual):
    sitecomb.get(bilingual.url(), "--language", "fr")

    assert set(sitecomb.saved(bilingual.folder)) == {"fr.html", "fr.png", "notes.txt"}
    assert "/ar.png" not in bilingual.requested


def test_map_has_only_the_kept_pages(sitecomb, bilingual):
    run = sitecomb("map", bilingual.url(), "--rate", "0", "--language", "arabic")

    assert json.loads(run.out) == [
        {"url": bilingual.url("/ar.html"), "assets": [bilingual.url("/ar.png")]}
    ]


def test_grep_can_drop_the_other_paragraphs_also_on_a_refresh(sitecomb, bilingual):
    def count(keyword, *options):
        language = ["--language", "fr", "--language-share", "0.2", "--state", "state"]
        run = sitecomb("grep", "-c", keyword, bilingual.url(), "--rate", "0", *language, *options)
        return paths(bilingual, run.lines)

    assert count("library") == {"/half.html:2"}
    assert count("library", "--drop-other-languages") == set()
    assert count("Horaires", "--drop-other-languages") == {"/fr.html:1"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--language", "frnech"], "french"),
        (["--language", "fr", "--language-share", "50"], "between 0 and 1"),
        (["--drop-other-languages"], "needs a language"),
    ],
)
def test_a_bad_language_option_sends_no_request(sitecomb, site, options, message):
    run = sitecomb.list(site.url(), *options)

    assert (run.code, site.log) == (2, [])
    assert message in run.err


def test_links_lead_through_one_page_in_another_language_and_not_two(sitecomb, site):
    write(site, "/", [ENGLISH], "/1")
    write(site, "/1", [ENGLISH], "/2", "/fr")
    write(site, "/2", [ENGLISH], "/beyond")
    write(site, "/fr", [FRENCH])

    run = sitecomb.list(site.url(), "--language", "fr")

    assert run.lines == [site.url("/fr")]
    assert set(site.requested) == {"/", "/1", "/2", "/fr"}
    assert "1 reached only through pages in other languages" in " ".join(run.err.split())


def test_listings_are_walked_and_their_pages_judged(sitecomb, site):
    site.listing("/", "a/").listing("/a/", "b/").listing("/a/b/", "c/")
    site.listing("/a/b/c/", "fr.html", "en.html", "data.zip")
    write(site, "/a/b/c/fr.html", [FRENCH])
    write(site, "/a/b/c/en.html", [ENGLISH])

    wanted = sitecomb.list(site.url(), "--language", "fr")
    catalan = sitecomb.list(site.url(), "--language", "ca")

    assert paths(site, wanted.lines) == {"/a/b/c/fr.html", "/a/b/c/data.zip"}
    assert paths(site, catalan.lines) == {"/a/b/c/data.zip"}


def random_site(site, rng):
    """Path to kind and links."""
    names = ["/", *(f"/p{number}" for number in range(59))]
    graph = {}
    for name in names:
        (kind,) = rng.choices([*TEXTS, "redirect"], [2, 9, 1, 1, 0 if name == "/" else 2])
        links = rng.sample(names[1:], 4 if name == "/" else rng.randint(1, 3))
        if kind == "redirect":
            links = [rng.choice([page for page in graph if graph[page][0] != "redirect"])]
            site.redirect(name, links[0])
        else:
            write(site, name, TEXTS[kind], *links, delay=rng.choice([0, 0, 0.01, 0.06]))
        graph[name] = kind, links
    return graph


def reachable(graph, limit):
    """A search over pairs of a page and whether the page before it had no French."""
    depths, queue = {}, deque([("/", False, 0)])
    while queue:
        page, after_stray, depth = queue.popleft()
        if (page, after_stray) in depths or (limit is not None and depth > limit):
            continue
        depths[page, after_stray] = depth
        kind, links = graph[page]
        strays = kind == "english" and page != "/"
        if kind == "redirect":
            queue.appendleft((links[0], after_stray, depth))
        elif not (strays and after_stray):
            queue.extend((link, strays, depth + 1) for link in links)
    return {page for page, _ in depths}


@pytest.mark.parametrize("limit", [None, 3, 5])
@pytest.mark.parametrize("seed", range(2))
def test_the_link_rule_holds_in_any_order_and_on_a_refresh(sitecomb, site, seed, limit):
    rng = random.Random(seed)
    graph = random_site(site, rng)
    # Edited pages take one of two texts, which would look like error pages.
    options = ["--language", "fr", "--state", "state", "--trust-changes"]
    options += ["--depth", limit] if limit else []

    for _ in range(2):
        site.log.clear()
        run = sitecomb.list(site.url(), *options)

        expected = reachable(graph, limit)
        assert sorted(site.requested) == sorted(expected)
        assert paths(site, run.lines) == {page for page in expected if graph[page][0] == "french"}
        for page in rng.sample(sorted(p for p in graph if graph[p][0] != "redirect"), 10):
            graph[page] = rng.choice(["french", "english"]), graph[page][1]
            write(site, page, TEXTS[graph[page][0]], *graph[page][1])
    assert 304 in {request.status for request in site.log}


def test_a_refresh_judges_pages_that_were_stored_unjudged(sitecomb, bilingual):
    def listed(*options):
        return paths(bilingual, sitecomb.list(bilingual.url(), "--state", "state", *options).lines)

    assert {"/fr.html", "/ar.html"} <= listed()
    assert listed("--language", "fr") == {"/fr.html", "/fr.png", "/notes.txt"}
    assert listed("--language", "ar") == {"/ar.html", "/ar.png", "/notes.txt"}
    assert bilingual.requests_for("/ar.html")[-1].status == 304
