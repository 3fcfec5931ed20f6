"""What is written at the end of a run: converted links, the manifest, an archive's indexes."""

from collections.abc import Callable
from functools import partial

from sitecomb.engine.observer import Observer
from sitecomb.engine.plan import Plan
from sitecomb.engine.workspace import Workspace
from sitecomb.outputs.archive import archive_among
from sitecomb.store import manifest


def finish_outputs(
    plan: Plan,
    space: Workspace,
    observer: Observer,
    *,
    is_crawled: bool,
    is_whole: bool,
    must_stop: Callable[[], bool],
    is_interrupted: Callable[[], bool],
) -> bool:
    """True if the pass is finished: every URL is crawled, and nothing here was cut short."""
    if space.shelf:
        try:
            if not space.shelf.conversions.is_empty:
                from sitecomb.engine.ending.conversion import Converter

                is_crawled &= (
                    not must_stop()
                    and Converter(space, observer, must_stop, plan.job.logins.secrets).run()
                )
        finally:
            if not space.shelf.manifest.write(is_interrupted):
                is_crawled = False
                observer.note(f"{manifest.NAME} is too long to update now; the next run will")
    archive = archive_among(plan.outputs)
    if archive and space.segments:
        from sitecomb.engine.ending.archiving import close_archive
        from sitecomb.engine.ending.wet_file import join_texts

        wet = partial(join_texts, observer=observer, is_crawled=is_crawled, is_whole=is_whole)
        is_crawled &= close_archive(archive, plan.job, space.state, space.segments, must_stop, wet)
    return is_crawled
