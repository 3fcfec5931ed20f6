"""The fixed limits that keep a hostile or broken site from exhausting a crawl.

docs/limits.md states each for users.
"""

URL_LENGTH = 8_000
URL_LIST_BYTES = 250_000_000
REDIRECTS = 20
ROBOTS_BYTES = 1_000_000

# The largest page or stylesheet, once decoded, whose links are read.
PAGE_BYTES = 100_000_000
# A page of undeclared length may take this many times --timeout in all.
PAGE_TIMEOUTS = 10
# Slower than this for a whole --timeout is no progress.
SLOWEST_BYTES_A_SECOND = 16
# Past PAGE_BYTES, a compressed body may unpack to this many times its size.
EXPANSION = 200
PARSE_SECONDS = 60.0

LONGEST_RETRY_AFTER = 3_600.0
