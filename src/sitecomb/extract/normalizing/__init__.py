"""Rewrites what only a script or a stylesheet makes into formulas, tables, tabs and task lists.

They become the ordinary HTML that means the same. This comes before anything is removed from a
page, as their meaning lies in scripts, buttons and hidden elements. Doing it twice changes nothing.
"""

from turbohtml import Element

from sitecomb.extract.normalizing.formulas import normalize_formulas
from sitecomb.extract.normalizing.grids import normalize_grids
from sitecomb.extract.normalizing.tabs import label_panels
from sitecomb.extract.normalizing.tasks import mark_tasks

__all__ = ["normalize"]


def normalize(root: Element) -> None:
    """Rewrite what the element holds, in place."""
    normalize_formulas(root)
    normalize_grids(root)
    label_panels(root)
    mark_tasks(root)
