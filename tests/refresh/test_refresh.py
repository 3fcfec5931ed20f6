import shutil

import pytest

from tests.support.command import files_in
from tests.support.transfers import (
    assert_manifest_is_true,
    bytes_held,
    cut,
    noise,
)
from tests.support.waiting import wait_until

DATE = "Sun, 06 Nov 1994 08:49:37 GMT"


@pytest.fixture
def mirror(site, sitecomb):
    """The folder of a finished crawl. The site's log starts afresh."""
    site.page("/", "a.txt", "sub/").page("/sub/", "b.pdf", "leaf.html").page("/sub/leaf.html")
    site.file("/a.txt", "a1").file("/sub/b.pdf", "b1")
    assert sitecomb.get(site.url()).code == 0
    site.log.clear()
    return sitecomb.downloads / site.folder


def fetched(site):
    return sorted(request.path for request in site.log if request.status == 200)


def test_a_refresh_fetches_only_what_changed_or_was_deleted(site, sitecomb, mirror):
    untouched = (mirror / "index.html").stat()
    (mirror / "a.txt").unlink()
    site.file("/sub/b.pdf", "b2")

    run = sitecomb.get(site.url())

    assert run.code == 0
    assert "1 changed, 0 gone, 4 unchanged" in run.err
    assert fetched(site) == ["/a.txt", "/sub/b.pdf"]
    assert [(mirror / name).read_text() for name in ("a.txt", "sub/b.pdf")] == ["a1", "b2"]
    assert (mirror / "index.html").stat().st_ctime_ns == untouched.st_ctime_ns
    assert_manifest_is_true(sitecomb)


def test_a_date_alone_makes_a_request_conditional(site, sitecomb):
    def answer(handler):
        if handler.headers["If-Modified-Since"] == DATE:
            return handler.begin(304, {})
        return handler.reply("a", type="text/plain", headers={"Last-Modified": DATE})

    site.route("/a.txt", answer)
    for _ in range(2):
        assert sitecomb.get(site.url("/a.txt")).code == 0

    assert [request.status for request in site.requests_for("/a.txt")] == [200, 304]
    assert sitecomb.saved(site.folder) == {"a.txt": b"a"}


def test_what_failed_is_tried_again(site, sitecomb):
    site.page("/", "a.txt", "b.txt").status("/a.txt", 500)
    assert sitecomb.get(site.url(), "--retries", 0).code == 3
    site.file("/a.txt").file("/b.txt")

    assert sitecomb.get(site.url()).code == 0

    assert set(sitecomb.saved(site.folder)) == {"index.html", "a.txt", "b.txt"}


def test_a_refresh_that_goes_wrong_keeps_the_good_copies(site, sitecomb):
    statuses = [202, 204, 403, 404, 500]
    names = [*(f"{status}.txt" for status in statuses), "cut.txt", "login.txt"]
    site.listing("/", *names).page("/login")
    for name in names:
        site.file(f"/{name}")
    sitecomb.get(site.url())
    before = sitecomb.saved()
    for status in statuses:
        site.status(f"/{status}.txt", status)
    site.route("/cut.txt", cut(noise(5000), 100)).redirect("/login.txt", "/login")

    assert sitecomb.get(site.url(), "--retries", 0).code == 3

    assert len(before) == len(names)
    assert sitecomb.saved().items() >= before.items()
    assert_manifest_is_true(sitecomb)


def test_a_refresh_that_is_killed_keeps_the_good_copy(site, sitecomb, mirror):
    new = noise(100_000)
    site.route("/a.txt", cut(new, 40_000, stall=True))
    process = sitecomb.start("get", "--rate", 0, site.url())
    wait_until(lambda: bytes_held(sitecomb))
    process.kill()
    process.wait()
    assert (mirror / "a.txt").read_text() == "a1"
    site.file("/a.txt", new)

    assert sitecomb.get(site.url()).code == 0

    assert (mirror / "a.txt").read_bytes() == new
    assert_manifest_is_true(sitecomb)


def test_a_deleted_file_that_cannot_be_restored_leaves_the_manifest(site, sitecomb, mirror):
    (mirror / "a.txt").unlink()
    site.status("/a.txt", 404)

    assert sitecomb.get(site.url()).code == 0

    assert_manifest_is_true(sitecomb)


def test_new_options_start_a_pass_that_keeps_the_files(site, sitecomb):
    site.page("/", "a.txt", "sub/").page("/sub/", "b.pdf").file("/a.txt").file("/sub/b.pdf")
    sitecomb.get(site.url(), "--type", "pdf")
    assert set(sitecomb.saved(site.folder)) == {"sub/b.pdf"}

    run = sitecomb.get(site.url(), "--depth", 1)

    assert "new pass" in run.err
    assert set(sitecomb.saved(site.folder)) == {
        "index.html",
        "a.txt",
        "sub/index.html",
        "sub/b.pdf",
    }
    assert_manifest_is_true(sitecomb)


def test_a_page_saved_from_a_list_gives_its_links_to_a_later_crawl(site, sitecomb):
    site.page("/", "a.txt").file("/a.txt")
    sitecomb.get("--urls", "-", input=site.url().encode())

    assert sitecomb.get(site.url()).code == 0

    assert set(sitecomb.saved(site.folder)) == {"index.html", "a.txt"}


def test_each_layout_keeps_its_own_files_up_to_date(site, sitecomb, mirror):
    site.file("/a.txt", "a2")
    assert sitecomb.get(site.url(), "--layout", "type").code == 0
    assert (mirror / "a.txt").read_text() == "a1"
    assert sitecomb.saved("txt") == {"a.txt": b"a2"}

    assert sitecomb.get(site.url()).code == 0

    assert (mirror / "a.txt").read_text() == "a2"
    lines = (sitecomb.downloads / "manifest.jsonl").read_text().splitlines()
    assert len(lines) == len(sitecomb.saved()) == 10


@pytest.mark.parametrize("state", [(), ("--state", "elsewhere")], ids=["inside", "elsewhere"])
def test_a_crawl_goes_on_in_a_moved_folder(site, sitecomb, state):
    site.page("/", "a.txt").file("/a.txt")
    sitecomb.get(site.url(), "-o", "old", "--max-pages", 1, *state)
    (sitecomb.folder / "old").rename(sitecomb.downloads)

    assert sitecomb.get(site.url(), *state).code == 0

    assert site.requested == ["/", "/a.txt"]
    assert len(sitecomb.saved()) == 2
    assert_manifest_is_true(sitecomb)
    assert (sitecomb.downloads / ".sitecomb/state.db").exists() == (not state)


def test_a_state_kept_elsewhere_notices_that_the_output_was_deleted(site, sitecomb):
    site.page("/", "a.txt").file("/a.txt")
    sitecomb.get(site.url(), "--state", "elsewhere", "--max-pages", 1)
    shutil.rmtree(sitecomb.downloads)

    assert sitecomb.get(site.url(), "--state", "elsewhere").code == 0

    assert set(sitecomb.saved(site.folder)) == {"index.html", "a.txt"}


def test_a_state_does_not_vouch_for_files_in_another_output(site, sitecomb):
    url = site.file("/a.txt", "a1").url("/a.txt")
    sitecomb.get(url, "--state", "elsewhere")
    site.file("/a.txt", "a2")
    sitecomb.get(url, "--state", "elsewhere", "-o", "second")
    assert files_in(sitecomb.folder / "second" / site.folder) == {"a.txt": b"a2"}

    assert sitecomb.get(url, "--state", "elsewhere").code == 0

    assert sitecomb.saved(site.folder) == {"a.txt": b"a2"}
