"""A run that stopped between recording a file and naming it. A locked folder brings that about."""

import hashlib
import os

import pytest

from sitecomb.common.errors import StorageError
from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.jobs.crawls import open_crawl
from sitecomb.outputs.mirror.output import Files
from sitecomb.store import sqlite
from sitecomb.store.files import manifest
from sitecomb.store.files.publisher import FileDigest, Folder, Move, Publisher
from tests.support.disks import bound_by_permissions, get_under
from tests.support.transfers import assert_manifest_is_true, staging


def stop_before_naming(sitecomb, folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o555)
    assert get_under(bound_by_permissions(), sitecomb, *arguments).code == 4
    folder.chmod(0o755)
    assert_manifest_is_true(sitecomb)


@pytest.fixture(params=["first run", "refresh"])
def path(request, site, sitecomb):
    """Where /a.txt was about to go."""
    if request.param == "refresh":
        sitecomb.get(site.file("/a.txt", "old").url("/a.txt"))
    site.file("/a.txt", "new")
    stop_before_naming(sitecomb, sitecomb.downloads / site.folder, site.url("/a.txt"))
    site.log.clear()
    return sitecomb.downloads / site.folder / "a.txt"


def test_the_move_is_finished_without_a_download(site, sitecomb, path):
    assert sitecomb.get(site.url("/a.txt")).code == 0

    assert path.read_text() == "new"
    assert {request.status for request in site.requests_for("/a.txt")} <= {304}
    assert_manifest_is_true(sitecomb)


@pytest.mark.parametrize("spoil", [os.unlink, lambda path: path.write_bytes(bytes(3))])
def test_a_spoiled_staged_file_is_fetched_again(site, sitecomb, path, spoil):
    [staged] = staging(sitecomb).iterdir()
    spoil(staged)

    assert sitecomb.get(site.url("/a.txt")).code == 0

    assert sitecomb.saved(site.folder) == {"a.txt": b"new"}
    assert_manifest_is_true(sitecomb)


def test_a_name_taken_meanwhile_is_left_to_the_user(site, sitecomb, path):
    path.write_text("mine")

    assert sitecomb.get(site.url("/a.txt")).code == 0

    assert path.read_text() == "mine"
    assert sitecomb.content(site.url("/a.txt")) == b"new"


def test_a_name_that_the_file_system_refuses_costs_that_file_alone(site, sitecomb):
    urls = [site.file(path).url(path) for path in ("/a.txt", f"/{'n' * 250}.txt")]
    stop_before_naming(sitecomb, sitecomb.downloads / site.folder, *urls, "--state", "kept")
    room = os.pathconf(sitecomb.folder, "PC_PATH_MAX") - len(str(sitecomb.folder)) - 200
    deep = sitecomb.folder.joinpath(*["d" * 49] * (room // 50))
    deep.parent.mkdir(parents=True)
    sitecomb.downloads = sitecomb.downloads.rename(deep)
    # SQLite has a shorter limit of its own on paths.
    (deep / ".sitecomb").rename(sitecomb.folder / "own")
    (deep / ".sitecomb").symlink_to(sitecomb.folder / "own")

    run = sitecomb.get(*urls, "--state", "kept", "-o", deep)

    assert run.code == 3, run.err
    assert "could not be saved" in run.err
    assert list(sitecomb.manifest()) == urls[:1]


@pytest.mark.parametrize("old", [None, FileDigest(3, hashlib.sha256(b"old").hexdigest())])
def test_a_file_written_while_ours_was_being_synced_is_not_replaced(tmp_path, old):
    (tmp_path / "staged").write_text("new")
    (tmp_path / "a.txt").write_text("you")
    move = Move("a.txt", "staged", FileDigest(3, hashlib.sha256(b"new").hexdigest()), old)

    with sqlite.connect(tmp_path) as db, pytest.raises(StorageError, match="left as it is"):
        Publisher(db, 0, "get", Folder(tmp_path), Folder(tmp_path)).apply(move)

    assert (tmp_path / "a.txt").read_text() == "you"


def test_a_manifest_too_long_for_an_interruption_is_left_to_the_next_run(
    site, sitecomb, monkeypatch
):
    monkeypatch.setattr(manifest, "_PATIENCE", 1)
    site.page("/", "/a.txt", "/b.txt").file("/a.txt").file("/b.txt")
    job, outputs = Job(seeds=site.url(), rate=0), [Files(output=sitecomb.downloads)]
    with open_crawl(job, outputs, Observer()) as crawl:
        for _ in crawl.steps():
            if crawl.results(outputs[0]).saved() == 3:
                crawl.interrupt()
    assert not (sitecomb.downloads / "manifest.jsonl").exists()
    site.log.clear()

    assert sitecomb.get(site.url()).code == 0

    assert site.requested == []
    assert len((sitecomb.downloads / "manifest.jsonl").read_text().splitlines()) == 3
