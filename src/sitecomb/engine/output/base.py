"""The interface between the engine and an output.

An output has up to four parts:

- `Output` holds the options and answers pure questions. It is copied to the parser processes,
  where `effects` turns each result into rows and writes.
- `Storage` owns what the output keeps on disk. It commits the writes with the crawl's transaction.
- `Writer` turns the committed rows into lines of a result file, and sums the output up.
- A `Feature` changes the crawl itself, with a policy, a shortcut or a step at the end of a pass.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from sitecomb.common.media import FileType
from sitecomb.common.model import (
    Capture,
    Document,
    Effect,
    ExitCode,
    Extract,
    Need,
    Outcome,
    Reason,
    Row,
    Task,
    Write,
)
from sitecomb.common.units import show_count
from sitecomb.config import options
from sitecomb.config.job import Filters, Job
from sitecomb.config.options import Settings, option
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.content import Content
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.store.frontier import Record
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

if TYPE_CHECKING:
    from sitecomb.engine.feature import Feature


class Keeps(IntEnum):
    """What an output keeps of a result from pass to pass. Higher includes lower."""

    NOTHING = 0
    TEXT = 1
    BODY = 2


class LocalInput(IntEnum):
    """What an output can take from this machine, in the place of URLs."""

    NONE = 0
    WORDS = 1  # those of files, folders and archives, which are read afresh each time
    FILES = 2  # the same with their links, so that a mirror's converted ones are undone
    SITE = 3  # one folder that stands for a site, whose links to other hosts are requested


class Ending(NamedTuple):
    """How a run has stopped crawling."""

    is_crawled: bool  # no URL is left
    is_whole: bool  # and none has failed in a way that may hide results
    must_stop: Callable[[], bool]
    is_interrupted: Callable[[], bool]
    observer: Observer
    name_of: Callable[[str], str | None]  # a link's name in the frontier


class Storage:
    """What an output keeps on disk. The methods are in the order of a run, and do nothing here.

    A write is committed with its URL and made visible afterwards, so that a kill loses nothing.
    """

    removes_gone = False  # it deletes what the site no longer has

    def take_up(self, dead: Sequence[Any], *, was_used_by_another: bool) -> list[str]:
        """Match the state to the folder, in a transaction, and return the URLs to fetch again.

        `dead` are this output's storages of the workers that were lost.
        """
        return []

    def open(self) -> None:
        """Get ready for writes, once the state has been taken up."""

    def can_reuse(self, task: Task, url: str, document: Document) -> bool:
        """Whether it has all that it needs of this version, so that a 304 would do."""
        return True

    def lacks(self, url: str) -> bool:
        """Whether it should have a copy of its own of this result, and has none."""
        return False

    def last_record(self, url: str) -> Any:
        """What `Output.record` is to be told of the URL's last response, as `Capture.original`."""

    def copy_of(self, url: str, sha256: str) -> Callable[[], Capture | None] | None:
        """Return a reader of its copy of that body, if it has one. The reader can be pickled.

        It gives the response as it was fetched, or None if the copy has been edited or lost. The
        body is in memory, and may still have the content coding that its head names.
        """

    def prepare(self, writes: Sequence[tuple[Write, Task | None]]) -> None:
        """Do the slow part of a batch's writes, before its transaction."""

    def commit(self, record: Record, outcome: Outcome, twin: str | None) -> None:
        """Record one result, in the transaction. `twin` is an equal `/a/` or `/a/index.html`.

        If the result cannot be stored, change the outcome's reason.
        """

    def withdraw(self, url: str) -> None:
        """Remove the file that this pass has saved for an error page, keeping no version of it.

        It is called in a transaction, which `end_batch` ends.
        """

    def end_batch(self) -> None:
        """Take the last step of the transaction."""

    def publish(self, wake: Callable[[], None], *, hurry: bool) -> None:
        """Make committed writes visible, without waiting. Call `wake` when there is more to do."""

    @property
    def committed(self) -> int:
        """How many writes this run has committed that need publishing."""
        return 0

    @property
    def unpublished(self) -> int:
        """How many of those are not visible yet."""
        return 0

    def seal(self) -> None:
        """Give final names to the files that were still growing."""

    def finish(self, ending: Ending) -> bool:
        """Write what describes the whole, such as an index. False if that must wait for a rerun."""
        return True

    def interrupt(self) -> None:
        """Give up a long write soon. It is called from a signal handler."""

    def close(self) -> None:
        """Close every file."""

    def recover(self) -> list[str]:
        """Finish a lost worker's commits, in a transaction, and return the URLs to fetch again."""
        return []

    def rescue(self) -> Callable[[], None]:
        """Return the slow rest of a recovery, which must not use the state, to run in a thread."""
        return lambda: None


