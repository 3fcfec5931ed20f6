"""What happened in each night, and the report of what the checks made of it."""

import textwrap
from collections import Counter
from dataclasses import dataclass, field
from typing import TextIO

from scripts.nights.faults import Trouble
from scripts.nights.server import Answer
from tests.support.command import Run

_RECENT_NIGHTS = 5


@dataclass
class Night:
    """One run of `get`. Files are named by the path of their URL."""

    number: int
    edits: list[tuple[str, list[str]]]
    trouble: Trouble
    size_limit: int | None
    run: Run
    summary: dict | None  # None after a kill
    answers: list[Answer]
    was_faulty: bool
    second: int  # the first whole second after the run, which is before the next run
    saved: dict[str, Answer] = field(default_factory=dict)
    marked_gone: set[str] = field(default_factory=set)
    is_resumed: bool = False
    answers_of_pass: list[Answer] = field(default_factory=list)

    @property
    def was_killed(self) -> bool:
        return self.summary is None

    @property
    def is_finished(self) -> bool:
        """Whether the run took its pass to the end, with or without failures."""
        return bool(self.summary) and not (self.summary["stopped_at"] or self.summary["queued"])

    @property
    def is_clean(self) -> bool:
        """Whether the run had a pass to itself, with no fault, kill or budget in its way."""
        is_cut = self.was_killed or self.summary["stopped_at"]
        return not (is_cut or self.was_faulty or self.is_resumed)

    def __str__(self) -> str:
        edits = "; ".join(f"{name} {' '.join(paths)}" for name, paths in self.edits) or "none"
        facts = ["killed" if self.was_killed else f"exit {self.run.code}"]
        facts += ["resumed"] * self.is_resumed + ["unfinished"] * (not self.is_finished)
        facts += [f"--keep-versions-size {self.size_limit}"] * bool(self.size_limit)
        wrong = sum(bool(answer.fault) for answer in self.answers)
        return (
            f"night {self.number}: {', '.join(facts)}, {len(self.answers)} requests, {wrong} wrong"
            f"\n  edits: {edits}\n  faults: {self.trouble}"
        )


class Report:
    """Counts violations by kind, and prints the first few of each kind with their context."""

    def __init__(self, seed: int, out: TextIO, examples: int = 3) -> None:
        self._seed, self._out, self._examples = seed, out, examples
        self.nights: list[Night] = []
        self.counts: Counter[str] = Counter()
        self.violations: Counter[str] = Counter()
        self._nights_with: Counter[str] = Counter()
        self._tonight: dict[str, tuple[list[str], Run | None]] = {}

    def violation(self, kind: str, detail: str, run: Run | None = None) -> None:
        """Record a broken promise. `run` is the command that showed it, if that is not `get`."""
        self.violations[kind] += 1
        self._tonight.setdefault(kind, ([], run))[0].append(detail)

    def end_night(self) -> None:
        night = self.nights[-1]
        for kind, (details, run) in self._tonight.items():
            self._nights_with[kind] += 1
            self._print(f"seed {self._seed}, night {night.number}: {kind} ({len(details)})")
            self._print("\n".join(details[:8]), "    ")
            if self._nights_with[kind] <= self._examples:
                self._print("\n".join(map(str, self.nights[-_RECENT_NIGHTS:])), "  ")
                self._print(night.run.err, "  get: ")
                self._print(run.err if run else "", "  then: ")
        self._tonight.clear()

    def print_totals(self) -> None:
        self._print(f"Seed {self._seed}, {len(self.nights) - 1:,} nights after the first download")
        for name, count in sorted(self.counts.items()):
            self._print(f"{count:9,} {name}")
        self._print(f"Violations: {self.violations.total():,}")
        for kind, count in self.violations.most_common():
            self._print(f"{count:9,} {kind} (nights: {self._nights_with[kind]:,})")

    def _print(self, text: str, prefix: str = "") -> None:
        if text:
            print(textwrap.indent(text.rstrip(), prefix), file=self._out, flush=True)
