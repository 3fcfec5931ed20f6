"""A proxy's URL, as given to --proxy or in the environment."""

import os
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes, urlsplit

from sitecomb.config.seeds import Login

DIRECT = "none"
# SOCKS proxies always get the name. Resolving it here would tell the local network where we go.
_SCHEMES = {
    "http": ("http", 80),
    "https": ("https", 443),
    **dict.fromkeys(("socks", "socks5", "socks5h"), ("socks5h", 1080)),
    **dict.fromkeys(("socks4", "socks4a"), ("socks4a", 1080)),
}


@dataclass(frozen=True, slots=True)
class Proxy:
    scheme: str  # as libcurl knows it
    address: str  # host and port
    login: Login | None = field(repr=False)

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.address}"


def parse_proxy(typed: str) -> Proxy:
    scheme, mark, rest = typed.strip().partition("://")
    scheme, rest = (scheme.lower(), rest) if mark else ("http", scheme)
    if scheme not in _SCHEMES:
        raise ValueError("expected a URL that starts with http://, https:// or socks5://")
    scheme, usual_port = _SCHEMES[scheme]
    # A proxy has no path, so the password may hold any character unescaped.
    userinfo, _, place = rest.rpartition("@")
    try:
        parts = urlsplit(f"//{place}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port or usual_port
    except ValueError:
        host = ""
    if not host or not host.isprintable() or " " in host or parts.path.strip("/"):
        raise ValueError("expected a host and a port, as in http://proxy.example.org:3128")
    name, _, password = map(unquote_to_bytes, os.fsencode(userinfo).partition(b":"))
    if b"\0" in name + password:
        raise ValueError("the login holds a null character")
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return Proxy(scheme, address, Login(name, password) if userinfo else None)


def read_proxy(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("expected a URL")
    if value.strip().lower() in ("", DIRECT):
        return DIRECT
    parse_proxy(value)
    return value.strip()


def without_login(proxy: str) -> str:
    return parse_proxy(proxy).url if "@" in proxy else proxy
