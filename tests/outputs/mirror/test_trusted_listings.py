"""A refresh of `get` asks only about what a listing shows to have changed, and hides nothing."""

import json
import os
import re
import time

import pytest

from sitecomb.common.model import Facts, Head
from sitecomb.outputs.mirror.sync.entries import ListedEntry, is_made_on_request
from tests.support import file_servers, released
from tests.support.command import files_in
from tests.support.file_servers import DAY, Bucket, Folder, change_three, put, tree


@pytest.fixture
def root(tmp_path):
    return tree(tmp_path / "root", 3, 10)


@pytest.fixture
def server(site, root):
    return Folder(site, root)


@pytest.fixture
def night(sitecomb, root):
    """Run `get`, check that the mirror has all of the server's files, and count the requests."""

    def run(url, *options, **details):
        done = sitecomb.get(url, *options, **details)
        assert done.code == 0, done.err
        (mirror,) = sitecomb.downloads.glob("127*")
        assert files_in(root).items() <= files_in(mirror).items()
        run.err = done.err
        return int(re.search(r"([\d,]+) requests?", done.err)[1].replace(",", ""))

    return run


def edit(path, age=DAY):
    put(path, path.read_bytes().replace(b".", b"!"), age)


def files_asked(site):
    asked = [path for path in site.requested if path.endswith(".dat")]
    site.log.clear()
    return asked


@pytest.mark.parametrize("kind", ["nginx", "apache", "bucket"])
def test_three_changes_among_2000_files_cost_at_most_90_requests(
    kind, root, night, sitecomb, new_nginx, site, stack, tmp_path
):
    tree(root, 40, 50)
    if kind == "nginx":
        url = new_nginx(root, server="autoindex on;").url()
    elif kind == "apache":
        url = stack.enter_context(file_servers.serve("apache-table", root, tmp_path)) + "/"
    else:
        url = site.url()
        Bucket(site, root)
    assert night(url) > 2_000
    change_three(root)

    assert night(url) <= 90


@pytest.mark.parametrize("kind", ["apache-pre", "lighttpd", "caddy", "caddy-json"])
@pytest.mark.parametrize("zone", ["<+0545>-5:45", "<-11>11"])
def test_a_change_is_found_in_any_time_zone(kind, zone, root, night, stack, tmp_path):
    url = stack.enter_context(file_servers.serve(kind, root, tmp_path, TZ=zone)) + "/"
    night(url)
    path = root / "d2/f3.dat"
    # By a whole hour, which could pass for another zone.
    edit(path, time.time() - path.stat().st_mtime - 3_600)

    assert night(url) <= 10


@pytest.mark.parametrize("kind", ["apache", "python"])
def test_a_listing_without_dates_vouches_for_nothing(kind, root, night, stack, tmp_path):
    url = stack.enter_context(file_servers.serve(kind, root, tmp_path)) + "/"
    night(url)
    change_three(root)

    assert night(url) == 35


def test_a_second_change_in_the_same_minute_is_found(site, server, root, night):
    # The nearest minute, which has at least 30 s to run.
    path, minute = root / "d0/f0.dat", (time.time() + 30) // 60 * 60
    path.write_text("first")
    os.utime(path, (minute, minute))
    server.freeze()
    night(site.url())
    path.write_text("later")
    os.utime(path, (minute + 59, minute + 59))

    assert server.listing(path.parent) == server.frozen[path.parent]
    assert night(site.url()) <= 9
    assert "does not show it" not in night.err


@pytest.mark.parametrize(
    "mark",
    [{"Last-Modified": "Mon, 04 May 2020 10:00:00 GMT"}, {"ETag": '"1"'}, {"X-Cache": "HIT"}],
)
def test_a_stored_or_cached_listing_vouches_for_nothing(mark, site, server, root, night):
    server.freeze()
    server.listing_headers = mark
    night(site.url())
    edit(root / "d1/f5.dat")

    assert night(site.url()) == 35


@pytest.mark.parametrize(
    ("name", "value", "is_fresh"),
    [
        ("age", "900", False),
        ("age", "0", True),
        ("x-cache", "Hit from cloudfront", False),
        ("x-cache", "MISS, HIT", False),
        ("x-cache", "MISS, MISS", True),
        ("x-cache-hits", "0, 3", False),
        ("x-cache-hits", "0, 0", True),
        ("cf-cache-status", "UPDATING", False),
        ("cf-cache-status", "DYNAMIC", True),
        ("cache-status", "Edge; hit; ttl=30", False),
        ("cache-status", "Edge; fwd=uri-miss; stored", True),
        ("x-proxy-cache", "something new", False),
        ("x-served", "TCP_MEM_HIT", False),
        ("server-timing", "cdn-cache; desc=HIT", False),
        ("cache-control", "no-cache", True),
        ("x-powered-by", "Whitelabel", True),
    ],
)
def test_the_marks_of_a_cache(name, value, is_fresh):
    assert is_made_on_request(Head(200, {name: value})) == is_fresh


def test_the_summary_counts_the_files_that_were_not_asked_about(site, server, night, tmp_path):
    night(site.url())
    assert "--recheck" not in night.err
    files_asked(site)

    night(site.url(), "--summary", tmp_path / "run.json")

    spared = 30 - len(files_asked(site))
    assert f" {spared} taken on a listing's word, with no request (see --recheck)" in night.err
    assert json.loads((tmp_path / "run.json").read_text())["as_listed"] == spared > 0
    night(site.url(), "--recheck")
    assert "listing's word" not in night.err


