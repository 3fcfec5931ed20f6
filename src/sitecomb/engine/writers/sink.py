"""Where a result's lines go, and which file they may replace."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.observer import Observer
from sitecomb.engine.writers.result_file import check_writable, replacing, spooling

_LINES_AT_ONCE = 1_000


class Sink(NamedTuple):
    write_some: Callable[[list[str]], None]
    has_colour: bool
    final_name: Callable[[], Path] | None = None

    def where(self, joiner: str = "") -> str:
        """For the summary: where it was written, if to a file."""
        return f"{joiner} in {self.final_name()}" if self.final_name else ""

    def write(self, lines: Iterable[str]) -> None:
        remaining = iter(lines)
        while some := list(islice(remaining, _LINES_AT_ONCE)):
            self.write_some(some)


def checked_target(output: Path | None) -> Path | None:
    """The file to write, or None for standard output."""
    if output is None or output == Path("-"):
        return None
    check_writable(output)
    return output


@contextmanager
def file_sink(
    target: Path, crawl: Crawl, observer: Observer, *, may_replace: bool
) -> Iterator[Sink]:
    """Without `may_replace`, only a file that is still as this crawl wrote it is replaced."""
    digest = hashlib.sha256()

    def is_free(path: Path) -> bool:
        if may_replace or not path.is_file():
            return True
        with path.open("rb") as file:
            return crawl.has_written(target.name, hashlib.file_digest(file, "sha256").hexdigest())

    @cache
    def name() -> Path:
        ending = ".partial" if crawl.was_cut_short and target.is_file() else ""
        stems = chain([target.stem], (f"{target.stem}~{n}" for n in count(1)))
        path = next(filter(is_free, (target.with_name(s + target.suffix + ending) for s in stems)))
        if path != target:
            observer.error(f"{target} is left as it was; what this run found is in {path}")
        return path

    def write(lines: list[str]) -> None:
        file.write(text := "".join([line + "\n" for line in lines]))
        digest.update(text.encode())

    with ExitStack() as stack:
        if crawl.is_shared:
            # Which worker writes the file is known only at the end.
            file = spool = stack.enter_context(spooling(target))
            yield Sink(write, False, lambda: name() if crawl.had_last_word else target)
            if not crawl.had_last_word:
                observer.note(f"{target} is written by the last worker to stop")
                return
            spool.seek(0)
            shutil.copyfileobj(spool, stack.enter_context(replacing(target, name)))
        else:
            file = stack.enter_context(replacing(target, name))
            yield Sink(write, False, name)
        if not may_replace:
            crawl.note_written(target.name, digest.hexdigest())
