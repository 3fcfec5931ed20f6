"""What `get` replaces or deletes is kept, within limits, whatever happens to the run."""

import hashlib
import itertools
import os
import shutil
import stat
import time

import pytest

import sitecomb as library
from sitecomb.outputs.mirror.output import Files
from sitecomb.store.files.history import VersionHistory, VersionNote
from sitecomb.store.version_files import VersionFiles, name_for
from tests.support import cluster
from tests.support.command import patched
from tests.support.disks import small_disk
from tests.support.file_servers import DAY, Folder, put
from tests.support.transfers import assert_manifest_is_true, noise
from tests.support.versions import kept, killed_at_step, now, restore, restored, versions_in_why


@pytest.fixture
def root(site, tmp_path):
    for name in "abcde":
        put(tmp_path / f"root/{name}.txt", f"first {name}", 9 * DAY)
    Folder(site, tmp_path / "root")
    return tmp_path / "root"


def sha256(body):
    return hashlib.sha256(body).hexdigest()


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_each_night_can_be_restored(site, sitecomb, root):
    nights = []

    def night():
        run = sitecomb.get(site.url(), "--delete", "--cut-dirs", 0)
        nights.append((now(), sitecomb.saved()))
        return run.err

    assert "Earlier versions" not in night()
    inode = (sitecomb.downloads / "a.txt").stat().st_ino
    put(root / "a.txt", "second a", 5 * DAY)
    put(root / "sub/new.txt", "new", 5 * DAY)
    (root / "b.txt").unlink()
    assert "Earlier versions: 2 kept, 14 B" in night()
    put(root / "a.txt", "the third a", DAY)
    put(root / "b.txt", "b is back", DAY)
    night()

    assert [restored(sitecomb, at) for at, _ in nights] == [files for _, files in nights]
    assert restored(sitecomb, "previous") == nights[1][1] != nights[2][1]
    versions = versions_in_why(sitecomb, site.url("/a.txt"))
    bodies = [b"first a", b"second a", b"the third a"]
    assert [(v["size"], v["sha256"]) for v in versions] == [(len(b), sha256(b)) for b in bodies]
    assert versions[0]["fetched_at"] in sitecomb("why", sitecomb.state or "downloads", "/a.txt").out
    for version, body in zip(versions, bodies, strict=True):
        assert restored(sitecomb, version["fetched_at"], "/a.txt") == {"a.txt": body}
    folder = sitecomb.downloads / ".sitecomb/sitecomb-versions"
    statuses = [path.stat() for path in (folder, *folder.rglob("*"))]
    assert inode in [status.st_ino for status in statuses]
    assert {stat.S_IMODE(status.st_mode) for status in statuses} == {0o600, 0o700}


def test_a_backup_of_hard_links_keeps_its_permissions(site, sitecomb, root):
    sitecomb.get(site.url(), "--cut-dirs", 0)
    os.link(sitecomb.downloads / "a.txt", backup := sitecomb.folder / "backup")
    before = backup.stat().st_mode
    put(root / "a.txt", "second a", DAY)

    sitecomb.get(site.url(), "--cut-dirs", 0)

    assert (kept(sitecomb), backup.stat().st_mode) == ([b"first a"], before)


@pytest.mark.parametrize("limit", ["--keep-versions=0", "--keep-versions-size=3"])
def test_a_version_that_is_not_kept_is_named(limit, site, sitecomb, root):
    sitecomb.get(site.url(), "--cut-dirs", 0)
    put(root / "a.txt", "second a", DAY)

    run = sitecomb.get(site.url(), "--cut-dirs", 0, limit)

    assert "refreshing a finished crawl" in run.err
    assert ("1 earlier version had to go early" in run.err) == ("size" in limit)
    run, files = restore(sitecomb, "previous")
    assert (run.code, kept(sitecomb)) == (3, [])
    assert f"not restored: {site.url('/a.txt')} (no longer kept)" in run.err
    assert sorted(files) == ["b.txt", "c.txt", "d.txt", "e.txt"]
    assert len(versions_in_why(sitecomb, "/a.txt")) == 1


@pytest.mark.parametrize(
    ("oldest", "most", "left", "early"),
    [
        (0, 100, "a1 a3 a4 b2 c5", 0),
        (0, 80, "a3 a4 b2 c5", 1),
        (0, 70, "a4 b2 c5", 2),
        (0, 60, "a4 c5", 3),
        (0, 40, "a1 a3 a4 b2", 1),
        (2, 100, "a3 a4 c5", 0),
    ],
)
def test_the_latest_version_of_each_url_goes_last(oldest, most, left, early, tmp_path):
    (files := VersionFiles(tmp_path)).create()
    for label, size in {"a1": 10, "b2": 10, "a3": 10, "a4": 10, "c5": 50}.items():
        name = name_for(label[0], "tree", int(label[1]), size)
        files.path(name, is_foreign=False).write_text(label)

    usage = files.trim(oldest, most)

    assert sorted(path.read_text() for path in files.folder.glob("files/*")) == left.split()
    assert (usage.versions, usage.over_size) == (len(left.split()), early)


