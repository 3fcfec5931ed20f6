"""A file that the user edited or put there is never overwritten or deleted."""

import json
import os
import shutil

import pytest

from tests.support.transfers import assert_manifest_is_true


@pytest.fixture
def url(site):
    return site.file("/docs/a.txt", "v1").url("/docs/a.txt")


@pytest.fixture
def path(site, sitecomb):
    path = sitecomb.downloads / site.folder / "docs/a.txt"
    path.parent.mkdir(parents=True)
    return path


def test_an_edited_file_stays_and_new_versions_go_beside_it(site, sitecomb, url, path):
    sitecomb.get(url)
    before = path.stat()
    path.write_text("me")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    sitecomb.get(url)
    assert list(sitecomb.saved().values()) == [b"me"]

    site.file("/docs/a.txt", "v2")
    assert f"kept your {site.folder}/docs/a.txt" in sitecomb.get(url).err
    site.file("/docs/a.txt", "v3")
    assert sitecomb.get(url).code == 0

    assert path.read_text() == "me"
    assert sitecomb.content(url) == b"v3"
    assert len(sitecomb.saved()) == 2


def test_a_file_put_there_first_stays_and_the_user_is_told(site, sitecomb, url, path):
    path.write_text("me")

    run = sitecomb.get(url)

    assert f"kept your {site.folder}/docs/a.txt" in run.err
    assert (path.read_text(), sitecomb.content(url)) == ("me", b"v1")


def test_a_file_with_the_same_bytes_is_adopted_untouched(sitecomb, url, path):
    path.write_text("v1")
    inode = path.stat().st_ino

    assert sitecomb.get(url).code == 0

    assert path.stat().st_ino == inode
    assert_manifest_is_true(sitecomb)


def test_a_file_that_the_user_brought_up_to_date_is_not_doubled(site, sitecomb, url, path):
    sitecomb.get(url)
    site.file("/docs/a.txt", "v2")
    path.write_text("v2")

    assert sitecomb.get(url).code == 0

    assert sitecomb.saved(site.folder) == {"docs/a.txt": b"v2"}
    assert_manifest_is_true(sitecomb)


def test_losing_the_state_does_not_double_the_mirror(site, sitecomb):
    site.page("/", "Logo.png", "logo.png", "index.html").file("/Logo.png").file("/logo.png")
    site.route("/index.html", site.routes["/"])
    sitecomb.get(site.url())
    before = sitecomb.saved(), sitecomb.manifest()
    shutil.rmtree(sitecomb.downloads / ".sitecomb")
    site.file("/Logo.png", delay=0.2)

    assert sitecomb.get(site.url()).code == 0

    assert (sitecomb.saved(), sitecomb.manifest()) == before


@pytest.mark.parametrize("layout", ["tree", "type"])
def test_a_new_state_learns_from_the_manifest_which_files_are_ours(site, sitecomb, url, layout):
    other = site.file("/other.txt", "other").url("/other.txt")
    sitecomb.get(url, other, "--layout", layout)
    shutil.rmtree(sitecomb.downloads / ".sitecomb")
    site.file("/docs/a.txt", "v2")

    assert sitecomb.get(url, "--layout", layout).code == 0

    assert sorted(sitecomb.saved().values()) == [b"other", b"v2"]
    assert_manifest_is_true(sitecomb)


def test_a_manifest_line_cannot_claim_a_file_outside_the_output(site, sitecomb, url):
    sitecomb.get(url)
    shutil.rmtree(sitecomb.downloads / ".sitecomb")
    (sitecomb.folder / "mine.txt").write_text("v1")
    row = sitecomb.manifest()[url] | {"path": f"{site.folder}/../../mine.txt"}
    with (sitecomb.downloads / "manifest.jsonl").open("a") as manifest:
        manifest.write(json.dumps(row) + "\nnonsense\n")
    site.file("/docs/a.txt", "v2")

    assert sitecomb.get(url).code == 0

    assert (sitecomb.folder / "mine.txt").read_text() == "v1"
    assert sitecomb.saved(site.folder) == {"docs/a.txt": b"v2"}


@pytest.mark.parametrize("link", ["file", "dangling", "folder"])
def test_nothing_is_written_through_a_symbolic_link(sitecomb, url, path, tmp_path, link):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "mine.txt").write_text("me")
    if link == "folder":
        path = path.parent
        path.rmdir()
    path.symlink_to(outside / {"file": "mine.txt", "dangling": "new.txt", "folder": ""}[link])

    assert sitecomb.get(url).code == 0

    assert {each.name: each.read_text() for each in outside.iterdir()} == {"mine.txt": "me"}
    assert path.is_symlink()
    assert sitecomb.content(url) == b"v1"


def test_a_folder_swapped_for_a_link_is_not_refreshed_through_it(site, sitecomb, url, path):
    sitecomb.get(url)
    outside = path.parent.rename(sitecomb.folder / "outside")
    path.parent.symlink_to(outside)
    site.file("/docs/a.txt", "v2")

    assert sitecomb.get(url).code == 0

    assert (outside / "a.txt").read_text() == "v1"
    assert sitecomb.content(url) == b"v2"


def test_the_output_folder_itself_may_be_a_link(sitecomb, url, tmp_path):
    (tmp_path / "disk").mkdir()
    sitecomb.downloads.symlink_to(tmp_path / "disk")

    assert sitecomb.get(url).code == 0
    assert sitecomb.content(url) == b"v1"


FOREIGN = {
    "other rows": lambda path: path.write_text('{"id": 1}\n'),
    "not JSON": lambda path: path.write_text("[" * 50_000),
    "a link": lambda path: path.symlink_to("nowhere"),
    "a pipe": os.mkfifo,
}


@pytest.mark.parametrize("make", FOREIGN.values(), ids=FOREIGN)
def test_someone_elses_manifest_is_left_alone(site, sitecomb, url, make):
    sitecomb.downloads.mkdir()
    make(manifest := sitecomb.downloads / "manifest.jsonl")
    inode = manifest.lstat().st_ino

    run = sitecomb.get(url, timeout=20)

    assert run.code == 4
    assert "manifest.jsonl was not written by sitecomb" in run.err
    assert (manifest.lstat().st_ino, site.log) == (inode, [])
