import gzip
import sys

import pytest

from tests.support.archives import (
    archive,
    assert_index_is_true,
    assert_readers_accept,
    by_path,
    files,
    records,
)
from tests.support.command import COMMAND
from tests.support.prose import FRENCH
from tests.support.transfers import cut, in_turn, noise, whole


def chunked(body, headers, *, ends=True):
    def answer(handler):
        handler.begin(200, {"Transfer-Encoding": "chunked", **headers})
        for start in range(0, len(body), 50_000):
            piece = body[start : start + 50_000]
            handler.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        handler.wfile.write(b"0\r\n\r\n") if ends else handler.hang_up()

    return answer


def test_stored_headers_agree_with_a_gzipped_and_chunked_body(site, sitecomb):
    sent = gzip.compress(b'<title>Packed</title><a href="big.bin">x</a><a href="empty.txt">y</a>')
    site.route("/", chunked(sent, {"Content-Type": "text/html", "Content-Encoding": "gzip"}))
    site.route("/big.bin", chunked(noise(3_000_000), {})).file("/empty.txt", "")

    assert archive(sitecomb, site.url()).code == 0

    responses = by_path(sitecomb, "response")
    page = responses["/"]
    assert page.payload == sent
    assert page.http["Content-Encoding"] == "gzip"
    assert page.http["Content-Length"] == str(len(sent))
    assert page.http["Transfer-Encoding"] is None
    assert page.http["X-Crawler-Transfer-Encoding"] == "chunked"
    assert page.fields["WARC-IP-Address"] == "127.0.0.1"
    assert responses["/big.bin"].payload == noise(3_000_000)
    assert responses["/empty.txt"].payload == b""
    assert_readers_accept(sitecomb)
    assert_index_is_true(sitecomb)


def test_a_request_record_is_what_the_server_received(site, sitecomb):
    archive(sitecomb, site.page("/a%2fb?q=1").url("/a%2fb?q=1"))

    requests, responses = by_path(sitecomb, "request"), by_path(sitecomb, "response")
    assert len(site.log) == len(requests) == 2
    for received in site.log:
        request, response = requests[received.path], responses[received.path]
        assert request.http.statusline == f"{received.path} HTTP/1.1"
        assert request.http.headers == received.headers.items()
        assert request.fields["WARC-Concurrent-To"] == response.fields["WARC-Record-ID"]
        assert request.fields["WARC-Date"] == response.fields["WARC-Date"]


def test_http_2_is_written_so_that_every_reader_takes_it(new_http2, sitecomb, tmp_path):
    (tmp_path / "index.html").write_text("<p>Hello")
    server = new_http2(tmp_path, "gzip on; gzip_min_length 1;")

    assert archive(sitecomb, server.url(), "--insecure").code == 0

    page = by_path(sitecomb, "response")["/"]
    assert (page.http.protocol, page.http.statusline) == ("HTTP/1.1", "200 OK")
    assert (page.fields["WARC-Protocol"], gzip.decompress(page.payload)) == ("h2", b"<p>Hello")
    assert_readers_accept(sitecomb)


def test_a_wet_record_is_as_common_crawl_writes_it(site, sitecomb):
    site.listing("/", "a.html", "b.txt").file("/b.txt")
    site.html("/a.html", f'<html lang="en"><title>Accueil</title><p>{FRENCH}<script>x()</script>')

    archive(sitecomb, site.url())

    [text], response = records(sitecomb, "conversion"), by_path(sitecomb, "response")["/a.html"]
    assert text.payload.decode() == f"Accueil\n{FRENCH}\n"
    assert list(text.fields.items()) == [
        ("WARC-Type", "conversion"),
        ("WARC-Target-URI", site.url("/a.html")),
        ("WARC-Date", response.fields["WARC-Date"]),
        ("WARC-Record-ID", text.fields["WARC-Record-ID"]),
        ("WARC-Refers-To", response.fields["WARC-Record-ID"]),
        ("WARC-Block-Digest", text.fields["WARC-Block-Digest"]),
        ("WARC-Identified-Content-Language", "fra"),
        ("Content-Type", "text/plain"),
        ("Content-Length", str(len(text.payload))),
    ]
    assert "/" in by_path(sitecomb, "response")


