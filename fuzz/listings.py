"""Directory listings and buckets: entries are real URLs with sane facts, and can be stored."""

from datetime import datetime

from fuzz.support import assert_is_canonical
from sitecomb.common import urls
from sitecomb.common.model import Facts, Hop
from sitecomb.links import Link, html
from sitecomb.listings.autoindex import read_autoindex
from sitecomb.listings.bucket import read_bucket, read_container
from sitecomb.listings.reading import read_listing

URL = "http://files.test/pub/"
_HEAD = b"<title>Index of /pub/</title><h1>Index of /pub/</h1>"
SEEDS = [
    _HEAD + b'<hr><pre><a href="../">../</a>\n<a href="a.zip">a.zip</a> 04-May-2021 21:37 2048\n'
    b'<a href="d%20e/">d e/</a> 14-Mar-2021 09:26 -\n</pre><hr>',
    _HEAD + b'<table><tr><th><a href="?C=N;O=D">Name</a><th>Size<tr><td><a href="b.pdf">b.pdf</a>'
    b'<td>2021-03-14 09:26<td>1.4M<tr><td><a href="c">c</a><td>Sun, 06 Nov 1994 08:49:37 GMT'
    b'<td>1,024 kB</table><a href="?page=2">next</a>',
    b'<title>files.test - /pub/</title><h1>files.test - /pub/</h1><hr><pre><A HREF="/">[To Parent '
    b'Directory]</A><br> 3/14/2021  9:26 PM  &lt;dir&gt; <A HREF="/pub/d/">d</A><br>'
    b' 13/1/2021  9:26 AM  77 <A HREF="/pub/f.txt">f.txt</A><br></pre>',
    _HEAD + b'<ul><li><a href="./x.iso">x.iso</a><span data-size="99" data-order=1615713960>1 GiB'
    b'</span><time datetime="2021-03-14T09:26:00+01:00">today</time></ul>',
    b"<ListBucketResult><Name>pub</Name><Prefix></Prefix><IsTruncated>true</IsTruncated><Contents>"
    b"<Key>a/b.zip</Key><LastModified>2021-03-14T09:26:00.000Z</LastModified><Size>5</Size>"
    b"</Contents><CommonPrefixes><Prefix>c/</Prefix></CommonPrefixes><NextMarker>a</NextMarker>"
    b"</ListBucketResult>",
    b'<EnumerationResults ContainerName="pub"><Blobs><Blob><Name>a/b.zip</Name><Properties>'
    b"<Content-Length>5</Content-Length></Properties></Blob><BlobPrefix><Name>c/</Name>"
    b"</BlobPrefix></Blobs><NextMarker>2!x</NextMarker></EnumerationResults>",
    b'<list><directory mtime="2021-03-14T09:26:00Z">d</directory>'
    b'<file mtime="2021-03-14T09:26:00Z" size="5">a&amp;b.zip</file></list>',
    b'[{"name":"a.zip", "type":"file", "mtime":"Sun, 14 Mar 2021 09:26:00 GMT", "size":5},'
    b'{"name":"d/","size":0,"url":"./d/","mod_time":"2021-03-14T09:26:00.5+01:00","is_dir":true}]',
]
WORDS = [
    *("../", "%2e%2e/", "%2F", "%00", "//", "\\", "?", "#", ";jsessionid=1", "&#10;", "&#9;"),
    *("<base href=/x/>", "<tr>", "<td>", "<br>", "</a>", '<a href="', "http://other.test/"),
    *("0000", "9999", "31-Feb-", "24:60", "+23:59", "-12:00", "12:00 AM", "1e999", "²", "٣"),
    *("<EncodingType>url</EncodingType>", "<NextContinuationToken>", "9" * 30),
]
FOUND = []


def check(data):
    if data.startswith(b"<ListBucketResult"):
        listing = read_bucket(data, URL)
    elif data.startswith((b"<EnumerationResults", b"<list>", b"[")):
        try:
            listing = (read_container if data.startswith(b"<E") else read_autoindex)(data, URL)
        except ValueError:
            return
    else:
        page = html.Page(data, "text/html; charset=utf-8", URL)
        listing = read_listing(page.tree, URL, page.base)
    if listing is None:
        return
    for url in listing.more:
        assert_is_canonical(url)
        assert urls.origin(url) == urls.origin(URL)
    for entry in listing.entries:
        assert_is_canonical(entry.url)
        assert entry.url.startswith(URL), entry
        assert entry.size is None or entry.size >= 0
        assert entry.size is not None or not entry.size_exact
        if entry.modified:
            datetime.fromisoformat(entry.modified)
        link = Link(Hop.FILE, entry.url, Facts(entry.size, entry.size_exact, entry.modified))
        assert Link.from_line(link.line()) == link
