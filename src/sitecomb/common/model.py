"""The values that pass between the parts of the engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, StrEnum
from typing import Any, NamedTuple

from sitecomb.common import urls
from sitecomb.common.media import FileType

UNCHANGED = "unchanged"  # the detail of a result for which the server answered 304
AS_LISTED = "as listed"  # the detail of a result that its listing vouched for, with no request
NOT_UNPACKED = "an archive, whose files are not searched"  # the detail of an unread archive
REDACTED = b"[redacted]"  # in an archive, in place of a secret
# The type of `Capture.rendered`. It outranks a meta tag, which names the encoding as sent.
RENDERED = "text/html; charset=utf-8"

# These statuses succeed without bringing the file, so they must not replace a good copy.
NO_CONTENT = (202, 204, 205)
REDIRECTS = (301, 302, 303, 307, 308)


class Hop(StrEnum):
    """How one URL leads to another. The value is its mark in a page's stored links."""

    LINK = "L"
    VIEW = "V"  # a link to another view of a page: its history, an old revision, a print layout
    ACTION = "X"  # a link that acts: edit, delete, add to cart
    BUTTON = "B"  # no way to the URL, but the page's word that a request for it acts
    EMBED = "E"
    FRAME = "M"  # an embed that may be a page or a document, which is stored as both
    REDIRECT = "R"
    ONWARD = "O"  # more of the same page: a listing's next part, a meta refresh
    FILE = "F"  # a file that a directory listing names
    FOLDER = "D"  # a folder that a directory listing names
    MENTION = "C"  # a URL that is named and never walked, such as a canonical link
    GUESS = "G"  # what a script or an unknown attribute seems to embed
    NAMED = "N"  # a page that a script's data names, such as an entry of a menu
    SEARCH = "S"  # the page behind a search form, which may not exist without a query


class Role(IntEnum):
    """What the best way of reaching a URL entitles it to. Higher includes lower."""

    OUTSIDE = 0
    EMBEDDED = 1  # an asset, which no output wants
    NOFOLLOW = 2  # also what only an action link leads to
    STRAY = 3  # reached only through pages in other languages
    TRAPPED = 4
    STATUS_ONLY = 5  # asked for, only to see that it answers
    FILE = 6  # out of scope: taken unless it turns out to be a page
    LISTED = 7  # taken, and not opened
    ASSET = 8  # taken, with what it embeds
    PAGE = 9  # walked
    FORWARDED = 10  # walked wherever it is, because a seed redirects to it
    SEED = 11


class TaskKind(StrEnum):
    """Says why a URL is requested. The values are stored."""

    PAGE = ""  # a page or a file, which may be a result
    SITEMAP = "sitemap"
    MENU = "menu"  # a script, for the pages that it names
    CHECKSUMS = "checksums"  # a checksum file that is no result, for what it says
    PROBE = "probe"  # to learn whether a parameter is a session id
    RESAMPLE = "resample"  # a view once more, to learn how many of its lines always differ
    UNLINKED = "unlinked"  # to learn whether the server still has a file
    AGAIN = "again"  # as evidence, at the end of a pass
    AS_VISITOR = "visitor"  # the same, without the login or any cookie

    def name_of(self, url: str) -> str:
        """Return the frontier's name for such a task, which one URL may have several of."""
        return f"{url}#{self}" if self else url


class Verdict(IntEnum):
    QUEUED = 0
    DONE = 1
    SKIPPED = 2
    FAILED = 3


