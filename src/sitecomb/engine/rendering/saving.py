"""With --convert-links, a page is saved as its scripts left it. From disk they could not run."""

import hashlib

from sitecomb.model import Outcome, Place
from sitecomb.outputs.content import Body


def save_as_rendered(outcome: Outcome, html: bytes) -> Body | None:
    """Have the outcome describe that body instead, if its links are to be converted."""
    document = outcome.document
    for number, effect in enumerate(outcome.effects):
        # The browser gives HTML, which a file named as XHTML must not hold.
        if isinstance(effect, Place) and effect.source and document:
            if document.type.mime != "text/html":
                return None
            body = Body(html, len(html), hashlib.sha256(html).hexdigest(), b"")
            outcome.effects[number] = effect._replace(source=(effect.source[0], "utf-8"))
            facts = document.facts._replace(size=body.size)
            outcome.document = document._replace(sha256=body.sha256, facts=facts)
            return body
    return None
