import pytest

from sitecomb.config.job import Job
from sitecomb.rules.scope import Scope


@pytest.mark.parametrize(
    ("kind", "seed", "url", "inside"),
    [
        ("tree", "http://h.test/docs", "https://h.test/docs/a", True),
        ("tree", "http://h.test/docs/", "http://h.test/docs?page=2", True),
        ("tree", "http://h.test/docs", "http://h.test/docs2/a", False),
        ("tree", "http://h.test/a/x.php?p=/b/", "http://h.test/a/y", True),
        ("tree", "http://h.test/~me/é/", "http://h.test/%7eme/%c3%a9/a", True),
        ("tree", "http://h.test/a|b/", "http://h.test/a|b/c%20d", True),
        ("tree", "http://h.test/a%7Cb/", "http://h.test/a|b/c", True),
        ("tree", "http://h.test/a^b/", "http://h.test/a%5Eb/c%20d", True),
        ("tree", "http://h.test/a/b/", "http://h.test/a%2Fb/c", False),
        ("host", "http://h.test/docs/", "https://h.test/", True),
        ("host", "http://h.test/", "http://www.h.test/", False),
        ("domain", "http://www.example.co.uk/", "https://a.b.example.co.uk/", True),
        ("domain", "http://www.example.co.uk/", "http://other.co.uk/", False),
        ("domain", "http://me.github.io/", "http://you.github.io/", False),
        ("domain", "http://127.0.0.1/", "http://127.1.0.1/", False),
    ],
)
def test_what_lies_inside_a_scope(kind, seed, url, inside):
    assert (url in Scope(Job(seeds=(seed,), scope=kind))) is inside
