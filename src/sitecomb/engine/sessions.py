"""Learns which ambiguous parameters, such as `sid` or `session_id`, are a site's session ids.

The same name may pick a conference's talk, so it is dropped only on evidence. The first links that
carry it wait for a trial: one address is requested with different values, or with and without one.
If that gives one page, the parameter is dropped on that site for the life of the state.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from sitecomb import media, urls
from sitecomb.engine import session_probes
from sitecomb.engine.session_probes import Sighting
from sitecomb.model import Reason, Role
from sitecomb.store.frontier import MERGED, Record
from sitecomb.store.state import State

_DROPPED = "sessions"
# One page may differ from itself, by an advertisement say, so others get a chance too.
_MOST_TRIALS = 3
_MOST_PROBES = 3


@dataclass(slots=True)
class _Trials:
    """The trials of one parameter on one site, in this pass."""

    addresses: list[str] = field(default_factory=list)  # digests of those that were tried
    # The rest describes the trial under way.
    probes: list[str] = field(default_factory=list)
    asked: list[str | None] = field(default_factory=list)  # a digest of each probe's token
    is_widespread: bool = False
    waiting: list[int] = field(default_factory=list)  # the pages whose links are held


class Sessions:
    def __init__(self, state: State) -> None:
        self._state = state
        self._dropped: set[str] = set()
        self._kept: set[str] = set()

    def drop_from(self, url: str) -> str:
        """Take out the parameters that have proved to be session ids on the URL's site."""
        if not (tokens := urls.tokens(url)):
            return url
        return urls.without(url, [name for name in tokens if self._is_dropped(_key(url, name))])

    def is_on_trial(self, url: str) -> bool:
        """Whether the URL's name in the frontier is still to be decided."""
        return any(self._trials(_key(url, name)).probes for name in urls.tokens(url))

    def hold(self, page: Record, targets: Iterable[str]) -> tuple[set[str], list[Record]]:
        """Return which of a page's targets must wait for a trial, and the probes to queue."""
        carriers: dict[tuple[str, str], list[str]] = {}
        for url in targets:
            for name in urls.tokens(url):
                carriers.setdefault((_key(url, name), name), []).append(url)
        held, probes = set[str](), list[Record]()
        for (key, name), found in carriers.items():
            if key in self._kept:
                continue
            trials = self._trials(key)
            if not trials.probes and len(trials.addresses) >= _MOST_TRIALS:
                self._kept.add(key)
            elif not trials.probes:
                probes += _begin(trials, name, found, page)
            if trials.probes:
                held.update(found)
                trials.waiting.append(page.id)
                self._state.note(f"trials {key}", asdict(trials))
        return held, probes

    def judge(self, probe: Record) -> list[int]:
        """End the probe's trial if all have answered, and return the pages that waited for it."""
        key = _key(probe.url, session_probes.parameter_of(probe.url))
        trials = self._trials(key)
        found = {record.url: record for record in self._state.frontier.find_all(trials.probes)}
        if not found or any(record.reason is not Reason.PROBE for record in found.values()):
            return []
        details = [found[url].detail for url in trials.probes]
        if all(details) and session_probes.show_a_session(
            [Sighting(*json.loads(detail)) for detail in details],
            trials.asked,
            is_widespread=trials.is_widespread,
        ):
            self._state.note(_DROPPED, [*(self._state.recall(_DROPPED) or ()), key])
        self._state.note(f"trials {key}", asdict(_Trials(trials.addresses)))
        return trials.waiting

    def count_merged(self, links: int) -> None:
        if links:
            self._state.note(MERGED, (self._state.recall(MERGED) or 0) + links)

    def _is_dropped(self, key: str) -> bool:
        if key not in self._dropped and key not in self._kept:
            # Another worker may have ended the trial.
            self._dropped.update(self._state.recall(_DROPPED) or ())
        return key in self._dropped

    def _trials(self, key: str) -> _Trials:
        return _Trials(**self._state.recall(f"trials {key}") or {})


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
    trials.probes = [
        session_probes.url_for(urls.origin(address), name, f"{len(trials.addresses)}-{number}")
        for number in range(len(asked))
    ]
    return [
        Record(probe, Role.PAGE, 0, parent=page.id, as_linked=url)
        for probe, url in zip(trials.probes, asked, strict=True)
    ]


def _key(url: str, name: str) -> str:
    return f"{urls.site(url)} {name}"
