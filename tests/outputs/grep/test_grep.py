import csv
import gzip
import hashlib
import json
import re
import signal
from html.parser import HTMLParser
from unittest.mock import ANY

import pytest

from tests.support import documents, needs
from tests.support.waiting import wait_until

PDF = "application/pdf"


def grep(sitecomb, *arguments):
    return sitecomb("grep", "--rate", "0", *arguments)


def report(sitecomb, *arguments, code=0):
    run = grep(sitecomb, "--format", "json", *arguments)
    assert run.code == code, run.err
    return json.loads(run.out)


def counts(found):
    return {result["url"].rpartition("/")[2]: result["count"] for result in found["results"]}


def test_a_match_is_a_line_with_its_place_and_original_words(sitecomb, site):
    site.html(
        "/", "<p>Read the Annual\n <b>Re</b>port here.<a href=a.pdf title='annual report'></a>"
    )
    site.file("/a.pdf", documents.pdf("nothing", "Our ANNUAL REPORT"), PDF)

    run = grep(sitecomb, "annual report", site.url())

    assert run.code == 0
    assert run.lines == [
        f"{site.url()}: Read the Annual Report here.",
        f"{site.url('/a.pdf')} (page 2): Our ANNUAL REPORT",
    ]
    assert "2 matches in 2 of 2 documents searched" in run.err


@pytest.mark.parametrize(
    ("markup", "arguments", "count"),
    [
        ("de<b>fi</b>nition de\ufb01nition defi&shy;nition", ["definition"], 3),
        ("<p>under-\n  standable<p>under-<br>standable<p>under- standable", ["understandable"], 2),
        ("<p>well-\nknown<p>well-known<p>well known", ["well-known"], 2),
        ("<p>pre-\nand post-war", ["pre- and post-war"], 1),
        ("l’utilisateur", ["l'utilisateur"], 1),
        ("كِتَـــاب", ["كتاب"], 1),
        ("<table><td>foo</td><td>bar</td></table>", ["foobar"], 0),
        ("<script>needle</script><style>needle{}</style>", ["needle"], 0),
        ("<title>needle</title><meta name=description content=needle>", ["needle"], 2),
        ("C++ and C", ["-m", "fuzzy", "C++"], 1),
        ("definition definiton", ["-m", "fuzzy", "definition"], 2),
        ("definition definiton", ["-m", "fuzzy", "--edits", "0", "definition"], 1),
        ("Cat cat", ["-m", "exact", "Cat"], 1),
        ("cat scatter", ["-w", "cat"], 1),
        ("ISO 9001, ISO14001", ["-m", "regex", r"ISO ?\d+"], 2),
    ],
)
def test_what_matches_on_a_page(sitecomb, site, markup, arguments, count):
    site.html("/", markup)

    run = grep(sitecomb, "-c", *arguments, site.url())

    assert (run.code, run.lines) == ((0, [f"{site.url()}:{count}"]) if count else (1, []))


def test_documents_are_known_by_their_bytes(sitecomb, site):
    files = {
        "pdf": documents.pdf("a needle"),
        "docx": documents.docx("plain", footnote="a needle"),
        "xlsx": documents.xlsx({"Budget": [["a needle"]]}),
        "pptx": documents.pptx("plain", "a needle"),
        "odt": documents.odt("a needle"),
        "epub": documents.epub("<p>a needle</p>"),
        "rtf": documents.rtf("a needle"),
        "gz": gzip.compress(b"a needle"),
        "txt": "a needle".encode("utf-16"),
    }
    site.page("/", *(f"/get?{kind}" for kind in files))
    for kind, body in files.items():
        site.file(f"/get?{kind}", body)

    found = report(sitecomb, "needle", site.url())

    matches = {r["url"].partition("?")[2]: r["matches"][0] for r in found["results"]}
    assert set(matches) == set(files)
    assert (matches["pdf"]["page"], matches["docx"]["page"]) == (1, None)
    assert (matches["xlsx"]["place"], matches["pptx"]["place"]) == ("sheet Budget", "slide 2")


def test_a_word_does_not_run_from_one_cell_into_the_next(sitecomb, site):
    site.file("/a.xlsx", documents.xlsx({"S": [["東京"], ["都"], ["東京都"]]}))

    assert counts(report(sitecomb, "東京都", site.url("/a.xlsx"))) == {"a.xlsx": 1}


