"""Learns which ambiguous parameters, such as `sid` or `session_id`, are a site's session ids.

The same name may pick a conference's talk, so it is dropped only on evidence. The first links that
carry it wait for a trial: one address is requested with different values, or with and without one.
If that gives one page, the parameter is dropped on that site for the life of the state.

Each such request is a probe: a task that is never a result, with a `Sighting` as its detail.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import NamedTuple

from sitecomb import links
from sitecomb.common import media, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import (
    Document,
    Head,
    Need,
    Outcome,
    Problem,
    Reason,
    Role,
    Task,
    TaskKind,
)
from sitecomb.engine.policy.pages import PagePolicy
from sitecomb.engine.policy.tasks import TaskPolicy
from sitecomb.extract.fetched import Fetched
from sitecomb.rules import parameters
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

_LARGEST = 5_000_000
_MOST_TOKENS = 20
# One page may differ from itself, by an advertisement say, so others get a chance too.
_MOST_TRIALS = 3
_MOST_PROBES = 3


class Sighting(NamedTuple):
    """Holds what a probe saw. The first three fields are digests, and so is each token."""

    links: str  # without their tokens
    text: str
    words: str  # the text without its numbers
    tokens: list[str]  # the parameter's values in its links
    addresses: int  # how many different places those links lead to


def _parameter_of(probe: str) -> str:
    return urls.query(urls.without_fragment(probe))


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


@dataclass(slots=True)
class _Trials:
    """Tracks the trials of one parameter on one site, in this pass."""

    addresses: list[str] = field(default_factory=list)  # digests of those that were tried
    # The rest describes the trial under way.
    probes: list[str] = field(default_factory=list)
    asked: list[str | None] = field(default_factory=list)  # a digest of each probe's token
    is_widespread: bool = False
    waiting: list[int] = field(default_factory=list)  # the pages whose links wait


class SessionIds:
    """Runs the trials, and drops the parameters that they show to be session ids."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._dropped: set[str] = set()
        self._kept: set[str] = set()

    def drop_from(self, url: str) -> str:
        """Take out the parameters that have proved to be session ids on the URL's site."""
        if not (tokens := urls.tokens(url)):
            return url
        return urls.without(url, [name for name in tokens if self._is_dropped(_key(url, name))])

    def name_of(self, url: str) -> str | None:
        """Return a link's name in the frontier, or None while a trial is deciding it."""
        if "?" in url:
            url = parameters.without(url, self._dropped_by_the_job)
        is_on_trial = any(self._trials(_key(url, name)).probes for name in urls.tokens(url))
        return None if is_on_trial else self.drop_from(urls.identity(url))

    @cached_property
    def _dropped_by_the_job(self) -> tuple[str, ...]:
        return tuple(self._state.get(notes.DROPPED_PARAMETERS))

    def put_on_trial(self, page: Record, targets: Iterable[str]) -> tuple[set[str], list[Record]]:
        """Return which of a page's targets must wait for a trial, and the probes to queue."""
        carriers: dict[tuple[str, str], list[str]] = {}
        for url in targets:
            for name in urls.tokens(url):
                carriers.setdefault((_key(url, name), name), []).append(url)
        waiting, probes = set[str](), list[Record]()
        for (key, name), found in carriers.items():
            if key in self._kept:
                continue
            trials = self._trials(key)
            if not trials.probes and len(trials.addresses) >= _MOST_TRIALS:
                self._kept.add(key)
            elif not trials.probes:
                probes += _begin(trials, name, found, page)
            if trials.probes:
                waiting.update(found)
                trials.waiting.append(page.id)
                self._state.set(notes.SESSION_TRIALS.of(key), asdict(trials))
        return waiting, probes

    def judge(self, probe: Record) -> list[int]:
        """End the probe's trial if all have answered, and return the pages that waited for it."""
        key = _key(probe.url, _parameter_of(probe.url))
        trials = self._trials(key)
        found = {record.url: record for record in self._state.frontier.find_all(trials.probes)}
        if not found or any(record.reason is not Reason.PROBE for record in found.values()):
            return []
        details = [found[url].detail for url in trials.probes]
        if all(details) and show_a_session(
            [Sighting(*json.loads(detail)) for detail in details],
            trials.asked,
            is_widespread=trials.is_widespread,
        ):
            self._state.set(notes.SESSION_IDS, [*(self._state.get(notes.SESSION_IDS)), key])
        self._state.set(notes.SESSION_TRIALS.of(key), asdict(_Trials(trials.addresses)))
        return trials.waiting

    def count_merged(self, links: int) -> None:
        """Count links that differed from a known URL only by a session id."""
        if links:
            self._state.set(notes.MERGED_LINKS, (self._state.get(notes.MERGED_LINKS)) + links)

    def _is_dropped(self, key: str) -> bool:
        if key not in self._dropped and key not in self._kept:
            # Another worker may have ended the trial.
            self._dropped.update(self._state.get(notes.SESSION_IDS))
        return key in self._dropped

    def _trials(self, key: str) -> _Trials:
        return _Trials(**self._state.get(notes.SESSION_TRIALS.of(key)))


