import os

import pytest

from sitecomb.common import limits
from sitecomb.common.model import Reason
from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.jobs.crawls import open_crawl
from sitecomb.outputs.grep.output import Grep
from tests.support import documents
from tests.support.command import files_in


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_a_folder_is_searched_and_left_as_it_was(sitecomb):
    files = {
        "notes/a.pdf": documents.pdf("needle"),
        "notes/deep/café #1?.html": b"<p title=needle>nee<i>dle</i> <a href=http://127.0.0.1:1/>",
        "notes/large": b"hay " * 2_000_000 + b"needle",
        "notes/picture.png": b"needle",
        "notes/program": b"\x7fELF\0\0\0needle",
    }
    write(sitecomb.folder, files)
    os.symlink("..", sitecomb.folder / "notes/deep/loop")
    before = {name: (sitecomb.folder / name).stat().st_mtime_ns for name in files}

    run = sitecomb("grep", "-l", "needle", "notes")

    assert run.code == 0, run.err
    assert sorted(run.lines) == list(files)[:3]
    assert {name: (sitecomb.folder / name).stat().st_mtime_ns for name in files} == before


@pytest.mark.parametrize(
    "where", ["downloads", ".", "downloads/{site}", "downloads/{site}/view@id=7.html"]
)
def test_the_output_of_get_is_shown_by_its_urls_without_a_request(sitecomb, site, where):
    site.page("/", "view.php?id=7").html("/view.php?id=7", "<p>sha256 needle")
    sitecomb.get(site.url())
    saved = files_in(sitecomb.downloads)
    site.log.clear()

    run = sitecomb("grep", "sha256", where.format(site=site.folder))

    assert run.lines == [f"{site.url('/view.php?id=7')}: sha256 needle"]
    assert not site.log
    assert files_in(sitecomb.downloads) == saved


@pytest.mark.parametrize(
    "path", ["./absent", "absent", "absent/a.pdf", "report.pdf", "/absent", "a\\b"]
)
def test_a_path_that_does_not_exist_is_an_error(sitecomb, path):
    # The URL makes it a usage error even if the path were taken for a host, so none is looked up.
    run = sitecomb("grep", "needle", path, "gopher://127.0.0.1/")

    assert run.code == 2
    assert f"{path}: no such file or folder" in run.err


def test_what_cannot_be_opened_is_reported(sitecomb):
    write(sitecomb.folder, {"notes/a.txt": b"needle", os.fsdecode(b"notes/caf\xe9.txt"): b"needle"})
    os.mkfifo(sitecomb.folder / "notes/pipe")
    os.symlink("nowhere", sitecomb.folder / "notes/dangling")

    run = sitecomb("grep", "-l", "needle", "notes")

    assert (run.code, len(run.lines)) == (3, 2)
    assert "notes/pipe (not a regular file)" in run.err
    assert "notes/dangling (No such file or directory)" in run.err


def test_filters_and_budgets_apply_to_files(sitecomb):
    write(sitecomb.folder, {"n/a.txt": b"needle", "n/b.pdf": documents.pdf("needle")})

    assert sitecomb("grep", "-l", "needle", "n", "--type", "pdf").lines == ["n/b.pdf"]
    assert sitecomb("grep", "-l", "needle", "n", "--max-pages", "1").lines == ["n/a.txt"]


def test_a_regex_that_never_ends_costs_one_document(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PARSE_SECONDS", 2.0)
    write(tmp_path, {"endless.txt": b"a" * 80, "fine.txt": b"aab"})
    search = Grep(keyword="(a+)+b", mode="regex")

    with open_crawl(Job(paths=(tmp_path,)), [search], Observer()) as crawl:
        list(crawl.run())
        found = [result.url for result in crawl.results(search).by_url()]
        missed = crawl.summary().totals.examples[Reason.UNREADABLE]

    assert found == [str(tmp_path / "fine.txt")]
    assert missed == [(str(tmp_path / "endless.txt"), "not read within 2 s")]


def test_two_mirrors_of_one_site_are_both_searched(sitecomb, site):
    for folder in ("old", "new"):
        sitecomb.get(site.html("/", f"{folder} needle").url(), "--output", folder)

    run = sitecomb("grep", "needle", "old", "new")

    assert sorted(run.lines) == [
        f"{site.url()}#new/{site.folder}/index.html: new needle",
        f"{site.url()}: old needle",
    ]


def test_a_question_mark_in_a_name_is_no_query_and_our_own_draft_is_no_document(sitecomb):
    write(sitecomb.folder, {"n/v1.zip?x.txt": b"needle"})

    run = sitecomb("grep", "-l", "needle", "n", "--output", "n/found")

    assert "in 1 of 1 document" in run.err
    assert (sitecomb.folder / "n/found").read_text() == "n/v1.zip?x.txt\n"