class Reason(Enum):
    """Why a URL ended as it did: the closed set. Names are stored in the crawl state."""

    RESULT = (Verdict.DONE, "OK")
    LISTING = (Verdict.DONE, "read as a directory listing")
    SITEMAP = (Verdict.DONE, "read as a sitemap")
    SITEMAP_NAMES = (Verdict.DONE, "robots.txt, read to find sitemaps")
    MENU = (Verdict.DONE, "a script, read to find the pages in a menu")
    CHECKSUMS = (Verdict.DONE, "read for its checksums, and not saved")
    REDIRECT = (Verdict.DONE, "redirected")
    UNSEARCHED = (Verdict.DONE, "fetched, but unreadable for one output", True)
    UNSEARCHED_LARGE = (Verdict.DONE, "fetched, but too large for one output", True)
    UNRENDERED = (Verdict.DONE, "read, but not fully rendered", True)
    CHECKED = (Verdict.DONE, "checked only, and OK")
    QUARANTINED = (Verdict.DONE, "fetched, but held back in case it is an error page")
    PROBE = (Verdict.DONE, "requested only to test for a session id or for noise")
    ASKED_AGAIN = (Verdict.DONE, "requested again, to tell edits from noise and from faults")
    REMOVED = (Verdict.DONE, "no longer linked, and no longer on the server")
    UNLINKED = (Verdict.DONE, "no longer linked, but perhaps still on the server")
    DUPLICATE = (Verdict.DONE, "left out as an index.html equal to its folder's page")

    SCOPE = (Verdict.SKIPPED, "outside the scope (see --scope and --external)")
    EXTERNAL = (Verdict.SKIPPED, "on or redirected to another host, and --external is none")
    DEPTH = (Verdict.SKIPPED, "beyond --depth")
    FOLLOW = (Verdict.SKIPPED, "not matched by --follow")
    SKIP = (Verdict.SKIPPED, "excluded by --skip")
    ACCEPT = (Verdict.SKIPPED, "excluded by --accept")
    REJECT = (Verdict.SKIPPED, "excluded by --reject")
    TYPE = (Verdict.SKIPPED, "excluded by --type")
    REJECT_TYPE = (Verdict.SKIPPED, "excluded by --reject-type")
    LANGUAGE = (Verdict.SKIPPED, "excluded by --language")
    STRAY = (Verdict.SKIPPED, "reached only through pages in other languages")
    EMBEDDED = (Verdict.SKIPPED, "embedded in a page, so not fetched")
    NOT_A_PAGE = (Verdict.SKIPPED, "not a page, so not fetched")
    NO_TEXT = (Verdict.SKIPPED, "of a type that holds no text")
    NEWER_THAN = (Verdict.SKIPPED, "excluded by --newer-than")
    OLDER_THAN = (Verdict.SKIPPED, "excluded by --older-than")
    MIN_BYTES = (Verdict.SKIPPED, "smaller than --min-bytes")
    MAX_BYTES = (Verdict.SKIPPED, "larger than --max-bytes")
    ROBOTS = (Verdict.SKIPPED, "disallowed by robots.txt")
    NOFOLLOW = (Verdict.SKIPPED, "linked only from nofollow pages")
    ACTION = (Verdict.SKIPPED, "an action or another view of a page (see --follow-actions)")
    UNSAFE = (Verdict.SKIPPED, "a link that may change the site, met while logged in")
    LOGOUT = (Verdict.SKIPPED, "a log-out link, met while logged in")
    LEAK = (Verdict.SKIPPED, "a link that would give a secret of the login to another site")
    FOREIGN_FTP = (Verdict.SKIPPED, "on an FTP server that is not among the seeds")
    DEAD_LINK = (Verdict.SKIPPED, "a symbolic link that leads in a circle, or nowhere")
    TRAP = (Verdict.SKIPPED, "cut by a trap rule (see --no-trap-rules)", True)
    REPEAT = (Verdict.SKIPPED, "left out by a trap rule, as further views of what was read")
    DEFERRED = (Verdict.SKIPPED, "perhaps only another view, so put off until the rest is read")
    NO_SITEMAP = (Verdict.SKIPPED, "tried for a sitemap, and there is none")
    WRONG_GUESS = (Verdict.SKIPPED, "guessed from a script, a form or an attribute, and not there")
    FOREIGN_SITEMAP = (Verdict.SKIPPED, "named by a sitemap index, off-site (see --external)", True)
    NESTED_SITEMAP = (Verdict.SKIPPED, "behind too many sitemap indexes", True)
    LONG_URL = (Verdict.SKIPPED, "over the limit on a URL's length", True)
    GIVEN_UP = (Verdict.SKIPPED, "on another host, which was not waited for any longer", True)
    PRIVATE = (Verdict.SKIPPED, "on a private address (see --allow-private)", True)

    MISSING = (Verdict.FAILED, "not found")
    FORBIDDEN = (Verdict.FAILED, "forbidden")
    NO_ACCESS = (Verdict.FAILED, "on a file server, which does not let it be read", True)
    NOT_THE_FILE = (Verdict.FAILED, "answered with something else in place of the file", True)
    ERROR_PAGE = (Verdict.FAILED, "answered with an error page (if not, see --trust-changes)", True)
    NOT_GONE = (
        Verdict.FAILED,
        "not found on a site in trouble (if not, see --trust-changes)",
        True,
    )
    NEEDS_LOGIN = (Verdict.FAILED, "a login form; the site needs a login (see --login)", True)
    LOGGED_OUT = (Verdict.FAILED, "a login form in place of a page; renew the login", True)
    HTTP_ERROR = (Verdict.FAILED, "answered with an HTTP error", True)
    REFUSED = (Verdict.FAILED, "still refused after backing off", True)
    CHALLENGE = (Verdict.FAILED, "blocked by a bot challenge", True)
    NETWORK = (Verdict.FAILED, "failed with a network error", True)
    TIMEOUT = (Verdict.FAILED, "timed out", True)
    CERTIFICATE = (Verdict.FAILED, "behind a certificate that cannot be trusted", True)
    NO_SESSION = (Verdict.FAILED, "on an FTP server that cannot be used", True)
    HOST_DOWN = (Verdict.FAILED, "on a dead host", True)
    NO_ROBOTS = (Verdict.FAILED, "not fetched, as robots.txt cannot be read", True)
    BAD_REDIRECT = (Verdict.FAILED, "redirected without end or to nowhere", True)
    TOO_LARGE = (Verdict.FAILED, "over a size limit", True)
    UNREADABLE = (Verdict.FAILED, "unreadable", True)
    BAD_SITEMAP = (Verdict.FAILED, "not read in full as a sitemap", True)
    UNSAVABLE = (Verdict.FAILED, "could not be saved", True)
    MISMATCH = (Verdict.FAILED, "not as its checksum file says, though fetched twice", True)

    def __init__(self, verdict: Verdict, phrase: str, incomplete: bool = False) -> None:
        self.verdict = verdict
        self.phrase = phrase
        # Whether the crawl lacks something that the user did not choose to leave out.
        self.incomplete = incomplete

    # `Enum`'s own is written in Python.
    __hash__ = object.__hash__


