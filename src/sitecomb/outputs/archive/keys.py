"""The key under which an index lists a URL.

CDXJ leaves much of it open, and a key that the replay tool would not make is never found. So
these are pywb's rules. Its `surt` package looks up names in the DNS, and so is not used.
"""

import re
from urllib.parse import quote_from_bytes, unquote_to_bytes

_WWW = re.compile(r"^www\d*\.")
_PLAIN = re.compile(r"[!\"$&-~]*")
_SAFE = bytes(set(range(0x21, 0x7F)) - set(b"#%"))
_SESSION_IN_PATH = re.compile(
    r"(?<=/)\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)/(?=[^?]+\.aspx)"
)
_SESSION_IN_QUERY = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}"
    r"|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)


def search_key(url: str) -> str:
    address, _, query = url.partition("?")
    _, _, authority, path = address.split("/", 3)
    host, _, port = authority.rpartition(":")
    if not port.isdecimal():
        host, port = authority, ""
    host = ",".join(reversed(_WWW.sub("", host.strip(".[]")).split(".")))
    segments: list[str] = []
    for segment in _escaped_once(path).split("/"):
        if segment == ".." and segments:
            segments.pop()
        elif segment not in ("", "."):
            segments.append(segment)
    key = f"{host}{port and ':'}{port})" + _SESSION_IN_PATH.sub("", "/" + "/".join(segments))
    if query := query and _SESSION_IN_QUERY.sub("", _escaped_once(query)):
        key += "?" + "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return key


def _escaped_once(part: str) -> str:
    if _PLAIN.fullmatch(part):
        return part.lower()
    raw = part.encode()
    while raw != (bare := unquote_to_bytes(raw)):
        raw = bare
    return quote_from_bytes(raw, _SAFE).lower()
