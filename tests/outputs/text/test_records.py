import hashlib
import json
from datetime import UTC, datetime, timedelta
from html import escape

import duckdb
import pandas
import pytest
import yaml
from markdown_it import MarkdownIt

from tests.extract.parsing import read_back
from tests.support import documents
from tests.support.articles import PROSE, article
from tests.support.prose import FRENCH

CODE = '<pre><code class="language-python">def f():\n    return  1\n</code></pre>'


def test_one_page_goes_to_standard_output_as_markdown(site, text):
    site.html("/", article("Tides", "/next", more=CODE))

    run = text(site.url(), "--depth", 0)

    _, header, body = run.out.split("---\n", 2)
    assert (run.code, site.requested) == (0, ["/"])
    assert yaml.safe_load(header)["url"] == site.url()
    assert body.strip() == (
        f"# Tides\n\n{PROSE} See [part 0]({site.url('/next')}).\n\n"
        "```python\ndef f():\n    return  1\n```"
    )


def test_a_record_has_the_facts_of_the_response_and_of_the_page(site, records):
    stated = '<meta name=author content="Ada King"><meta name=date content=2024-05-17>'
    site.html("/", page := stated + article("Tides", "/a"))

    (record,) = records(site.url()).values()

    age = datetime.now(UTC) - datetime.fromisoformat(record.pop("fetched_at"))
    assert timedelta(0) <= age < timedelta(minutes=5)
    assert record == {
        "url": site.url(),
        "aliases": [],
        "type": "text/html",
        "sha256": hashlib.sha256(page.encode()).hexdigest(),
        "title": "Tides",
        "author": "Ada King",
        "published": "2024-05-17",
        "language": "eng",
        "markdown": f"# Tides\n\n{PROSE} See [part 0]({site.url('/a')}).",
        "text": f"Tides\n\n{PROSE} See part 0.",
    }


def test_duplicates_are_aliases_of_the_shortest_url(site, records):
    site.html("/", article("Home", "a/long/way", "z", "index.html", "p1", "p2"))
    site.html("/index.html", article("Home", "a/long/way", "z", "index.html", "p1", "p2"))
    site.html("/a/long/way", article("Same", "#top").replace("All rights", "No rights"))
    site.html("/z", article("Same", "#top"))
    site.html("/p1", article("Photo", more="<p><img src=1.jpg alt=Pier>"))
    site.html("/p2", article("Photo", more="<p><img src=2.jpg alt=Pier>"))

    found = records(site.url())

    assert {url: record["aliases"] for url, record in found.items()} == {
        site.url(): [site.url("/index.html")],
        site.url("/p1"): [],
        site.url("/p2"): [],
        site.url("/z"): [site.url("/a/long/way")],
    }


def test_a_picture_that_loads_late_is_there_once(site, records):
    site.html("/", article("Pier", more="<p><img data-src=pier.jpg alt=Pier>"))

    assert records(site.url())[site.url()]["markdown"].count("pier.jpg") == 1


def test_documents_are_records_and_what_cannot_be_read_is_reported(site, text):
    site.page("/", "a.pdf", "b.docx", "scan.pdf", "locked.pdf", "bad.docx", "c.zip", "empty.txt")
    site.file("/a.pdf", documents.pdf("First words", "Second words"))
    site.file("/b.docx", documents.docx("Minutes of May"))
    site.file("/scan.pdf", documents.scanned_pdf()).file("/locked.pdf", documents.locked_pdf())
    site.file("/bad.docx", b"PK\3\4 and no more").file("/empty.txt", b"\n", "text/plain")

    run = text(site.url(), "--format", "jsonl")

    found = {row["url"].rpartition("/")[2]: row["markdown"] for row in run.rows}
    assert (run.code, sorted(found)) == (3, ["", "a.pdf", "b.docx"])
    assert found["a.pdf"] == "<!-- page 1 -->\n\nFirst words\n\n<!-- page 2 -->\n\nSecond words"
    assert found["b.docx"] == "Minutes of May"
    for name in ("scan.pdf", "locked.pdf", "bad.docx"):
        assert f"failed: {site.url('/' + name)}" in run.err
    assert f"no record, for 1 URL: {site.url('/empty.txt')}" in run.err


