"""What --language makes of a page: whether it is a result, and whether it leads on."""

import json

from sitecomb.job import Job
from sitecomb.model import Document


class LanguageRule:
    def __init__(self, job: Job) -> None:
        self._wanted = job.language
        self._share = job.language_share

    def admits(self, document: Document) -> bool:
        """Files and listings are not judged. A page too short to judge has no share at all."""
        if document.languages is None:
            return True
        wanted, total = self._weigh(document.languages)
        return wanted > 0 and wanted >= self._share * total

    def strays(self, document: Document) -> bool:
        """Whether it is a page with text enough to judge, and none of it in these languages."""
        if document.languages is None:
            return False
        wanted, total = self._weigh(document.languages)
        return total > 0 and not wanted

    def _weigh(self, languages: str) -> tuple[int, int]:
        weights = json.loads(languages)
        return sum(weights.get(code, 0) for code in self._wanted), sum(weights.values())
