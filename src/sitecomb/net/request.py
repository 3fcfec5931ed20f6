"""What to ask a server for."""

from typing import NamedTuple

# In the place of a method: connect without verifying, send nothing, and give the server's
# certificates as the body.
HANDSHAKE = "TLS"


class Request(NamedTuple):
    url: str
    headers: list[bytes]  # whole lines, without the user's own
    headers_only: bool = False
    # The crawl itself only reads. These two are for a login, and for what a page's script sends.
    method: str = "GET"
    body: bytes | None = None
    # It gets a new connection, which cannot have gone stale, and the cookies it earns are secrets.
    logs_in: bool = False
    is_anonymous: bool = False  # it carries no cookie and no header that may be a secret
    may_be_absent: bool = False  # if it is refused, it is not worth finding out why

    @property
    def verb(self) -> str:
        return "HEAD" if self.headers_only else self.method

    @property
    def has_body(self) -> bool:
        """Some servers insist on a length for these three methods, even if it is 0."""
        if self.method == "GET" or self.verb == "HEAD":
            return False
        return self.body is not None or self.method in ("POST", "PUT", "PATCH")

    def get(self, header: str) -> str:
        """Return a header's value, or an empty string. `header` is a name in lower case."""
        pairs = (line.decode("latin-1").partition(":") for line in self.headers)
        return next((value.strip() for name, _, value in pairs if name.lower() == header), "")

    def has(self, header: str) -> bool:
        """`header` is a name in lower case."""
        return any(line.lower().startswith(header.encode() + b":") for line in self.headers)