class OutputSummary(NamedTuple):
    """What one output adds to the closing summary."""

    headline: str
    details: Sequence[str] = ()
    exit_code: ExitCode = ExitCode.FINISHED
    notes: Sequence[str] = ()  # unlike details, --quiet hides them


class Writer:
    """Writes an output's rows as lines. This one writes none, and counts the rows."""

    has_enough = False  # set to end the crawl early

    def __init__(self, output: Any, results: Results, sink: Sink) -> None:
        self.output, self.results, self.sink = output, results, sink

    def step(self, final: bool) -> None:
        """Write what is ready. It is called after each commit, and when the crawl has ended."""

    def summary(self) -> OutputSummary:
        """Sum the output up."""
        place = f" in {self.output.home}" if self.output.home else self.sink.where()
        return OutputSummary(show_count(self.results.count(), "result") + place)


@dataclass(slots=True)
class Backpressure:
    """A switch that the reader of an output's rows turns on while behind, to pause requests."""

    is_on: bool = False


def file_option(help_text: str = "Write to this file.") -> Path | None:
    """Define the --output of a result that otherwise goes to standard output."""
    return option(None, options.file, help_text, metavar="FILE", short="-o", group="Output")


def folder_option(default: str, help_text: str) -> Path:
    """Define the --output of a result that fills a folder."""
    details = {"metavar": "DIR", "short": "-o", "group": "Output"}
    return option(Path(default), options.folder, help_text, **details)


