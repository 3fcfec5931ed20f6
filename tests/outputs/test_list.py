"""`list`: its formats, --probe, --state, and handing its result to `get`."""

import csv
import json

import pytest

WHEN = "2021-05-04T21:37:00"
STAMP = {"Last-Modified": "Tue, 04 May 2021 21:37:05 GMT"}


@pytest.fixture
def tree(site):
    site.listing("/pub/", "z.pdf", "sub/", "a, b.odd", size=1500)
    return site.listing("/pub/sub/", "big.iso", size="14M")


def test_the_row_formats_agree(tree, sitecomb):
    jsonl, array, table = (
        sitecomb.list(tree.url("/pub/"), "--format", name) for name in ("jsonl", "json", "csv")
    )

    assert [tuple(row.values()) for row in jsonl.rows] == [
        (tree.url("/pub/a%2C%20b.odd"), 1500, True, WHEN, None),
        (tree.url("/pub/sub/big.iso"), 14 << 20, False, WHEN, "application/x-iso9660-image"),
        (tree.url("/pub/z.pdf"), 1500, True, WHEN, "application/pdf"),
    ]
    assert json.loads(array.out) == jsonl.rows
    assert list(csv.reader(table.lines))[:2] == [
        ["url", "size", "size_exact", "modified", "type"],
        [tree.url("/pub/a%2C%20b.odd"), "1500", "true", WHEN, ""],
    ]


def test_the_tree_format_draws_folders_with_their_sizes(tree, sitecomb):
    run = sitecomb.list(tree.url("/pub/"), "--format", "tree")

    assert run.lines == [
        f"{tree.url('/pub/')}  ~14.7 MB, 3 files",
        "├── sub/  ~14.7 MB, 1 file",
        "│   └── big.iso  ~14.7 MB",
        "├── a, b.odd  1.5 kB",
        "└── z.pdf  1.5 kB",
    ]


def test_a_name_cannot_put_control_codes_in_the_tree(site, sitecomb):
    site.page("/", "%1B[2J/%0A%C2%9B.pdf")

    run = sitecomb.list(site.url(), "--format", "tree", "--type", "pdf")

    assert len(run.lines) == 2
    assert all(line.isprintable() for line in run.lines)


@pytest.mark.parametrize(
    ("name", "out"),
    [("json", "[]\n"), ("csv", "url,size,size_exact,modified,type\n"), ("tree", "")],
)
def test_an_empty_result_is_still_valid(site, sitecomb, name, out):
    run = sitecomb.list(site.listing("/").url(), "--format", name)

    assert (run.code, run.out) == (0, out)


def test_an_edited_list_gets_exactly_those_files(site, sitecomb):
    site.listing("/", "z.html", "unwanted.zip", "m.css", "100% a.mp3").file("/100%25%20a.mp3")
    site.html("/z.html", '<img src="i.png"><a href="unwanted.zip">more</a>')
    site.file("/m.css", "@import 'other.css';", "text/css")

    run = sitecomb.list(site.url(), "--output", "urls.txt")
    file = sitecomb.folder / "urls.txt"
    paths = ["/100%25%20a.mp3", "/m.css", "/unwanted.zip", "/z.html"]
    assert (run.out, file.read_text().splitlines()) == ("", list(map(site.url, paths)))
    file.write_text(file.read_text().replace(site.url("/unwanted"), "# "))
    site.log.clear()

    assert sitecomb.get("--urls", file).code == 0
    assert set(sitecomb.saved(site.folder)) == {"100% a.mp3", "m.css", "z.html"}
    assert len(site.requested) == 3


def test_an_iis_listing_gives_each_file_the_size_before_it(site, sitecomb):
    site.html(
        "/d/",
        """<html><head><title>h.test - /d/</title></head><body><H1>h.test - /d/</H1><hr><pre>
        <A HREF="/">[To Parent Directory]</A><br><br>
        5/4/2021  9:37 PM   111 <A HREF="/d/a%20b.txt">a b.txt</A><br>
        5/4/2021  9:37 PM   &lt;dir&gt; <A HREF="/d/sub/">sub</A><br>
        5/14/2021  9:37 PM   222 <A HREF="/d/c.txt">c.txt</A><br></pre><hr></body></html>""",
    )

    run = sitecomb.list(site.url("/d/"), "--format", "jsonl", "--scope", "host")

    sizes = {row["url"]: row["size"] for row in run.rows}
    assert sizes == {site.url("/d/a%20b.txt"): 111, site.url("/d/c.txt"): 222}
    assert site.requested == ["/d/", "/d/sub/"]


