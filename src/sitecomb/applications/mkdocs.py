"""Knows the files that MkDocs loads for its search, in its own themes and in Material."""

import json
import re
from typing import TYPE_CHECKING

from sitecomb.common import urls
from sitecomb.rules.application import Application

if TYPE_CHECKING:
    from sitecomb.links.html import Page

_MATERIAL_SETTINGS = "__config"  # the id of the element that has them
_WORD_SPLITTERS = {"ja": "tinyseg.js", "hi": "wordcut.js", "th": "wordcut.js"}


class MkDocs(Application):
    """Adds the search's worker, its index, and the stemmer for the site's language."""

    def files_of_settings(self, page: "Page") -> list[str]:
        if _MATERIAL_SETTINGS not in page.data_blocks:
            return []
        try:
            settings = json.loads(page.data_blocks[_MATERIAL_SETTINGS])
            base, worker = settings["base"].rstrip("/") + "/", settings["search"].strip()
            features = " ".join(settings.get("features") or ())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return []
        found = [worker, base + "search/search_index.json"]
        if "navigation.instant" in features:
            found.append(base + "sitemap.xml")
        if settings.get("version"):
            found.append(base + "../versions.json")
        # The index names its languages, which by default are the page's.
        root = page.tree.select_one("html")
        language = re.match(r"[a-z]{2}\b", (root and root.attr("lang")) or "")
        if language and (code := language[0]) != "en":
            names = ["min/lunr.stemmer.support.min.js", f"min/lunr.{code}.min.js"]
            names += [_WORD_SPLITTERS[code]] if code in _WORD_SPLITTERS else []
            found += (f"{worker.rpartition('/')[0]}/../lunr/{name}" for name in names)
        return found

    def files_of_script(self, source: str, url: str) -> list[str]:
        is_search = urls.path(url).endswith("/search/worker.js") and "search_index.json" in source
        return ["lunr.js", "search_index.json"] if is_search else []

    def explains_script(self, source: str) -> bool:
        return "lunr.stemmer.support" in source
