"""`list` on listings in JSON and XML, and on folder links with no closing slash."""

import json
from urllib.parse import parse_qsl, quote, urlsplit

import pytest

from tests.support.listings import index

DATE = "Sun, 14 Mar 2021 09:26:00 GMT"
ROW = {"name": "a.txt", "type": "file", "mtime": DATE, "size": 1}


@pytest.mark.parametrize(
    ("format", "query"), [("json", ""), ("xml", ""), ("jsonp", ""), ("jsonp", "?callback=f")]
)
def test_nginx_names_of_any_bytes_and_empty_folders(new_nginx, tmp_path, sitecomb, format, query):
    names = ['q"<&>\\.txt', "caf\udce9.txt", "bell\x07.txt", "node.js/a.pdf"]
    for folder in ("pub/node.js", "pub/empty"):
        (tmp_path / folder).mkdir(parents=True)
    for name in names:
        (tmp_path / "pub" / name).write_text("12345")
    nginx = new_nginx(tmp_path, server=f"autoindex on; autoindex_format {format};")

    run = sitecomb.list(nginx.url("/pub/" + query), "--format", "jsonl")
    empty = sitecomb.list(nginx.url("/pub/empty/"))

    wanted = {nginx.url("/pub/" + quote(name, errors="surrogateescape")): 5 for name in names}
    assert (run.code, {row["url"]: row["size"] for row in run.rows}) == (0, wanted)
    assert (empty.code, empty.lines) == (0, [])


def test_ordinary_json_and_xml_are_files(site, sitecomb):
    bodies = {
        "/empty/": "[]",
        "/spaced/": "[\r\n]",
        "/log": "<log><ListBucketResult/></log>",
        "/people/": json.dumps([{"name": "Ann", "type": "file"}]),
        "/mixed/": json.dumps([ROW, {"name": "b"}]),
        "/richer/": json.dumps([ROW | {"owner": "Ann"}]),
        "/climbs/": json.dumps([ROW | {"name": "../a"}]),
        "/copy.json": json.dumps([ROW]),
        "/shopping/": "<list><file>a.txt</file></list>",
        "/notes/": '<list><file mtime="1">a.txt</file><note/></list>',
        "/s3.xml": "<ListBucketResult><Name>b</Name></ListBucketResult>",
        "/export": '<EnumerationResults ContainerName="c"><Blobs/></EnumerationResults>',
    }
    for path, body in bodies.items():
        site.file(path, body, "text/xml" if body[0] == "<" else "application/json")
    site.page("/", *bodies)

    run = sitecomb.get(site.url(), "--reject-type", "html")

    assert run.code == 0, run.err
    assert {path: sitecomb.content(site.url(path)).decode() for path in bodies} == bodies
    assert sorted(site.requested) == sorted(["/", *bodies])


def test_a_listing_that_breaks_off_is_reported(site, sitecomb):
    site.page("/", "/pub/").file("/pub/", json.dumps([ROW, ROW])[:-9], "application/json")

    run = sitecomb.list(site.url())

    assert (run.code, "not well-formed JSON" in run.err) == (3, True)


def serve_container(site, names, *, ignores_marker=False):
    def answer(handler):
        asked = dict(parse_qsl(urlsplit(handler.path).query))
        assert (asked["restype"], asked["comp"]) == ("container", "list")
        prefix = asked.get("prefix", "")
        found = [name for name in names if name.startswith(prefix)]
        if "delimiter" in asked:
            found = sorted({prefix + "".join(n[len(prefix) :].partition("/")[:2]) for n in found})
        at = 0 if ignores_marker else int(asked.get("marker", "2!+0")[3:])
        rows = "".join(
            f"<BlobPrefix><Name>{name}</Name></BlobPrefix>"
            if name.endswith("/")
            else f'<Blob><Name Encoded="true">{quote(name)}</Name><Properties><Last-Modified>{DATE}'
            "</Last-Modified><Content-Length>7</Content-Length></Properties>"
            "<Metadata><Name>other</Name></Metadata></Blob>"
            for name in found[at : at + 2]
        )
        marker = f"2!+{at + 2}" if found[at + 2 :] else ""
        handler.reply(
            '\ufeff<?xml version="1.0" encoding="utf-8"?><EnumerationResults ServiceEndpoint='
            f'"{site.url()}" ContainerName="data"><Blobs>{rows}</Blobs>'
            f"<NextMarker>{marker}</NextMarker></EnumerationResults>",
            type="application/xml",
        )

    site.robots("").fallback = answer
    return site.url("/data?restype=container&comp=list")