def test_what_holds_no_text_is_not_downloaded(sitecomb, site):
    def endless_video(handler):
        handler.begin(200, {"Content-Type": "application/octet-stream", "Content-Length": 10**10})
        handler.wfile.write(b"\0\0\0\x18ftypmp42" + bytes(5000))
        handler.stall()

    embeds = "<img src=avatar><script src=a.js></script><link rel=stylesheet href=s.css>"
    site.html("/", f"{embeds}<a href=more>More</a>")
    site.page("/more", "a.png", "b.7z", "c.rar", "d.mp4", "e.exe", "stream")
    site.route("/stream", endless_video)

    found = report(sitecomb, "needle", site.url(), site.url("/more"), code=3)

    # The first link of each type is asked whether it is a page.
    samples = {"/a.png", "/b.7z", "/c.rar", "/d.mp4", "/e.exe"}
    assert set(site.requested) == {"/", "/more", "/stream"} | samples
    assert found["stats"]["errors"]["skipped_type"] == 7
    assert [entry["url"] for entry in found["unsearched"]] == [
        site.url("/b.7z"),
        site.url("/c.rar"),
    ]


def troubled_site(site):
    names = ["ok.txt", "two.html", "locked.pdf", "scan.pdf", "half.pdf", "junk.docx", "big.pdf"]
    site.page("/", *names, "denied", "challenge", "gone", "a.png", "private")
    site.robots("User-agent: *\nDisallow: /private")
    site.file("/ok.txt", "needle").html("/two.html", "needle needle")
    site.file("/locked.pdf", documents.locked_pdf()).file("/scan.pdf", documents.scanned_pdf())
    site.file("/half.pdf", documents.pdf("needle", documents.SCAN)).file("/junk.docx", b"\0\1\2")
    site.route("/big.pdf", lambda handler: handler.begin(200, {"Content-Length": 10**9}))
    site.status("/denied", 403).status("/challenge", 403, {"cf-mitigated": "challenge"})


def test_the_report_counts_and_names_all_that_was_not_searched(sitecomb, site):
    troubled_site(site)

    found = report(sitecomb, "needle", site.url(), "--depth", "3", code=3)

    assert found["query"] == {"url": site.url(), "keyword": "needle", "depth": 3, "mode": "default"}
    assert list(counts(found).items()) == [("two.html", 2), ("half.pdf", 1), ("ok.txt", 1)]
    assert found["stats"] == {
        "total_matches": 4,
        "pages_visited": 11,
        "pages_parsed": 4,
        "pages_blocked": 2,
        "errors": {
            "network_error": 1,
            "blocked": 2,
            "parse_error": 4,
            "skipped_size": 1,
            "skipped_type": 1,
        },
    }
    assert found["blocked"] == [
        {"url": site.url("/challenge"), "reason": "blocked by a bot challenge: HTTP 403"},
        {"url": site.url("/denied"), "reason": "HTTP 403"},
    ]
    assert {item["url"].rpartition("/")[2]: item["reason"] for item in found["unsearched"]} == {
        "big.pdf": "over 100.0 MB; see --max-bytes",
        "gone": "HTTP 404",
        "half.pdf": "scanned: no text on page 2, try --ocr",
        "junk.docx": "damaged (not a valid .docx file)",
        "locked.pdf": "locked with a password",
        "private": "disallowed by robots.txt",
        "scan.pdf": "scanned: no text on page 1, try --ocr",
    }


def test_an_unreadable_file_is_never_passed_off_as_no_match(sitecomb, site):
    site.file("/locked.pdf", documents.locked_pdf())

    run = grep(sitecomb, "-q", "needle", site.url("/locked.pdf"))

    assert run.code == 3
    assert f"{site.url('/locked.pdf')} (locked with a password)" in run.err


def test_a_cover_picture_is_not_a_scan(sitecomb, site):
    site.file("/book.pdf", documents.pdf(documents.SCAN, *["needle"] * 20))

    assert counts(report(sitecomb, "needle", site.url("/book.pdf"))) == {"book.pdf": 20}


def test_the_users_own_size_limit_is_reported_but_is_no_failure(sitecomb, site):
    site.page("/", "big.txt").file("/big.txt", "needle " * 1000)

    run = grep(sitecomb, "needle", site.url(), "--max-bytes", "1kB")

    assert run.code == 1
    assert f"skipped: {site.url('/big.txt')} (larger than --max-bytes" in run.err


def test_the_formats_keep_a_sites_text_as_text(sitecomb, site):
    site.file("/a.txt", '=HYPERLINK("x") \x1b[2J needle')
    url = site.url("/a.txt")

    rows = list(csv.reader(grep(sitecomb, "needle", url, "--format", "csv").lines))
    (line,) = grep(sitecomb, "needle", url, "--format", "jsonl").rows

    snippet = '=HYPERLINK("x") \\x1b[2J needle'
    assert rows == [["url", "page", "snippet", "place"], [url, "", "'" + snippet, ""]]
    assert line == {
        "url": url,
        "count": 1,
        "sha256": hashlib.sha256(b'=HYPERLINK("x") \x1b[2J needle').hexdigest(),
        "fetched_at": ANY,
        "matches": [
            {"page": None, "snippet": snippet, "place": None, "term": "needle", "text": "needle"}
        ],
    }
    assert grep(sitecomb, "needle", url).lines == [f"{url}: {snippet}"]
    assert grep(sitecomb, "needle", url, "-l").lines == [url]


