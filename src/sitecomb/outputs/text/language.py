"""Judges the language of a record. `--language` goes by the same judgement."""

from collections.abc import Callable
from contextlib import suppress

from sitecomb.config.languages import parse_language
from sitecomb.documents.text import PageText
from sitecomb.extract import language

Weights = dict[str, int]

_SAMPLE = 1_500  # characters
# Few lines of main content come again, so remembering many would only take memory.
_clues = language.Clues(500_000)


def weigh(text: str, declared: str | None, of_page: Callable[[], Weights] = dict) -> Weights:
    """Return how much of the content is in each language.

    If it is too short to say, the whole page does. Templates often declare another language than
    their content's, so that comes last.
    """
    lines = list(filter(None, text.replace("\t", "\n").split("\n")))
    sample = [line[:_SAMPLE] for line in lines[:: 1 + len(text) // _SAMPLE]]
    weights = _judge("\n".join(sample)[: 2 * _SAMPLE])
    if len(weights) != 1 and len(text) > _SAMPLE:
        weights = _judge("\n".join(lines[:: 1 + len(text) // (100 * _SAMPLE)]))
    if weights := weights or of_page():
        return weights
    with suppress(ValueError):
        return {parse_language(declared): 1} if declared else {}
    return {}


def likeliest(weights: Weights) -> str | None:
    """Return the language of most of the text."""
    return max(weights, key=weights.__getitem__, default=None)


def _judge(text: str) -> Weights:
    return language.judge(PageText("", [], text), _clues).weights
