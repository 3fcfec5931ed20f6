import hashlib
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import sitecomb as library
from tests.support import needs
from tests.support.articles import PROSE, article
from tests.support.documents import pdf
from tests.support.manual_chunks import faults_in

SECTIONS = f"<h2 id=floats>Floats</h2><p>{PROSE}<h2 id=radar>Radar</h2><p>It has no float."


def fields_of(chunk):
    return {name: value for name, value in chunk._asdict().items() if name != "fetched_at"}


def test_a_chunk_has_the_page_s_fields_and_its_own_text(site, text):
    site.html("/", article("Gauges", more=SECTIONS))

    run = text(site.url(), "--chunks", "--field", "menu=nav", "--format", "jsonl")

    *_, last = run.rows
    assert [(row["url"], row["headings"]) for row in run.rows] == [
        (site.url(), ["Gauges"]),
        (site.url("/#floats"), ["Gauges", "Floats"]),
        (site.url("/#radar"), ["Gauges", "Radar"]),
    ]
    assert (last["markdown"], last["text"]) == (
        "## Radar\n\nIt has no float.",
        "Radar\n\nIt has no float.",
    )
    assert last["sha256"] == hashlib.sha256(last["markdown"].encode()).hexdigest()
    assert (last["title"], last["language"], last["menu"]) == ("Gauges", "eng", ["Site menu"])
    assert "The text of 1 document as 3 chunks" in run.err


def test_a_pdf_s_chunks_lead_to_their_pages(site, records):
    site.file("/a.pdf", pdf("High water", "", "Low water"), "application/pdf")

    found = records(site.url("/a.pdf"), "--chunks")

    assert {url: row["text"] for url, row in found.items()} == {
        site.url("/a.pdf#page=1"): "High water",
        site.url("/a.pdf#page=3"): "Low water",
    }


def test_a_refresh_changes_only_the_chunks_that_were_edited_or_added(site, records):
    site.html("/", article("Gauges", "/other", more=SECTIONS)).html("/other", article("Other"))
    arguments = site.url(), "--chunks", "--state", "state"
    before = {(row["id"], row["sha256"]) for row in records(*arguments).values()}
    added = "<h2 id=staff>Staff</h2><p>A ruler." + SECTIONS.replace("no float", "an aerial")
    site.html("/", article("Gauges", "/other", more=added))

    after = records(*arguments)

    differing = [url for url, row in after.items() if (row["id"], row["sha256"]) not in before]
    assert differing == [site.url("/#staff"), site.url("/#radar")]
    assert {name for name, _ in before} < {row["id"] for row in after.values()}


