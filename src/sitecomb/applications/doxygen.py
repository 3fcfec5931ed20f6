"""Knows the pictures that the scripts of a Doxygen manual load."""

from sitecomb.common import urls
from sitecomb.rules.application import Application


class Doxygen(Application):
    """Adds the icons of the search box."""

    def files_of_script(self, source: str, url: str) -> list[str]:
        is_search = urls.path(url).endswith("/search/search.js") and "'/nomatches'" in source
        return ["close.svg", "mag_sel.svg"] if is_search else []