@dataclass(frozen=True, kw_only=True)
class Output(Settings, ABC):
    """One kind of result: its options, what it wants of a crawl, and what it makes of each URL."""

    # What has no annotation is no field, though a subclass may make it one.
    name = ""
    takes_files = True
    takes_only_text = False
    local_input = LocalInput.NONE
    names_archives = False  # it reports the archives that it cannot read
    keeps_rows = False  # it makes a row or a file from the body, and must have seen it for a 304
    saves_files = False  # its storage renames staged files into `home`
    code_when_empty = ExitCode.FINISHED  # for a job with no seeds
    # The largest body that it takes unless --max-bytes says otherwise.
    most_bytes: ClassVar[int | None] = None
    # Values for shared options that the user leaves out, and options that `status` shows.
    job_defaults: ClassVar[Mapping[str, object]] = {}
    shown_options: ClassVar[tuple[str, ...]] = ()

    filters: Filters = Filters()

    def crawl_config(self) -> dict[str, object]:
        return super().crawl_config() | self.filters.crawl_config()

    @cached_property
    def cache_key(self) -> str:
        """The key under which its rows are kept for a 304."""
        return json.dumps([self.name, self.crawl_config()], sort_keys=True)

    def key_for(self, url: str, kind: FileType, languages: tuple[str, ...]) -> str:
        """Return that key for one result, in a job with these languages."""
        return self.cache_key

    @property
    def takes_assets(self) -> bool:
        """Whether it takes the images, styles and scripts that pages embed."""
        return True

    @property
    def takes_listings(self) -> bool:
        """Whether a directory listing is a result, beside the files that it names."""
        return False

    @property
    def opens_listed_pages(self) -> bool:
        """Whether the HTML files in a directory listing are worth a request for their links."""
        return True

    @property
    def records_responses(self) -> bool:
        """Whether it wants responses as they were sent, results or not: see `record`."""
        return False

    @property
    def extract(self) -> Extract:
        """What `effects` asks of a page. Asking for more costs a second parse."""
        return Extract.NOTHING

    @property
    def is_choosy(self) -> bool:
        """Whether it refuses some types of URL by itself."""
        return self.takes_only_text or not (self.takes_files and self.takes_assets)

    @property
    def keeps(self) -> Keeps:
        """What it keeps of a result from pass to pass."""
        return Keeps.TEXT if self.saves_files else Keeps.NOTHING

    @property
    def home(self) -> Path | None:
        """The folder that it fills, which holds the state unless the job has its own."""
        return None

    @property
    def result_file(self) -> Path | None:
        """The file that its rows are written to, if it names one."""
        return None if self.home else getattr(self, "output", None)

    @property
    def usual_name(self) -> str:
        """The name of its file or folder in a job's output folder."""
        style = getattr(self, "format", "text")
        return self.name if self.home else f"{self.name}.{'txt' if style == 'text' else style}"

    @property
    def backpressure(self) -> Backpressure | None:
        """The switch of a reader that takes its rows while the crawl runs."""
        return None

    def check_place(self) -> None:
        """Raise an OptionError if its result cannot go where the finished job sends it."""

    def check_job(self, job: Job, outputs: Sequence["Output"]) -> None:
        """Raise an OptionError if it cannot run in that job, beside these outputs, or here."""

    def takes_embedded(self, kind: FileType) -> bool:
        """Whether it takes a file of this type that pages only embed."""
        return self.takes_assets

    def takes_binary(self, kind: FileType, start: bytes) -> bool:
        """Whether it takes a file whose first bytes show no text."""
        return not self.takes_only_text

    def refuses(self, kind: FileType, name: str) -> Reason | None:
        """Say why a file of this type is of no use to it."""
        return None if self.takes_files or kind.family == "page" else Reason.NOT_A_PAGE

    def need(self, task: Task) -> Need:
        """Say how much must be fetched for this URL to be a result."""
        return Need.BODY

    @abstractmethod
    def effects(self, content: Content) -> Iterable[Effect]:
        """Yield what to record for a result. After a 304, `content.capture` is None."""

    def kept_rows(self, content: Content) -> list[Row]:
        """Return the row of an earlier pass, for a result that is unchanged."""
        data = content.kept(self.key_for(content.url, content.document.type, content.job_languages))
        return [Row(self.name, data)] if data else []

    @property
    def chooses_text(self) -> bool:
        """Whether the user has said what its `main_text` holds, so that nothing is to be added."""
        return False

    def main_text(self, content: Content) -> str | None:
        """Return the result's main text if its kept row has it, so that it is not found twice."""
        return None

    def record(self, capture: Capture, new_path: Callable[[], str], *, is_data: bool) -> Write:
        """With `records_responses`: keep a redirect, an error, a 304 or what a browser fetched.

        `is_data` marks what a page's script asked for.
        """
        raise NotImplementedError

    def features(self) -> Sequence["Feature"]:
        """Return what it adds to the crawl. Import them here, as the parsers need none."""
        return ()

    def storage(self, job: Job, state: State, worker: int, staging: Staging) -> Storage | None:
        """Make the storage for one worker's writes, if it has any."""
        return None

    def writer(self, results: Results, sink: Sink) -> Writer:
        """Make the writer of its rows."""
        return Writer(self, results, sink)

    def empty_result(self) -> Iterable[str]:
        """Return the lines of a result with no rows."""
        return ()

    def empty_file(self) -> bytes:
        """Return the same as the content of a file."""
        return "".join(f"{line}\n" for line in self.empty_result()).encode()

    def entries(self, path: Path) -> Iterator[str]:
        """Yield what a result file lists, by which to tell whether a later one has lost any."""
        with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
            yield from (line.strip("[], \r\n") for line in file)


def places_of(outputs: Iterable[Output]) -> list[Path]:
    """Return the folders and the result files of these outputs."""
    return list(filter(None, (output.home or output.result_file for output in outputs)))


def targets_of(outputs: Iterable[Output]) -> list[Path]:
    """Return the files that results are written to. `-` is standard output, and none of them."""
    return [file for output in outputs if (file := output.result_file) and file != Path("-")]
