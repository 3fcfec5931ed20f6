"""Putting a job together with its outputs, in the same way for every front end."""

import os
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from sitecomb.config.job import Job
from sitecomb.errors import OptionError
from sitecomb.outputs.base import Output

# By the name of the command and of the job file's table. A command imports only its own.
OUTPUTS = {
    "list": ("file_list", "FileList"),
    "get": ("mirror.output", "Files"),
    "grep": ("grep", "Grep"),
    "map": ("site_map", "SiteMap"),
    "archive": ("archive", "Archive"),
}


def output_kind(name: str) -> type[Output]:
    module, member = OUTPUTS[name]
    kind: type[Output] = getattr(import_module(f"sitecomb.outputs.{module}"), member)
    return kind


def job_for(outputs: Sequence[Output], **values: Any) -> Job:
    if any(output.name == "archive" for output in outputs):
        # Or pages would replay without their images and styles.
        values.setdefault("external", "assets")
    job, places = Job(**values), places_of(outputs)
    check_apart(places)
    for place in places:
        if os.path.realpath(place) in map(os.path.realpath, job.paths):
            raise OptionError("output", f"{place} is also a file to search")
    return job


def places_of(outputs: Iterable[Output]) -> list[Path]:
    return list(filter(None, (output.home or output.result_file for output in outputs)))


def check_apart(places: Sequence[Path]) -> None:
    if len(set(map(os.path.realpath, places))) < len(places):
        raise OptionError("output", "two results would be written to the same place")
