"""What the state is told of a job. Options are named one by one, so no secret comes along."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sitecomb import urls
from sitecomb.engine.plan import Plan
from sitecomb.layout import OWN_FOLDER
from sitecomb.store.logbook import Brief

_NAMED = 5
_FILTERS = ("accept", "reject", "type", "reject_type")
_OF_THE_JOB = (
    *("scope", "external", "seeds_only", "follow", "skip", "language", "language_share"),
    *("max_bytes", "ignore_robots", "rate", "render"),
)
_OF_AN_OUTPUT = ("keyword", "mode", "layout")


def brief_of(plan: Plan, roots: Sequence[str]) -> Brief:
    job = plan.job
    options = {name: getattr(job, name) for name in _OF_THE_JOB} | {"depth": job.depth_limit}
    for name in _FILTERS:
        narrowings = (job, *(output.narrowing for output in plan.outputs))
        options[name] = list(dict.fromkeys(v for each in narrowings for v in getattr(each, name)))
    for output in plan.outputs:
        options |= {name: getattr(output, name) for name in _OF_AN_OUTPUT if hasattr(output, name)}
    files = next((o.destination.folder for o in plan.outputs if o.destination), None)
    archive = next((o.home for o in plan.outputs if o.name == "archive"), None)
    state = job.state_folder if job.state else (files or archive or Path()) / OWN_FOLDER
    return Brief(
        seeds=[urls.identity(seed) for seed in job.seeds[:_NAMED]],
        seed_count=len(job.seeds),
        roots=list(roots[:_NAMED]),
        root_count=len(roots),
        outputs=[output.name for output in plan.outputs],
        options=options,
        files=_seen_from(state, files) if files else None,
        archive=_seen_from(state, archive) if archive else None,
    )


def _seen_from(start: Path | None, folder: Path) -> str:
    """Relative where it can be, so that it holds when the two are moved together."""
    with suppress(ValueError):
        if start:
            return os.path.relpath(folder.resolve(), start.resolve())
    return str(folder.resolve())
