import signal

import pytest

from tests.support.site import etag
from tests.support.transfers import (
    BINARY,
    bytes_held,
    cut,
    in_turn,
    noise,
    staging,
    whole,
)
from tests.support.waiting import wait_until

BODY, CHANGED = noise(100_000), noise(100_000, seed=1)
LARGE = noise(5_000_000)
DATE = "Sun, 06 Nov 1994 08:49:37 GMT"


def part(first, last=99_999, total=100_000, body=BODY, sent=None, type=BINARY):
    headers = {"ETag": etag(body), "Content-Range": f"bytes {first}-{last}/{total}"}
    return lambda handler: handler.reply(sent or body[first : last + 1], 206, type, headers)


def everything_under_a_range(handler):
    span = "bytes 40000-99999/100000"
    handler.begin(206, {"ETag": etag(BODY), "Content-Range": span, "Connection": "close"})
    handler.wfile.write(BODY)


def ranges(site, path="/a.bin"):
    return [request.headers["Range"] for request in site.requests_for(path)]


def test_a_cut_download_goes_on_from_where_it_stopped(site, sitecomb):
    site.route("/a.bin", in_turn(cut(BODY, 40_000), whole(BODY)))

    assert sitecomb.get(site.url("/a.bin")).code == 0

    assert sitecomb.saved(site.folder) == {"a.bin": BODY}
    assert ranges(site) == [None, "bytes=40000-"]
    assert site.log[-1].headers["If-Range"] == etag(BODY)
    assert site.log[-1].headers["Accept-Encoding"] == "identity"
    assert list(staging(sitecomb).iterdir()) == []


ANSWERS = {
    "everything": (lambda handler: handler.reply(BODY, type=BINARY), BODY),
    "416": (lambda handler: handler.reply("", 416), BODY),
    "an early start": (part(30_000), BODY),
    "a start at zero": (part(0), BODY),
    "a late start": (part(50_000), BODY),
    "a short part": (part(40_000, 69_999), BODY),
    "a short part of no total": (part(40_000, 69_999, "*"), BODY),
    "no range": (lambda handler: handler.reply(BODY[40_000:], 206), BODY),
    "a longer body than its range": (part(40_000, sent=BODY), BODY),
    "the same with no length": (everything_under_a_range, BODY),
    "a changed file": (whole(CHANGED), CHANGED),
    "part of a changed file": (part(40_000, body=CHANGED), CHANGED),
}


def test_any_answer_to_a_resume_ends_in_the_right_bytes(new_site, sitecomb):
    urls = {}
    for name, (answer, final) in ANSWERS.items():
        site = new_site(f"127.0.0.{len(urls) + 1}")
        site.route("/a.bin", in_turn(cut(BODY, 40_000), answer, whole(final)))
        urls[name] = site.url("/a.bin")

    run = sitecomb.get(*urls.values())

    assert run.code == 0, run.err
    assert [name for name, url in urls.items() if sitecomb.content(url) != ANSWERS[name][1]] == []


def test_a_part_is_not_taken_for_the_rest_when_no_total_is_known(site, sitecomb):
    def chunked_and_cut(handler):
        handler.begin(200, {"ETag": etag(BODY), "Transfer-Encoding": "chunked"})
        handler.wfile.write(b"9c40\r\n" + BODY[:40_000] + b"\r\n")
        handler.hang_up()

    site.route("/a.bin", in_turn(chunked_and_cut, part(40_000, 69_999, "*"), whole(BODY)))

    assert sitecomb.get(site.url("/a.bin")).code == 0
    assert sitecomb.saved(site.folder) == {"a.bin": BODY}


@pytest.mark.parametrize(
    ("headers", "validator"),
    [
        ({"ETag": None, "Last-Modified": DATE}, DATE),
        ({"ETag": 'W/"1"', "Last-Modified": DATE}, None),
    ],
)
def test_only_a_strong_validator_allows_a_resume(site, sitecomb, headers, validator):
    site.route("/a.bin", in_turn(cut(BODY, 40_000, headers), whole(BODY)))

    assert sitecomb.get(site.url("/a.bin")).code == 0

    assert site.log[-1].headers["If-Range"] == validator
    assert ranges(site)[-1] == (validator and "bytes=40000-")
    assert sitecomb.saved(site.folder) == {"a.bin": BODY}


