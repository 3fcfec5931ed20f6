"""Starts a parser process. The arguments name further modules to load while it has no work."""

import gc
import sys
from importlib import import_module


def main(*preloaded: str) -> None:
    """Load the parser and these modules, and answer batches."""
    # Imports and parsing both make many small objects, and almost no cycles.
    gc.set_threshold(50_000)
    from sitecomb.engine.parse.process import answer_batches

    for module in preloaded:
        import_module(module)
    answer_batches()


if __name__ == "__main__":
    main(*sys.argv[1:])
