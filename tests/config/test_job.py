import pickle

import pytest

from sitecomb.common.errors import OptionError
from sitecomb.config.job import Job
from sitecomb.config.seeds import parse_seed


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.org", "https://example.org/"),
        ("example.org/a b?c=d:e", "https://example.org/a%20b?c=d:e"),
        ("example.org:8080/pub", "http://example.org:8080/pub"),
        ("localhost:8000", "http://localhost:8000/"),
        ("192.0.2.1/x", "http://192.0.2.1/x"),
        ("[::1]/x", "http://[::1]/x"),
        (" HTTP://Example.ORG:80/A#top ", "http://example.org/A"),
        ("bücher.example/@me", "https://xn--bcher-kva.example/@me"),
    ],
)
def test_a_seed_is_completed_as_its_writer_meant_it(typed, url):
    assert parse_seed(typed) == url


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "http://",
        "http//example.org",
        "mailto:a",
        "file:///etc/passwd",
        "C:\\urls.txt",
        "two words",
        "url,size",
        "http://example.org/a http://example.org/b",
        "http://example.org/a\t12",
        "http://example.org/" + "x" * 8000,
    ],
)
def test_what_is_not_one_url_is_refused(typed):
    with pytest.raises(ValueError, match=r"URL|longer"):
        parse_seed(typed)


def test_flag_text_and_python_values_make_the_same_job():
    from_flags = Job(
        seeds=["example.org"], rate="0.5", timeout="1m", type=("PDF,.Epub",), depth="2"
    )
    from_python = Job(seeds="example.org", rate=0.5, timeout=60, type=["pdf", "epub"], depth=2)

    assert from_flags == from_python == pickle.loads(pickle.dumps(from_python))


@pytest.mark.parametrize(
    ("key", "value"), [("rate", True), ("depth", 1.5), ("insecure", "no"), ("accept", [3])]
)
def test_a_value_of_the_wrong_type_names_its_key(key, value):
    with pytest.raises(OptionError, match=f"^{key}: expected"):
        Job(seeds="example.org", **{key: value})


def test_only_what_is_crawled_shapes_a_pass():
    plain = Job(seeds="example.org").crawl_config()

    assert Job(seeds="example.org", rate=9, max_pages=1, header="A: b").crawl_config() == plain
    assert Job(seeds="example.org", depth=1).crawl_config() != plain


def test_a_job_does_not_show_its_headers():
    assert "hunter2" not in repr(Job(seeds="example.org", header="Authorization: hunter2"))