BLOBS = ["a b.txt", "d/1.zip", "d/2.zip", "d/e/é&.pdf", "z.csv"]


@pytest.mark.parametrize("query", ["", "&delimiter=/"])
def test_every_page_of_an_azure_container(site, sitecomb, query):
    run = sitecomb.list(serve_container(site, BLOBS) + query, "--format", "jsonl")

    assert (run.code, [row["url"] for row in run.rows]) == (
        0,
        [site.url("/data/" + quote(name)) for name in BLOBS],
    )
    assert {(row["size"], row["modified"]) for row in run.rows} == {(7, "2021-03-14T09:26:00Z")}


def test_a_container_that_will_not_give_its_next_page_is_reported(site, sitecomb):
    run = sitecomb.list(serve_container(site, BLOBS, ignores_marker=True))

    assert (run.code, len(run.lines)) == (3, 2)


@pytest.mark.parametrize("name", ["data.example.org", "example.zip", "logs.xml"])
def test_a_bucket_whose_name_looks_like_a_files(site, sitecomb, name):
    def answer(handler):
        key, more = ("b.txt", "false") if "marker=a.txt" in handler.path else ("a.txt", "true")
        handler.reply(
            f"<ListBucketResult><Name>{name}</Name><IsTruncated>{more}</IsTruncated>"
            f"<Contents><Key>{key}</Key></Contents></ListBucketResult>",
            type="application/xml",
        )

    site.robots("").fallback = answer

    run = sitecomb.list(site.url("/" + name))

    assert (run.code, run.lines) == (0, [site.url(f"/{name}/{key}") for key in ("a.txt", "b.txt")])


@pytest.mark.parametrize(
    ("around", "row", "folder", "file"),
    [
        ("ul", "<li>{link}{mark}</li>", "/", ""),
        ("pre", "{link}{mark}\n", "/   14-Mar-2021 09:26   4096", "   14-Mar-2021 09:26   12"),
        ("pre", "{mark} 2 ftp ftp 8192 Mar 14 2021 {link}\n", "drwxr-xr-x", "-rw-r--r--"),
        ("pre", "{mark} 2 ftp ftp 8192 Mar 14 09:26 {link}\n", "drwxr-sr-x.", "-rw-r--r--."),
        ("table", "<tr><td>{mark}<td>8.0K<td>2021-03-14 09:26<td>{link}", "(drwx------)", "-"),
        ("table", "<tr><td>{link}<td>2021-03-14 09:26<td>4.0K<td>{mark}", "Directory", "File"),
        ("pre", '<img src="/i.gif" alt="{mark}"> {link} 2021-03-14 09:26  4.0K\n', "[DIR]", "[ ]"),
    ],
)
def test_folder_links_with_no_closing_slash(site, sitecomb, around, row, folder, file):
    marks = {"sub": folder, "README": file, "node.js": folder, "a.txt": file}
    rows = "".join(row.format(link=f'<a href="{n}">{n}</a>', mark=m) for n, m in marks.items())
    site.html("/pub/", index(f'<{around}><a href="../">../</a>\n{rows}</{around}>'))
    for name in ("sub", "node.js"):
        site.redirect(f"/pub/{name}", f"/pub/{name}/").listing(f"/pub/{name}/", "in.pdf")

    run = sitecomb.list(site.url("/pub/"))

    names = sorted(url.removeprefix(site.url("/pub/")) for url in run.lines)
    assert (run.code, names) == (0, ["README", "a.txt", "node.js/in.pdf", "sub/in.pdf"])
    assert "/pub/README" not in site.requested
