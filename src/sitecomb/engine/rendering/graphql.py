"""The one kind of POST that is known to change nothing: a GraphQL query."""

import json
import re

_KEYS = {"query", "variables", "operationName", "extensions"}
_START = re.compile(r"(?:\s|#[^\r\n]*+)*+(?:query\b|fragment\b|\{)")
# Wherever the word stands. A query that is refused for a field of that name is reported.
_WRITES = re.compile(r"\bmutation\b")


def is_query(body: bytes) -> bool:
    """Or a batch of them. One that is sent as a hash alone could be anything."""
    try:
        sent = json.loads(body)
    except (ValueError, RecursionError):
        return False
    return bool(sent) and all(map(_only_reads, sent if isinstance(sent, list) else [sent]))


def _only_reads(operation: object) -> bool:
    if not (isinstance(operation, dict) and operation.keys() <= _KEYS):
        return False
    query = operation.get("query")
    return isinstance(query, str) and bool(_START.match(query)) and not _WRITES.search(query)