# These fail all of an origin's URLs at once, most of them untried.
OUTAGES = (Reason.HOST_DOWN, Reason.NO_ROBOTS, Reason.CERTIFICATE, Reason.NO_SESSION)
# Failures that a bad night can cause, and that say nothing of what the site holds.
PASSING = (
    *OUTAGES,
    *(Reason.NETWORK, Reason.TIMEOUT, Reason.HTTP_ERROR, Reason.REFUSED, Reason.CHALLENGE),
    *(Reason.NOT_THE_FILE, Reason.ERROR_PAGE, Reason.NEEDS_LOGIN, Reason.LOGGED_OUT),
    *(Reason.BAD_REDIRECT, Reason.BAD_SITEMAP, Reason.GIVEN_UP, Reason.NOT_GONE, Reason.NO_ACCESS),
)


# These answered, whatever was then made of the answer.
UNUSABLE = (Reason.TOO_LARGE, Reason.UNREADABLE, Reason.UNSAVABLE, Reason.MISMATCH)
# A URL that ends so was a result, if only in part or for some outputs.
TAKEN = (
    *(Reason.RESULT, Reason.UNREADABLE, Reason.TOO_LARGE, Reason.MISMATCH),
    *(Reason.UNSEARCHED, Reason.UNSEARCHED_LARGE, Reason.UNRENDERED),
)


