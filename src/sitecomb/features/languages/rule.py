"""Applies `--language`, by which a page's text makes it a result and lets its links lead on."""

import json

from sitecomb.common.model import Document, Reason, Role, Task
from sitecomb.config.job import Job
from sitecomb.engine.policy.extensions import ContentRule
from sitecomb.extract.fetched import Fetched
from sitecomb.store.frontier import FAR, Record


class LanguageRule(ContentRule):
    """Keeps pages with enough text in the wanted languages. Files and listings are not judged."""

    reads_pages = True

    def __init__(self, job: Job) -> None:
        self._wanted, self._share = job.language, job.language_share
        self._takes_any_seed = job.seeds_in_any_language

    def describe(self, document: Document, fetched: Fetched) -> Document:
        return document._replace(languages=json.dumps(fetched.prose.weights))

    def can_judge(self, document: Document) -> bool:
        return document.languages is not None

    def refusal(self, role: Role, document: Document) -> Reason | None:
        if document.languages is None or (self._takes_any_seed and role >= Role.FORWARDED):
            return None
        # A page too short to judge has no share at all.
        wanted, total = self._weigh(document.languages)
        return None if wanted > 0 and wanted >= self._share * total else Reason.LANGUAGE

    def strays(self, role: Role, document: Document) -> bool:
        if document.languages is None:
            return False
        wanted, total = self._weigh(document.languages)
        # A seed, or a page too short to judge, is often just the way to a choice of language.
        is_excused = not self._takes_any_seed and (role >= Role.FORWARDED or not total)
        return not (wanted or is_excused)

    def is_dead_end(self, page: Record) -> bool:
        # Links lead through one page in a row that has none of the wanted languages.
        return self._takes_any_seed or min(page.clean) >= FAR

    def is_due_again(self, record: Record, before: Task) -> bool:
        is_now_a_seed = before.role < Role.FORWARDED <= record.role
        return record.reason is Reason.LANGUAGE and self._takes_any_seed and is_now_a_seed

    def _weigh(self, languages: str) -> tuple[int, int]:
        weights = json.loads(languages)
        return sum(weights.get(code, 0) for code in self._wanted), sum(weights.values())
