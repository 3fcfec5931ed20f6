"""`text`: the main content of each page and document, as Markdown.

In the parser processes, `reading` reads each result and `rows` makes a row of it. Nothing is
written until the run ends, as only then is it known which URLs are duplicates and which links lead
to other records. `records` then merges the rows, and `writers` or `folder` writes them.
"""