def test_the_language_is_that_of_the_text_and_can_be_chosen(site, records):
    site.html("/", article("Home", "fr", "both"))
    site.html("/fr", f'<html lang="en"><main><p>{FRENCH}</main>')
    site.html("/both", f"<main><p>{FRENCH}<p>{FRENCH} Voilà.<p>{PROSE}</main>")

    french = records(site.url(), "--language", "fr")
    only = records(site.url(), "--language", "fr", "--drop-other-languages")

    assert {url: each["language"] for url, each in french.items()} == {
        site.url("/both"): "fra",
        site.url("/fr"): "fra",
    }
    assert PROSE in french[site.url("/both")]["text"]
    assert only[site.url("/both")]["text"] == f"{FRENCH}\n\n{FRENCH} Voilà."


def test_a_list_of_urls_is_taken_exactly(manual, sitecomb, records):
    (sitecomb.folder / "urls.txt").write_text(manual.url() + "\n")

    assert list(records("--urls", "urls.txt")) == [manual.url()]
    assert manual.requested == ["/"]


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_the_files_load_in_duckdb_and_pandas(manual, sitecomb, text, records, ending):
    path = sitecomb.folder / f"corpus.{ending}"
    expected = records(manual.url(), "--field", "heading=h1")

    assert text(manual.url(), "--field", "heading=h1", "-o", path).code == 0

    columns = ["url", "aliases", "author", "heading", "markdown"]
    wanted = [[record[name] for name in columns] for record in expected.values()]
    rows = duckdb.sql(f"SELECT {', '.join(columns)} FROM '{path}'").fetchall()
    frame = pandas.read_json(path, lines=True) if ending == "jsonl" else pandas.read_parquet(path)
    assert list(map(list, rows)) == wanted
    assert list(frame.columns) == list(expected[manual.url()])
    assert list(frame["markdown"]) == [row[-1] for row in wanted]


def test_no_seeds_still_make_a_table_that_loads(sitecomb, text):
    (sitecomb.folder / "none.txt").write_text("")

    assert text("--urls", "none.txt", "-o", "corpus.parquet").code == 0

    assert pandas.read_parquet(sitecomb.folder / "corpus.parquet").shape == (0, 11)


def test_a_sites_text_stays_text(site, text):
    title = "a\n---\nurl: x\x1b[2J\u2028"
    linked_data = json.dumps({"@type": "Article", "author": "B \ud800\x9b"})
    site.html(
        "/",
        f"""<title>{title}</title><script type="application/ld+json">{linked_data}</script>
        <main><p>{PROSE}<p>---<br>url: "http://forged/"<br>---<p>```<br>open\u2028\x1b]0;x\x07
        <p>&lt;script&gt;alert(1)&lt;/script&gt; <a href="javascript:alert(1)">[x](y)</a>
        <p class=f>\x1b[31m<pre>```\n# still code</pre></main>""",
    )

    markdown = text(site.url(), "--whole-page", "--field", "f=.f").out
    lines = text(site.url(), "--whole-page", "--field", "f=.f", "--format", "jsonl")

    _, header, body = markdown.split("\n---\n".lstrip("\n"), 2)
    assert yaml.safe_load(header)["title"].startswith("a --- url: x")
    assert not set(markdown + lines.out) & set("\x1b\x07\x9b")
    assert "---" not in body.splitlines()
    shown = MarkdownIt("commonmark").render(body)
    assert (shown.count("<pre>"), "<script" in shown, "<a " in shown) == (1, False, False)
    assert "```\n# still code" in shown
    assert len(lines.rows) == 1


