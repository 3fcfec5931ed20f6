"""Chooses the Accept and the Referer of a request, as a browser would. It is pure policy."""

from functools import lru_cache

from sitecomb.common import media, urls
from sitecomb.common.model import Facts, Role, Task
from sitecomb.links.referrer_policy import Referrer

# Browsers prefer XML to the rest too, which would change what a storage service lists. For pictures
# they prefer new formats, which would be saved under the name of an old one.
ACCEPT_PAGE = b"Accept: text/html,application/xhtml+xml,*/*;q=0.8"
_ACCEPT_STYLESHEET = b"Accept: text/css,*/*;q=0.1"
_NO_FACTS = Facts()


def accept(url: str, task: Task | None) -> list[bytes]:
    """Return the Accept line of a page or a stylesheet. All else has libcurl's `*/*`."""
    name = urls.name(url)
    if task and (task.role is Role.LISTED or (name and task.facts != _NO_FACTS)):
        return []
    if media.names_file(name) and not (task and task.is_untrusted):
        return [_ACCEPT_STYLESHEET] if media.extension(name) == "css" else []
    is_embedded_file = task and task.role is Role.ASSET and media.by_name(name).family != "page"
    return [] if is_embedded_file else [ACCEPT_PAGE]


def referer(url: str, referrer: Referrer | None) -> list[bytes]:
    """Return the Referer line, if the page's policy allows one."""
    return [*_referer(urls.origin(url), referrer)] if referrer else []


@lru_cache(maxsize=64)
def _referer(origin: str, referrer: Referrer) -> tuple[bytes, ...]:
    """Return the line for one origin. It is cached, as a page's links are requested in a row."""
    told = referrer.told_to(origin + "/")
    return (b"Referer: " + told.encode(),) if told else ()
