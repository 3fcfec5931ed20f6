"""Response headers with a grammar of their own: any value is read as something sane, or not."""

from datetime import datetime
from math import isfinite

from fuzz.support import assert_is_canonical
from sitecomb.common.model import Head
from sitecomb.net import headers

SEEDS = [
    b"Sunday, 06-Nov-94 08:49:37 GMT",
    b"Fri, 31 Dec 9999 23:59:59 -0100",
    b"bytes 5-9/10",
    b'"a";r=0;t=30, "b\\"";r=5',
    b"limit=1, remaining=0, reset=1.5",
    b"1700000000",
    b"//me:pw@a.test/\xc3\xa9?%zz",
    b"attachment; filename*0*=utf-8''a%FF; filename*1=b",
]
WORDS = [
    "9" * 20,
    "0000",
    "+9999",
    "nan",
    "filename=",
    "filename*=",
    "utf-16''",
    "unicode_escape''",
]
FOUND = [b"\x1f700000000"]
_NAMES = (
    *("date", "last-modified", "retry-after", "content-range", "content-disposition", "location"),
    *("ratelimit", "x-ratelimit-remaining", "x-ratelimit-reset", "content-length"),
)


def check(data):
    value = data.decode("latin-1")
    head = Head(200, dict.fromkeys(_NAMES, value))
    assert head.length is None or 0 <= head.length < 2**63
    assert 0 <= (headers.retry_after(head, 1e9) or 0) < 1e12
    headers.strong_validator(head)
    if date := headers.iso_date(value):
        datetime.fromisoformat(date)
    if span := headers.content_range(head):
        assert span[0] <= span[1] < (span[2] or 2**63)
    if target := headers.location(head, "http://site.test/"):
        assert_is_canonical(target)
    if name := headers.file_name(head):
        assert not {b"/"[0], b"\\"[0]} & set(name.encode())
    for fields in (head.fields, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": value}):
        if quota := headers.quota(Head(200, fields), 1e9):
            assert quota.remaining >= 0
            assert quota.seconds is None or (isfinite(quota.seconds) and quota.seconds >= 0)
