"""The fixed limits that keep a hostile or broken site from exhausting a crawl.

docs/limits.md states each for users, with those that belong to one reader.
"""

from sitecomb.common import urls

URL_LENGTH = 8_000
HOST_LENGTH = 253  # the most that the DNS can carry
URL_LIST_BYTES = 250_000_000  # and a job file's or a cookie file's
REDIRECTS = 20
ROBOTS_BYTES = 4_000_000

# The largest page or stylesheet, once decoded, whose links are read.
PAGE_BYTES = 100_000_000
# The most distinct links that it may have. A package registry's index has about half as many.
LINKS = 2_000_000
# A relative link repeats the URL that it is resolved against, so a long one leaves room for fewer.
LINK_BASE_CHARACTERS = 200_000_000
# Links are read in this many levels of `<iframe srcdoc>`, each of which is parsed anew.
SRCDOC_NESTING = 4
# The largest SVG file from which --convert-links copies icons into pages.
SPRITE_BYTES = 5_000_000
# A page of undeclared length may take this many times --timeout in all.
PAGE_TIMEOUTS = 10
# Slower than this for a whole --timeout is no progress.
SLOWEST_BYTES_A_SECOND = 16
# Past PAGE_BYTES, a compressed body may unpack to this many times its size.
EXPANSION = 200
# The most that one file may unpack to when its text is read, with all the files in it.
UNPACKED_BYTES = 500_000_000
MEMBERS = 100_000
NESTING = 10
OCR_SECONDS = 300.0  # for one page
TIFF_PAGES = 5_000
PARSE_SECONDS = 30.0
PARSED_BYTES_A_SECOND = 1_000_000
PARSER_BYTES = 4_000_000_000
# The default of grep's --max-bytes, and the matches it shows for one document. It counts them all.
SEARCHED_BYTES = 100_000_000
MATCHES_SHOWN = 100_000
# The WACZ files inside one, at all levels together.
INNER_PACKAGES = 5_000
# The longest line of a JSONL corpus, which has a document twice: as Markdown and as text.
RECORD_BYTES = 250_000_000
# A link check reads a page that it does not walk, or a stylesheet, up to this size. It opens
# stylesheets and scripts through this many imports and redirects.
STATUS_ONLY_BYTES = 10_000_000
CHECKED_IMPORTS = 15
REPORTED_ROWS = 10_000  # in one list of a report

# What `changes` can reach back to, and how much of that is for pages that differed only in noise.
HISTORY_PASSES = 100
HISTORY_BYTES = 200_000_000
NOISE_BYTES = 20_000_000
# The largest body whose text is compared, and the longest text of a document that the state keeps.
COMPARED_BYTES = 10_000_000
STORED_CHARACTERS = 1_000_000
# The largest earlier version that is read for a diff.
DIFFED_BYTES = 50_000_000
# A larger download waits for the review only if it is much smaller than its saved copy.
HELD_BYTES = 50_000_000
# What looks like an error page on a part of a site is taken in this pass.
DOUBTED_PASSES = 3

# The terms of one search, their length together, and the characters on each side of a match.
TERMS = 100_000
TERM_CHARACTERS = 5_000_000
CONTEXT = 2_000

LONGEST_RETRY_AFTER = 3_600.0


def is_too_long(url: str) -> bool:
    if len(url) <= HOST_LENGTH:
        return False
    return len(url) > URL_LENGTH or len(urls.host(url).removesuffix(".")) > HOST_LENGTH


def most_links(base: str) -> int:
    """On a page whose links are resolved against this URL."""
    return min(LINKS, LINK_BASE_CHARACTERS // len(base))