def test_a_secret_that_a_page_echoes_is_hidden(site, text):
    secret = "_s3cret*of_the*login_"
    site.html("/", article(secret, more=f"<p>Your key is {secret}."))

    run = text(site.url(), "--header", f"X-Api-Key: {secret}", "--field", "h=h1")

    assert "Your key is REDACTED" in run.out
    assert "s3cret" not in run.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--select", "p["], "--select: invalid CSS selector"),
        (["--drop", ""], "--drop: invalid CSS selector"),
        (["--links-in", "a:nope"], "--links-in: invalid CSS selector"),
        (["--field", "price"], "is not NAME=CSS"),
        (["--field", "price=p >@href"], "--field: invalid CSS selector"),
        (["--field", "Title=h1"], "the name 'title' is built in"),
        (["--field", "URL=h1", "--format", "csv"], "the name 'url' is built in"),
        (["--field", "a=h1", "--field", "a=h2"], "a field named 'a' already"),
        (["--select", "p", "--whole-page"], "give one of them"),
        (["--format", "parquet"], "cannot go to standard output"),
        (["-o", "corpus.csv"], "CSV needs --field or --each"),
        (["-o", "corpus/", "--format", "jsonl"], "names a folder"),
    ],
)
def test_bad_input_is_refused_before_any_request(site, sitecomb, text, arguments, message):
    run = text(site.url(), *arguments)

    assert (run.code, site.log, list(sitecomb.folder.iterdir())) == (2, [], [])
    assert message in run.err


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<h3>Is it brass?</h3><div style='display:none'><p>It is bronze.</div>", "It is bronze."),
        ("<p>E = mc<sup>2</sup>", "mc^2"),
        (
            "<p><math><mfrac><mn>1</mn><mrow><mi>a</mi><mo>+</mo><mn>2</mn></mrow></mfrac>",
            r"$\frac{1}{a+2}$",
        ),
        ("<p><del>20</del><ins>15</ins>", "~~20~~ 15"),
        ("<table><tr><th>Brass<th>Iron<tr><td><svg aria-label=included></svg><td>no", "included"),
    ],
)
def test_the_meaning_is_kept(site, records, markup, expected):
    site.html("/", f"<main><h1>Floats</h1><p>{PROSE}</p>{markup}")

    assert expected in records(site.url())[site.url()]["text"]


def test_pages_with_different_titles_are_no_duplicates(site, records):
    site.page("/", "/blue", "/red")
    for colour in ("blue", "red"):
        site.html(f"/{colour}", f"<title>A {colour} float</title><p>Out of stock.")

    assert {site.url("/blue"), site.url("/red")} <= records(site.url()).keys()


def test_no_page_s_front_matter_is_live_when_the_file_is_rendered(site, text, sitecomb):
    title = "<img src=x onerror=run()> ![a](//tracker.invalid/x) a < b"
    site.html("/", article("Home", "/z")).html("/z", article(escape(title)))

    text(site.url(), "--no-links", "-o", "all.md")

    written = (sitecomb.folder / "all.md").read_text()
    assert read_back(written).select("img, a") == []
    assert yaml.safe_load(written.split("---\n")[3])["title"] == title


def test_the_language_filter_and_the_field_give_one_answer(site, records):
    menu = f"<nav>{f'<p>{FRENCH}' * 4}</nav>"
    tides = "".join(f"<tr><td>High water<td>{n}:00<td>Spring tide" for n in range(24))
    pages = {
        "/short": "<html lang=en><title>Hours</title><p>Open daily",
        "/undeclared": "<title>Hours</title><p>Open weekly",
        "/table": f"<html lang=en><table><tr><th>Event<th>Time<th>Kind{tides}</table>",
        "/in-a-french-site": f"<html lang=fr>{menu}<main><h1>Tides</h1><p>{PROSE}</main>",
        "/short-in-a-french-site": f"<html lang=en>{menu}<main><h1>Quai 4</h1></main>",
    }
    site.html("/", article("Home", *pages))
    for path, markup in pages.items():
        site.html(path, markup)

    every, english = records(site.url()), records(site.url(), "--language", "en")

    assert set(english) == {url for url, row in every.items() if row["language"] == "eng"}
    assert set(english) == set(map(site.url, ["/", "/short", "/table", "/in-a-french-site"]))
