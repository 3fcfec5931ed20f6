"""Writes a run's summary as JSON to the file that `--summary` names, however the run ends."""

import dataclasses
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sitecomb.api.plain import plain
from sitecomb.api.summary import Summary, error_of, of_an_empty_job, summarise
from sitecomb.common.errors import SitecombError, StorageError, UsageError, without_passwords
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.common.model import ExitCode
from sitecomb.config.job import Job
from sitecomb.engine import summary as engine
from sitecomb.engine.output.base import Output, places_of
from sitecomb.engine.output.result_files import check_writable, replacing
from sitecomb.engine.output.results import Results
from sitecomb.store.files import manifest
from sitecomb.store.reader import is_part_of_a_state

INTERRUPTED = 130


@dataclasses.dataclass
class Closing:
    """Takes what a run knows of its own end. What it never gets to say is null in the file."""

    summary: Summary | None = None
    exit_code: int | None = None
    error: str | None = None

    def sum_up(self, ending: engine.RunSummary, results: Results, *, was_stopped: bool) -> None:
        """Take the summary of a crawl, while its state is still open."""
        self.summary = summarise(ending, results, was_stopped=was_stopped)
        self.error = error_of(ending)


@contextmanager
def summary_file(job: Job, outputs: Sequence[Output]) -> Iterator[Closing]:
    """Check the job's summary file, if it has one, and write it when the block ends."""
    closing, started = Closing(of_an_empty_job() if job.is_empty else None), datetime.now(UTC)
    if job.summary is None:
        yield closing
        return
    _check(target := job.summary.absolute(), job, outputs)
    try:
        yield closing
    except BaseException as error:
        closing.exit_code = closing.exit_code or _exit_code_of(error)
        if isinstance(error, Exception):
            closing.error = closing.error or str(error) or None
        raise
    finally:
        with replacing(target) as file:
            file.write(json.dumps(_fields(closing, started), indent=2).encode() + b"\n")


def check_apart(target: Path, others: Iterable[str | os.PathLike[str] | None]) -> None:
    """Refuse a summary file that would replace one of these."""
    for other in filter(None, others):
        if os.path.realpath(target) == os.path.realpath(other):
            raise UsageError(f"--summary: the crawl itself uses {other}; choose another file")


def _check(target: Path, job: Job, outputs: Sequence[Output]) -> None:
    manifests = [output.home / manifest.NAME for output in outputs if output.home]
    places = [*places_of(outputs), *filter(None, [job.state_folder])]
    folders = [folder for place in places for folder in place.absolute().parents]
    check_apart(target, [*places, *folders, *manifests, *job.paths, job.cookies, job.ca_cert])
    if is_part_of_a_state(target) or OWN_FOLDER in target.parts:
        raise UsageError(f"--summary: {job.summary} is part of a crawl's state")
    try:
        check_writable(target)
    except StorageError as error:
        raise UsageError(f"--summary: {error}") from None


def _exit_code_of(error: BaseException) -> int:
    match error:
        case SystemExit(code=int(code)):
            return code
        case KeyboardInterrupt():
            return INTERRUPTED
        case UsageError():
            return 2
    return ExitCode.STOPPED if isinstance(error, SitecombError | OSError) else 1


def _fields(closing: Closing, started: datetime) -> object:
    own = {
        "exit_code": closing.exit_code,
        "error": closing.error and without_passwords(closing.error),
        "started": started,
        "ended": datetime.now(UTC),
    }
    summary = {f.name: getattr(closing.summary, f.name, None) for f in dataclasses.fields(Summary)}
    has_ended_well = closing.exit_code in (ExitCode.FINISHED, ExitCode.NOT_AS_HOPED)
    summary["is_complete"] = bool(summary["is_complete"] and has_ended_well and not closing.error)
    return plain(own | summary)
