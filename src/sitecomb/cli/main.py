"""The start of the program. It imports little, so that the first parser starts at once."""

import gc
import os
import sys
import warnings
from contextlib import ExitStack

_CRAWLS = ("list", "get", "grep", "text", "map", "check", "archive", "run", "as")
_ONLY_PRINT = {"-h", "--help", "--print-job"}


def main() -> None:
    # Imports and a crawl both make many small objects, and almost no cycles.
    gc.set_threshold(50_000)
    # `re` warns of patterns such as `[[a]]`, with a line of our source.
    warnings.simplefilter("ignore", FutureWarning)
    _open_standard_streams()
    try:
        with ExitStack() as stack:
            if sys.argv[2:] and sys.argv[1] in _CRAWLS and _ONLY_PRINT.isdisjoint(sys.argv):
                from sitecomb.engine.parse.child import head_start

                preloaded = "sitecomb.refresh.screening", "sitecomb.applications"
                stack.enter_context(head_start(*preloaded))
            from sitecomb.cli.commands.root import dispatch

            # What has been imported stays, so no collection need look at it.
            gc.freeze()
            sys.exit(dispatch())
    except KeyboardInterrupt:
        sys.exit(130)


def _open_standard_streams() -> None:
    """Left free, the descriptor of one that was closed would go to the crawl's state."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w" if number else "r"))  # noqa: SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)
