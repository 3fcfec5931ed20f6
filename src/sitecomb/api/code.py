"""A user's function on its way to the parser processes, and what goes wrong in it there.

A digest of a user's function that is the same in every run until the function changes.

A pickle will not do. It names an imported function and leaves out its code, while it varies with
the order of a set, the name of a notebook's cell and an id that each class is given.
"""

import hashlib
import inspect
import os
import pickle
import sys
import traceback
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from sitecomb.common.errors import OptionError, UsageError

T = TypeVar("T")

_LONGEST_MESSAGE = 300
_LIBRARY_FOLDERS = frozenset(("site-packages", "dist-packages"))
_PLAIN = (type(None), bool, int, float, complex, str, bytes)
# What Python notes about a class or module, and what it caches there.
_BOOKKEEPING = frozenset(
    ("__builtins__", "__cached__", "__doc__", "__file__", "__firstlineno__", "__loader__")
) | {"__annotations_cache__", "__path__", "__slotnames__", "__spec__", "__warningregistry__"}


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


def fingerprint(function: object) -> str:
    """Covers its code, and the functions, classes and values of the user's that it refers to."""
    return _digest(function, {})


def _digest(value: object, known: dict[int, tuple[object, str]]) -> str:
    """`known` holds on to each object, or its id could pass to another."""
    if type(value) in _PLAIN:
        return repr(value)
    if id(value) not in known:
        known[id(value)] = value, "itself"
        parts = [_digest(part, known) for part in _parts(value)]
        if isinstance(value, set | frozenset):
            parts.sort()
        whole = "\n".join([type(value).__name__, *parts]).encode()
        known[id(value)] = value, hashlib.sha256(whole).hexdigest()
    return known[id(value)][1]


def _parts(value: object) -> Iterator[object]:
    if isinstance(value, list | tuple | set | frozenset):
        yield from value
    elif type(value) is dict:
        # Its order may be that of the set it was made from.
        yield frozenset(_Pair(*item) for item in value.items())
    elif isinstance(value, _Pair):
        yield from (value.key, value.value)
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names, value.co_exceptiontable)
    elif isinstance(value, FunctionType):
        yield from _of_function(value)
    elif isinstance(value, type | ModuleType):
        yield value.__name__
        if _is_the_users(value.__module__ if isinstance(value, type) else value.__name__):
            yield getattr(value, "__bases__", None)
            yield {name: part for name, part in vars(value).items() if name not in _BOOKKEEPING}
    elif isinstance(value, property):
        yield value.fget
    else:
        # As with `functools.cache` and `staticmethod`.
        yield getattr(value, "__dict__", {}).get("__wrapped__")
        # What cannot be pickled, such as a lock in an imported module, counts by its type.
        with suppress(Exception):
            reduced = value.__reduce_ex__(4)
            yield from (list(part) if isinstance(part, Iterator) else part for part in reduced)


class _Pair:
    def __init__(self, key: object, value: object) -> None:
        self.key, self.value = key, value


def _of_function(function: FunctionType) -> Iterator[object]:
    if not _is_the_users(function.__module__):
        yield from (function.__module__, function.__qualname__)
        return
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    yield {name: function.__globals__.get(name) for name in _globals_of(function.__code__)}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        # From Python 3.14, a class's annotations refer to its namespace, bookkeeping and all.
        if name != "__classdict__":
            with suppress(ValueError):  # It is empty.
                yield cell.cell_contents


def _globals_of(code: CodeType) -> Iterator[str]:
    import dis

    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_of(constant)


def _is_the_users(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names or package == "sitecomb":
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return module == "__main__" or _LIBRARY_FOLDERS.isdisjoint(Path(file).parts)
