"""`grep` and `text` on a job's folder, which holds each URL several times."""

import shutil

import pytest

from tests.support.articles import article


def run_job(site, sitecomb, outputs, title="Tides"):
    site.file("/style.css", "p {}", "text/css")
    site.html("/", article(title, "a.html")).html("/a.html", article("Gauges"))
    (sitecomb.folder / "job.toml").write_text(f'seeds = ["{site.url()}"]\nrate = 0\n{outputs}')
    run = sitecomb("run", "job.toml")
    assert run.code == 0, run.err


def matching(sitecomb, pattern, *paths):
    run = sitecomb("grep", "-l", pattern, *paths)
    assert run.code in (0, 1), run.err
    return sorted(run.lines)


@pytest.mark.parametrize(
    "outputs",
    [
        "[get]\n[text]\n[archive]\n[check]\n[list]",
        '[archive]\n[text]\nformat = "jsonl"\n[list]',
        "[text]\n[list]",
        '[get]\noutput = "elsewhere"\n[list]',
    ],
)
def test_each_url_is_read_once_and_no_other_result(site, sitecomb, outputs):
    run_job(site, sitecomb, outputs)
    both = [site.url(), site.url("/a.html")]

    text = sitecomb("text", "crawl", "--format", "jsonl")

    assert matching(sitecomb, "e", "crawl") == both
    assert (text.code, [(row["url"], row["aliases"]) for row in text.rows]) == (
        0,
        [(url, []) for url in both],
    )


def test_the_archive_has_what_the_mirror_lacks_and_older_captures_by_its_own_name(site, sitecomb):
    run_job(site, sitecomb, "[get]\n[archive]")
    run_job(site, sitecomb, "[get]\n[archive]", "Floods")
    (sitecomb.folder / "crawl/files/manifest.jsonl").unlink()
    next((sitecomb.folder / "crawl/files").rglob("index.html")).unlink()

    assert matching(sitecomb, "e", "crawl") == [site.url(), site.url("/a.html")]
    assert matching(sitecomb, "Tides", "crawl") == []
    assert len(matching(sitecomb, "Tides", "crawl/archive")) == 1


def test_a_job_that_saved_no_pages_is_a_plain_folder(site, sitecomb):
    run_job(site, sitecomb, "[list]")

    assert matching(sitecomb, "html", "crawl") == ["crawl/urls.txt"]


def test_a_folder_of_mirrors_and_other_files_is_read_whole(site, sitecomb):
    site.html("/", article("Tides"))
    sitecomb.get(site.url())
    (sitecomb.downloads / "notes.txt").write_text("Tides")
    for name in ("one", "two"):
        shutil.copytree(sitecomb.downloads, sitecomb.folder / "all" / name)

    assert len(matching(sitecomb, "Tides", "all")) == 4
    assert matching(sitecomb, "Tides", "downloads") == ["downloads/notes.txt", site.url()]


def test_a_part_that_is_named_too_is_read_whole(site, sitecomb):
    run_job(site, sitecomb, "[get]\n[archive]")
    run_job(site, sitecomb, "[get]\n[archive]", "Floods")

    assert len(matching(sitecomb, "Tides", "crawl", "crawl/archive")) == 1


def test_the_users_own_files_are_read(site, sitecomb):
    run_job(site, sitecomb, "[get]\n[list]")
    (sitecomb.folder / "crawl/notes").mkdir()
    for name in ("README.txt", "notes/urls.txt"):
        (sitecomb.folder / "crawl" / name).write_text("http, from a.html")

    assert matching(sitecomb, "a.html", "crawl") == ["crawl/README.txt", "crawl/notes/urls.txt"]


def test_a_file_that_a_filter_has_left_behind_yields_to_the_archive(site, sitecomb):
    run_job(site, sitecomb, "[get]\n[archive]")
    assert sitecomb("search", "Tides", "crawl").code == 0
    run_job(site, sitecomb, '[get]\ntype = ["css"]\n[archive]', "Floods")

    assert matching(sitecomb, "Floods", "crawl") == [site.url()]
    assert [sitecomb("search", word, "crawl").code for word in ("Floods", "Tides")] == [0, 1]
