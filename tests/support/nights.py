"""Pages that differ in every answer, and reading what `sitecomb changes` makes of a night."""

import hashlib

from sitecomb.common import urls
from tests.support.command import patched

_FILLER = "They live near the old mill, where the river bends and the meadow begins. " * 3


def article(name, text, number, menu):
    token = hashlib.md5(f"{name}{number}".encode()).hexdigest()
    items = "".join(f'<li><a href="/#{item}">{item}</a>' for item in menu)
    return (
        f'<title>All about {name}</title><meta name="csrf" content="{token}">'
        f'<div class="menu"><ul>{items}</ul></div>'
        f"<div><h1>All about {name}</h1><p>This is about {name}. {_FILLER}<p>{text}"
        f"<p>Few people know much about {name}. {_FILLER}"
        f"<p>Generated at 12:{number // 60:02}:{number % 60:02}, request {token}</div>"
        f"<footer>Visitor {number}</footer>"
    )


def changes_in(sitecomb, *arguments):
    """Path to kind of change."""
    run = sitecomb("changes", sitecomb.state or "downloads", "--format", "jsonl", *arguments)
    lacks = "could not be checked" in run.err or "is unfinished" in run.err
    has_changed = any(row["change"] != "noise" for row in run.rows)
    assert run.code == (1 if has_changed else 3 * lacks), run.err
    return {row["url"].removeprefix(urls.origin(row["url"])): row["change"] for row in run.rows}


def folders(site, **names):
    """Serve a listing of folders, each with these files."""
    site.listing("/", *(f"{folder}/" for folder in names))
    for folder, files in names.items():
        site.listing(f"/{folder}/", *files)
        for name in files:
            site.file(f"/{folder}/{name}")
    return site


def killed_while_deleting(count):
    """The command as a `program` that dies once it has deleted that many files."""
    return patched(f"""
import os, itertools
from sitecomb.store.files.publisher import Publisher
apply, numbers = Publisher.apply, itertools.count()
def dying(self, move):
    if move.staged is None and next(numbers) == {count}:
        os._exit(9)
    apply(self, move)
Publisher.apply = dying""")