def test_a_generated_listing_is_not_saved_and_someones_own_index_is(site, sitecomb):
    site.listing("/", "a.txt", "mine/").file("/a.txt").file("/mine/b.txt")
    site.html("/mine/", '<h1>My notes</h1><p>What I wrote last year: <a href="b.txt">b.txt</a>')

    sitecomb.get(site.url())

    assert set(sitecomb.saved(site.folder)) == {"a.txt", "mine/index.html", "mine/b.txt"}


def test_files_on_an_ordinary_page_cost_one_request_and_have_no_size(site, sitecomb):
    site.page("/", "a.pdf", "b.pdf").file("/a.pdf")

    run = sitecomb.list(site.url(), "--format", "jsonl")

    assert [(row["url"], row["type"]) for row in run.rows] == [
        (site.url(), "text/html"),
        (site.url("/a.pdf"), "application/pdf"),
        (site.url("/b.pdf"), "application/pdf"),
    ]
    assert (run.rows[2]["size"], site.requested) == (None, ["/", "/a.pdf"])


def test_probe_asks_only_for_what_the_listing_left_out(site, other_site, sitecomb):
    site.page("/", "known/", "a.pdf", "m.zip", "z.pdf").listing("/known/", "b.pdf")
    site.file("/z.pdf", "1")
    site.file("/a.pdf", "12345", headers=STAMP).redirect("/m.zip", other_site.url("/m.zip"))
    other_site.file("/m.zip", "123")

    run = sitecomb.list(site.url(), "--probe", "--format", "jsonl", "--reject-type", "html")

    assert [(row["url"], row["size"], row["modified"]) for row in run.rows] == [
        (site.url("/a.pdf"), 5, "2021-05-04T21:37:05Z"),
        (site.url("/known/b.pdf"), 10, WHEN),
        (site.url("/m.zip"), 3, None),
        (site.url("/z.pdf"), 1, None),
    ]
    assert [request.method for request in site.requests_for("/z.pdf")] == ["HEAD"]
    assert "/known/b.pdf" not in site.requested


@pytest.mark.parametrize("refusal", [403, 405, 501, None])
def test_a_server_that_refuses_head_is_still_listed(site, sitecomb, refusal):
    def unsized(handler):
        handler.begin(200, {"Content-Type": "application/zip", "Connection": "close"})
        handler.wfile.write(b"123")

    site.gate = lambda handler: (
        handler.command == "HEAD" and (handler.reply("", refusal) if refusal else handler.hang_up())
    )
    site.page("/", "a.zip", "b.zip").file("/a.zip", "12345").route("/b.zip", unsized)

    run = sitecomb.list(site.url(), "--probe", "--format", "jsonl", "--type", "zip")

    assert (run.code, [row["size"] for row in run.rows]) == (0, [5, None])


def test_with_state_a_list_resumes_and_then_refreshes(site, sitecomb):
    site.listing("/", "a/", "b/").listing("/a/", "1.zip").listing("/b/", "2.zip")
    command = (site.url(), "--state", "state", "--connections", 1)

    assert sitecomb.list(*command, "--max-pages", 2).lines == [site.url("/a/1.zip")]
    assert sitecomb.list(*command).lines == [site.url("/a/1.zip"), site.url("/b/2.zip")]
    assert site.requested == ["/", "/a/", "/b/"]

    site.listing("/b/", "3.zip").log.clear()
    rows = sitecomb.list(*command, "--format", "jsonl").rows
    assert [(row["url"], row["size"]) for row in rows] == [
        (site.url("/a/1.zip"), 10),
        (site.url("/b/3.zip"), 10),
    ]
    assert [request.status for request in site.log[1:]] == [304, 304, 200]
