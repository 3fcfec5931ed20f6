"""Knows the modules that a VitePress site loads when a link is clicked."""

from sitecomb.common import urls
from sitecomb.rules.application import Application

_LEAN = ".lean.js"


class VitePress(Application):
    """Adds each page's whole module. The page itself loads only a lean one."""

    def files_of_script(self, source: str, url: str) -> list[str]:
        path = urls.path(url)
        return [path.removesuffix(_LEAN) + ".js"] if path.endswith(_LEAN) else []

    def explains_script(self, source: str) -> bool:
        return "__VP_HASH_MAP__" in source
