"""Takes an outcome's effects out of the crawl for a while, in a form that outlasts a kill.

Rows go into the state, and writes into the holding area.
"""

import base64
import hashlib
import json
import os

from sitecomb.common.media import FileType
from sitecomb.common.model import Document, Facts, Outcome, Reason, Row, Task, Write
from sitecomb.store.staging import Staging


class HeldOutcomes:
    """Packs outcomes for the quarantine, and unpacks those that are released."""

    def __init__(self, staging: Staging) -> None:
        self._staging = staging

    def pack(self, outcome: Outcome) -> str:
        """Strip the outcome of its effects, and return all that `unpack` needs."""
        effects = [
            effect._replace(content=self._keep(effect.content))
            if isinstance(effect, Write)
            else effect
            for effect in outcome.effects
        ]
        packed = [outcome.document, outcome.reason.name, outcome.detail, effects]
        outcome.reason, outcome.detail, outcome.effects = Reason.QUARANTINED, "", []
        return json.dumps(packed, default=lambda data: base64.b64encode(data).decode())

    def unpack(self, task: Task, packed: str) -> Outcome | None:
        """Return the outcome as it was, or None if one of its files is lost."""
        _, reason, detail, effects = json.loads(packed)
        outcome = Outcome(task, Reason[reason], detail, document_in(packed))
        try:
            outcome.effects = [
                Write(output, self._take_back(data), *rest) if rest else Row(output, data)
                for output, data, *rest in effects
            ]
        except FileNotFoundError:
            return None
        return outcome

    def _keep(self, content: bytes | str) -> str:
        """Hold the content, and return its name, which ends in its digest."""
        self._staging.holding.put(name := f"{os.urandom(6).hex()}-{_digest(content)}", content)
        return name

    def _take_back(self, name: str) -> str:
        if not name.endswith(_digest(self._staging.holding.path(name))):
            raise FileNotFoundError(name)
        self._staging.holding.release(name, staged := self._staging.new_path())
        return staged


def document_in(packed: str) -> Document:
    """Return the document of a packed outcome."""
    kind, facts, *rest = json.loads(packed)[0]
    document = Document(FileType(*kind), Facts(*facts), *rest)
    encoded = document.links, document.times, document.copy
    links, times, copy = (text and base64.b64decode(text) for text in encoded)
    return document._replace(links=links, times=times, copy=copy)


def _digest(content: bytes | str) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with open(content, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