def test_versions_expire_and_their_notes_later(site, sitecomb, root):
    def later(days):
        return patched(f"import time; real = time.time; time.time = lambda: real() + {days * DAY}")

    sitecomb.get(site.url())
    first = now()
    put(root / "a.txt", "second a", DAY)
    library.get(site.url(), output=sitecomb.downloads, rate=0, keep_versions=3600)

    sitecomb.get(site.url(), program=later(89))
    assert kept(sitecomb) == [b"first a"]
    assert "early" not in sitecomb.get(site.url(), program=later(91)).err
    assert kept(sitecomb) == []
    sitecomb.get(site.url(), program=later(500))
    assert list(sitecomb.downloads.glob(".sitecomb/sitecomb-versions/notes/*")) == []
    run, files = restore(sitecomb, first)
    assert (run.code, "no longer on record" in run.err, len(files)) == (3, True, 4)


def test_the_notes_of_a_url_stay_short_and_cover_all_its_time(tmp_path):
    history = VersionHistory(tmp_path)
    for night in range(500):
        history.record(VersionNote("u", "a", 1, "0" * 64, None, "tree", "0" * 64, night, night + 1))

    notes = list(history.notes("u"))

    assert len(notes) < 100
    assert [0, *(note.replaced_at for note in notes)] == [*(note.saved_at for note in notes), 500]


@pytest.mark.parametrize("value", ["30", "-1d", "soon", True, -5])
def test_a_period_needs_a_unit(value):
    with pytest.raises(library.OptionError, match="keep_versions"):
        Files(keep_versions=value)


def test_a_lost_state_loses_no_version(site, sitecomb, root):
    sitecomb.get(site.url(), "--cut-dirs", 0)
    first = now()
    put(root / "a.txt", "second a", DAY)
    sitecomb.get(site.url(), "--cut-dirs", 0)
    second = now()
    (sitecomb.downloads / ".sitecomb/state.db").unlink()

    assert restored(sitecomb, first)["a.txt"] == b"first a"
    put(root / "a.txt", "the third a", 60)
    sitecomb.get(site.url(), "--cut-dirs", 0)

    bodies = [restored(sitecomb, at)["a.txt"] for at in (first, second, now())]
    assert bodies == [b"first a", b"second a", b"the third a"]


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_a_kill_at_any_step_loses_nothing(has_hard_links, site, sitecomb, root):
    put(root / "old/deep/x.txt", "first x", 9 * DAY)
    line = site.url(), "--delete", "--cut-dirs", 0
    sitecomb.get(*line)
    first, before = now(), sitecomb.saved()
    shutil.copytree(sitecomb.downloads, backup := sitecomb.folder / "backup")
    put(root / "a.txt", "second a", DAY)
    shutil.rmtree(root / "old")
    put(root / "old", "now a file", DAY)
    after = before | {"a.txt": b"second a", "old": b"now a file"}
    del after["old/deep/x.txt"]

    for step in itertools.count():
        run = sitecomb.get(*line, program=killed_at_step(step, has_hard_links=has_hard_links))
        if run.code == 0:
            break
        assert "a.txt" in sitecomb.saved() or not has_hard_links
        assert restored(sitecomb, first) == before
        library.get(site.url(), output=sitecomb.downloads, rate=0, delete=True, cut_dirs=0)
        assert (sitecomb.saved(), kept(sitecomb)) == (after, [b"first a", b"first x"])
        assert len(library.why(sitecomb.downloads, "/a.txt").versions) == 2
        assert_manifest_is_true(sitecomb)
        shutil.rmtree(sitecomb.downloads)
        shutil.copytree(backup, sitecomb.downloads)
    assert step > 8


def test_a_download_that_a_power_cut_spoils_leaves_the_old_version_its_date(site, sitecomb, root):
    sitecomb.get(site.url(), "--cut-dirs", 0)
    first = now()
    put(root / "a.txt", "second a", DAY)
    assert sitecomb.get(site.url(), "--cut-dirs", 0, program=killed_at_step(1)).code == 9
    for staged in sitecomb.downloads.glob(".sitecomb/sitecomb-staging/*"):
        staged.write_bytes(b"")

    assert sitecomb.get(site.url(), "--cut-dirs", 0).code == 0

    assert (kept(sitecomb), restored(sitecomb, first)["a.txt"]) == ([b"first a"], b"first a")


