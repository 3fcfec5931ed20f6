"""Lists of URLs, as the commands and spreadsheets write them."""

import json
import zipfile

import pytest

import sitecomb as api


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("format", ["csv", "json", "jsonl"])
@pytest.mark.parametrize("command", [["list"], ["map", "--links"], ["grep", "page"]])
def test_get_takes_what_another_command_wrote(sitecomb, site, command, format):
    site.html("/", '<p>A page<a href="/a,b;c.html">on</a>').html("/a,b;c.html", "<p>That page")
    written = sitecomb(*command, site.url(), "--rate", 0, "--format", format).out

    run = sitecomb.get("--urls", "-", input=written.encode())

    assert run.code == 0, run.err
    assert set(sitecomb.manifest()) == {site.url(), site.url("/a,b;c.html")}


def test_a_sheet_is_read_by_flags_job_files_and_python(sitecomb, site):
    sheet = sitecomb.folder / "sheet.csv"
    url = site.file("/caf%C3%A9.zip").url("/café.zip")
    sheet.write_text(f"Our files\t\r\n\t\r\nName\tLink\r\nCafé\t{url}\r\n", encoding="utf-16")
    (sitecomb.folder / "job.toml").write_text('seeds = "sheet.csv"\n[list]\noutput = "-"')

    assert sitecomb.list("--urls", sheet).lines == [site.url("/caf%C3%A9.zip")]
    assert sitecomb("run", "job.toml").lines == [site.url("/caf%C3%A9.zip")]
    assert [file.url for file in api.list_files(sheet, rate=0)] == [site.url("/caf%C3%A9.zip")]


def test_a_workbook_is_named_as_one(sitecomb):
    with zipfile.ZipFile(sitecomb.folder / "urls.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")

    run = sitecomb.get("--urls", "urls.xlsx")

    assert run.code == 2
    assert "save the sheet as CSV" in run.err


def test_an_empty_list_leaves_an_unfinished_crawl_and_its_results_alone(sitecomb, site):
    site.page("/", "/a").page("/a")
    (seeds := sitecomb.folder / "seeds.txt").write_text(site.url())
    (job := sitecomb.folder / "job.toml").write_text(
        'seeds = "seeds.txt"\nrate = 0\n[list]\n[get]\n[map]\n[archive]'
    )
    sitecomb("run", job, "--max-pages", 1)
    sitecomb.get(site.url(), "--max-pages", 1)
    seeds.write_text("")
    before = everything_in(sitecomb.folder)

    for run in (
        sitecomb.get("--urls", "-", input=b""),
        sitecomb.get("--urls", "-", "-o", "new", input=b"url,size\n"),
        sitecomb.list("--urls", seeds, "-o", "crawl/urls.txt"),
        sitecomb("run", job),
    ):
        assert (run.code, run.out) == (0, "")
        assert "0 files" in run.err
    for empty in (seeds, []):
        files = api.get(empty, output=sitecomb.downloads)
        assert (list(files), files.summary.is_complete) == ([], True)
        assert list(api.crawl(empty)) == []
    assert api.Job.load(job).run().requests == 0

    assert everything_in(sitecomb.folder) == before


def test_the_results_of_an_empty_list_can_be_read(sitecomb):
    assert sitecomb("map", "--urls", "-", input=b"").out == "[]\n"
    search = sitecomb("grep", "word", "--urls", "-", "--format", "json", input=b"")
    assert (search.code, json.loads(search.out)["results"]) == (1, [])
    assert sitecomb.list("--urls", "-", "-o", "new.csv", input=b"").code == 0
    assert (sitecomb.folder / "new.csv").read_text() == "url,size,size_exact,modified,type\n"
