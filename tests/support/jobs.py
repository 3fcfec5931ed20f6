"""A job with all five outputs, and its results in a form that no order of the crawl changes."""

import json
import re
from collections import Counter
from hashlib import sha256

import tomli_w

from tests.support import archives
from tests.support.command import files_in


def write_job(sitecomb, seeds, *, keyword="needle", formats=("warc", "wet"), **options):
    outputs = {
        "list": {},
        "get": {},
        "grep": {"keyword": keyword},
        "map": {"format": "jsonl"},
        "archive": {"output": "archive", "format": formats},
    }
    job = {"seeds": seeds, "rate": 0} | options | outputs
    (sitecomb.folder / "job.toml").write_text(tomli_w.dumps(job))
    return "job.toml"


def results(sitecomb):
    """Bodies are given as digests, so that a difference can be read."""
    crawl = sitecomb.folder / "crawl"
    archives.assert_readers_accept(sitecomb)
    if archives.files(sitecomb, "*.warc.gz"):
        archives.assert_index_is_true(sitecomb)
    drafts = [p for p in sitecomb.folder.rglob("*") if p.suffix in (".open", ".copy", ".part")]
    assert drafts == []
    records = archives.records(sitecomb, "response", "revisit", "conversion")
    return {
        "list": (crawl / "urls.txt").read_text().splitlines(),
        "files": {name: _digest(body) for name, body in files_in(crawl / "files").items()},
        "manifest": (crawl / "files/manifest.jsonl").read_text().splitlines(),
        "grep": timeless((crawl / "grep.json").read_text()),
        "map": sorted((crawl / "map.jsonl").read_text().splitlines()),
        "archive": Counter(
            (r.type, r.fields["WARC-Target-URI"], _digest(r.payload)) for r in records
        ),
    }


def timeless(report):
    """Read grep's JSON without the times, in which any two crawls differ."""
    return json.loads(re.sub(r', "fetched_at": (null|"[^"]*")', "", report))


def _digest(body):
    return sha256(body).hexdigest()
