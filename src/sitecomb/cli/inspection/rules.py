"""The setting behind each reason, as the user gave it."""

import shlex

from sitecomb.cli.flags import flag_name
from sitecomb.model import Reason
from sitecomb.selection import Patterns
from sitecomb.store.run_log import JobInfo
from sitecomb.units import show_size

_PATTERNS = (Reason.FOLLOW, Reason.SKIP, Reason.ACCEPT, Reason.REJECT)
_LISTS = (Reason.TYPE, Reason.REJECT_TYPE, Reason.LANGUAGE)


def rule_for(reason: Reason, job_info: JobInfo, url: str | None = None) -> str | None:
    """Given a URL, only the patterns that refused it are named."""
    options = job_info.options
    if reason is Reason.SCOPE and "scope" in options:
        external = f" --external {options['external']}" if options["external"] else ""
        return f"--scope {options['scope']}{external}"
    if reason is Reason.STRAY:
        reason = Reason.LANGUAGE
    # These reasons are named after their options.
    key = reason.name.lower()
    flag, value = flag_name(key), options.get(key)
    if value is None or value == []:
        return None
    if reason in _PATTERNS:
        if url and reason in (Reason.SKIP, Reason.REJECT):
            value = [pattern for pattern in value if Patterns([pattern]).match(url)] or value
        return " ".join(f"{flag} {shlex.quote(pattern)}" for pattern in value)
    if reason in _LISTS:
        return f"{flag} {','.join(value)}"
    return f"{flag} {show_size(value).replace(' ', '') if reason is Reason.MAX_BYTES else value}"
