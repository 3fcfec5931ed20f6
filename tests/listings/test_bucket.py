from xml.sax.saxutils import escape

import pytest

from sitecomb.common import urls
from sitecomb.listings.bucket import read_bucket
from sitecomb.listings.reading import Entry

ROOT = "http://store.test/"


def bucket(*keys, prefixes=(), **fields):
    parts = [f"<{name}>{escape(value)}</{name}>" for name, value in fields.items()]
    parts += [
        f"<Contents><Key>{escape(key)}</Key><Size>7</Size><Owner><ID>1</ID></Owner>"
        "<LastModified>2021-03-14T09:26:53.000Z</LastModified></Contents>"
        for key in keys
    ]
    parts += [f"<CommonPrefixes><Prefix>{prefix}</Prefix></CommonPrefixes>" for prefix in prefixes]
    return (
        '<?xml version="1.0"?><ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">'
        f"<Name>data</Name>{''.join(parts)}</ListBucketResult>"
    ).encode()


def found(body, url=ROOT):
    return [entry.url.removeprefix(ROOT) for entry in read_bucket(body, url).entries]


def test_keys_are_files_and_folder_markers_are_left_out():
    listing = read_bucket(bucket("a/", "a/b.txt"), ROOT)

    assert listing.entries == (Entry(ROOT + "a/b.txt", False, 7, True, "2021-03-14T09:26:53Z"),)
    assert (listing.generated, listing.more) == (True, ())


@pytest.mark.parametrize("path", ["data", "data/", "data?prefix=a"])
def test_a_path_style_bucket_holds_its_keys(path):
    assert found(bucket("a.txt"), ROOT + path) == ["data/a.txt"]


def test_a_prefix_that_a_proxy_took_from_the_path_is_not_doubled():
    assert found(bucket("a/b/c.txt", Prefix="a/b/"), ROOT + "a/b/") == ["a/b/c.txt"]


@pytest.mark.parametrize(
    ("key", "path"),
    [
        ("a b+c%41#?&.txt", "a%20b%2Bc%2541%23%3F%26.txt"),
        (" é\\ ", "%20%C3%A9%5C%20"),
        ("//other.test/a", "//other.test/a"),
        ("http://other.test/a", "http%3A//other.test/a"),
        ("../a/./b", "..%2Fa%2F.%2Fb"),
    ],
)
def test_any_key_gets_a_url_inside_the_bucket(key, path):
    assert found(bucket(key)) == [path]
    assert urls.resolve(ROOT, ROOT + path) == ROOT + path


def test_url_encoded_keys_are_decoded_once():
    body = bucket("a+b%2B%2541%FF", EncodingType="url", IsTruncated="true")

    assert found(body) == ["a%20b%2B%2541%FF"]
    assert read_bucket(body, ROOT).more == (ROOT + "?marker=a%20b%2B%2541%FF",)


def test_common_prefixes_are_folders_read_from_their_start():
    body = bucket(prefixes=["a/", "a/b c/"], Prefix="a/", Delimiter="/")
    listing = read_bucket(body, ROOT + "?list-type=2&prefix=a/&delimiter=/&continuation-token=t")

    url = ROOT + "?list-type=2&prefix=a%2Fb%20c%2F&delimiter=%2F"
    assert listing.entries == (Entry(url, True, None, False, None),)


@pytest.mark.parametrize(
    ("query", "fields", "following"),
    [
        ("", {}, "?marker=z%2F"),
        ("", {"prefixes": ["zz/"]}, "?marker=zz%2F"),
        ("?prefix=a&marker=a&delimiter=/", {"NextMarker": "n"}, "?prefix=a&delimiter=/&marker=n"),
        (
            "?list-type=2&prefix=a&continuation-token=old",
            {"NextContinuationToken": "t+/="},
            "?prefix=a&list-type=2&continuation-token=t%2B%2F%3D",
        ),
        ("?list-type=2", {"KeyCount": "2"}, "?list-type=2&start-after=z%2F"),
    ],
)
def test_a_truncated_result_names_its_next_page(query, fields, following):
    body = bucket("b", "z/", IsTruncated="true", **fields)

    assert read_bucket(body, ROOT + query).more == (ROOT + following,)


@pytest.mark.parametrize(
    ("query", "keys", "fields"),
    [
        ("", [], {}),
        ("?marker=b", ["a", "b"], {}),
        ("?marker=n", ["a"], {"NextMarker": "n"}),
        ("?list-type=2&continuation-token=t", ["a"], {"NextContinuationToken": "t"}),
    ],
)
def test_a_result_that_cannot_advance_ends(query, keys, fields):
    assert read_bucket(bucket(*keys, IsTruncated="true", **fields), ROOT + query).more == ()


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"<Error><Code>AccessDenied</Code></Error>",
        b"<rss><title>ListBucketResult</title></rss>",
        bucket("a")[:-9],
        b'<?xml version="1.0" encoding="nonsense"?><ListBucketResult/>',
        b'<!DOCTYPE x [<!ENTITY e "boom">]><ListBucketResult><Name>&e;</Name></ListBucketResult>',
    ],
)
def test_other_xml_is_not_a_bucket(body):
    assert read_bucket(body, ROOT) is None


def test_a_saved_copy_is_somebodys_file():
    assert read_bucket(bucket("a"), ROOT + "backup/listing.xml") is None
