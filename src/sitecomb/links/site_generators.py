"""Knows the files whose URLs the scripts of some site generators put together as they run."""

import json
import re

from turbohtml import Document

from sitecomb.common import urls

MATERIAL_SETTINGS = "__config"  # the id of the element that has them
_LANGUAGE = re.compile(r"[a-z]{2}\b")
_WORD_SPLITTERS = {"ja": "tinyseg.js", "hi": "wordcut.js", "th": "wordcut.js"}


def beside_script(source: str, url: str) -> list[str]:
    """Return the references that a script file implies."""
    path = urls.path(url)
    if path.endswith(".lean.js"):
        # VitePress loads this with a page, and the whole module when a click leads there.
        return [path.removesuffix(".lean.js") + ".js"]
    if path.endswith("/search/worker.js") and "search_index.json" in source:
        # The search of MkDocs' own themes.
        return ["lunr.js", "search_index.json"]
    if path.endswith("/search/search.js") and "'/nomatches'" in source:
        # The icons of Doxygen's search box.
        return ["close.svg", "mag_sel.svg"]
    return []


def is_known(source: str) -> bool:
    """Whether the names that a script puts together are among those that this module gives."""
    return any(mark in source for mark in ("__VP_HASH_MAP__", "lunr.stemmer.support"))


def of_material_page(settings: str, tree: Document) -> list[str]:
    """Return the references that the settings in a page of Material for MkDocs imply."""
    try:
        said = json.loads(settings)
        base, worker = said["base"].rstrip("/") + "/", said["search"].strip()
        features = " ".join(said.get("features") or ())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
    found = [worker, base + "search/search_index.json"]
    if "navigation.instant" in features:
        found.append(base + "sitemap.xml")
    if said.get("version"):
        found.append(base + "../versions.json")
    # The index names its languages, which by default are the page's.
    root = tree.select_one("html")
    language = _LANGUAGE.match((root and root.attr("lang")) or "")
    if language and (code := language[0]) != "en":
        names = ["min/lunr.stemmer.support.min.js", f"min/lunr.{code}.min.js"]
        names += [_WORD_SPLITTERS[code]] if code in _WORD_SPLITTERS else []
        found += (f"{worker.rpartition('/')[0]}/../lunr/{name}" for name in names)
    return found