def test_a_download_that_keeps_gaining_does_not_run_out_of_retries(site, sitecomb):
    parts = [part(first, first + 19_999) for first in range(20_000, 100_000, 20_000)]
    site.route("/a.bin", in_turn(cut(BODY, 20_000), *parts))

    assert sitecomb.get(site.url("/a.bin"), "--retries", 1).code == 0
    assert sitecomb.saved(site.folder) == {"a.bin": BODY}


def test_a_resumed_file_keeps_the_name_type_and_time_that_the_first_answer_gave(site, sitecomb):
    described = {
        "Content-Type": "application/pdf",
        "Content-Disposition": "attachment; filename=report.pdf",
        "Last-Modified": DATE,
        "Set-Cookie": "token=hunter2",
    }
    site.route("/get?id=1", cut(BODY, 40_000, described))
    assert sitecomb.get(site.url("/get?id=1"), "--retries", 0).code == 4
    assert not any(b"hunter2" in path.read_bytes() for path in staging(sitecomb).iterdir())
    site.route("/get?id=1", part(40_000, type=None))

    assert sitecomb.get(site.url("/get?id=1")).code == 0

    assert sitecomb.saved(site.folder) == {"report.pdf": BODY}
    assert sitecomb.manifest()[site.url("/get?id=1")]["type"] == "application/pdf"
    assert (sitecomb.downloads / site.folder / "report.pdf").stat().st_mtime == 784111777


@pytest.mark.parametrize("first", [40_000, 0])
def test_a_file_known_only_by_its_first_bytes_still_passes_the_type_filter(site, sitecomb, first):
    body = b"%PDF-1.7\n" + BODY[9:]
    site.route("/report", in_turn(cut(body, 40_000), part(first, body=body)))

    assert sitecomb.get(site.url("/report"), "--type", "pdf").code == 0

    assert ranges(site, "/report") == [None, "bytes=40000-"]
    assert sitecomb.saved(site.folder) == {"report": body}


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
def test_a_download_goes_on_after_a_signal(site, sitecomb, stop, code):
    site.route("/a.bin", in_turn(cut(BODY, 40_000, stall=True), whole(BODY)))
    process = sitecomb.start("get", "--rate", 0, site.url("/a.bin"))
    wait_until(lambda: bytes_held(sitecomb) == 40_000)
    process.send_signal(stop)
    assert process.wait(30) == code
    assert sitecomb.saved() == {}

    assert sitecomb.get(site.url("/a.bin")).code == 0

    assert ranges(site) == [None, "bytes=40000-"]
    assert sitecomb.saved(site.folder) == {"a.bin": BODY}


def test_a_download_goes_on_after_max_time(site, sitecomb):
    url = site.route("/a.bin", cut(BODY, 40_000, stall=True)).url("/a.bin")
    # The first is enough, unless the machine is so busy that the download has not begun by then.
    for time in ("1s", "5s", "25s"):
        assert (sitecomb.get(url, "--max-time", time).code, sitecomb.saved()) == (0, {})
        if bytes_held(sitecomb) == 40_000:
            break
    site.route("/a.bin", whole(BODY)).log.clear()

    assert sitecomb.get(url).code == 0

    assert ranges(site) == ["bytes=40000-"]
    assert sitecomb.saved(site.folder) == {"a.bin": BODY}


def test_max_total_takes_a_large_file_in_instalments(site, sitecomb):
    site.file("/a.bin", LARGE)

    for held in (2_000_000, 4_000_000):
        assert sitecomb.get(site.url("/a.bin"), "--max-total", "2MB").code == 0
        assert held <= bytes_held(sitecomb) < held + 500_000
        assert sitecomb.saved() == {}
    assert sitecomb.get(site.url("/a.bin"), "--max-total", "2MB").code == 0

    assert sitecomb.saved(site.folder) == {"a.bin": LARGE}


@pytest.mark.parametrize("status", [200, 416])
def test_max_total_still_gets_a_file_from_a_server_that_cannot_resume(site, sitecomb, status):
    def answer(handler):
        if handler.headers["Range"] and status == 416:
            return handler.reply("", 416)
        return handler.reply(LARGE, 200, BINARY, {"ETag": '"1"'})

    site.route("/a.bin", answer)

    for _ in range(2):
        assert sitecomb.get(site.url("/a.bin"), "--max-total", "2MB").code == 0

    assert sitecomb.saved(site.folder) == {"a.bin": LARGE}
