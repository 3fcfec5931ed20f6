"""Points the absolute URLs in a page, a stylesheet or a script at the server.

Relative references need nothing, as the paths are the original ones. Only the origin of a URL is
replaced, so this also works where a script adds the rest. The text of a page is left as it is.
"""

import re
from collections.abc import Collection

from sitecomb.common import urls
from sitecomb.replay.addresses import PREFIX, Addresses

GUARD = f"{PREFIX}guard.js"
_FLAGS = re.IGNORECASE | re.DOTALL | re.VERBOSE
# JSON may escape the slashes. The W3C's dated URLs name XML namespaces, and must stay as they are.
_ORIGIN = rb"""(?: (?P<scheme>https?): | (?<![\w:/\\]) ) (?P<slash>\\?/)(?P=slash)
    (?!www\.w3\.org\\?/(?:\d{4}|XML)\\?/)
    (?P<site> (?: [\w.\x80-\xff-]++ | \[[0-9a-f:]++\] ) (?::\d++)?+ ) (?!@)"""
_ANYWHERE = re.compile(_ORIGIN, _FLAGS)
# Where the browser goes or connects by itself, which its content policy does not prevent.
_LEADS_ON = re.compile(
    rb"""(?: \s(?:xlink:)?(?:href|src|action|formaction) \s*+=\s*+ | [;,]\s*+url\s*+=\s*+ )
    ["']?\s*+\Z""",
    _FLAGS,
)
_FROM_THE_ROOT = re.compile(rb"""( url\(\s*+["']? | @import\s*+["'] ) /(?!/)""", _FLAGS)
_FRAME = re.compile(rb"<(?:i?frame|embed|object)\s", _FLAGS)
_LONGEST_LEAD = 40
_TAG = rb"""(?: [^>=]++ | =\s*+ (?:"[^"]*+"?+|'[^']*+'?+)?+ )*+ >?"""
_MARKUP = re.compile(
    rb"""<!--.*?(?:-->|\Z)
    | (?P<tag> <(?: (?P<raw>script|style|textarea)(?=[\s>]) | [a-z] ) %b )
      (?(raw) (?P<text>.*?) (?=</(?P=raw)|\Z) )"""
    % _TAG,
    _FLAGS,
)
# A digest no longer fits a relinked file, and the site's own policy names the live origins.
_INTEGRITY = re.compile(rb"""(?<=\s)integrity(?=\s*+=\s*+["']?sha)""", _FLAGS)
_POLICY = re.compile(rb"""http-equiv(?=\s*+=\s*+["']?content-security-policy)""", _FLAGS)
# That of a page which was saved as its scripts left it.
_NO_SCRIPTS = b'''content="script-src 'none'"'''
_PREAMBLE = re.compile(
    rb"(?:\xef\xbb\xbf)? (?: \s | <!--.*?--> | <\?[^>]*+> | <!doctype[^>]*+> )*+", _FLAGS
)


class Relinker:
    """Relinks what was saved from one URL. `sites` are the hosts of which something is saved."""

    def __init__(self, url: str, addresses: Addresses, sites: Collection[str]) -> None:
        self._url, self._addresses, self._sites = url, addresses, sites
        self.framed: dict[str, None] = {}  # the origins that the frames in its markup name

    def in_code(self, body: bytes) -> bytes:
        """Relink every mention of a saved site."""
        return _ANYWHERE.sub(self._if_saved, body)

    def in_stylesheet(self, body: bytes) -> bytes:
        """Relink the saved sites, and the paths from the root if its origin is not the home."""
        root = self._addresses.of(urls.origin(self._url) + "/").removeprefix(self._addresses.own)
        return _FROM_THE_ROOT.sub(lambda found: found[1] + root.encode(), self.in_code(body))

    def in_markup(self, body: bytes) -> bytes:
        """Relink the tags, styles and scripts of a page, and its links to any site."""
        return _MARKUP.sub(self._in_element, body)

    def in_header(self, value: str) -> str:
        """Relink every URL."""
        return _ANYWHERE.sub(self._local, value.encode("latin-1")).decode("latin-1")

    def _in_element(self, element: re.Match[bytes]) -> bytes:
        if not (tag := element["tag"]):
            return element[0]
        if _FRAME.match(tag):
            roots = filter(None, map(self._root, _ANYWHERE.finditer(tag)))
            self.framed |= dict.fromkeys(map(urls.origin, roots))
        if b"/" in tag:
            tag = _ANYWHERE.sub(self._in_tag, tag)
        tag = _INTEGRITY.sub(b"data-integrity", tag)
        if _NO_SCRIPTS not in tag:
            tag = _POLICY.sub(b"data-http-equiv", tag)
        text = element["text"] or b""
        is_shown = not text or element["raw"].lower() == b"textarea"
        return tag + (text if is_shown else self.in_code(text))

    def _in_tag(self, found: re.Match[bytes]) -> bytes:
        at = found.start()
        leads_on = _LEADS_ON.search(found.string, max(0, at - _LONGEST_LEAD), at)
        return self._local(found) if leads_on else self._if_saved(found)

    def _if_saved(self, found: re.Match[bytes]) -> bytes:
        root = self._root(found)
        return self._local(found) if root and urls.site(root) in self._sites else found[0]

    def _local(self, found: re.Match[bytes]) -> bytes:
        if not (root := self._root(found)):
            return found[0]
        address = self._addresses.of(root).removesuffix("/").encode()
        # A script may put a scheme of its own before one that has none.
        return address.removeprefix(b"" if found["scheme"] else b"http:").replace(
            b"/", found["slash"]
        )

    def _root(self, found: re.Match[bytes]) -> str | None:
        scheme = found["scheme"] + b":" if found["scheme"] else b""
        return urls.resolve(self._url, (scheme + b"//" + found["site"]).decode(errors="replace"))


def guarded(page: bytes) -> bytes:
    """Return an HTML page that first runs the script which keeps it on the server."""
    preamble = _PREAMBLE.match(page)
    assert preamble
    return b'%b<script src="%b"></script>%b' % (preamble[0], GUARD.encode(), page[preamble.end() :])