def _begin(trials: _Trials, name: str, carriers: list[str], page: Record) -> list[Record]:
    """Start a trial of the most telling address that has had none, and return its probes."""
    spellings: dict[str, list[str]] = {}
    for url in carriers:
        spellings.setdefault(urls.without(url, [name]), []).append(url)
    untried = [address for address in spellings if urls.digest(address) not in trials.addresses]
    if not untried:
        return []
    address = min(untried, key=lambda a: (media.names_file(urls.name(a)), -len(spellings[a])))
    asked = spellings[address][:_MOST_PROBES]
    asked += [address] if len(asked) == 1 else []
    trials.addresses.append(urls.digest(address))
    trials.is_widespread = len(spellings) > 1
    trials.asked = [urls.digest(t) if (t := urls.tokens(url).get(name)) else None for url in asked]
    prefix = f"{urls.origin(address)}/{len(trials.addresses)}"
    trials.probes = [TaskKind.PROBE.name_of(f"{prefix}-{n}?{name}") for n in range(len(asked))]
    return [
        Record(probe, Role.PAGE, 0, parent=page.id, as_linked=url, kind=TaskKind.PROBE)
        for probe, url in zip(trials.probes, asked, strict=True)
    ]


def _key(url: str, name: str) -> str:
    return f"{urls.site(url)} {name}"


class ProbePolicy(TaskPolicy):
    """Reads a probe's answer into a `Sighting`. A probe that fails is no failure of the crawl."""

    kind = TaskKind.PROBE
    asks_as_a_browser = True

    def __init__(self, pages: PagePolicy) -> None:
        self._pages = pages

    def identify(self, task: Task, head: Head, start: bytes | None) -> FileType | None:
        return self._pages.identify(task, head, start)

    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem:
        return Problem(Reason.PROBE) if (size or 0) > _LARGEST else Need.BODY

    def amend(self, outcome: Outcome) -> Outcome:
        return outcome if outcome.reason is Reason.PROBE else Outcome(outcome.task, Reason.PROBE)

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        if fetched is None:
            return Outcome(task, Reason.PROBE)
        if document.type.family != "page":
            content = document.sha256 or ""
            return Outcome(task, Reason.PROBE, json.dumps(Sighting("", content, content, [], 0)))
        lines = links.unpack(document.links) if document.links else []
        targets = [links.Link.from_line(line).url for line in lines]
        parameter = _parameter_of(task.url)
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


class ResamplePolicy(ProbePolicy):
    """Reads a view's second answer for the yield rule, which compares its lines with the first."""

    kind = TaskKind.RESAMPLE

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        return Outcome(task, Reason.PROBE, (fetched and document.text_hash) or "")
