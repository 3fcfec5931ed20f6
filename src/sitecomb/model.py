"""The values that pass between the parts of the engine."""

from dataclasses import dataclass, field
from enum import Enum, IntEnum, StrEnum
from typing import NamedTuple

from sitecomb.media import FileType


class Hop(StrEnum):
    """How one URL leads to another. The value is its mark in a page's stored links."""

    LINK = "L"
    EMBED = "E"
    REDIRECT = "R"
    ONWARD = "O"  # more of the same page: a listing's next part, a meta refresh
    FILE = "F"  # a file that a directory listing names
    FOLDER = "D"  # a folder that a directory listing names


class Role(IntEnum):
    """What the best way of reaching a URL entitles it to. Higher includes lower."""

    OUTSIDE = 0
    NOFOLLOW = 1
    TRAPPED = 2
    FILE = 3  # out of scope: taken unless it turns out to be a page
    LISTED = 4  # taken, and not opened
    ASSET = 5  # taken, with what it embeds
    PAGE = 6  # walked
    FORWARDED = 7  # walked wherever it is, because a seed redirects to it
    SEED = 8


class Verdict(IntEnum):
    QUEUED = 0
    DONE = 1
    SKIPPED = 2
    FAILED = 3


class Reason(Enum):
    """Why a URL ended as it did: the closed set. Names are stored in the crawl state."""

    RESULT = (Verdict.DONE, "results")
    LISTING = (Verdict.DONE, "directory listings")
    REDIRECT = (Verdict.DONE, "redirects")
    DUPLICATE = (Verdict.DONE, "index.html pages equal to their folder's page")

    SCOPE = (Verdict.SKIPPED, "outside the scope (see --scope and --external)")
    DEPTH = (Verdict.SKIPPED, "beyond --depth")
    FOLLOW = (Verdict.SKIPPED, "not matched by --follow")
    SKIP = (Verdict.SKIPPED, "refused by --skip")
    ACCEPT = (Verdict.SKIPPED, "refused by --accept")
    REJECT = (Verdict.SKIPPED, "refused by --reject")
    TYPE = (Verdict.SKIPPED, "refused by --type")
    REJECT_TYPE = (Verdict.SKIPPED, "refused by --reject-type")
    MAX_BYTES = (Verdict.SKIPPED, "larger than --max-bytes")
    ROBOTS = (Verdict.SKIPPED, "refused by robots.txt")
    NOFOLLOW = (Verdict.SKIPPED, "linked only from nofollow pages")
    TRAP = (Verdict.SKIPPED, "cut by a trap rule (see --no-trap-rules)", True)
    LONG_URL = (Verdict.SKIPPED, "over the limit on a URL's length", True)
    PRIVATE = (Verdict.SKIPPED, "on a private address (see --allow-private)", True)

    MISSING = (Verdict.FAILED, "not found")
    FORBIDDEN = (Verdict.FAILED, "forbidden")
    HTTP_ERROR = (Verdict.FAILED, "answered with an error", True)
    REFUSED = (Verdict.FAILED, "still refused after backing off", True)
    CHALLENGE = (Verdict.FAILED, "blocked by a bot challenge", True)
    NETWORK = (Verdict.FAILED, "lost to a network error", True)
    TIMEOUT = (Verdict.FAILED, "timed out", True)
    CERTIFICATE = (Verdict.FAILED, "behind a certificate that cannot be trusted", True)
    HOST_DOWN = (Verdict.FAILED, "on a host that was given up", True)
    NO_ROBOTS = (Verdict.FAILED, "off limits while robots.txt cannot be read", True)
    BAD_REDIRECT = (Verdict.FAILED, "redirected without end or to nowhere", True)
    TOO_LARGE = (Verdict.FAILED, "over a size limit", True)
    UNREADABLE = (Verdict.FAILED, "unreadable", True)
    UNSAVABLE = (Verdict.FAILED, "refused by the file system", True)

    def __init__(self, verdict: Verdict, phrase: str, incomplete: bool = False) -> None:
        self.verdict = verdict
        self.phrase = phrase
        # Whether the crawl lacks something that the user did not choose to leave out.
        self.incomplete = incomplete


class Problem(NamedTuple):
    reason: Reason
    detail: str = ""


class Need(IntEnum):
    """How much of a URL must be fetched."""

    NOTHING = 0
    HEADERS = 1
    BODY = 2


class Facts(NamedTuple):
    """A file's size and date, as a listing or a response gives them."""

    size: int | None = None
    size_exact: bool = False
    modified: str | None = None


class Task(NamedTuple):
    """A queued URL."""

    id: int
    url: str
    role: Role
    redirects: int = 0  # in the chain that led here
    as_linked: str | None = None  # the spelling to request, where a session id makes it differ
    facts: Facts = Facts()  # from a directory listing
    depth: int = 0
    depth_away: int = 0
    parent: int | None = None


class Head(NamedTuple):
    """A response's status and headers."""

    status: int
    fields: dict[str, str]  # names in lower case; values as Latin-1, repeats joined by newlines

    def get(self, name: str) -> str:
        """The last value of a header, or an empty string."""
        return self.fields.get(name, "").rpartition("\n")[2]

    @property
    def length(self) -> int | None:
        declared = self.get("content-length")
        return int(declared) if declared.isdecimal() and len(declared) < 19 else None


class Capture(NamedTuple):
    """A whole response, with the body as it was sent: in memory, or the path of a large one."""

    url: str  # where it came from, which is a mirror when the task's URL was sent on to one
    head: Head
    body: bytes | str
    size: int


class Document(NamedTuple):
    """What is known of the content at a URL. Kept between passes, it stands in for a 304."""

    type: FileType
    facts: Facts
    sha256: str | None = None  # None unless the body was read
    etag: str | None = None
    last_modified: str | None = None
    links: bytes | None = None  # packed by `read.links`; None unless the body was parsed
    is_listing: bool = False
    nofollow: bool = False
    # Digests for the trap rules, kept only where one could apply: of its links, and of its words.
    outline: str | None = None
    wording: str | None = None


class Row(NamedTuple):
    """An effect: record this as the URL's result for an output."""

    output: str
    data: str


class Place(NamedTuple):
    """An effect: give the URL's body a name under the output folder."""

    folders: tuple[str, ...]
    name: str
    spare_name: str  # for when `name` is taken


Effect = Row | Place


@dataclass(slots=True)
class Outcome:
    """Everything that one task adds to the crawl, committed together or not at all."""

    task: Task
    reason: Reason
    detail: str = ""  # for a redirect, its target
    document: Document | None = None
    is_unchanged: bool = False  # the server answered 304, so the document is the stored one
    effects: list[Effect] = field(default_factory=list)
    staged: str | None = None  # the decoded body, waiting for a `Place`


class SavedFile(NamedTuple):
    url: str
    path: str
    size: int
    sha256: str
    type: str | None
