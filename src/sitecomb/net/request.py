"""What to ask a server for."""

from typing import NamedTuple


class Request(NamedTuple):
    url: str
    headers: list[bytes]  # whole lines, without the user's own
    headers_only: bool = False
    # The crawl itself only reads. These two are for what a page's script sends.
    method: str = "GET"
    body: bytes | None = None

    @property
    def verb(self) -> str:
        return "HEAD" if self.headers_only else self.method

    @property
    def has_body(self) -> bool:
        """Some servers insist on a length for these three methods, even if it is 0."""
        if self.method == "GET" or self.verb == "HEAD":
            return False
        return self.body is not None or self.method in ("POST", "PUT", "PATCH")

    def has(self, header: str) -> bool:
        """`header` is a name in lower case."""
        return any(line.lower().startswith(header.encode() + b":") for line in self.headers)
