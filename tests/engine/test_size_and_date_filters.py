import time

import pytest

from tests.support.file_servers import DAY, Folder, put

FILES = {"old.txt": (5_000, 30 * DAY), "new.txt": (5_000, 2 * DAY), "small.txt": (10, 2 * DAY)}
A_WEEK_AGO = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 7 * DAY))
CASES = [
    (["--newer-than", "7d"], {"new.txt", "small.txt"}),
    (["--newer-than", A_WEEK_AGO], {"new.txt", "small.txt"}),
    (["--older-than", f"{A_WEEK_AGO} 10:00+02:00"], {"old.txt"}),
    (["--min-bytes", "1kB"], {"old.txt", "new.txt"}),
    (["--min-bytes", "5000", "--newer-than", "7d", "--older-than", "1d"], {"new.txt"}),
]


@pytest.fixture
def root(site, tmp_path):
    for name, (size, age) in FILES.items():
        put(tmp_path / "root/pub" / name, "word ".ljust(size), age)
    Folder(site, tmp_path / "root")
    return tmp_path / "root"


def names(urls):
    return {url.rpartition("/")[2] for url in urls}


@pytest.mark.parametrize(("options", "kept"), CASES)
def test_a_listing_decides_without_a_request(options, kept, site, root, sitecomb):
    assert names(sitecomb.list(site.url(), *options).lines) == kept
    assert site.requested == ["/", "/pub/"]

    assert sitecomb.get(site.url(), *options).code == 0
    assert names(sitecomb.saved()) == names(site.requested) - {""} == kept


@pytest.mark.parametrize(("options", "kept"), CASES)
def test_without_a_listing_the_headers_decide(options, kept, site, root, sitecomb):
    site.page("/", *(f"/pub/{name}" for name in FILES))
    options = [*options, "--type", "txt"]

    assert names(sitecomb.list(site.url(), *options).lines) == kept
    assert sitecomb.get(site.url(), *options).code == 0
    assert names(sitecomb.saved()) == kept


@pytest.mark.parametrize(("options", "kept"), CASES)
def test_files_on_disk_are_judged_by_their_own_size_and_date(options, kept, root, sitecomb):
    run = sitecomb("grep", "word", root, "--format", "jsonl", *options)

    assert names(row["url"] for row in run.rows) == kept


def test_a_date_that_an_unknown_time_zone_leaves_in_doubt_is_asked_for(site, root, sitecomb):
    put(root / "pub/before.txt", "x", 7 * DAY + 3_600)
    put(root / "pub/after.txt", "x", 7 * DAY - 3_600)

    run = sitecomb.list(site.url(), "--newer-than", "7d")

    assert names(run.lines) == {"new.txt", "small.txt", "after.txt"}
    assert names(r.path for r in site.log if r.method == "HEAD") == {"before.txt", "after.txt"}


def test_an_old_page_is_walked_and_an_undated_file_is_kept(site, sitecomb):
    old = {"Last-Modified": "Mon, 04 May 2020 10:00:00 GMT"}
    site.page("/", "/a.zip", "/b.zip", headers=old).file("/a.zip")
    site.file("/b.zip", bytes(30_000_000), headers=old)

    for _ in range(2):
        run = sitecomb.get(site.url(), "--newer-than", "2021-01-01")

        assert (run.code, names(sitecomb.saved())) == (0, {"a.zip"})
        assert "2 excluded by --newer-than" in run.err
        assert " MB" not in run.err
    assert "--newer-than 2021-01-01" in sitecomb("why", "downloads", site.url("/b.zip")).out


def test_an_age_lets_a_pass_resume(site, root, sitecomb):
    sitecomb.get(site.url(), "--newer-than", "7d", "--max-pages", 3)

    assert "resuming" in sitecomb.get(site.url(), "--newer-than", "7d").err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--newer-than", "7"], "not a date or an age"),
        (["--newer-than", "2026-02-30"], "not a date or an age"),
        (["--older-than", "03/04/2026"], "not a date or an age"),
        (["--newer-than", "1d", "--older-than", "7d"], "nothing could match"),
        (["--min-bytes", "2MB", "--max-bytes", "1MB"], "nothing could match"),
    ],
)
def test_a_filter_that_makes_no_sense_is_refused(options, cause, sitecomb):
    run = sitecomb.list("127.0.0.1:9", *options)

    assert run.code == 2
    assert cause in run.err
