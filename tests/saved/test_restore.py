"""`restore` writes what any kind of source held at a date."""

import gzip
import hashlib
import json
import os
import shutil
from datetime import UTC, datetime

import pytest

import sitecomb as library
from sitecomb.saved import dates
from sitecomb.saved.source import Source
from sitecomb.store import reader
from tests.support import released
from tests.support.command import files_in
from tests.support.file_servers import DAY, put
from tests.support.kills import kill_at_request
from tests.support.versions import kept, now, restore, restored, versions_in_why

NOON = datetime(2026, 1, 31, 12, tzinfo=UTC).timestamp()


def publish(site, **files):
    """Serve a front page that links to these files, and no others."""
    site.routes.clear()
    site.page("/", *(f"/d/{name}.txt" for name in files))
    for name, text in files.items():
        site.file(f"/d/{name}.txt", text)
    return site.url()


def fetched_body(snapshot, url, sha256):
    return Source.of_url(snapshot, url).body(url, sha256)


def texts(files):
    return {
        path.rpartition("/")[2][0]: body.decode() for path, body in files.items() if "/d/" in path
    }


def everything_in(folder):
    return {p: (p.stat().st_ctime_ns, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


@pytest.mark.parametrize(
    ("date", "last", "first_after"),
    [
        ("2026-01-31T12:00:00Z", 0.999999, 1),
        ("2026-01-31 13:00+01:00", 0.999999, 1),
        ("2026-01-31T12:00:00.250000Z", 0.25, 0.250001),
        ("2026-01-31T12:00:00.000000Z", 0, 0.000001),
    ],
)
def test_a_date_takes_in_all_that_its_precision_leaves_open(date, last, first_after):
    assert NOON + last <= dates.moment_of(date, []) < NOON + first_after


def test_a_version_is_named_as_precisely_as_it_needs():
    assert dates.naming(NOON + 0.25, NOON + 1) == "2026-01-31T12:00:00Z"
    assert dates.naming(NOON + 0.25, NOON + 0.75) == "2026-01-31T12:00:00.250000Z"


def test_an_archive_gives_its_files_in_each_of_its_forms(site, sitecomb):
    def night(**files):
        url = publish(site, **files)
        site.file(
            "/d/z.txt", gzip.compress(files["z"].encode()), headers={"Content-Encoding": "gzip"}
        )
        if "b" not in files:
            site.status("/d/e.txt", 500)
        sitecomb("archive", url, "--rate", 0, "--retries", 0, "--format", "warc,wacz", "-o", "kept")
        return now()

    one = {"a": "a1", "b": "b1", "e": "e1", "s": "same", "z": "z1"}
    first = night(**one)
    second = night(**(two := {"a": "a2!", "e": "e1", "n": "new", "s": "same", "z": "z2"}))
    shutil.copy(sitecomb.folder / "kept/archive.wacz", sitecomb.folder)
    (loose := sitecomb.folder / "loose.warc.gz").write_bytes(
        b"".join(path.read_bytes() for path in sorted(sitecomb.folder.glob("kept/*.warc.gz")))
    )

    assert texts(restored(sitecomb, "previous", source="kept")) == one
    assert texts(restored(sitecomb, second, source="kept")) == two
    for source in ("archive.wacz", loose):
        assert texts(restored(sitecomb, first, source=source)) == one
        # Only the state knows that nothing links to it any more.
        assert texts(restored(sitecomb, second, source=source)) == two | {"b": "b1"}
    for name, sizes in {"a": [2, 3], "s": [4], "z": [2, 2]}.items():
        assert [v["size"] for v in versions_in_why(sitecomb, f"/d/{name}.txt", "kept")] == sizes
    digest, url = hashlib.sha256(b"z1").hexdigest(), site.url("/d/z.txt")
    assert reader.read(sitecomb.folder / "kept", lambda s: fetched_body(s, url, digest)) == b"z1"

    loose.write_bytes(loose.read_bytes()[:-900])
    assert restore(sitecomb, second, source=loose)[0].code == 3


def test_what_a_killed_archive_has_not_sealed_is_not_passed_over(site, sitecomb):
    line = "archive", publish(site, a="one"), "--rate", 0, "--format", "warc"
    sitecomb(*line)
    first = now()
    publish(site, a="two", b="new")
    assert kill_at_request(sitecomb, line, [site], 4)

    run, _ = restore(sitecomb, now(), source="archive")

    assert (run.code, "is still being written" in run.err) == (3, True)
    assert texts(restored(sitecomb, first, source="archive")) == {"a": "one"}


def test_a_converted_mirror_comes_back_with_the_links_that_it_had(site, sitecomb):
    def night():
        assert sitecomb.get(site.url(), "--convert-links", "--delete").code == 0
        return now(), sitecomb.saved()

    site.page("/", "/news", "/a", "/b", "/old", "/soon").page("/a").page("/b").page("/old")
    site.html("/news", sent := '<a href="/old">Monday</a>')
    nights = [night()]
    del site.routes["/old"]
    site.page("/soon")
    nights.append(night())
    site.html("/news", '<a href="/a">Tuesday</a>')
    nights.append(night())

    front = f"{site.folder}/index.html"
    assert nights[0][1][front] != nights[1][1][front]
    assert (len(kept(sitecomb)), len(versions_in_why(sitecomb, "/"))) == (2, 1)
    assert [restored(sitecomb, at) for at, _ in nights] == [files for _, files in nights]
    old = versions_in_why(sitecomb, "/news")[0]
    assert (old["size"], old["sha256"]) == (len(sent), hashlib.sha256(sent.encode()).hexdigest())
    body = reader.read(
        sitecomb.downloads, lambda s: fetched_body(s, site.url("/news"), old["sha256"])
    )
    assert body == sent.encode()


def test_a_job_takes_from_its_archive_what_its_mirror_has_not_kept(site, sitecomb):
    job = f'seeds = ["{site.url()}"]\nrate = 0\n[get]\nkeep_versions = 0\n[archive]\n[text]\n'
    (sitecomb.folder / "job.toml").write_text(job + 'output = "crawl/text"\n')
    for text in ("one", "two"):
        publish(site, a=text, b="same")
        assert sitecomb("run", "job.toml").code == 0

    for source in ("crawl", "crawl/archive"):
        assert texts(restored(sitecomb, "previous", source=source)) == {"a": "one", "b": "same"}
    run, files = restore(sitecomb, "previous", source="crawl/files")
    assert (run.code, texts(files)) == (3, {"b": "same"})


def test_a_folder_of_text_names_what_has_changed_since(site, sitecomb):
    site.page("/", "/a", "/b").html("/b", "<p>Bees.")
    for text in ("Ants.", "Apes."):
        site.html("/a", f"<p>{text}")
        sitecomb("text", site.url(), "--rate", 0, "-o", "corpus")

    run, files = restore(sitecomb, "previous", source="corpus")

    assert (run.code, site.url("/a") in run.err) == (3, True)
    assert sorted(files) == [f"{site.folder}/b.md", f"{site.folder}/index.md"]
    assert restored(sitecomb, "0s", source="corpus") == files_in(sitecomb.folder / "corpus")


def test_a_plain_folder_goes_by_modification_times(sitecomb):
    put(sitecomb.folder / "plain/sub/old.txt", "old", 9 * DAY)
    put(sitecomb.folder / "plain/new.txt", "new", DAY)

    run, files = restore(sitecomb, "7d", source="plain")

    assert (run.code, "/new.txt" in run.err, files) == (3, True, {"sub/old.txt": b"old"})
    assert restored(sitecomb, "7d", "/sub", source="plain") == files


def test_urls_narrow_it_and_the_source_is_not_changed(site, sitecomb):
    paths = ["/doc", "/docs/", "/docs/caf%C3%A9.txt", "/docs/sub/b.txt", "/docs2/c.txt"]
    for path in paths:
        site.file(path, headers={"Last-Modified": "Sat, 31 Jan 2026 12:00:00 GMT"})
    sitecomb.get(*map(site.url, paths), "--cut-dirs", 0, "--depth", 0)
    before = everything_in(sitecomb.downloads)

    assert len(restored(sitecomb, "0s", site.url("/docs"))) == 3
    assert list(restored(sitecomb, "0s", f"{site.authority}/docs/café.txt")) == ["docs/café.txt"]
    assert restore(sitecomb, "0s", "/doc", "/typo")[0].code == 3
    done = library.restore(
        sitecomb.downloads, "/doc", at=datetime.now(UTC), output=sitecomb.folder / "new"
    )

    assert (done.files, done.is_complete) == (1, True)
    assert (sitecomb.folder / "new/doc").stat().st_mtime == NOON
    assert everything_in(sitecomb.downloads) == before


def test_an_edited_or_missing_file_is_named_and_not_written(site, sitecomb):
    sitecomb.get(publish(site, a="one", b="two", c="three"))
    (sitecomb.downloads / site.folder / "d/a.txt").write_text("own")
    (sitecomb.downloads / site.folder / "d/b.txt").unlink()

    run = sitecomb("restore", "downloads", "--at", "0s", "-o", "new", "--format", "json")

    reasons = [each["reason"].split()[0] for each in json.loads(run.out)["lost"]]
    assert (run.code, reasons) == (3, ["edited", "missing"])
    assert texts(files_in(sitecomb.folder / "new")) == {"c": "three"}


def test_bad_input_is_refused_and_nothing_is_written(site, sitecomb):
    library.get(publish(site, a="one"), output=sitecomb.downloads, rate=0)
    put(sitecomb.folder / "full/mine.txt", "mine", 0)
    (sitecomb.folder / "link").symlink_to("downloads")
    before = everything_in(sitecomb.folder)

    for source, at, output, problem in [
        ("downloads", "0s", "full", "is not empty"),
        ("downloads", "0s", "full/mine.txt", "Not a directory"),
        ("downloads", "0s", "link/new", "is inside"),
        ("downloads", "yesterday", "new", "not a date"),
        ("downloads", "1999-01-01", "new", "had no file on 1999-01-01"),
        ("downloads", "previous", "new", "two complete passes"),
        ("nowhere", "0s", "new", "No such file"),
        ("full/mine.txt", "0s", "new", "no WARC or WACZ"),
    ]:
        with pytest.raises(library.UsageError, match=problem):
            library.restore(sitecomb.folder / source, at=at, output=sitecomb.folder / output)

    assert "--at: 'x' is not a date" in restore(sitecomb, "x")[0].err
    assert everything_in(sitecomb.folder) == before


@pytest.mark.parametrize(
    ("commit", "is_copied"), [("d26025a", False), ("36670ac", False), ("36670ac", True)]
)
def test_todays_file_is_not_passed_off_as_one_that_a_release_replaced(
    commit, is_copied, site, sitecomb
):
    program, delete = released.program(commit), ["--delete"] * (commit != "d26025a")
    sitecomb.get(publish(site, a="a1", g="gone", s="same", t="too"), program=program)
    first = now()
    sitecomb.get(publish(site, a="a2", n="new", s="same", t="too"), *delete, program=program)
    second, mirror = now(), sitecomb.saved()
    if is_copied:
        shutil.copytree(sitecomb.downloads.rename(sitecomb.folder / "old"), sitecomb.downloads)
    state = (sitecomb.downloads / ".sitecomb/state.db").read_bytes()

    def check():
        run, files = restore(sitecomb, first)
        assert (run.code, texts(files).keys() - {"g"}) == (3, {"s", "t"})
        assert site.url("/d/a.txt") in run.err
        assert not delete or (site.url("/d/g.txt") in run.err and "n.txt" not in run.err)
        assert restored(sitecomb, second) == mirror

    check()
    assert (sitecomb.downloads / ".sitecomb/state.db").read_bytes() == state
    sitecomb.get(publish(site, a="a3", n="new", s="edited", t="too"), *delete)
    check()
    assert restored(sitecomb, "previous") == mirror


def test_a_download_that_a_release_left_its_name_gives_it_up_at_the_next_change(site, sitecomb):
    put(theirs := sitecomb.downloads / "a.txt", "wget's", 0)
    os.utime(theirs, (NOON - DAY, NOON - DAY))
    line = site.url("/a.txt"), "--cut-dirs", 0
    site.file(
        "/a.txt", "one", headers=(dated := {"Last-Modified": "Sat, 31 Jan 2026 12:00:00 GMT"})
    )
    sitecomb.get(*line, program=released.program("36670ac"))
    site.file("/a.txt", "two", headers=dated)

    sitecomb.get(*line)

    assert sitecomb.saved() == {"a.txt": b"two"}
    assert [each["size"] for each in versions_in_why(sitecomb, "/a.txt")] == [6, 3, 3]