class ExitCode(IntEnum):
    """How a run ended. The highest that applies is returned."""

    FINISHED = 0
    NOT_AS_HOPED = 1  # grep found nothing, or a link is broken
    INCOMPLETE = 3
    STOPPED = 4


class Problem(NamedTuple):
    reason: Reason
    detail: str = ""

    def describe(self) -> str:
        """The cause in a few words. A size or a status alone does not always say it."""
        is_terse = (Reason.MAX_BYTES, Reason.CHALLENGE, Reason.HOST_DOWN)
        if self.reason in (*is_terse, Reason.ERROR_PAGE, Reason.NOT_GONE) and self.detail:
            return f"{self.reason.phrase}: {self.detail}"
        return self.detail or self.reason.phrase


class Need(IntEnum):
    """How much of a URL must be fetched."""

    NOTHING = 0
    HEADERS = 1
    BODY = 2


class Extract(IntEnum):
    """How much of a page an output reads, beyond its links."""

    NOTHING = 0
    TEXT = 1
    PROSE = 2  # the text, and the language of each paragraph
    TREE = 3  # the tree itself, which the output takes and changes


class Facts(NamedTuple):
    """A file's size and date, as a listing or a response gives them."""

    size: int | None = None
    size_exact: bool = False
    modified: str | None = None


class Task(NamedTuple):
    """A queued URL."""

    id: int
    url: str  # its name in the frontier: see `TaskKind.name_of`
    role: Role
    redirects: int = 0  # in the chain that led here
    as_linked: str | None = None  # the spelling to request, where a session id makes it differ
    facts: Facts = Facts()  # from a directory listing
    depth: int = 0
    depth_away: int = 0
    parent: int | None = None
    clean: tuple[int, int] = (0, 0)
    kind: TaskKind = TaskKind.PAGE
    is_guess: bool = False  # nothing but guesses has led to the URL
    is_untrusted: bool = False  # it is to be requested as a page might be, whatever its name says

    @property
    def spelling(self) -> str:
        """The URL to request."""
        return self.as_linked or self.url

    def is_at(self, url: str) -> bool:
        """Whether the URL is the task's own, but for what may be a session id."""
        own = self.spelling
        return url == own or urls.without_tokens(url) == urls.without_tokens(own)

    def name_for(self, url: str) -> str:
        """Return the name under which a URL that was requested for the task is remembered."""
        return self.url.removesuffix("?") if self.is_at(url) else urls.identity(url)


class Wire(NamedTuple):
    """What only an archive needs to know of an exchange."""

    request: bytes  # its head, without secrets
    response: bytes  # its head, as it was sent
    address: str
    began: float  # by the calendar


class Head(NamedTuple):
    """A response's status and headers."""

    status: int
    fields: dict[str, str]  # names in lower case; values as Latin-1, repeats joined by newlines
    wire: Wire | None = None
    wants_password: bool = False  # it asks for one in a way that a repeat will now meet
    learned: tuple[tuple[str, str], ...] = ()  # `Secrets.learned`, for the parser processes
    verdict: Problem | None = None  # what a file server's refusal means, in its own words

    def get(self, name: str) -> str:
        """The last value of a header, or an empty string."""
        return self.fields.get(name, "").rpartition("\n")[2]

    @property
    def length(self) -> int | None:
        declared = self.get("content-length")
        return int(declared) if declared.isdecimal() and len(declared) < 19 else None


class RequestContext(NamedTuple):
    """Holds digests of who asked and where. A response's validators hold only for the same."""

    visitor: str = ""  # the login, the headers and --links-in
    mirror: str | None = None  # the address that a file's URL was sent on to
    mirror_query: str | None = None


