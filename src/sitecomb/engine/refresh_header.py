"""Following the Refresh header, which any response may carry, whether or not its body is read."""

from sitecomb import media
from sitecomb.engine.plan import Plan
from sitecomb.model import Document, Facts, Head, Hop, Outcome, Role, Verdict
from sitecomb.read import headers, links


def add_refresh_link(plan: Plan, outcome: Outcome, head: Head, url: str) -> None:
    """Add the header's target to the outcome's links, as that of a meta refresh would be."""
    if "refresh" not in head.fields or not (target := headers.refresh(head, url)):
        return
    task, secrets = outcome.task, plan.job.logins.secrets
    target = secrets.hide_in_url(target, url) if secrets else target
    if task.role < Role.PAGE or plan.job.seeds_only or plan.is_only_checked(task):
        return
    if outcome.reason.verdict is Verdict.FAILED or plan.is_sitemap(task.url):
        return
    document = outcome.document or Document(media.UNKNOWN, Facts())
    lines = links.unpack(document.links) if document.links else []
    if Hop.ONWARD + target in lines:
        return
    from sitecomb.read.directives import says_nofollow

    nofollow = says_nofollow([], head.fields.get("x-robots-tag", ""), plan.job.robots_token)
    outcome.document = document._replace(
        links=links.pack([*lines, Hop.ONWARD + target]), nofollow=document.nofollow or nofollow
    )
