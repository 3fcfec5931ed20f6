"""Recognising a bot challenge, which is reported and never taken for the page."""

import re

from sitecomb.model import Head

_TITLE = re.compile(rb"<title>\s*Just a moment(\.\.\.|\xe2\x80\xa6)\s*</title>", re.IGNORECASE)


def is_challenge(head: Head, body: bytes) -> bool:
    if head.get("cf-mitigated").lower() == "challenge" or head.get("x-amzn-waf-action"):
        return True
    # An ordinary page may have this title too, so a success must also load the challenge's script.
    return bool(_TITLE.search(body, 0, 2048)) and (
        head.status >= 400 or b"challenge-platform" in body or b"_cf_chl" in body
    )
