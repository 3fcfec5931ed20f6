"""Rewrites what only a script or a stylesheet makes into formulas, tables, tabs and task lists.

They become the ordinary HTML that means the same. This comes before anything is removed from a
page, as their meaning lies in scripts, buttons and hidden elements.
"""

from turbohtml import Element

from sitecomb.extract.normalizing.formulas import normalize_formulas
from sitecomb.extract.normalizing.grids import normalize_grids
from sitecomb.extract.normalizing.survey import survey
from sitecomb.extract.normalizing.tabs import label_panels
from sitecomb.extract.normalizing.tasks import mark_tasks

__all__ = ["normalize"]

_DONE = "data-normalized"


def normalize(root: Element) -> None:
    """Rewrite what the element holds, in place, unless that has been done."""
    if root.closest(f"[{_DONE}]"):
        return
    root.attrs[_DONE] = ""
    found = survey(root)
    normalize_formulas(root, found)
    normalize_grids(root, found)
    label_panels(root, found)
    mark_tasks(found.by_tag["input"])
