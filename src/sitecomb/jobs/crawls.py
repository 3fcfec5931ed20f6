"""Opens the crawl of a job, with the features that its options turn on."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from sitecomb.config.job import Job
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.feature import Feature
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.base import Output, targets_of
from sitecomb.engine.output.result_files import check_writable
from sitecomb.jobs.registry import FEATURES, imported


def features_for(job: Job) -> list[Feature]:
    """Return the features that the job's own options turn on. Its outputs bring others."""
    return [imported(name)() for name, is_wanted in FEATURES.items() if is_wanted(job)]


def open_crawl(
    job: Job,
    outputs: Sequence[Output],
    observer: Observer,
    features: Sequence[Feature] = (),
    *,
    on_opening: Callable[[Callable[[], None]], None] = lambda _interrupt: None,
) -> AbstractContextManager[Crawl]:
    """Open a crawl as `Crawl.open` does, unless one of its result files could not be written."""
    for target in targets_of(outputs):
        check_writable(target)
    return Crawl.open(job, outputs, [*features_for(job), *features], observer, on_opening)