def test_python_and_a_job_file_give_the_same_chunks(site, sitecomb):
    site.html("/", article("Gauges", more=SECTIONS))
    (sitecomb.folder / "job.toml").write_text(f'seeds = ["{site.url()}"]\n[text]\nchunks = true')

    called = library.text(site.url(), chunks=True, rate=0)
    (page,) = library.crawl(site.url(), rate=0)
    assert sitecomb("run", "job.toml").code == 0

    assert len(called) == 3
    assert list(map(fields_of, called)) == list(map(fields_of, page.chunks))
    lines = (sitecomb.folder / "crawl" / "text.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in lines] == [chunk.id for chunk in called]


def test_a_corpus_of_chunks_reads_back_as_chunks_or_as_pages(site, text, sitecomb, records):
    parquet = needs.module("pyarrow.parquet")
    site.html("/", article("Gauges", "/a.pdf", more=SECTIONS))
    site.file("/a.pdf", pdf("High water", "Low water"), "application/pdf")
    pages, chunks = records(site.url()), records(site.url(), "--chunks")
    assert text(site.url(), "--chunks", "-o", "chunks.parquet").code == 0
    assert text(site.url(), "-o", "pages.jsonl").code == 0

    def column(rows, name):
        return [row[name] for row in rows]

    table = parquet.read_table(sitecomb.folder / "chunks.parquet").to_pylist()
    assert column(table, "headings") == column(chunks.values(), "headings")
    assert records("chunks.parquet", "--chunks") == {row["url"]: row for row in table}
    joined, cut = records("chunks.parquet"), text("pages.jsonl", "--chunks", "--format", "jsonl")
    assert column(joined.values(), "markdown") == column(pages.values(), "markdown")
    assert column(cut.rows, "markdown") == column(chunks.values(), "markdown")
    assert sitecomb("grep", "float", "chunks.parquet", "--urls-only").lines == [site.url()]


@pytest.mark.parametrize(
    ("manual", "names", "terms"),
    [
        ("python3.11/html/library", ["json.html", "shutil.html"], ["json.loads", "shutil.move"]),
        (
            "postgresql-doc-15/html",
            ["runtime-config-wal.html", "functions-math.html", "sql-vacuum.html"],
            ["GUC-WAL-LEVEL", "GUC-FSYNC"],
        ),
    ],
)
def test_real_manuals(manual, names, terms, text, sitecomb):
    (sitecomb.folder / "manual").mkdir()
    for name in names:
        shutil.copy(needs.folder(f"/usr/share/doc/{manual}") / name, sitecomb.folder / "manual")
    pages = text("manual", "--format", "jsonl").rows

    chunks = text("manual", "--format", "jsonl", "--chunks").rows

    assert faults_in(pages, chunks, sitecomb.folder) == Counter()
    assert {chunk["url"].partition("#")[2] for chunk in chunks} >= set(terms)
    assert not any({"Note", "Tip"} & set(chunk["headings"]) for chunk in chunks)


def test_no_links_keeps_the_words_of_pages_and_documents(site, records):
    site.html("/", article("Gauges", "/notes.md"))
    site.file("/notes.md", "See [the *tide* table](/tides).", "text/markdown")

    page, notes = records(site.url(), "--no-links").values()

    assert page["markdown"].endswith("published. See part 0.")
    assert notes["markdown"] == "See the *tide* table."


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--chunk-size", "500"], "add --chunks"),
        (["--chunks", "--chunk-size", "0"], "--chunk-size"),
        (["--chunks", "-o", "folder"], "a file for each whole page"),
        (["--chunks", "--each", "li"], "give one"),
        (["--chunks", "--field", "ID=h1"], "the name 'id' is built in"),
        (["--each", "li["], "--each"),
        (["--field", "to=@href"], "it needs --each"),
        (["-o", "rows.csv"], "CSV needs --field or --each"),
        (["--delete", "-o", "all.jsonl"], "it is for a folder"),
    ],
)
def test_options_that_disagree_are_refused_before_any_request(site, text, arguments, cause):
    run = text(site.url(), *arguments)

    assert (run.code, site.requested) == (2, [])
    assert cause in " ".join(run.err.split())


def test_the_guide_s_recipe_keeps_a_corpus_current(site, tmp_path, monkeypatch, capsys):
    guide = (Path(__file__).parents[3] / "docs" / "text.md").read_text("utf-8")
    recipe = re.search(r"```python\n(import shelve.*?)```", guide, re.S)[1]
    monkeypatch.chdir(tmp_path)

    def night():
        exec(
            recipe.replace('"https://example.org/docs/"', f'"{site.url()}", rate=0, retries=0'), {}
        )
        lines = map(str.split, capsys.readouterr().out.splitlines())
        return [line[2].removeprefix(site.origin) if line[0] == "embed" else "-" for line in lines]

    site.html("/", article("Gauges", "/b", more=SECTIONS)).html("/b", article("Buoys"))
    assert (night(), night()) == (["/", "/#floats", "/#radar", "/b"], [])
    site.html("/", article("Gauges", "/b", more=SECTIONS.replace("no float", "an aerial")))
    assert night() == ["/#radar"]
    site.status("/b", 503)
    assert night() == []
    site.status("/b", 404)
    assert night() == ["-"]
    assert len(recipe.splitlines()) <= 10


def test_chunks_that_are_written_again_keep_their_links_and_ids(tmp_path):
    more = f"<h2 id=floats>Floats</h2><p>{PROSE}<p>See <a href=/radar>the radar</a>. {PROSE}"
    (page := tmp_path / "berth #1.html").write_text(article("Gauges", more=more))
    chunks = library.text(page, chunks=True)
    library.text(page, chunks=True, output=(corpus := tmp_path / "chunks.jsonl"))

    unlinked = library.text(corpus, chunks=True, no_links=True)
    smaller = library.text(corpus, chunks=True, chunk_size=len(PROSE))

    assert [(c.url, c.id, c.headings) for c in unlinked] == [
        (c.url, c.id, c.headings) for c in chunks
    ]
    assert "See the radar." in unlinked[-1].markdown
    assert max(len(each.markdown) for each in smaller) <= len(PROSE)
    assert {each.url for each in smaller} == {each.url for each in chunks}
    assert len({each.id for each in smaller}) == len(smaller)
    assert [each.url for each in library.text(corpus)] == [str(page)]
