"""The trained model, which says which blocks of a page are its content."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from math import exp
from pathlib import Path
from typing import Any

from sitecomb.extract.main_content.features import Features
from sitecomb.extract.main_content.forest import Trees, scores
from sitecomb.extract.main_content.names import Vocabulary

FILE = Path(__file__).with_name("model.json")
# Below 1, a doubtful block is kept more readily than the best expected score would have it.
_CAUTION = 0.95


class Model:
    """Two forests. The second sees what the first made of each block's surroundings."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.vocabulary = Vocabulary(stored["words"])
        self._first: Trees = stored["first"]
        self._second: Trees = stored["second"]

    def chances(self, features: Features) -> list[float]:
        """Return, for each block, the probability that it is content."""
        columns = features.of_markup()
        columns += features.of_chances(_chances(self._first, columns, features.count))
        return _chances(self._second, columns, features.count)


@cache
def shipped() -> Model:
    return Model(json.loads(FILE.read_bytes()))


def choose(chances: Sequence[float], sizes: Sequence[int]) -> list[bool]:
    """Return which blocks to keep for the best expected F1. The likeliest is always among them.

    A block raises the F1 if its chance is above half of it, so the bar is lower on a doubtful page.
    """
    ranked = sorted(zip(chances, sizes, strict=True), reverse=True)
    content = sum([chance * size for chance, size in ranked])
    found = taken = bar = 0.0
    for chance, size in ranked:
        if chance < bar:
            break
        found += chance * size
        taken += size
        bar = _CAUTION * found / (taken + content)
    return [chance >= bar for chance in chances]


def _chances(forest: Trees, columns: list[int], count: int) -> list[float]:
    return [1 / (1 + exp(-odds)) for odds in scores(forest, columns, count)]
