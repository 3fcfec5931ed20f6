"""What the words in an element's class and id say about its purpose."""

import re
from collections.abc import Mapping
from functools import lru_cache

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LETTERS = bytes(byte | 32 if bytes([byte]).isalpha() else 32 for byte in range(256))
_HEAVIEST = 800
# Longer names are lists of styles.
_LONGEST_NAME = 120

# Each kind is one bit. A word in angle brackets is a tag.
KINDS = {
    "navigation": "nav navbar navigation menu submenu breadcrumb breadcrumbs pagination pager skip",
    "footer": "footer copyright colophon",
    "header": "<header> header masthead topbar",
    "sidebar": "<aside> sidebar aside complementary rail",
    "comments": "comment comments respond reply",
    "related": "related recommended recommendations similar popular trending recent latest upsell",
    "sharing": "share sharing social follow",
    "promotion": "newsletter subscribe signup cta promo ad ads advert advertisement sponsor",
    "overlay": "modal popup drawer overlay dropdown tooltip",
    "consent": "cookie cookies consent gdpr",
    "byline": "<time> author byline bio meta date tags signature",
    "hidden": "hidden hide sr visually invisible",
    "form": "<form> <label> <button> form filter filters facet facets btn button login search",
    "main": "<main> main",
    "article": "<article>",
    "prose": "entry prose markdown richtext rich rte wysiwyg description",
    "thread": "message thread topic forum answer question",
    "product": "product products price",
    "card": "card teaser tile carousel slider slide",
    "review": "review reviews testimonial testimonials rating",
    "folding": "<details> faq faqs accordion",
    "contents": "toc",
    "figure": "<figure> <figcaption> caption credit",
    "table": "<table>",
    "list": "<li> <dl>",
    "preformatted": "<pre>",
    "quotation": "<blockquote> quote",
    "no script": "<noscript>",
    "link": "<a>",
}
BITS = {kind: 1 << number for number, kind in enumerate(KINDS)}
_BIT_OF_WORD = {word: BITS[kind] for kind, words in KINDS.items() for word in words.split()}


def words_of(name: str) -> list[bytes]:
    """Return the words of a name such as `site-footer` or `mainContent`, in lower case."""
    name = name[:_LONGEST_NAME]
    if not name.islower():
        name = _HUMP.sub(" ", name)
    return name.encode("ascii", "replace").translate(_LETTERS).split()


class Vocabulary:
    """Gives a tag or a name its learned weight, which is above 0 for content, and its kinds."""

    def __init__(self, weights: Mapping[str, int]) -> None:
        known = {
            word: (weights.get(word, 0), _BIT_OF_WORD.get(word, 0))
            for word in (*weights, *_BIT_OF_WORD)
        }
        self.tags = {
            word[1:-1]: (weight / 100, kinds)
            for word, (weight, kinds) in known.items()
            if word[0] == "<"
        }
        self._words = {word.encode(): each for word, each in known.items()}
        self.rate = lru_cache(maxsize=4096)(self._rate)

    def _rate(self, name: str) -> tuple[float, int]:
        # In whole hundredths, so that the order of a set cannot change the sum.
        total = kinds = 0
        for word in self._words.keys() & words_of(name):
            weight, kind = self._words[word]
            total += weight
            kinds |= kind
        if not -_HEAVIEST < total < _HEAVIEST:
            total = _HEAVIEST if total > 0 else -_HEAVIEST
        return total / 100, kinds