def test_an_index_page_that_has_gone_stale_hides_nothing(root, server, sitecomb, new_nginx):
    (root / "d1/index.html").write_text(server.listing(root / "d1"))
    url = new_nginx(root, server="autoindex on;").url()
    sitecomb.get(url)
    edit(root / "d1/f5.dat")

    assert sitecomb.get(url).code == 0
    assert sitecomb.content(url + "d1/f5.dat") == (root / "d1/f5.dat").read_bytes()


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_listing_that_lies_is_noticed_and_distrusted_until_it_mends(site, server, root, night):
    night(site.url())
    server.freeze()
    # Whichever file of this folder is checked, it shows the lie.
    for path in (root / "d2").iterdir():
        edit(path, 99 * DAY)
    edit(root / "d0/f4.dat")

    assert night(site.url()) == 35
    assert "its listing does not show it" in night.err

    edit(root / "d1/f7.dat")
    assert night(site.url()) == 35

    server.frozen = {}
    night(site.url())
    assert night(site.url()) == 8


def test_a_listed_file_that_has_gone_is_not_vouched_for_again(site, server, root, sitecomb):
    sitecomb.get(site.url())
    server.freeze()
    for path in (root / "d2").iterdir():
        path.unlink()

    for _ in range(2):
        assert "10 not found" in sitecomb.get(site.url()).err


def test_a_listing_that_is_stale_from_the_start_is_never_trusted(site, server, root, night):
    server.freeze()
    edit(root / "d0/f4.dat")
    night(site.url())
    edit(root / "d2/f1.dat")

    assert night(site.url()) == 35


def test_every_file_has_its_turn_as_a_spot_check(site, root, night):
    Folder(site, root)
    for folder in ("d1", "d2"):
        for path in (root / folder).iterdir():
            path.unlink()
    night(site.url())
    site.log.clear()

    for _ in range(10):
        night(site.url())

    assert sorted(files_asked(site)) == [f"/d0/f{number}.dat" for number in range(10)]


def test_a_spot_check_is_chosen_among_the_files_that_are_wanted(site, server, sitecomb):
    for _ in range(2):
        site.log.clear()
        sitecomb.get(site.url("/d0/"), "--accept", "f[12]")

    assert len(files_asked(site)) == 1


def test_a_buckets_etag_shows_a_change_that_its_date_and_size_hide(site, root, night):
    Bucket(site, root)
    night(site.url())
    path = root / "d1/f1.dat"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b".", b"!"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert night(site.url()) == 4


def test_files_that_their_listing_shows_are_not_suspected_of_being_error_pages(
    site, server, root, night
):
    night(site.url())
    for name in ("d0/f1.dat", "d1/f2.dat", "d2/f3.dat"):
        put(root / name, "withdrawn", DAY)

    assert night(site.url()) <= 11


def test_a_local_copy_that_is_missing_is_fetched_again(site, server, night, sitecomb):
    night(site.url())
    (sitecomb.downloads / site.folder / "d1/f1.dat").unlink()

    # It may be the file that is due for a spot check in any case.
    assert night(site.url()) in (8, 9)


def test_recheck_asks_about_every_file_and_downloads_none(site, server, night):
    night(site.url())
    site.log.clear()

    assert night(site.url(), "--recheck") == 35
    assert {request.status for request in site.log if request.path.endswith(".dat")} == {304}
    assert night(site.url()) == 8


def test_why_says_that_there_was_no_request(site, server, night, sitecomb):
    night(site.url())
    site.log.clear()
    night(site.url())
    spared = min({"/d0/f1.dat", "/d0/f2.dat"} - set(files_asked(site)))

    assert "with no request" in sitecomb("why", "downloads", site.url(spared)).out


def test_a_folder_of_the_released_version_is_trusted_after_one_pass(site, server, night):
    night(site.url(), program=released.program())
    site.log.clear()

    assert night(site.url()) == 35
    assert {request.status for request in site.log if request.path.endswith(".dat")} == {304}
    assert night(site.url()) == 8


@pytest.mark.parametrize(
    ("listed", "seconds_after_noon", "zone"),
    [
        ("2001-01-01T12:00:00", 0, 0),
        ("2001-01-01T12:00:00", 59, 0),
        ("2001-01-01T12:00:00", 60, None),
        ("2001-01-01T12:00:00", -1, None),
        ("2001-01-01T17:30:00", 10, 19_800),
        ("2001-01-01T12:00:00", 14 * 3_600, -14 * 3_600),
        ("2001-01-01T12:00:00", -14 * 3_600, 14 * 3_600),
        ("2001-01-01T12:00:00", -15 * 3_600, None),
        ("2001-01-01T12:00:00Z", 30, 0),
        ("2001-01-01T13:00:00Z", 30, None),
    ],
)
def test_the_zone_in_which_an_entry_shows_a_time(listed, seconds_after_noon, zone):
    noon = 978_350_400

    assert ListedEntry(Facts(modified=listed)).zone(noon + seconds_after_noon) == zone
