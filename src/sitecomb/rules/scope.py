"""Which pages a crawl walks, and what it takes from beyond them."""

import re
from urllib.parse import quote, unquote_to_bytes

from sitecomb.common import media, schemes, urls
from sitecomb.common.model import Hop, Role
from sitecomb.common.patterns import lazy_regex
from sitecomb.config.job import Job

_HOME_PAGE = lazy_regex(r"(?:(?:index|default)\.\w+)?", re.IGNORECASE)


class Scope:
    """A set of roots, each a site and a folder. It only grows, as seeds redirect."""

    def __init__(self, job: Job) -> None:
        self._kind = job.scope
        self._external = job.external
        self._folders: dict[str, set[str]] = {}
        self._domains: set[str] = set()
        self.roots: list[str] = []
        for seed in () if job.seeds_only else job.seeds:
            is_sitemap = job.sitemaps and media.names_sitemap(urls.name(seed))
            self.add(root_of(urls.folder(seed) if is_sitemap else seed))

    def add(self, root: str) -> bool:
        """Take in a folder's URL; whether it was new."""
        site, folder = urls.site(root), urls.path(root) if self._kind == "tree" else "/"
        folders = self._folders.setdefault(site, set())
        if folder in folders or "/" in folders:
            return False
        folders.add(folder)
        self.roots.append(urls.origin(root) + folder)
        if self._kind == "domain":
            self._domains.add(urls.registrable_domain(urls.host(root)))
        return True

    def __contains__(self, url: str) -> bool:
        if self._kind == "any":
            return True
        if self._kind == "domain":
            return urls.registrable_domain(urls.host(url)) in self._domains
        folders = self._folders.get(urls.site(url))
        if not folders:
            return False
        if "/" in folders:
            return True
        path = _plain(urls.path(url)) + "/"
        end = 0
        while end := path.find("/", end) + 1:
            if path[:end] in folders:
                return True
        return False

    def is_home(self, url: str) -> bool:
        """Whether the URL is on one of the seeds' sites."""
        return urls.site(url) in self._folders

    def role(self, source: str, hop: Hop, url: str) -> Role:
        """What a link or embed on an in-scope page entitles its target to."""
        if url in self:
            return Role.PAGE
        near = urls.site(url) == urls.site(source)
        near = near or (url.startswith(schemes.FTP) and self.is_home(url))
        if hop in (Hop.EMBED, Hop.FRAME):
            return Role.ASSET if near or self._external in ("assets", "files") else Role.OUTSIDE
        is_file = hop is Hop.FILE or media.may_name_file(urls.name(url))
        return Role.FILE if is_file and (near or self._external == "files") else Role.OUTSIDE

    def roots_after(self, seed: str, target: str) -> list[str]:
        """The roots to add when a seed redirects. A folder never grows into a whole site."""
        if target in self and self.is_home(target):
            return []
        before, after = root_of(seed), root_of(target)
        if self._kind != "tree":
            return [after]
        if seed not in self:
            # The chain has come by the top of a site. A script there may send it on to a folder,
            # but where the home page leads is the whole site again.
            is_home_page = _HOME_PAGE.fullmatch(urls.name(seed)) and not urls.query(seed)
            return [] if is_home_page or urls.path(after) == "/" else [after]
        if urls.host(seed).removeprefix("www.") == urls.host(target).removeprefix("www."):
            # `example.org/` sent to `www.example.org/en/home` still means the whole site.
            moved = urls.origin(target) + urls.path(before)
            if after.startswith(moved):
                return [moved]
        return [] if urls.path(after) == "/" and urls.path(before) != "/" else [after]


def root_of(seed: str) -> str:
    """The folder of `/a/x.html` is `/a/`; that of `/docs` or `/pub/node.js` is itself."""
    address = _plain(urls.identity(seed).partition("?")[0])
    return urls.folder(address) if media.names_page(urls.name(address)) else address + "/"


def _plain(path: str) -> str:
    """One spelling for the escapes that servers and people write differently."""
    if "%" not in path:
        return path
    return "/".join(
        quote(unquote_to_bytes(part), safe="!$&'()*+,;=:@[]|") for part in path.split("/")
    )
