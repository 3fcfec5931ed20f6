"""Where a shared crawl meets: its database, kept apart from the password, and its Ray cluster."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from sitecomb.common.patterns import lazy_regex
from sitecomb.config import options

# Taken for a folder, a mistyped URL would give each machine a crawl of its own, and would put its
# password in a file name. A single letter before the colon is a drive.
_NO_FOLDER = lazy_regex(
    r"([a-z][a-z0-9+]+:)+[/\\]|postgres(ql)?(:|//)|[\w.-]{2,}:.*@|(.*\s)?(dbname|password)\s*=",
    re.IGNORECASE,
)
# People paste passwords unescaped, so one runs to the last @, unless that is in the query.
_PASSWORD = lazy_regex(r"^([^:/?]*):(?!\d+/[\w.-]*\?\w+=)(.*)@", re.DOTALL)
_OWN_PARAMETER = lazy_regex(r"(?<=[?&])(password|sslpassword|crawl)=([^&]*)&?", re.IGNORECASE)
_CRAWL = lazy_regex(r"[a-z0-9_]{1,40}")


@dataclass(frozen=True, slots=True)
class DatabaseUrl:
    server: str  # a URL for libpq, which may quote any part of it in an error
    crawl: str | None = None
    secrets: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        joiner = "&" if "?" in self.server else "?"
        return f"{self.server}{joiner}crawl={self.crawl}" if self.crawl else self.server


def read_state(value: object) -> Path | DatabaseUrl:
    if isinstance(value, DatabaseUrl):
        return value
    if isinstance(value, str | Path) and _NO_FOLDER.match(typed := str(value).strip()):
        return _database_url(typed)
    return options.folder(value)


def read_ray_address(value: object) -> str:
    address = options.text(value).strip().lower()
    found = re.fullmatch(r"auto|(?:ray://)?[\w.:\[\]-]+:(\d{1,5})", address)
    if not found or int(found[1] or 0) > 65_535:
        # It is not echoed: it may be the database's URL, given to the wrong option.
        raise ValueError("expected HOST:PORT of a running cluster's head, or auto")
    return address


def _database_url(typed: str) -> DatabaseUrl:
    if not typed.lower().startswith(("postgresql://", "postgres://")):
        # It is not echoed: it may hold a password.
        raise ValueError("expected a folder, or a URL that starts with postgresql://")
    rest = typed.partition("//")[2]
    own = {name.lower(): unquote(value) for name, value in _OWN_PARAMETER.findall(rest)}
    rest = _OWN_PARAMETER.sub("", rest).rstrip("?&")
    if login := _PASSWORD.match(rest):
        own["password"], rest = unquote(login[2]), f"{login[1]}@{rest[login.end() :]}"
    crawl = own.pop("crawl", None)
    if crawl is not None and not _CRAWL.fullmatch(crawl := crawl.lower().replace("-", "_")):
        raise ValueError("a crawl's name is up to 40 letters, digits and underscores")
    return DatabaseUrl(f"postgresql://{rest}", crawl, tuple(own.items()))
