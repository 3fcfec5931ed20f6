"""`get --delete` removes what the server no longer has, and nothing else."""

import pytest

import sitecomb as library
from tests.support import released
from tests.support.nights import changes_in, folders

KEPT = [f"{number}.txt" for number in range(6)]


def remove(site, *paths):
    for path in paths:
        del site.routes[path]


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_only_our_unedited_copies_of_what_the_server_denies_go(site, sitecomb):
    folders(site, a=KEPT, b=["edited.txt", "unlinked.txt", "410.txt"], c=["x.txt"])
    sitecomb.get(site.url())
    home = sitecomb.downloads / site.folder
    (home / "b/edited.txt").write_text("CONTENT of /b/edited.txt")
    (home / "b/mine.txt").write_text("mine")
    folders(site, a=KEPT, b=["410.txt"]).status("/b/410.txt", 410)
    remove(site, "/b/edited.txt", "/c/", "/c/x.txt")
    site.log.clear()

    run = sitecomb.get(site.url(), "--delete")

    assert (run.code, "6 files in downloads, 2 deleted" in run.err) == (0, True), run.err
    assert "kept your" in run.err
    assert set(sitecomb.saved(f"{site.folder}/b")) == {"edited.txt", "mine.txt", "unlinked.txt"}
    assert not (home / "c").exists()
    assert len(site.requests_for("/c/x.txt")) == 1
    gone = {url for url, line in sitecomb.manifest().items() if line.get("gone")}
    assert gone == {site.url("/b/edited.txt"), site.url("/b/unlinked.txt")}

    remove(site, "/b/unlinked.txt")
    sitecomb.get(site.url(), "--delete")

    assert (changes_in(sitecomb), (home / "b/unlinked.txt").exists()) == ({}, False)


def test_over_half_needs_a_limit_that_allows_it(site, sitecomb):
    sitecomb.get(folders(site, a=KEPT).url())
    remove(folders(site, a=KEPT[:2]), *(f"/a/{name}" for name in KEPT[2:]))
    site.log.clear()

    refused = sitecomb.get(site.url(), "--delete")

    assert (refused.code, "--max-delete 4 allows it" in refused.err) == (3, True)
    assert (len(sitecomb.saved()), site.requests_for("/a/5.txt")) == (6, [])
    assert sitecomb.get(site.url(), "--delete", "--max-delete", "3").code == 3
    assert sitecomb.get(site.url(), "--delete", "--max-delete", "4").code == 0
    assert len(sitecomb.saved()) == len(sitecomb.manifest()) == 2


def test_a_limit_may_be_lower_than_half(site, sitecomb):
    sitecomb.get(folders(site, a=KEPT).url())
    remove(site, "/a/0.txt", "/a/1.txt")

    assert sitecomb.get(site.url(), "--delete", "--max-delete", "1").code == 3
    assert len(sitecomb.saved()) == 6
    assert sitecomb.get(site.url(), "--max-delete", "1").code == 2


def test_urls_that_have_never_answered_do_not_raise_the_half(site, sitecomb):
    sitecomb.get(folders(site, a=KEPT[:3]).url())
    folders(site, a=["0.txt", "x.txt", "y.txt"]).status("/a/x.txt", 500).status("/a/y.txt", 500)
    remove(site, "/a/1.txt", "/a/2.txt")

    assert "Deleted nothing" in sitecomb.get(site.url(), "--delete", "--retries", "0").err


def test_what_went_under_the_released_version_goes_too(site, sitecomb):
    folders(site, a=[*KEPT, "old.txt"], b=["x.txt"], other=["y.txt"])
    sitecomb.get(site.url(), program=released.program())
    remove(folders(site, a=KEPT, other=["y.txt"]), "/a/old.txt", "/b/", "/b/x.txt")
    line = site.url(), "--skip", "other"
    sitecomb.get(*line, program=released.program())

    run = sitecomb.get(*line, "--delete")

    assert (run.code, changes_in(sitecomb)) == (0, {})
    assert set(sitecomb.saved(site.folder)) == {*(f"a/{name}" for name in KEPT), "other/y.txt"}
    assert not any("gone" in each for each in sitecomb.manifest().values())


def test_nothing_goes_before_the_pass_is_complete_or_without_an_answer(site, sitecomb):
    sitecomb.get(folders(site, a=KEPT).url())
    remove(folders(site, a=KEPT[:5]).status("/a/5.txt", 500), "/a/0.txt")

    sitecomb.get(site.url(), "--delete", "--max-pages", "5")
    assert len(sitecomb.saved()) == 6
    run = sitecomb.get(site.url(), "--delete", "--retries", "0")

    assert (run.code, sorted(sitecomb.saved(f"{site.folder}/a"))) == (3, KEPT[1:])
    assert "#" not in run.err


def test_nothing_goes_through_a_symbolic_link(site, sitecomb, tmp_path):
    sitecomb.get(folders(site, a=KEPT, b=["x.txt"]).url())
    folder = sitecomb.downloads / site.folder / "b"
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    remove(site, "/b/x.txt")

    sitecomb.get(site.url(), "--delete")

    assert (tmp_path / "elsewhere/x.txt").exists()


def test_the_file_of_a_folders_page_stays_for_its_index_html(site, sitecomb):
    site.page("/", "/a/", "/a/index.html").html("/a/", "<p>same").html("/a/index.html", "<p>same")
    sitecomb.get(site.url())

    sitecomb.get(site.status("/a/", 404).url(), "--delete")

    assert sitecomb.saved(site.folder)["a/index.html"] == b"<p>same"


def test_converted_links_no_longer_lead_to_a_deleted_file(site, sitecomb):
    sitecomb.get(site.page("/", "/a.html").page("/a.html", "/").url(), "--convert-links")
    remove(site, "/a.html")

    sitecomb.get(site.url(), "--convert-links", "--delete")

    assert list(sitecomb.saved(site.folder)) == ["index.html"]
    assert site.url("/a.html").encode() in sitecomb.content(site.url())


def test_python_is_told_the_same(site, tmp_path):
    options = {"output": tmp_path / "mirror", "rate": 0, "delete": True}
    first = library.get(folders(site, a=KEPT).url(), **options).summary
    remove(folders(site, a=KEPT[1:]).file("/a/1.txt", "edited"), "/a/0.txt")

    refused = library.get(site.url(), max_delete=0, **options).summary
    found = library.changes(tmp_path / "mirror", diff=True)
    last = library.get(site.url(), **options).summary

    assert (first.changes, refused.is_complete, refused.deleted) == (None, False, 0)
    assert refused.changes == found.counts == library.ChangeCounts(0, 1, 1, 4, 0)
    assert [(row.change, bool(row.diff)) for row in found] == [("gone", False), ("changed", True)]
    assert (last.is_complete, last.deleted, last.changes.gone) == (True, 1, 0)