def test_matches_stream_and_the_report_is_valid_after_ctrl_c(sitecomb, site):
    site.html("/", "needle <a href=stuck></a>").route("/stuck", lambda handler: handler.stall())
    text = sitecomb.start("grep", "needle", site.url(), "--rate", "0")
    whole = sitecomb.start("grep", "needle", site.url(), "--rate", "0", "--format", "json")

    assert text.stdout.readline() == f"{site.url()}: needle\n"
    wait_until(lambda: site.requested.count("/stuck") == 2)
    whole.send_signal(signal.SIGINT)

    assert json.loads(whole.communicate()[0])["stats"]["total_matches"] == 1
    assert whole.returncode == 130


def test_a_refresh_keeps_its_matches_and_a_new_keyword_reads_again(sitecomb, site):
    site.html("/", "needle thread <a href=a.pdf></a>").file("/a.pdf", documents.pdf("needle"))
    first = report(sitecomb, "needle", site.url(), "--state", "s")
    site.log.clear()

    assert report(sitecomb, "needle", site.url(), "--state", "s") == first
    assert counts(report(sitecomb, "thread", site.url(), "--state", "s")) == {"": 1}
    assert [request.status for request in site.log] == [404, 304, 304, 404, 200, 200]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "regex", "(open"], "the regular expression is not valid"),
        ([""], "empty"),
        (["--edits", "1", "word"], "--edits: it applies only in fuzzy mode"),
        (["-m", "fuzzy", "--edits", "4", "word"], "edits"),
    ],
)
def test_a_bad_search_is_refused_before_any_request(sitecomb, site, arguments, message):
    run = grep(sitecomb, *arguments, site.url())

    assert run.code == 2
    assert message in run.err
    assert not site.log


class Words(HTMLParser):
    """An independent reading of the manual's pages, which use few kinds of tag."""

    INLINE = ("a", "acronym", "code", "em", "span", "strong", "sub", "sup")

    def __init__(self, markup):
        super().__init__()
        self.text = []
        self.feed(markup)

    def handle_starttag(self, tag, _attributes):
        self.handle_endtag(tag)

    def handle_endtag(self, tag):
        self.text.append("" if tag in self.INLINE else " ")

    def handle_data(self, data):
        self.text.append(data)


def test_counts_on_the_postgresql_manual_equal_an_independent_count(sitecomb, new_nginx):
    manual = needs.folder("/usr/share/doc/postgresql-doc-15/html")
    server = new_nginx(manual)
    texts = {
        path.name: re.sub(r"\s+", " ", "".join(Words(path.read_text("utf-8")).text)).lower()
        for path in manual.glob("*.html")
    }

    for keyword in ("vacuum", "write-ahead log"):
        expected = {name: text.count(keyword) for name, text in texts.items() if keyword in text}
        assert len(expected) > 10
        assert counts(report(sitecomb, keyword, server.url("/index.html"))) == expected


def test_xhtml_with_a_self_closed_script_keeps_its_text_and_links(sitecomb, site):
    markup = '<html><head><title/><script src="a.js"/></head><body>needle <a href="b">b</a></body>'
    site.file("/", markup, "application/xhtml+xml").html("/b", "needle")

    assert counts(report(sitecomb, "needle", site.url())) == {"": 1, "b": 1}


def test_a_regex_finds_the_end_of_a_line_however_it_is_written(sitecomb, site):
    site.file("/a.txt", "the end\r\nend of it\r\nanother end\rof it")

    assert counts(report(sitecomb, "-m", "regex", "end$", site.url("/a.txt"))) == {"a.txt": 2}


@pytest.mark.parametrize(
    ("name", "body"), [("a.log", b"needle\n" + bytes(99)), ("a.png", b"needle")]
)
def test_a_named_file_that_was_not_searched_is_not_passed_off(sitecomb, site, name, body):
    site.file(f"/{name}", body)

    run = grep(sitecomb, "needle", site.url(f"/{name}"))

    assert run.code == 3
    assert run.err.count(site.url(f"/{name}")) == 2


def test_the_results_never_replace_the_file_searched(sitecomb):
    (sitecomb.folder / "a.txt").write_text("a needle")

    assert sitecomb("grep", "needle", "a.txt", "-o", "./a.txt").code == 2
    assert (sitecomb.folder / "a.txt").read_text() == "a needle"
