from hypothesis import given, settings
from hypothesis import strategies as st

from sitecomb.common import urls
from sitecomb.links.references import resolve_all

PIECES = ["a", "b.c", "_", "-", ".", "..", "../", "./", "/", "//", "?", "%2e", ":", "@", "\\", "é"]
PIECES += [" ", "\t", "\n", "\0", "http:", "http://", "https://h", "data:", "../" * 15]


def spelled(pieces):
    return st.lists(st.sampled_from(pieces), max_size=7).map("".join)


@settings(max_examples=1_000)
@given(spelled(PIECES[:12]), spelled(PIECES) | spelled(["a", "b.c", "/", "../"]))
def test_the_short_cut_for_plain_paths_agrees_with_the_url_parser(path, reference):
    base = urls.resolve("about:blank", f"http://h.test:81/{path}")
    url = urls.resolve(base, reference) if reference.strip(" \t\n\0") else None

    assert resolve_all([reference], base, "UTF-8") == ([url] if url else [])


def test_each_url_comes_once_in_order_after_the_prefix():
    found = resolve_all(["b", "a", "./b", "mailto:me", "/d/a"], "http://h.test/d/", None, "L")

    assert found == ["Lhttp://h.test/d/b", "Lhttp://h.test/d/a"]
