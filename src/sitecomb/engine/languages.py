"""What --language makes of a page: whether it is a result, and whether it leads on."""

import json

from sitecomb.config.job import Job
from sitecomb.model import Document, Role


class LanguageRule:
    def __init__(self, job: Job) -> None:
        self._wanted = job.language
        self._share = job.language_share
        self._takes_any_seed = job.seeds_in_any_language

    def admits(self, role: Role, document: Document) -> bool:
        """Files and listings are not judged. A page too short to judge has no share at all."""
        if document.languages is None or (self._takes_any_seed and role >= Role.FORWARDED):
            return True
        wanted, total = self._weigh(document.languages)
        return wanted > 0 and wanted >= self._share * total

    def strays(self, role: Role, document: Document) -> bool:
        """Whether it is a page with none of these languages, whose links count for less."""
        if document.languages is None:
            return False
        wanted, total = self._weigh(document.languages)
        # A seed, or a page too short to judge, is often just the way to a choice of language.
        is_excused = not self._takes_any_seed and (role >= Role.FORWARDED or not total)
        return not (wanted or is_excused)

    def _weigh(self, languages: str) -> tuple[int, int]:
        weights = json.loads(languages)
        return sum(weights.get(code, 0) for code in self._wanted), sum(weights.values())
