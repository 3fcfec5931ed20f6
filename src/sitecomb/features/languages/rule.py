"""Applies `--language`, by which a page's text makes it a result and lets its links lead on."""

import json
import zlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from sitecomb.common.model import Document, Reason, Role, Task
from sitecomb.config.job import Job
from sitecomb.engine.policy.extensions import ContentRule
from sitecomb.extract.fetched import Fetched
from sitecomb.store.frontier import FAR, Record


@runtime_checkable
class _TakesPart(Protocol):
    """An output that keeps only a part of each page. That part is then the one to judge."""

    cache_key: str

    def language_weights(self, fetched: Fetched) -> dict[str, int]: ...


class _Weights(NamedTuple):
    """How much text is in each language, as it is stored with a page."""

    page: dict[str, int]
    part: dict[str, int]
    key: str  # of the output whose part that is

    @classmethod
    def of(cls, stored: str) -> "_Weights":
        found = json.loads(stored)
        return cls(*found) if isinstance(found, list) else cls(found, found, "")


class LanguageRule(ContentRule):
    """Keeps pages with enough text in the wanted languages. Files and listings are not judged."""

    reads_pages = True

    def __init__(self, job: Job, outputs: Sequence[object]) -> None:
        self._wanted, self._share = job.language, job.language_share
        self._takes_any_seed = job.seeds_in_any_language
        self._taker = next((each for each in outputs if isinstance(each, _TakesPart)), None)

    def describe(self, document: Document, fetched: Fetched) -> Document:
        page, taker = fetched.prose.weights, self._taker
        both = taker and _Weights(page, taker.language_weights(fetched), _key_of(taker))
        return document._replace(languages=json.dumps(both or page))

    def can_judge(self, document: Document) -> bool:
        stored, taker = document.languages, self._taker
        return stored is not None and (not taker or _Weights.of(stored).key == _key_of(taker))

    def refusal(self, role: Role, document: Document) -> Reason | None:
        if document.languages is None or (self._takes_any_seed and role >= Role.FORWARDED):
            return None
        weights = _Weights.of(document.languages)
        wanted, total = self._weigh(weights.part if self._taker else weights.page)
        if not self._share:
            # A part is judged by a sample, which may miss the one paragraph that is enough.
            wanted += self._weigh(weights.page)[0]
        # A page too short to judge has no share at all.
        return None if wanted > 0 and wanted >= self._share * total else Reason.LANGUAGE

    def strays(self, role: Role, document: Document) -> bool:
        if document.languages is None:
            return False
        wanted, total = self._weigh(_Weights.of(document.languages).page)
        # A seed, or a page too short to judge, is often just the way to a choice of language.
        is_excused = not self._takes_any_seed and (role >= Role.FORWARDED or not total)
        return not (wanted or is_excused)

    def is_dead_end(self, page: Record) -> bool:
        # Links lead through one page in a row that has none of the wanted languages.
        return self._takes_any_seed or min(page.clean) >= FAR

    def is_due_again(self, record: Record, before: Task) -> bool:
        is_now_a_seed = before.role < Role.FORWARDED <= record.role
        return record.reason is Reason.LANGUAGE and self._takes_any_seed and is_now_a_seed

    def _weigh(self, weights: dict[str, int]) -> tuple[int, int]:
        return sum(weights.get(code, 0) for code in self._wanted), sum(weights.values())


def _key_of(output: _TakesPart) -> str:
    return f"{zlib.crc32(output.cache_key.encode()):x}"