@pytest.mark.parametrize("state_kind", ["postgresql"])
def test_workers_keep_versions_and_finish_the_moves_of_a_dead_one(new_site, sitecomb):
    sites = [new_site(f"127.0.0.{10 + number}") for number in range(4)]

    def publish(night):
        for site, number in itertools.product(sites, range(5)):
            site.file(f"/f{number}.txt", f"{site.folder} {number} {night}", delay=0.05)
        return [site.page("/", *(f"/f{n}.txt" for n in range(5))).url() for site in sites]

    sitecomb.get(*publish(1))
    first, before = now(), sitecomb.saved()
    line = "get", "--rate", 0, *publish(2)
    assert sitecomb(*line, program=killed_at_step(4)).code == 9
    cluster.shorten_leases(sitecomb.state)

    for worker in [sitecomb.start(*line) for _ in range(2)]:
        cluster.ended(worker)

    assert kept(sitecomb) == sorted(body for path, body in before.items() if "txt" in path)
    assert restored(sitecomb, first) == before
    assert restored(sitecomb, now()) == sitecomb.saved() != before


@pytest.mark.parametrize(("count", "size"), [(1, 3_000_000), (30, 100_000)])
def test_versions_give_way_on_a_full_disk(count, size, site, sitecomb):
    def night(number):
        bodies = {f"f{n}.bin": noise(size, 100 * number + n) for n in range(count)}
        for name, body in bodies.items():
            site.file(f"/{name}", body)
        run = sitecomb.get(*(site.url(f"/{name}") for name in bodies))
        assert (run.code, sitecomb.saved(site.folder) == bodies) == (0, True), run.err
        return run.err

    with small_disk(sitecomb.downloads, "11m"):
        errors = [night(number) for number in range(5)]

        assert ["as the disk is full" in each for each in errors] == [False] * 3 + [True] * 2
        assert len(restored(sitecomb, "previous")) == count
        with pytest.raises(OSError, match="No space"):
            (sitecomb.downloads / "filler").write_bytes(bytes(20_000_000))
        assert "as the disk is full" in sitecomb.get(site.url("/f0.bin")).err


@pytest.mark.parametrize("limit", ["90d", "0"])
def test_an_older_download_gives_up_its_name_and_is_never_lost(limit, site, sitecomb, root):
    whole = int(time.time() - 20 * DAY)
    dates = {"a.txt": whole, "b.txt": whole + 0.25, "c.txt": int(time.time() - 60)}
    for name, date in dates.items():
        put(sitecomb.downloads / name, f"was here: {name}", 0)
        os.utime(sitecomb.downloads / name, (date, date))
    before = now()

    for _ in range(2):
        run = sitecomb.get(site.url(), "--cut-dirs", 0, "--keep-versions", limit)

    files = sitecomb.saved()
    assert [files[name] for name in dates] == [b"first a", b"was here: b.txt", b"was here: c.txt"]
    assert "another program: 1 kept" in run.err
    assert restored(sitecomb, before) == {"a.txt": b"was here: a.txt"}


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_file_becomes_a_folder_and_back(site, sitecomb, root):
    def night(**files):
        shutil.rmtree(root / "data", ignore_errors=True)
        (root / "data").unlink(missing_ok=True)
        for path, text in files.items():
            put(root / path.replace("_", "/"), text, len(text) * DAY)
        assert sitecomb.get(site.url(), "--delete", "--cut-dirs", 0).code == 0
        assert_manifest_is_true(sitecomb)
        assert {path.name for path in sitecomb.downloads.glob("data*")} == {"data"}
        return now(), sitecomb.saved()

    nights = [night(data="a file"), night(data_x="x", data_deep_y="y"), night(data="again")]

    assert {"data/x", "data/deep/y"} <= set(nights[1][1])
    assert [restored(sitecomb, at) for at, _ in nights] == [files for _, files in nights]


def test_a_file_that_redirects_to_its_folder_gives_up_its_name(site, sitecomb):
    site.page("/", "/data", "/a", "/b").file("/data").file("/a").file("/b")
    sitecomb.get(site.url(), "--delete")
    site.redirect("/data", "/data/", 301).page("/data/", "x").file("/data/x")

    assert sitecomb.get(site.url(), "--delete").code == 0

    assert set(sitecomb.saved(site.folder)) == {"index.html", "a", "b", "data/index.html", "data/x"}
    assert kept(sitecomb) == [b"content of /data"]


def test_the_next_run_removes_the_folders_that_a_kill_left_empty(site, sitecomb, root):
    put(root / "old/deep/x.txt", "x", DAY)
    sitecomb.get(site.url(), "--cut-dirs", 0)
    shutil.rmtree(root / "old")
    sitecomb.get(site.url(), "--cut-dirs", 0, "--delete", program=killed_at_step(2))
    assert os.listdir(sitecomb.downloads / "old") == []

    sitecomb.get(site.url(), "--cut-dirs", 0)

    assert not (sitecomb.downloads / "old").exists()
