import json

import pytest

from sitecomb.common.errors import UsageError
from sitecomb.config.job import Job

CLEAN = (
    "# Netscape HTTP Cookie File\n\n"
    "#HttpOnly_.a.test\tTRUE\t/\tTRUE\t4102444800\tid\tx=1 y\n"
    "a.test\tFALSE\t/app\tFALSE\t0\tempty\t\n"
)
FIRST = {"domain": ".a.test", "path": "/", "secure": True, "name": "id", "value": "x=1 y"}
SECOND = {"domain": "a.test", "path": "/app", "secure": False, "name": "empty", "value": ""}


@pytest.fixture
def load(tmp_path):
    def run(content, seed="a.test"):
        file = tmp_path / "cookies.txt"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        cookies = Job(seeds=seed, cookies=file).logins.cookies
        return [(c.domain, c.has_subdomains, c.path, c.is_secure, c.name, c.value) for c in cookies]

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("4102444800", "4102444800.123456"),
        CLEAN.replace("\t0\t", "\t\t"),
        CLEAN.replace("\t0\t", "\t-1\t"),
        CLEAN.replace("\t\n", ""),
        CLEAN.replace("\t", "    "),
        CLEAN.replace("TRUE", "true").replace("a.test", "A.Test:8443"),
        json.dumps([FIRST | {"expirationDate": 4102444800.5}, SECOND | {"hostOnly": True}]),
        json.dumps({"cookies": [FIRST | {"expires": -1}, SECOND], "origins": []}, indent=2),
    ],
)
def test_every_spelling_gives_the_same_cookies(load, content):
    assert load(content) == [
        ("a.test", True, "/", True, "id", "x=1 y"),
        ("a.test", False, "/app", False, "empty", ""),
    ]


@pytest.mark.parametrize(
    ("domain", "seed"),
    [
        ("www.a.test", "a.test"),
        (".a.test", "docs.a.test"),
        ("::1", "[::1]:8000"),
        ("localhost", "localhost:8000"),
        ("bücher.test", "bücher.test"),
    ],
)
def test_a_cookie_is_found_for_its_seed(load, domain, seed):
    assert len(load(f"{domain}\tFALSE\t/\tFALSE\t0\tid\t1", seed)) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Netscape HTTP Cookie File\n", "holds no cookies"),
        ("b.test\tFALSE\t/\tFALSE\t0\tid\thunter2", "no cookie for any seed, only for b.test"),
        ("a.test\tFALSE\t/\tFALSE\t1000\tid\thunter2", "have expired"),
        (CLEAN + "a.test\t/\tid\thunter2", "line 5: expected the seven fields"),
        ("a.test\tFALSE\t/\tFALSE\t0\tid\thunter2\0", "line 1: .* control character"),
        ("Cookie: id=hunter2; a=b", "--header"),
        ('[{"name": "id", "value": "hunter2"}]', 'cookie 1 of the JSON: expected "domain"'),
        ('{"id": "hunter2"}', "JSON, but not a list of cookies"),
        ('[{"value": "hunter2', "not valid JSON"),
        (b"SQLite format 3\0\x10\0\xff\x81hunter2", "a browser's database"),
    ],
)
def test_a_file_that_cannot_log_in_says_why(load, content, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        load(content)

    assert "hunter2" not in str(caught.value)