class Capture(NamedTuple):
    """A response, with the body as it was sent: in memory, or the path of a large one."""

    url: str  # where it came from, which is a mirror when the task's URL was sent on to one
    head: Head
    body: bytes | str
    size: int
    is_borrowed: bool = False  # the path is of a user's own file

    original: Any = None  # what a recording output has of the URL: see `Storage.last_record`
    truncated: str | None = None  # why it is not whole, in the words of WARC-Truncated
    verdict: Problem | None = None  # the URL has ended so, and this is only to be archived
    rendered: bytes | None = None  # with --render: the page's HTML after its scripts, in UTF-8
    seconds: float = 0.0  # from the request to the end of the body
    baseline: "Baseline | None" = None  # None where nothing is compared, as for a local file
    context: RequestContext | None = RequestContext()  # None if no validator may be kept
    sha256: str | None = None  # of a large body as it was sent, or of what `read_as` stands for
    read_as: str | None = None  # the body's own type, if it is only the text of the document
    record: dict[str, Any] | None = None  # of the corpus that it comes from
    date: str | None = None  # when it was fetched, if not just now; empty if that is unknown
    parent: str | None = None  # the URL that led to it, if an output asks
    is_vouched_for: bool = False  # its listing shows this very file, so it is no error page
    is_adopted: bool = False  # it is another program's file, in its place in an output's folder
    earlier: "Earlier | None" = None  # if it is to be compared with what its URL held
    is_compared: bool = True  # False once comparing it has cost a parser its life


class Document(NamedTuple):
    """What is known of the content at a URL. Kept between passes, it stands in for a 304."""

    type: FileType
    facts: Facts
    sha256: str | None = None  # None unless the body was read
    etag: str | None = None
    last_modified: str | None = None
    links: bytes | None = None  # packed by `links.pack`; None unless the body was parsed
    is_listing: bool = False
    nofollow: bool = False
    # Digests for the trap rules, kept only where one could apply: of its links, and of its words.
    link_hash: str | None = None
    text_hash: str | None = None
    rows: str | None = None  # JSON: the rows that came from its body, by what was asked
    languages: str | None = None  # JSON: the weights of `Prose`, if --language judged it
    is_shell: bool = False  # a page that is empty until its scripts have run
    times: bytes | None = None  # when it was fetched, packed by `engine.parse.fetch_times`
    visitor: str | None = None  # as in `RequestContext`
    listed: str | None = None  # its entry in a listing, or when it was read if it is a listing
    links_version: int | None = None  # `links.VERSION` when the body was read
    script_needs: str | None = None  # packed by `links.script_needs`
    referrer_policy: str | None = None  # packed by `links.referrer_policy`
    copy: bytes | None = None  # the body, packed, if an output keeps only its text
    mirror: str | None = None  # as in `RequestContext`
    mirror_query: str | None = None
    has_moved: bool = False  # its URL has since redirected or refused for good
    has_secret: bool = False  # a body that an output has stored holds a secret of the login


class RunKind(IntEnum):
    """How much came before this run. The values are stored."""

    FIRST = 0
    RESUMED = 1  # a later run of the first pass
    REFRESH = 2


class Baseline(NamedTuple):
    """What an answer is compared with."""

    document: Document | None  # the stored one
    run: RunKind


class Answer(IntEnum):
    """What kind of answer has come in the place of a stored document. The values are stored."""

    PAGE = 0
    TEXT = 1
    BINARY = 2
    STATUS = 3  # a redirect or a refusal


class Change(NamedTuple):
    """What an answer has lost, kept and gained, packed by `refresh.phrases`."""

    answer: Answer
    earlier: str  # the digest of what its URL held; empty if the URL is new
    lost: bytes
    kept: bytes
    gained: bytes
    is_blank: bool = False  # nothing for what was full, or a text for what was binary
    has_shrunk: bool = False  # a page has lost most of its links, or a file most of its size
    has_validator: bool = False
    asks_for_password: bool = False


