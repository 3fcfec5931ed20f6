"""Probes: the requests that show whether a parameter such as `sid` changes a page. Pure policy.

A probe is a task of the frontier that is never a result. It ends with a `Sighting` as its detail.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from sitecomb import urls
from sitecomb.engine.content import Fetched
from sitecomb.model import Document, Need, Outcome, Problem, Reason, Task
from sitecomb.read import links

_MARK = "#probe"
_LARGEST = 5_000_000
_MOST_TOKENS = 20


class Sighting(NamedTuple):
    """What a probe saw. The first three are digests, and so is each token."""

    links: str  # without their tokens
    text: str
    words: str  # the text without its numbers
    tokens: list[str]  # the parameter's values in its links
    addresses: int  # how many different places those links lead to


def url_for(site: str, parameter: str, number: str) -> str:
    return f"{site}/{number}?{parameter}{_MARK}"


def is_probe(url: str) -> bool:
    return url.endswith(_MARK)


def parameter_of(probe: str) -> str:
    return urls.query(probe).removesuffix(_MARK)


def wanted(size: int | None) -> Need | Problem:
    return Problem(Reason.PROBE) if (size or 0) > _LARGEST else Need.BODY


def read(task: Task, document: Document, fetched: Fetched | None) -> Outcome:
    if fetched is None:
        return Outcome(task, Reason.PROBE)
    if document.type.family != "page":
        content = document.sha256 or ""
        return Outcome(task, Reason.PROBE, json.dumps(Sighting("", content, content, [], 0)))
    lines = links.unpack(document.links) if document.links else []
    targets = [links.Link.from_line(line).url for line in lines]
    parameter = parameter_of(task.url)
    carriers = {url: token for url in targets if (token := urls.tokens(url).get(parameter))}
    text = fetched.parse().tree.to_text()
    sighting = Sighting(
        urls.digest("\n".join(sorted(set(map(urls.without_tokens, targets))))),
        urls.digest(text),
        urls.digest("".join(filter(str.isalpha, text))),
        sorted(set(map(urls.digest, carriers.values())))[:_MOST_TOKENS],
        len(set(map(urls.without_tokens, carriers))),
    )
    return Outcome(task, Reason.PROBE, json.dumps(sighting))


def settled(outcome: Outcome) -> Outcome:
    """Keep a probe's failure from counting as the crawl's."""
    is_lost = is_probe(outcome.task.url) and outcome.reason is not Reason.PROBE
    return Outcome(outcome.task, Reason.PROBE) if is_lost else outcome


def show_a_session(
    sightings: Sequence[Sighting], asked: Sequence[str | None], *, is_widespread: bool
) -> bool:
    """Whether one address, asked for with those tokens or with none, gave one page.

    `is_widespread` says that the linking page had the parameter on links to several addresses.
    """
    first = sightings[0]
    if any((each.links, each.words) != (first.links, first.words) for each in sightings):
        return False
    seen = [token for each in sightings for token in each.tokens]
    is_minted = bool(seen) and len(set(seen)) == len(seen)
    if any(each.text != first.text for each in sightings):
        # The numbers are a clock's if every answer puts new tokens on links to several places.
        return None in asked and is_minted and first.addresses > 1 and not set(asked) & set(seen)
    if not seen:
        return is_widespread
    # With no value, a site may show the first of a series, whose links name the others.
    return is_minted or set(seen) <= set(asked) or any(not each.tokens for each in sightings)
