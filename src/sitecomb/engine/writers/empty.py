"""The results of a job whose list of URLs is empty.

No state is opened: a pass with no seeds would replace the last one's queue, indexes and files.
"""

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from sitecomb.engine.summary import ExitCode
from sitecomb.engine.writers.writing import targets
from sitecomb.observer import Observer
from sitecomb.outputs import grep_formats
from sitecomb.outputs.base import Output
from sitecomb.outputs.file_list import FileList
from sitecomb.outputs.grep import Grep
from sitecomb.outputs.result_files import Sink, check_writable, replacing
from sitecomb.outputs.site_map import SiteMap


def write_empty_results(
    outputs: Sequence[Output], observer: Observer, *, may_create: bool, stream: Sink | None = None
) -> ExitCode:
    """Write each result with no rows, but over no file that exists.

    A job may not create one either, as its next run would take that file for the user's.
    """
    for output in outputs:
        target = next(iter(targets([output])), None)
        if target is None:
            if stream:
                stream.write(_lines(output))
        elif os.path.isfile(target):
            observer.error(f"{target} is left as it was")
        elif may_create:
            check_writable(target)
            with replacing(target) as file:
                file.writelines(f"{line}\n".encode() for line in _lines(output))
    observer.note("0 files: the list of URLs is empty")
    # From grep, 0 says that there was a match.
    is_search = any(isinstance(output, Grep) for output in outputs)
    return ExitCode.NOT_AS_HOPED if is_search else ExitCode.FINISHED


def _lines(output: Output) -> Iterable[str]:
    if isinstance(output, FileList) and output.format in ("csv", "json"):
        return output.lines(())
    if isinstance(output, SiteMap):
        return ["[]"] if output.format == "json" else output.header
    if isinstance(output, Grep) and output.format == "json":
        return grep_formats.report(
            output, grep_formats.Search("", None, 0, 0, 0, Counter(), []), ()
        )
    return grep_formats.header(output) if isinstance(output, Grep) else ()
