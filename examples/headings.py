"""Write every heading of a site to headings.csv. Kill it, run it again, and it carries on.

python headings.py https://example.org/docs/
"""

import sys
from collections.abc import Iterator

import sitecomb


def headings(page: sitecomb.Page) -> Iterator[dict[str, str]]:
    for element in page.tree.select("h1, h2, h3"):
        yield {"url": page.url, "level": element.tag, "text": element.text.strip()}


output = sitecomb.Output("headings.csv", headings, type="html")
summary = sitecomb.Job(sys.argv[1:], outputs=[output]).run()
print(f"{summary.requests} requests, {len(summary.failures)} failures")
