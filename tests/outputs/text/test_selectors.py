import pytest

from tests.support.articles import PROSE, article


@pytest.fixture
def shop(site):
    for number in (1, 2):
        onward = '<a rel="next" href="/?page=2">Next</a>' * (number == 1)
        site.html(
            "/" if number == 1 else "/?page=2",
            f"""<link rel=stylesheet href=/style.css><a href=/terms>Terms</a>{onward}
            <div class=product><a href=/item/{number}>Item {number}</a></div>""",
        )
        site.html(
            f"/item/{number}",
            f"""<a href=/terms>Terms</a><div class=item><h1>Float {number}</h1>
            <p class=price><b>{number}0</b> €<img src=../f{number}.jpg alt=""><p class=ad>Buy now
            </div><span class=tag>brass</span><span class=tag>marine</span>""",
        )
    return site.page("/terms").file("/style.css", "p {}", "text/css")


def test_a_catalogue_becomes_rows(shop, records):
    found = records(
        *(shop.url(), "--links-in", "a[rel=next], .product", "--accept", "/item/"),
        *("--field", "price=.price", "--field", "tags=.tag", "--field", "photo=.item img@src"),
    )

    assert [(each["price"], each["tags"], each["photo"]) for each in found.values()] == [
        ([f"{n}0 €"], ["brass", "marine"], [shop.url(f"/f{n}.jpg")]) for n in (1, 2)
    ]
    assert "/terms" not in shop.requested


def test_select_and_drop_say_what_the_content_is(shop, text):
    run = text(shop.url(), "--select", ".item, h1", "--select", ".tag", "--drop", ".ad, img")

    assert run.code == 0
    assert run.out.count("url: ") == 2
    assert "\n\n# Float 1\n\n**10** €\n\nbrass\n\nmarine\n" in run.out
    assert "No content, and so no record, for 3 URLs" in run.err


def test_the_whole_page_has_its_menu_and_no_script(site, records):
    site.html("/", article("Tides", more="<script>track()</script>"))

    assert records(site.url(), "--whole-page")[site.url()]["text"] == (
        f"Site menu\n\nTides\n\n{PROSE}\n\nAll rights reserved"
    )


def test_a_selector_that_never_matches_is_reported(manual, text):
    run = text(manual.url(), "-q", "--drop", "nav", "--drop", ".ad", "--field", "price=.price")

    assert [line for line in run.err.splitlines() if "matched" in line] == [
        "--drop .ad matched nothing in 4 pages",
        "--field price matched nothing in 4 pages",
    ]


def test_a_selector_that_leaves_nothing_is_no_success_and_keeps_the_corpus(manual, sitecomb, text):
    text(manual.url(), "-o", "corpus.jsonl")
    before = (sitecomb.folder / "corpus.jsonl").read_bytes()

    run = text(manual.url(), "-o", "corpus.jsonl", "--select", "#content")

    assert run.code == 1
    assert "--select #content matched nothing" in run.err
    assert (sitecomb.folder / "corpus.jsonl").read_bytes() == before


def test_links_in_narrows_any_command_and_leaves_it_what_pages_embed(shop, sitecomb):
    assert sitecomb.get(shop.url(), "--links-in", "a[rel=next]").code == 0

    assert sorted(shop.requested) == ["/", "/?page=2", "/style.css"]


def test_other_links_are_found_when_links_in_changes(shop, sitecomb):
    narrow = sitecomb.get(shop.url(), "--links-in", ".nothing", "--type", "html")
    sitecomb.get(shop.url())

    assert "check --links-in" in narrow.err
    assert shop.url("/item/2") in sitecomb.manifest()


@pytest.mark.parametrize("redesigned", [["/", "/a", "/b"], ["/a", "/b"]], ids=["all", "most"])
@pytest.mark.parametrize("more", ["a document", "nothing"])
def test_a_redesign_does_not_empty_the_corpus(site, sitecomb, text, redesigned, more):
    links = "<a href=/a></a><a href=/b></a>" + "<a href=/c.txt></a>" * (more == "a document")
    site.file("/c.txt", "Tide tables", "text/plain")
    for path in ("/", "/a", "/b"):
        site.html(path, f"{links}<main>All about {path[1:]}x</main>")
    command = site.url(), "--select", "main", "--output", "corpus.jsonl"
    assert text(*command).code == 0
    before = (sitecomb.folder / "corpus.jsonl").read_text()
    for path in redesigned:
        site.html(path, f"{links}<div>All about {path[1:]}x</div>")

    is_most = len(redesigned) == 3 or more == "nothing"
    assert text(*command).code == is_most
    assert ((sitecomb.folder / "corpus.jsonl").read_text() == before) == is_most
