"""Folders and archives in place of a site, job files, and Python."""

import json
import re
from pathlib import Path

import pytest

import sitecomb as library
from tests.support import documents
from tests.support.articles import PROSE, article
from tests.support.command import files_in


def without(field, found):
    return {url: {k: v for k, v in each.items() if k != field} for url, each in found.items()}


@pytest.fixture
def build(sitecomb):
    """A site's folder, as a generator leaves it."""
    folder = sitecomb.folder / "build"
    (folder / "the guide").mkdir(parents=True)
    (folder / "index.html").write_text(article("Home", "the%20guide/", "a.pdf", "logo.png"))
    (folder / "the guide/index.html").write_text(article("Guide", "../index.html#top", "/a.pdf"))
    (folder / "a.pdf").write_bytes(documents.pdf("Report"))
    (folder / "style.css").write_text("p { color: navy }")
    return folder


def test_a_mirror_and_its_archives_give_what_the_site_does(manual, sitecomb, records):
    manual.robots("User-agent: *").file("/style.css", "p { color: navy }", "text/css")
    live = without("fetched_at", records(manual.url()))
    sitecomb.get(manual.url())
    sitecomb("archive", manual.url(), "--rate", 0, "--format", "warc,wacz", "-o", "archive")
    (warc,), (wacz,) = (list(sitecomb.folder.glob(f"archive/*.{e}")) for e in ("warc.gz", "wacz"))
    manual.log.clear()

    for source in ("downloads", warc, wacz):
        found = records(source)
        assert without("fetched_at", found) == live
        assert (found[manual.url()]["fetched_at"] is None) == (source == "downloads")
    assert manual.log == []


def test_the_files_of_a_plain_folder_link_to_each_other(build, sitecomb, text, records):
    for _ in range(2):
        assert text("build", "-o", "build/corpus").code == 0

    links = {
        name: re.findall(r"\]\((.*?)\)", data.decode())
        for name, data in files_in(build / "corpus").items()
    }
    assert links == {
        "build/a.pdf.md": [],
        "build/index.md": ["the%20guide/index.md", "a.pdf.md", "logo.png"],
        "build/the guide/index.md": ["../index.md#top", "../a.pdf.md"],
    }
    assert "(../index.html#top)" in str(records("build/the guide/index.html"))


def test_a_run_over_local_files_that_stopped_is_done_again(build, sitecomb, text):
    text("build", "-o", "corpus", "--max-pages", 1)
    (build / "a.pdf").write_bytes(documents.pdf("Revised"))

    assert text("build", "-o", "corpus").code == 0

    assert b"Revised" in files_in(sitecomb.folder / "corpus")["build/a.pdf.md"]
    assert [sitecomb(command, "corpus").code for command in ("status", "report")] == [0, 0]


def test_a_job_takes_text_beside_other_results_in_one_pass(manual, sitecomb):
    (sitecomb.folder / "job.toml").write_text(
        f'seeds = ["{manual.url()}"]\nrate = 0\n[get]\n[grep]\nkeyword = "rights"\n'
        '[text]\nreject = "about"\nfield = {heading = "h1"}\n'
    )

    assert sitecomb("run", "job.toml").code == 0

    crawl = sitecomb.folder / "crawl"
    written = files_in(crawl / "text" / manual.folder)
    assert sorted(written) == ["guide/gauges.md", "index.md"]
    assert b'heading: ["Tides"]' in written["index.md"]
    assert json.loads((crawl / "grep.json").read_text())["stats"]["total_matches"] == 4
    assert len(files_in(crawl / "files")) == 4
    assert len(manual.requested) == len(set(manual.requested))


@pytest.mark.parametrize("place", ["out.jsonl", "out.md", "out.md/", "out"])
def test_the_printed_job_does_the_same(manual, sitecomb, text, place):
    job = text(manual.url(), "-o", place, "--field", "h=h1", "--links-in", "p", "--print-job").out
    (sitecomb.folder / "job.toml").write_text(job)

    assert sitecomb("run", "job.toml").code == 0

    assert (sitecomb.folder / place).is_dir() == (place in ("out.md/", "out"))
    assert (sitecomb.folder / place).exists()


def test_the_python_call_returns_the_records(manual, tmp_path):
    found = library.text(manual.url(), rate=0, field={"h": "h1"}, output=tmp_path / "a.jsonl")

    lines = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert [each.title for each in found] == ["Tides", "About", "Gauges"]
    assert [each._asdict() for each in found] == [
        {"fields": {"h": line.pop("h")}, **line} for line in lines
    ]


def test_a_page_has_its_main_content_and_its_place_in_the_crawl(site):
    site.html("/", article("Home", "a")).html("/a", article("A", "b.pdf"))
    site.file("/b.pdf", documents.pdf("One", "Two"))

    home, a, b = sorted(library.crawl(site.url(), rate=0), key=lambda page: page.url)

    assert [(page.depth, page.parent) for page in (home, a, b)] == [
        *((0, None), (1, home.url), (2, a.url))
    ]
    assert a.markdown == f"# A\n\n{PROSE} See [part 0]({b.url})."
    assert (a.main_text, a.pages) == (f"A\n\n{PROSE} See part 0.", [])
    assert "Site menu" in a.text
    assert a.tree.select("nav")
    assert (b.pages, b.markdown[:15]) == (["One", "Two"], "<!-- page 1 -->")


def test_a_users_reader_gives_the_markdown_too(site):
    site.file("/a.note", b"# one|two")
    reader = library.Reader("note", lambda data: data.decode().split("|"))

    (page,) = library.crawl(site.url("/a.note"), rate=0, readers=[reader])

    assert (page.pages, page.markdown) == (["# one", "two"], "\\# one\n\ntwo")


def test_folders_and_archives_are_pages_in_python(manual, build, tmp_path):
    library.archive(manual.url(), rate=0, output=tmp_path / "archive", format="warc")
    (warc,) = (tmp_path / "archive").glob("*.warc.gz")

    archived = {page.url: page.markdown for page in library.crawl(warc)}
    built = {Path(page.url).name for page in library.crawl(build, type="html,pdf")}

    assert archived[manual.url("/about.html")].startswith("# About")
    assert built == {"index.html", "a.pdf"}
    assert [page.pages for page in library.crawl([build / "a.pdf"])] == [["Report"]]
    assert [each.text for each in library.text(build / "a.pdf")] == ["Report"]
    with pytest.raises(library.OptionError, match="get takes URLs"):
        library.Job(build, get={})


def test_a_refreshed_archive_gives_the_newest_capture(site, sitecomb, records):
    for words in ("The tide is in", "The tide is out"):
        site.html("/a.html", f"<title>Tides</title><p>{words}")
        assert sitecomb("archive", site.url("/a.html"), "--rate=0", "--output", "saved").code == 0

    assert [each["text"] for each in records("saved").values()] == ["The tide is out"]
