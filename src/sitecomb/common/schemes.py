"""Lists the URL schemes that can be crawled, and what the rest of the program must know of each."""

from typing import NamedTuple


class Scheme(NamedTuple):
    protocol: str  # which kind of transfer serves it
    carrier: str  # the scheme that libcurl is given
    port: int
    upgraded: str  # the scheme to which its server may move a client, with the client's login

    @property
    def is_encrypted(self) -> bool:
        """Whether it has TLS from the start."""
        return self.carrier.endswith("s")


BY_NAME = {
    "http": Scheme("http", "http", 80, "https"),
    "https": Scheme("http", "https", 443, "https"),
    "ftp": Scheme("ftp", "ftp", 21, "ftp"),
    "ftps": Scheme("ftp", "ftps", 990, "ftps"),
    "dav": Scheme("dav", "http", 80, "davs"),
    "davs": Scheme("dav", "https", 443, "davs"),
}
# How their URLs start, for `str.startswith`.
ALL = tuple(f"{name}://" for name in BY_NAME)
FILE_SERVERS = tuple(f"{name}://" for name, each in BY_NAME.items() if each.protocol != "http")
FTP = tuple(f"{name}://" for name, each in BY_NAME.items() if each.protocol == "ftp")
ENCRYPTED = tuple(f"{name}://" for name, each in BY_NAME.items() if each.is_encrypted)
PLAIN_HTTP = tuple(f"{name}://" for name, each in BY_NAME.items() if each.carrier == "http")


def of(url: str) -> Scheme:
    """Return the scheme of a URL or an origin."""
    return BY_NAME[url[: url.index(":")]]


def replaced(url: str, name: str) -> str:
    """Return the URL with another scheme."""
    return name + url[url.index(":") :]