def test_a_folder_and_its_equal_index_both_replay_and_are_one_text(site, sitecomb):
    for path in ("/", "/index.html"):
        site.html(path, '<a href="index.html">Home</a>').robots("")

    for _ in range(2):
        archive(sitecomb, site.url())

    assert {"/", "/index.html"} < by_path(sitecomb, "response").keys()
    assert len(records(sitecomb, "conversion")) == 1


@pytest.mark.parametrize(
    ("formats", "endings"),
    [
        ("warc", ["cdxj", "log", "warc.gz"]),
        ("wet", ["log", "warc.wet.gz"]),
        ("wacz", ["cdxj", "log", "wacz", "warc.gz"]),
    ],
)
def test_only_the_formats_asked_for_are_written(site, sitecomb, formats, endings):
    assert archive(sitecomb, site.page("/").url(), "--format", formats).code == 0

    assert sorted(path.name.partition(".")[2] for path in files(sitecomb, "[!.]*")) == endings


def test_an_unknown_format_is_refused_before_any_request(site, sitecomb):
    run = archive(sitecomb, site.url(), "--format", "warc,waczz")

    assert (run.code, site.log) == (2, [])
    assert "did you mean 'wacz'" in run.err


def test_redirects_robots_and_final_errors_are_recorded_once(site, other_site, sitecomb):
    site.robots("User-agent: *\nDisallow: /no").page("/", "/old", "/gone", "/bad", "/shy", "/f.zip")
    site.redirect("/old", "/new", 301).page("/new", "/no", "/robots.txt").status("/bad", 500)
    site.route("/shy", in_turn(lambda h: h.reply("oops", 500), lambda h: h.reply("fine")))
    site.redirect("/f.zip", other_site.file("/mirror/f.zip").url("/mirror/f.zip"))

    assert archive(sitecomb, site.url(), "--retries", 1).code == 3

    assert sorted((r.path, r.status) for r in records(sitecomb, "response")) == [
        *[("/", 200), ("/bad", 500), ("/f.zip", 302), ("/gone", 404), ("/mirror/f.zip", 200)],
        *[("/new", 200), ("/old", 301), ("/robots.txt", 200), ("/robots.txt", 404), ("/shy", 200)],
    ]
    assert (sitecomb.folder / "archive/failed.log").read_text() == (
        f"{site.url('/bad')}\tHTTP 500\n{site.url('/gone')}\tHTTP 404\n"
    )
    assert_readers_accept(sitecomb)
    assert_index_is_true(sitecomb)


def test_challenges_and_declined_bodies_are_left_out(site, sitecomb):
    site.page("/", "/wall", "/big.bin", "/photo").status(
        "/wall", 403, {"cf-mitigated": "challenge"}
    )
    site.file("/big.bin", noise(5000)).file("/photo", type="image/png")

    archive(sitecomb, site.url(), "--max-bytes", 4000, "--reject-type", "image")

    assert by_path(sitecomb, "response").keys() == {"/", "/robots.txt"}


@pytest.mark.parametrize(
    ("answer", "options", "why", "size"),
    [
        (cut(noise(9000), 5000), ["--retries", 1], "disconnect", 5000),
        (cut(noise(3_000_000), 2_000_000), ["--retries", 0], "disconnect", 2_000_000),
        (cut(noise(9000), 5000, stall=True), ["--retries", 0, "--timeout", "2s"], "time", 5000),
        (chunked(noise(3_000_000), {}), ["--max-bytes", 2_000_000], "length", 2_000_000),
        (lambda handler: handler.reply(noise(3_000_000), 404), [], "length", 1 << 20),
    ],
    ids=["hang-up", "large hang-up", "stall", "limit", "endless error"],
)
def test_a_cut_response_says_so(site, sitecomb, answer, options, why, size):
    archive(sitecomb, site.route("/a.bin", answer).url("/a.bin"), *options)

    response = by_path(sitecomb, "response")["/a.bin"]
    assert response.fields["WARC-Truncated"] == why
    assert size <= len(response.payload) < size + 200_000
    assert response.payload[:5000] == noise(9000)[:5000]
    assert response.http["Content-Length"] == str(len(response.payload))
    assert_readers_accept(sitecomb)


def test_a_body_that_cannot_be_decoded_is_still_recorded(site, sitecomb):
    damaged = gzip.compress(noise(5000))[:-900]
    site.html("/", damaged, headers={"Content-Encoding": "gzip"})

    assert archive(sitecomb, site.url()).code == 3

    assert by_path(sitecomb, "response")["/"].payload == damaged
    assert "damaged gzip" in (sitecomb.folder / "archive/failed.log").read_text()


