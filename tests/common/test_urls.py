import json
import re

import pytest

from sitecomb.common import urls
from sitecomb.links.references import resolve_all
from tests.support import needs


def test_the_url_standards_own_cases_resolve_as_it_says():
    cases = json.loads((needs.shared("urls") / "cases.json").read_bytes())
    for case in cases:
        expected = case["href"] and re.sub(r"^(https?://)[^/]*@|#.*", r"\1", case["href"])
        assert urls.resolve(case["base"] or "about:blank", case["input"]) == expected, case
        if case["base"] and case["base"].startswith("http") and case["input"].strip():
            base = urls.resolve("about:blank", case["base"])
            assert resolve_all([case["input"]], base, "UTF-8") == [expected] * bool(expected), case
    assert len(cases) == 445


@pytest.mark.parametrize(
    ("reference", "url"),
    [
        ("HTTP://Bücher.TEST:80/a/../b c#x", "http://xn--bcher-kva.test/b%20c"),
        ("//name:secret@other.test/@me?to=a@b", "http://other.test/@me?to=a@b"),
        ("..\\%2525x", "http://h.test/%2525x"),
        ("ftp://h.test/", None),
        ("http://h.test]", None),
    ],
)
def test_a_reference_resolves_to_an_http_url_or_to_nothing(reference, url):
    assert urls.resolve("http://h.test/dir/page", reference) == url


@pytest.mark.parametrize(
    ("spelled", "identity"),
    [
        ("/a?", "/a"),
        ("/a;JSESSIONID=AB12.node2?x=1", "/a?x=1"),
        ("/a;jsessionid=1/b", "/a/b"),
        ("/a?x=1&PHPSESSID=abc&y=2", "/a?x=1&y=2"),
        ("/a?CFID=12&x=1&CFTOKEN=34", "/a?x=1"),
    ],
)
def test_a_session_id_or_an_empty_query_makes_no_new_url(spelled, identity):
    assert urls.identity("http://h.test" + spelled) == "http://h.test" + identity


@pytest.mark.parametrize(
    "path",
    [
        "/a?sid=42",
        "/a?sid=" + "0f" * 16,
        "/a?cfid=12",
        "/a?b=2&a=1",
        "/a;v=1",
        "/a?x=&&y",
        "/A/%7e/",
    ],
)
def test_any_other_difference_is_kept(path):
    assert urls.identity("http://h.test" + path) == "http://h.test" + path


def test_a_url_comes_apart_whatever_its_query_holds():
    url = "https://[::1]:8443/a/b%20c.txt?next=/x/y?z"

    assert (urls.origin(url), urls.host(url)) == ("https://[::1]:8443", "::1")
    assert (urls.path(url), urls.query(url)) == ("/a/b%20c.txt", "next=/x/y?z")
    assert (urls.folder(url), urls.name(url)) == ("https://[::1]:8443/a/", "b c.txt")
