"""Cookie files: cookies or a ValueError, and nothing that could break out of its field."""

from contextlib import suppress

from fuzz.support import as_windows_saves, saved
from sitecomb.common.errors import UsageError
from sitecomb.config import cookies

SEEDS = [
    b"# Netscape HTTP Cookie File\n#HttpOnly_.a.test\tTRUE\t/\tFALSE\t0\tid\t7\n"
    b"::1 false /p true 1.9e9 n v w\n",
    b'[{"domain": "a.test", "name": "n", "value": "v", "expirationDate": 2e9, "hostOnly": false}]',
    b'{"cookies": [{"domain": ".a.test:81", "path": "/", "name": "", "value": "", "expires": -1}]}',
]
WORDS = ["\t", "\\n", "\\ud800", "NaN", "Infinity", "1e999", "9" * 60, "null", "true", "@", "é"]
FOUND = []


def check(data):
    with saved(data) as path:
        try:
            file = cookies.read_cookies(path)
        except ValueError as error:
            assert str(path) in str(error), error  # noqa: PT017
            return
        for cookie in file.cookies:
            assert cookie.domain
            assert not {"\t", "\r", "\n", "\0"} & set(
                cookie.domain + cookie.path + cookie.name + cookie.value
            )
        with suppress(UsageError):
            for cookie in file.for_sites(["a.test"]):
                assert f".{cookie.domain}".endswith(".a.test")
        if other := as_windows_saves(data):
            path.write_bytes(other)
            assert repr(cookies.read_cookies(path).cookies) == repr(file.cookies)
