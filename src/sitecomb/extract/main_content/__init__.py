"""The main content of a page, and what the page says about itself.

Rules remove what is never content (`cleaning`), and settle the pages of manuals (`manuals`). Any
other page is split into `blocks`, a small `model` judges each by its `features`, a few
`corrections` follow, `companions` adds what belongs with the kept blocks, and `pruning` removes the
rest. The model is there for shops, listings and company pages, whose content is spread over many
small parts that no landmark sets off.
"""

from turbohtml import Document, Element

from sitecomb.extract.main_content import cleaning, manuals, pruning
from sitecomb.extract.main_content.blocks import split
from sitecomb.extract.main_content.corrections import correct
from sitecomb.extract.main_content.features import Features
from sitecomb.extract.main_content.hints import hints_of
from sitecomb.extract.main_content.model import Model, choose, shipped
from sitecomb.extract.main_content.page_metadata import Metadata, metadata, title_and_language

__all__ = ["Metadata", "drop_invisible", "extract", "metadata", "title_and_language"]


def extract(tree: Document, model: Model | None = None) -> Element:
    """Prune the tree in place, and return the element that holds its main content.

    Only training passes a `model`, to score one that is not yet shipped.
    """
    body = cleaning.body_of(tree)
    may_be_manual = manuals.is_candidate(tree)
    hints = hints_of(tree)
    cleaning.drop_hidden(body)
    if may_be_manual and (content := manuals.content(tree, body)):
        cleaning.drop_furniture(content)
        return content
    cleaning.drop_furniture(body)
    model = model or shipped()
    blocks, boxes = split(body, model.vocabulary)
    if not blocks:
        return body
    features = Features(blocks, boxes, hints)
    kept = choose(model.chances(features), features.sizes)
    correct(kept, blocks, boxes, features.sizes)
    return pruning.prune(kept, blocks, boxes)


def drop_invisible(tree: Document) -> Element:
    """Return the body, less its scripts, styles, templates and hidden elements."""
    body = cleaning.body_of(tree)
    cleaning.drop_hidden(body)
    return body
