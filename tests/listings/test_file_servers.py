from datetime import UTC, datetime

import pytest

from sitecomb.config.seeds import parse_seed
from sitecomb.listings.webdav import read_collection
from sitecomb.net.ftp.entries import FtpEntryKind, read_entries

FILE, FOLDER, LINK = FtpEntryKind.FILE, FtpEntryKind.FOLDER, FtpEntryKind.LINK
NOW = datetime(2026, 12, 31, 23, tzinfo=UTC)


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("-rw-r--r-- 1 0 0 12 Mar 14  2021 a", ("a", FILE, 12, "2021-03-14T00:00:00")),
        ("-rw-r--r--+ 1 a b c 5 Mar  4 09:26  a ", (" a ", FILE, 5, "2026-03-04T09:26:00")),
        ("-rw-r--r-- 1 ftp 5 Jan  1 08:00 a", ("a", FILE, 5, "2027-01-01T08:00:00")),
        ("-rwsr-xr-T 1 0 0 5 Feb 30 2020 7 May 1 2020 b", ("7 May 1 2020 b", FILE, 5, None)),
        ("drwxr-xr-x 2 0 0 0 14 Mar 2021 a", ("a", FOLDER, 0, "2021-03-14T00:00:00")),
        ("lrwxrwxrwx 1 0 0 1 2021-03-14 09:26 a -> b", ("a", LINK, 1, "2021-03-14T09:26:00")),
        (
            "crw-rw-rw- 1 0 0 1, 3 Mar 14 2021 a",
            ("a", FtpEntryKind.SPECIAL, 3, "2021-03-14T00:00:00"),
        ),
        (
            "03-14-21  12:05AM       <DIR>          a b",
            ("a b", FOLDER, None, "2021-03-14T00:05:00"),
        ),
        ("03-14-1999  13:05      1,234 5 a", ("5 a", FILE, 1234, "1999-03-14T13:05:00")),
        (
            "Type=file;Size=3;Modify=20210314092653.5; a; b",
            ("a; b", FILE, 3, "2021-03-14T09:26:53Z"),
        ),
        ("type=OS.unix=slink:/x; a", ("a", LINK, None, None)),
        ("type=cdir; /pub", ("/pub", FtpEntryKind.DOT, None, None)),
        ("type=file; ../a", None),
        ("-rw-r--r-- 1 0 0 12 Mar 14  2021 /etc/a", None),
        ("A.TXT;1  3/4  14-MAR-2021 09:26", None),
    ],
)
def test_a_line_of_an_ftp_listing(line, entry):
    listing = f"total 8\r\n{line}\r\n".encode()

    entries, unread = read_entries(listing, is_mlsd="ype=" in line, now=NOW)

    assert [(each.name.decode(), *each[1:4]) for each in entries] == [entry] * bool(entry)
    assert unread == [line.encode()] * (not entry)


@pytest.mark.parametrize(
    ("hrefs", "names", "has_gap"),
    [
        (["/a/", "/a/b%20c", "/a/d/"], ["b%20c", "d/"], False),
        (["http://other.test/a", "https://other.test/a/é"], ["%C3%A9"], False),
        (["/inner/x/", "/inner/x/b"], ["b"], False),
        (["b", "./c"], ["b", "c"], False),
        (["/a/"], [], False),
        (["/a/", "/a/%2E%2E", "/a/b/c", "/a/d%2Fe"], [], True),
    ],
)
def test_the_entries_of_a_webdav_folder_are_its_own(hrefs, names, has_gap):
    responses = "".join(f"<d:response><d:href>{href}</d:href></d:response>" for href in hrefs)
    body = f'<d:multistatus xmlns:d="DAV:">{responses}</d:multistatus>'

    listing = read_collection(body.encode(), "dav://h.test/a/")

    assert [each.url for each in listing.entries] == [f"dav://h.test/a/{name}" for name in names]
    assert bool(listing.gap) == has_gap


@pytest.mark.parametrize("body", ["<html/>", "<multistatus/>", "<multistatus><response>"])
def test_a_broken_webdav_listing_is_not_an_empty_one(body):
    with pytest.raises(ValueError, match="listing"):
        read_collection(body.encode(), "dav://h.test/a/")


@pytest.mark.parametrize(
    ("typed", "seed"),
    [
        ("FTP://H.test:21", "ftp://h.test/"),
        ("ftps://me:x@h.test:21/a b/../c:d", "ftps://h.test:21/c%3Ad"),
        ("ftp://h.test:80/%2Fetc/a?b;c", "ftp://h.test:80//etc/a%3Fb%3Bc"),
        ("ftp://h.test/a.zip;type=i", "ftp://h.test/a.zip"),
        ("dav://[::1]:443/%7e", "dav://[::1]:443/~"),
        ("davs://bücher.test:443/é", "davs://xn--bcher-kva.test/%C3%A9"),
    ],
)
def test_a_seed_is_spelled_as_a_listing_would(typed, seed):
    assert parse_seed(typed) == seed
