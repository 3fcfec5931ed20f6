"""Adds the links in a response's headers to its outcome.

The main process does that for an answer with no body, so this imports no parser.
"""

from sitecomb import links
from sitecomb.common import media, urls
from sitecomb.common.model import Document, Facts, Head, Hop, Outcome, Role, Verdict
from sitecomb.engine.policy.plan import Plan
from sitecomb.links.nofollow import says_nofollow
from sitecomb.net import headers


def add_header_links(plan: Plan, outcome: Outcome, head: Head, url: str) -> None:
    """Add where the headers Refresh and `Link: rel="next"` lead to the outcome's links."""
    if "refresh" not in head.fields and "link" not in head.fields:
        return
    task, job = outcome.task, plan.job
    if task.role < Role.PAGE or job.seeds_only or plan.pages.is_status_only(task):
        return
    if outcome.reason.verdict is Verdict.FAILED or task.kind:
        return
    document = outcome.document or Document(media.UNKNOWN, Facts())
    found = [(Hop.ONWARD, headers.refresh(head, url))]
    if document.type.family == "page":
        # As with `<link rel=next>`, it is a link like any other.
        found += [] if job.links_in else [(Hop.LINK, headers.next_page(head, url))]
    elif following := headers.next_page(head, url):
        found.append((Hop.ONWARD, following))
        document = _as_one_of_a_series(document, url)
    secrets = job.logins.secrets
    new = [hop + (secrets.hide_in_url(to, url) if secrets else to) for hop, to in found if to]
    if not new:
        return
    lines = dict.fromkeys(links.unpack(document.links or b"") + new)
    nofollow = says_nofollow([], head.fields.get("x-robots-tag", ""), job.robots_token)
    outcome.document = document._replace(
        links=links.pack(lines), nofollow=document.nofollow or nofollow
    )


def _as_one_of_a_series(document: Document, url: str) -> Document:
    """Give an API's answer a hash for the trap rules, as it may name a next page for ever."""
    return document._replace(text_hash=document.text_hash or urls.digest(document.sha256 or url))
