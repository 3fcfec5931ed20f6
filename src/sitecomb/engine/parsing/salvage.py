"""Archiving, in a parser process, a response from which no result came."""

from sitecomb import media
from sitecomb.engine.parse import redaction
from sitecomb.engine.policy.plan import Plan
from sitecomb.model import Append, Capture, Document, Facts, Outcome, Reason
from sitecomb.outputs.archive import archive_among, records
from sitecomb.store.staging import Staging


def salvage(plan: Plan, staging: Staging, capture: Capture, outcome: Outcome) -> None:
    """What was cut short or cannot be decoded is still what the server said."""
    if any(isinstance(effect, Append) for effect in outcome.effects):
        return
    kind = plan.identify(outcome.task, capture.head, b"") or media.UNKNOWN
    takers = plan.takers(outcome.task, Document(kind, Facts()))
    archive = None if isinstance(takers, Reason) else archive_among(takers)
    if archive and archive.writes_warc:
        append, secrets = records.exchange(capture, staging.new_path), plan.job.logins.secrets
        secrets.adopt(capture.head.learned)
        outcome.effects.append(redaction.marked(secrets, append, capture))