class Earlier(NamedTuple):
    """What is kept of the body that a URL last gave."""

    document: Document
    read_copy: Callable[[], Capture | None] | None = None  # see `Storage.copy_of`
    text: bytes | None = None  # its view, packed, if a pass has stored that
    ended: float | None = None  # the last pass, if the document does not say when it was fetched


class VersionText(NamedTuple):
    """The text of one body, and a digest that differs only if the URL has changed."""

    sha256: str  # of the body
    digest: str
    packed: bytes | None  # None if it is too long to keep


class ChangeCounts(NamedTuple):
    """How the results of a pass compare with those before."""

    new: int
    changed: int
    gone: int
    unchanged: int
    unchecked: int  # they failed, or were behind something that was not read

    def __str__(self) -> str:
        names = "new", "changed", "gone", "unchanged", *["not checked"] * bool(self.unchecked)
        return ", ".join(f"{count:,} {name}" for count, name in zip(self, names, strict=False))


class Paragraph(NamedTuple):
    text: str  # on one line
    language: str | None  # ISO 639-3; None where it cannot be told


class Prose(NamedTuple):
    """A page's title and visible text."""

    paragraphs: list[Paragraph]
    weights: dict[str, int]  # how much is in each language; empty if too short to judge


class Passage(NamedTuple):
    """A stretch of a document's text, with its line ends."""

    text: str
    page: int | None = None  # the physical page, or the slide, from 1
    place: str | None = None  # for people: "page 3", "slide 2", "sheet Budget"
    values: str = ""  # for rows of a sheet: the same cells by value, where `text` has them as shown
    is_ocr: bool = False
    document: int = 0  # tells the members of an archive or a mailbox apart
    alternatives: tuple[str, ...] = ()  # other versions of `text`, such as a message's plain one


class Text(NamedTuple):
    passages: list[Passage]
    gap: str | None = None  # why some or all of it could not be read
    is_too_large: bool = False
    title: str = ""


class Row(NamedTuple):
    """An effect: record this as the URL's result for an output."""

    output: str
    data: str


class Place(NamedTuple):
    """Where a file is to go under an output's folder."""

    folders: tuple[str, ...]
    name: str
    spare_name: str  # for when `name` is taken
    sidecar: dict[str, str] | None = None  # the templates of a file about it, and their values
    source: tuple[str, str | None] | None = None  # if its links are converted: base URL, charset
    is_exact: bool = False  # it may differ from another path in case alone, if the disk allows


class Write(NamedTuple):
    """An effect: hand this to an output's storage."""

    output: str
    content: bytes | str  # in memory, or the path of a staged file
    details: Sequence[Any]  # for the storage; after a quarantine, its tuples come back as lists
    secret_at: str = ""  # the URL, if this is no document and holds a secret of the login


# A `Problem` is the effect of giving the URL that verdict, beside any other effects.
Effect = Row | Write | Problem


@dataclass(slots=True)
class Outcome:
    """Everything that one task adds to the crawl, committed together or not at all."""

    task: Task
    reason: Reason
    detail: str = ""  # for a redirect, its target
    document: Document | None = None
    is_unchanged: bool = False  # the server answered 304, so the document is the stored one
    effects: list[Row | Write] = field(default_factory=list)
    remark: str = ""  # for the user, once it is committed
    change: Change | None = None  # if it must wait in quarantine
    texts: Sequence[VersionText] = ()  # of this body and the last, where they differ

    def keeps(self, path: str) -> bool:
        """Whether one of its writes has taken over that staged file."""
        return any(isinstance(each, Write) and each.content == path for each in self.effects)


class SavedFile(NamedTuple):
    url: str
    path: str
    size: int
    sha256: str
    type: str | None
    headers: str | None = None  # see `saved.representation.pack`; None if they are not on record