def test_odd_heads_are_stored_so_that_readers_take_them(site, sitecomb):
    def answer(handler):
        handler.wfile.write(
            b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"
            b"HTTP/1.0 200\nX-Name: caf\xe9\nSet-Cookie: a=1;\n hush\nContent-Type: a b\n\nbody"
        )
        handler.hang_up()

    assert archive(sitecomb, site.route("/", answer).url()).code == 0

    page = by_path(sitecomb, "response")["/"]
    assert (page.status, page.payload) == (200, b"body")
    assert page.http.headers == [
        *[("X-Name", "café"), ("Set-Cookie", "[redacted]")],
        *[("Content-Type", "a b"), ("Content-Length", "4")],
    ]
    assert_readers_accept(sitecomb)


def test_a_cut_download_starts_again_so_that_it_is_one_response(site, sitecomb):
    body = noise(3_000_000)
    site.route("/a.bin", in_turn(cut(body, 2_000_000), whole(body)))

    assert archive(sitecomb, site.url("/a.bin")).code == 0

    assert [request.headers["Range"] for request in site.requests_for("/a.bin")] == [None, None]
    response = by_path(sitecomb, "response")["/a.bin"]
    assert (response.payload, response.fields.get("WARC-Truncated")) == (body, None)


def test_no_secret_is_anywhere_in_the_output(site, sitecomb):
    answered = {"Set-Cookie": "id=hush-set", "X-Key": "hush-key"}
    site.page("/", "/old", headers=answered).page("/new")
    site.redirect("/old", f"http://me:hush-user@{site.authority}/new", headers=answered)
    given = ["Authorization: Bearer hush-token", "Cookie: a=hush-cookie", "X-Key: hush-key"]

    options = [part for header in given for part in ("--header", header)]
    run = archive(sitecomb, site.url(), "--format", "warc,wet,wacz", *options)

    assert run.code == 0
    assert "hush-set" in site.requests_for("/new")[0].headers["Cookie"]
    for path in files(sitecomb, "**/*.*"):
        if path.is_file():
            content = path.read_bytes()
            assert b"hush" not in (gzip.decompress(content) if path.suffix == ".gz" else content)
    assert by_path(sitecomb, "request")["/"].http["X-Key"] == "[redacted]"
    assert_readers_accept(sitecomb)


def test_a_large_response_is_archived_in_flat_memory(site, sitecomb):
    def answer(handler):
        handler.begin(200, {"Content-Length": 200_000_000})
        handler.wfile.writelines([noise(1_000_000)] * 200)

    site.route("/big.bin", answer)
    # In a process of its own, so that no other child counts towards the peak.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    program = [sys.executable, "-c", measure, *COMMAND]

    run = archive(sitecomb, site.url("/big.bin"), "--format", "wacz", program=program)

    assert int(run.out) * (1 if sys.platform == "darwin" else 1024) < 120_000_000
    assert files(sitecomb, "*.wacz")[0].stat().st_size > 200_000_000


def cut_short(handler):
    handler.begin(404, {"Content-Length": 9})
    handler.wfile.write(b"not f")
    handler.hang_up()


@pytest.mark.parametrize(
    ("cuts", "payload", "truncated"), [(1, b"not found", None), (2, b"not f", "disconnect")]
)
def test_an_error_that_broke_off_is_asked_for_again(site, sitecomb, cuts, payload, truncated):
    site.page("/", "/gone").route("/gone", in_turn(*[cut_short] * cuts, site.fallback))

    run = archive(sitecomb, site.url(), "--retries", 1)

    record = by_path(sitecomb, "response")["/gone"]
    assert (run.code, record.status, record.payload) == (0, 404, payload)
    assert record.fields.get("WARC-Truncated") == truncated


def test_a_page_that_was_resumed_has_its_text_archived(site, sitecomb):
    page, fields = b"<p>" + b"word " * 1_000 + b"end", {"Content-Type": "text/html"}
    site.route("/", in_turn(cut(page, 3_000, fields), whole(page, fields)))

    run = archive(sitecomb, site.url(), "--format", "wet")

    assert (run.code, site.log[-1].status) == (0, 206)
    (record,) = records(sitecomb, "conversion")
    assert record.payload.split() == [b"word"] * 1_000 + [b"end"]
