"""`list` on a server that pages its keys as S3 does."""

from urllib.parse import parse_qsl, quote, urlsplit
from xml.sax.saxutils import escape

import pytest

KEYS = sorted(["a b+c.txt", "d/1.zip", "d/2.zip", "d/e/é&.pdf", "f/3.zip", "index.html", "z%41"])


def serve_bucket(site, keys, page_size, *, ignores=()):
    def answer(handler):
        address = urlsplit(handler.path)
        if address.path != "/":
            return handler.reply_like_a_file_server(address.path.encode(), "text/plain")
        asked = {name: value for name, value in parse_qsl(address.query) if name not in ignores}
        return handler.reply(bucket_page(keys, page_size, asked), type="application/xml")

    site.robots("").fallback = answer


def bucket_page(keys, page_size, asked):
    prefix, delimiter = asked.get("prefix", ""), asked.get("delimiter")
    after = bytes.fromhex(asked.get("continuation-token", "")[2:]).decode() or asked.get("marker")
    names = [key for key in keys if key.startswith(prefix)]
    if delimiter:
        names = sorted({prefix + "".join(n[len(prefix) :].partition("/")[:2]) for n in names})
    left = [name for name in names if name > (after or "")]
    page = left[:page_size]
    parts = [f"<Prefix>{prefix}</Prefix><IsTruncated>{str(page != left).lower()}</IsTruncated>"]
    if "list-type" in asked and page != left:
        parts.append(f"<NextContinuationToken>+/{page[-1].encode().hex()}</NextContinuationToken>")
    parts += [
        f"<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"
        if name.endswith("/")
        else f"<Contents><Key>{escape(name, {chr(1): '&#x1;'})}</Key><Size>7</Size></Contents>"
        for name in page
    ]
    return f"<ListBucketResult><Name>data</Name>{''.join(parts)}</ListBucketResult>"


def urls_of(site, keys):
    return sorted(site.url("/" + quote(key)) for key in keys)


@pytest.mark.parametrize("query", ["", "?list-type=2", "?delimiter=/", "?list-type=2&delimiter=/"])
def test_every_page_of_a_bucket_is_read_and_no_key_is_requested(site, sitecomb, query):
    serve_bucket(site, KEYS, 2)

    run = sitecomb.list(site.url("/" + query), "--depth", 3 if "delimiter" in query else 1)

    assert (run.code, sorted(run.lines)) == (0, urls_of(site, KEYS))
    assert {urlsplit(path).path for path in site.requested} == {"/"}


def test_a_prefix_is_kept_from_page_to_page_and_only_keys_are_saved(site, sitecomb):
    serve_bucket(site, KEYS, 1)

    run = sitecomb.get(site.url("/?prefix=d/"))

    assert run.code == 0, run.err
    assert set(sitecomb.saved(site.folder)) == {"d/1.zip", "d/2.zip", "d/e/é&.pdf"}


def test_over_a_thousand_pages_trip_no_trap_rule(site, sitecomb):
    keys = [f"{n:05}.log" for n in range(1_100)] + ["last.pdf"]
    serve_bucket(site, keys, 1)

    run = sitecomb.list(site.url("/?list-type=2"), "--type", "pdf")

    assert (run.code, run.lines) == (0, [site.url("/last.pdf")])


@pytest.mark.parametrize("query", ["", "?list-type=2"])
def test_a_cache_that_ignores_the_position_is_reported(site, sitecomb, query):
    serve_bucket(site, KEYS, 2, ignores=("marker", "continuation-token"))

    run = sitecomb.list(site.url("/" + query))

    assert (run.code, sorted(run.lines)) == (3, urls_of(site, KEYS[:2]))
    assert "the bucket has more keys" in run.err


def test_a_key_with_a_control_code_that_xml_forbids_is_listed_with_the_rest(site, sitecomb):
    serve_bucket(site, ["a\x01.txt", "b.txt"], 1)

    run = sitecomb.list(site.url())

    assert (run.code, run.lines) == (0, [site.url("/a%01.txt"), site.url("/b.txt")])


def test_a_page_of_broken_xml_is_reported_and_is_no_result(site, sitecomb):
    serve_bucket(site, KEYS, 2)
    site.file("/?marker=d%2F1.zip", bucket_page(KEYS[2:], 2, {})[:-30], "application/xml")

    run = sitecomb.list(site.url())

    assert (run.code, sorted(run.lines)) == (3, urls_of(site, KEYS[:2]))
