"""Five passes over a real application, with what `changes` got right and wrong after each."""

import time
from typing import NamedTuple

# The edits are planted before the fourth.
PASSES = ("first", "refresh 1", "refresh 2", "after edits", "refresh 4")


class Pass(NamedTuple):
    name: str
    code: int  # of `get`
    said: str
    requested: list
    extra: int  # requests that repeat one, or that the pass before did not make
    rows: list  # of `changes --diff`
    planted: list
    missed: list  # planted edits that have no row of the right kind
    not_in_diff: list  # planted edits whose row has a diff that does not show them
    unexplained: list  # rows for URLs that show no edit
    unreported: list  # URLs with no row that show an edit made elsewhere, as a sidebar does
    unsteady: list  # URLs whose copies differ with no edit, in a way that the site's NOISE lacks


def watch(sitecomb, site, wait=0):
    """Mirror an `EditableSite` and refresh it, `wait` seconds apart. Yield each `Pass`."""
    before, known = {}, None
    for name in PASSES:
        is_first, is_edited = name == PASSES[0], name == "after edits"
        planted = site.plant_edits() if is_edited else []
        if not is_first:
            site.run_nightly_jobs()
            time.sleep(wait)
        logged = len(site.requested)
        run = sitecomb("get", *site.crawl_arguments(), timeout=None)
        requested = site.requested[logged:]
        extra = len(requested) - len(set(requested).intersection(known or requested))
        rows = [] if is_first else _changes(sitecomb)
        now = _shown(sitecomb, site)
        differing = {url for url in before | now if before.get(url) != now.get(url)}
        edited = differing | {edit.url for edit in planted} if is_edited else set()
        diffs = {(row["url"], row["change"]): row["diff"] for row in rows}
        found = [edit for edit in planted if (edit.url, edit.change) in diffs]
        yield Pass(
            *(name, run.code, run.err, requested, extra, rows, planted),
            missed=[edit for edit in planted if edit not in found],
            not_in_diff=[e for e in found if e.text not in _added(diffs[e.url, e.change])],
            unexplained=[row for row in rows if row["url"] not in edited],
            unreported=sorted(edited - {row["url"] for row in rows} - {e.url for e in planted}),
            unsteady=[] if is_first or is_edited else sorted(differing),
        )
        before, known = now, requested


def _changes(sitecomb):
    run = sitecomb("changes", "downloads", "--diff", "--format", "jsonl")
    assert run.code in (0, 1, 3), run.err
    return run.rows


def _added(diff):
    return "\n".join(line for line in (diff or "").splitlines()[2:] if line.startswith("+"))


def _shown(sitecomb, site):
    """Return what the saved copy of each URL shows, unless it is gone."""
    return {
        url: site.shown((sitecomb.downloads / row["path"]).read_bytes())
        for url, row in sitecomb.manifest().items()
        if row.get("path") and not row.get("gone")
    }
