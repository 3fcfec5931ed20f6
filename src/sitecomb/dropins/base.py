"""What every translator shares.

A tool is a group of options like any other, under the names and with the defaults that its users
know, so its flags and help are generated. Its docstring is the opening of that help.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

from sitecomb.common.errors import OptionError, UsageError
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import Settings, option
from sitecomb.engine.output.base import Output
from sitecomb.jobs import jobfile

# To these tools a timeout of 0 is none at all.
NO_TIMEOUT = 86_400.0
ADDED = "Added by sitecomb"

own = partial(option, group="Options")
added = partial(option, group=ADDED)


class Translation(NamedTuple):
    job: Job
    outputs: Sequence[Output]
    # What a job file cannot say, for --print-job to own up to.
    remarks: Sequence[str] = ()

    def as_job_file(self) -> str:
        comments = "".join(f"# {remark}\n" for remark in self.remarks)
        return comments + jobfile.dump(self.job, self.outputs)


@dataclass(frozen=True, kw_only=True)
class Tool(Settings, ABC):
    name: ClassVar[str]
    examples: ClassVar[str]
    # The field that is given without a flag, and how the usage line shows it.
    argument: ClassVar[tuple[str, str] | None] = None
    # The settings of the file that the argument names, if it names one.
    keys: ClassVar[type[Settings] | None] = None
    # What its user knows a job's option as, where the tool has no flag of that name.
    own_names: ClassVar[Mapping[str, str]] = {}
    has_go_flags: ClassVar[bool] = False
    # Exit codes. Any other bad input is 1, and a crawl that ends is 0 whatever it found.
    bad_flag: ClassVar[int] = 1
    fatal: ClassVar[int] = 1

    ignore_robots: bool = added(False, options.switch, "Disregard robots.txt and nofollow.")
    rate: float | None = added(
        None,
        options.number,
        "Requests a second to one host; 0 lifts it. [default: the tool's own pace, or else 2]",
    )

    @abstractmethod
    def translate(self) -> Translation:
        """Raises UsageError, in the tool's own terms."""

    def politeness(self, gap: float | None = None) -> dict[str, Any]:
        """A job's settings for robots.txt and pace. `gap` is the tool's own, in seconds."""
        rate = Job.rate if gap is None else gap and 1 / gap
        return {
            "ignore_robots": self.ignore_robots,
            "rate": rate if self.rate is None else self.rate,
        }


@contextmanager
def naming_options(names: Mapping[str, str]) -> Iterator[None]:
    """Report a fault in a job's option under the name that the user gave the value by."""
    try:
        yield
    except OptionError as error:
        raise UsageError(f"{names.get(error.key, error.key)}: {error.problem}") from None


def assume_http(url: str) -> str:
    spelled = url.strip()
    is_bare = re.match(r"(?:[\w.-]+|\[[\w:.]+\])(?::\d+)?(?:[/?#]|$)", spelled)
    # Seeds have their own messages for a path and for a scheme that lacks its colon.
    return f"http://{spelled}" if is_bare and not re.match(r"\.|https?/", spelled) else spelled


def timeout_of(milliseconds: int) -> float:
    return milliseconds / 1000 or NO_TIMEOUT


def truth(yes: str, no: str) -> Callable[[object], bool]:
    """A reader of a yes or no that is written as one of these words, in any case."""

    def read(value: object) -> bool:
        word = str(value).strip().lower()
        if word not in (*yes.split(), *no.split()):
            raise ValueError(f"expected {yes.split()[0]} or {no.split()[0]}, not {value!r}")
        return word in yes.split()

    return read
