"""What is written at the end of a run: converted links, the manifest, an archive's indexes."""

from collections.abc import Callable
from functools import partial

from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.workspace import Workspace
from sitecomb.observer import Observer
from sitecomb.outputs.archive import archive_among
from sitecomb.outputs.files import manifest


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
    if space.store:
        try:
            if not space.store.conversions.is_empty:
                from sitecomb.outputs.mirror.converter import Converter

                is_crawled &= (
                    not must_stop()
                    and Converter(space, observer, must_stop, plan.job.logins.secrets).run()
                )
        finally:
            if not space.store.manifest.write(is_interrupted):
                is_crawled = False
                observer.note(f"{manifest.NAME} is too long to update now; the next run will")
    archive = archive_among(plan.outputs)
    if archive and space.segments:
        from sitecomb.outputs.archive.storage import close_archive, join_texts

        wet = partial(join_texts, observer=observer, is_crawled=is_crawled, is_whole=is_whole)
        is_crawled &= close_archive(archive, plan.job, space.state, space.segments, must_stop, wet)
    return is_crawled
