"""A user's function on its way to the parser processes, and what goes wrong in it there."""

import inspect
import os
import pickle
import sys
import traceback
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from sitecomb.api.fingerprint import fingerprint
from sitecomb.errors import OptionError, UsageError

T = TypeVar("T")

_LONGEST_MESSAGE = 300


class CodeError(Exception):
    """The message says what the function raised, and where."""


class UnfitError(Exception):
    """The function returned something that cannot be used."""


class Code:
    """The function as it is now, with the values that it refers to. Plain pickle can copy this."""

    def __init__(self, function: Callable[..., object]) -> None:
        import cloudpickle  # type: ignore[import-untyped]

        self.name: str = getattr(function, "__name__", type(function).__name__)
        try:
            self._pickled: bytes = cloudpickle.dumps(function)
            self.fingerprint = fingerprint(function)
        except Exception as error:
            raise UsageError(
                f"{self.name} cannot be sent to the parser processes ({error}); "
                "open files, connections and locks inside it, not outside"
            ) from error
        # It may read files or the clock, so what it gave in one run says nothing of the next.
        self.occasion = uuid.uuid4().hex
        # A notebook imports from the current folder, which the parsers leave off their path.
        self._folder = os.getcwd() if "" in sys.path else None
        self._function: Callable[[object], object] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_function": None}

    def call(self, argument: object, convert: Callable[[Any], T]) -> T:
        """`convert` checks the result and uses it up, which is when a generator runs."""
        try:
            if self._function is None:
                if self._folder and self._folder not in sys.path:
                    sys.path.append(self._folder)
                self._function = pickle.loads(self._pickled)
            return convert(self._function(argument))
        except UnfitError as error:
            raise CodeError(f"{self.name}: {error}") from None
        except (Exception, SystemExit) as error:
            raise CodeError(f"{self.name}: {_describe(error)}") from None


def check_function(key: str, function: object) -> None:
    """Or it would fail on every page of the crawl."""
    if not callable(function):
        raise OptionError(key, f"expected a function, not {type(function).__name__}")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise OptionError(key, "it cannot be async, as it runs in the parser processes")
    try:
        with suppress(ValueError):  # Some built-ins do not say what they take.
            inspect.signature(function).bind(None)
    except TypeError:
        raise OptionError(key, "it must take one argument") from None


def _describe(error: BaseException) -> str:
    what = f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]
    ours = os.path.dirname(__file__)
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if os.path.dirname(frame.filename) != ours]
    if not theirs:
        return what
    # The last line in the function's own file, not one deep in a library.
    last = [frame for frame in theirs if frame.filename == theirs[0].filename][-1]
    # Cloudpickle keeps a function's name and lines, but not the name of its file.
    return f"{what}, at line {last.lineno}, in {last.name}"
