"""A job: where to crawl and how fast. The options that every command shares are defined here."""

import re
import time
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from sitecomb import __version__
from sitecomb.common import schemes, urls
from sitecomb.common.errors import OptionError
from sitecomb.common.units import parse_moment
from sitecomb.config import options
from sitecomb.config.cluster import DatabaseUrl, read_ray_address, read_state
from sitecomb.config.cookies import CookieFile, read_cookies
from sitecomb.config.headers import read_headers
from sitecomb.config.hosts import read_hosts
from sitecomb.config.logins import Logins, read_login_page, read_user, take_logins
from sitecomb.config.options import (
    Settings,
    choice,
    duration,
    number,
    option,
    patterns,
    size,
    whole,
)
from sitecomb.config.pattern_file import read_pattern_file
from sitecomb.config.proxy import read_proxy, without_login
from sitecomb.config.seeds import Login


def _file_types(value: object) -> tuple[str, ...]:
    words = " ".join(options.listed(value)).split()
    for word in words:
        if not re.fullmatch(r"(\*?\.)?\w[\w+-]*(\.\w+)?", word):
            raise ValueError(f"{word!r} is not a file type; write them as pdf,tar.gz or image")
    if value and not words:
        raise ValueError("no file type is named")
    return tuple(word.lstrip("*.").lower() for word in words)


def _languages(value: object) -> tuple[str, ...]:
    from sitecomb.config.languages import parse_language

    words = options.listed(value)
    if value and not words:
        raise ValueError("no language is named")
    return tuple(sorted(set(map(parse_language, words))))


def _parameter_names(value: object) -> tuple[str, ...]:
    for name in (names := options.texts(value)):
        if not name or not set(name).isdisjoint("?&=,"):
            advice = "; repeat the option for each name" * ("," in name)
            raise ValueError(
                f"expected a parameter's name alone, such as sort, not {name!r}{advice}"
            )
    return tuple(sorted(set(names)))


def _safe_patterns(value: object) -> tuple[str, ...]:
    for pattern in (found := patterns(value)):
        # An unset shell variable, or a stray `|`, must not have every button pressed.
        if pattern != ".*" and re.search(pattern, ""):
            raise ValueError(f"'{pattern}' matches every link; if that is meant, give '.*'")
    return found


def _share(value: object) -> float:
    if (share := number(value)) > 1:
        raise ValueError(f"expected a share between 0 and 1, such as 0.5, not {value}")
    return share


def _user_agent(value: object) -> str:
    agent = options.text(value).strip()
    if not agent or not agent.isprintable():
        raise ValueError("expected one line of text")
    return agent


def _certificates(value: object) -> Path:
    import ssl

    file = options.path(value)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(file)
    except ssl.SSLError:
        raise ValueError(f"{file} holds no PEM certificate") from None
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None
    return file


def _summary_file(value: object) -> Path:
    if (file := options.file(value)) == Path("-"):
        raise ValueError("expected a file, as standard output (-) is for results")
    return file


_where = partial(option, group="Where", shapes_crawl=True)
_pattern = partial(_where, (), patterns, metavar="RE", repeatable=True)
_types = partial(_where, (), _file_types, metavar="LIST", repeatable=True)
_budget = partial(option, group="When to stop")
_pace = partial(option, group="How fast")
_other = partial(option, group="Connection and state")


@dataclass(frozen=True, kw_only=True)
class Filters(Settings):
    """The filters on results. A job has them, and each of its outputs may add its own."""

    accept: tuple[str, ...] = _pattern("Keep only results that match. Repeatable.")
    reject: tuple[str, ...] = _pattern("Leave out results that match. Repeatable.")
    type: tuple[str, ...] = _types(
        "Keep only these file types: pdf,tar.gz or image, document, video, audio, archive, font, "
        "program."
    )
    reject_type: tuple[str, ...] = _types("Leave out these file types.")


@dataclass(frozen=True, kw_only=True, repr=False)
class Job(Filters):
    seeds: tuple[str, ...] = ()
    # By origin, as taken out of the seeds. A field, so that a copy of the job keeps them.
    seed_logins: dict[str, Login] = field(default_factory=dict, hash=False)
    # Files and folders on this machine, read in place of a crawl.
    paths: tuple[Path, ...] = ()
    # Whether the seeds came as a list, of which a filter may have left nothing.
    may_be_empty: bool = False

    scope: str = _where(
        "tree",
        choice("tree", "host", "domain", "any"),
        "Which pages are walked: at or below a seed's folder, its host, its registrable domain, "
        "or anywhere (then --depth defaults to 1).",
    )
    external: str = _where(
        "",
        choice("none", "scripts", "assets", "files"),
        "What to take from other hosts: nothing at all, what --render needs, what pages embed, or "
        "their linked files too. [default: only files that redirect there; scripts with --render; "
        "assets for archive]",
    )
    depth: int | None = _where(
        None, whole(0), "Links from a seed; 0 is the seeds alone.", short="-d"
    )
    seeds_only: bool = _where(
        False,
        options.switch,
        "Take the seeds and nothing that they link to or embed.",
        has_flag=False,
    )
    reset_depth_offsite: bool = _where(
        False, options.switch, "Restart the depth count once, on leaving the seeds' sites."
    )
    follow: tuple[str, ...] = _pattern("Request only URLs that match. Repeatable.")
    skip: tuple[str, ...] = _pattern("Never request URLs that match. Repeatable.")
    skip_file: Path | None = _where(
        None,
        options.file,
        "Add the patterns in this file, one a line, to --skip.",
        metavar="FILE",
        shapes_crawl=False,
    )
    drop_param: tuple[str, ...] = _where(
        (),
        _parameter_names,
        "Request links without this query parameter; * is a wildcard. Repeatable.",
        metavar="NAME",
        repeatable=True,
        is_recent=True,
    )
    links_in: tuple[str, ...] = _where(
        (),
        options.selectors,
        "Follow only the links in elements that match, such as 'a[rel=next], .product'. "
        "Repeatable.",
        metavar="CSS",
        repeatable=True,
        is_recent=True,
    )
    priority: tuple[str, ...] = _types("File types to fetch first.", shapes_crawl=False)
    language: tuple[str, ...] = _where(
        (),
        _languages,
        "Keep only pages whose text is in these languages: ar,fra or arabic.",
        metavar="LIST",
        repeatable=True,
    )
    language_share: float = _where(
        0.5, _share, "How much of a page's text must be in them.", metavar="0..1"
    )
    drop_other_languages: bool = _where(
        False, options.switch, "Keep only their paragraphs in the WET, for grep and for text."
    )
    seeds_in_any_language: bool = _where(
        False,
        options.switch,
        "A seed is a result whatever its language, and leads on only if it has a wanted one.",
        has_flag=False,
    )
    keep_empty_query: bool = _where(
        False, options.switch, "Take /a? and /a as two URLs.", has_flag=False
    )
    sitemaps: bool = _where(
        False, options.switch, "Also take URLs from the sitemaps of the seeds' sites."
    )
    render: bool = _where(False, options.switch, "Run each page in a headless browser.")
    newer_than: str | None = _where(
        None,
        options.moment,
        "Keep only results last modified since a date, such as 2026-01-31, or within an age: 7d.",
        is_recent=True,
    )
    older_than: str | None = _where(
        None, options.moment, "Keep only results last modified before that.", is_recent=True
    )
    min_bytes: int | None = _where(None, size, "Leave out smaller results.", is_recent=True)
    max_bytes: int | None = _where(None, size, "Skip larger responses.")
    follow_actions: bool = _where(
        False,
        options.switch,
        "Also follow links such as edit, history, diff, print and reply.",
        is_recent=True,
    )
    safe: tuple[str, ...] = _where(
        (),
        _safe_patterns,
        "Links that match change nothing, and are followed while logged in. Repeatable.",
        metavar="RE",
        repeatable=True,
        is_recent=True,
    )
    ignore_nofollow: bool = _where(
        False,
        options.switch,
        "Follow the links of nofollow pages, and still obey robots.txt.",
        is_recent=True,
    )
    no_trap_rules: bool = _where(False, options.switch, "Follow branches that look endless.")

    trust_changes: bool = _where(
        False,
        options.switch,
        "Take what has changed even if it looks like an error page or a login form.",
        shapes_crawl=False,
    )

    max_pages: int | None = _budget(None, whole(1), "Stop after fetching N URLs.")
    max_time: float | None = _budget(None, duration, "Stop after this long.")
    max_total: int | None = _budget(None, size, "Stop after this many bytes.")
    halt_on_error: bool = _budget(False, options.switch, "Stop at the first failed URL.")

    rate: float = _pace(2.0, number, "Requests a second to one host; 0 lifts it.")
    connections: int = _pace(4, whole(1, 1000), "Requests in flight to one host.")
    concurrency: int = _pace(64, whole(1, 1000), "Requests in flight in all.")
    special_rate: bool = _pace(
        False, options.switch, "For servers that block bursts. Any of the next three implies it."
    )
    max_requests: int | None = _pace(
        None, whole(1), "Most requests in any time window. [default: 2]"
    )
    time_window: float | None = _pace(None, duration, "Length of that window. [default: 5s]")
    block_duration: float | None = _pace(None, duration, "Silence after a refusal. [default: 10s]")
    bandwidth: int | None = _pace(None, size, "Bytes a second, in all.")
    ignore_robots: bool = _pace(
        False, options.switch, "Disregard robots.txt and nofollow.", shapes_crawl=True
    )
    timeout: float = _pace(30.0, duration, "Time to connect, and time without progress.")
    retries: int = _pace(3, whole(0, 1000), "Further tries for a URL that fails.")

    user_agent: str = _other(
        f"sitecomb/{__version__}",
        _user_agent,
        "Its first word is the robots.txt token.",
        metavar="TEXT",
    )
    robots_name: str | None = _other(
        None,
        _user_agent,
        "The robots.txt token, if not the first word of user_agent.",
        metavar="TEXT",
        has_flag=False,
    )
    header: tuple[str, ...] = _other(
        (),
        read_headers,
        "Send this header to the seeds' own sites, or with '[HOST] NAME: VALUE' to one. "
        "Repeatable.",
        metavar="'NAME: VALUE'",
        repeatable=True,
        is_secret=True,
    )
    user: str | None = _other(
        None,
        read_user,
        "Log in to the seeds' site with HTTP Basic or Digest, FTP, or the form of --login. "
        "Without it, .netrc is read.",
        metavar="NAME:PASSWORD",
        is_secret=True,
    )
    auth_no_challenge: bool = _other(
        False,
        options.switch,
        "Send a password over plain http too, as Basic, before the site asks for one.",
    )
    login: str | None = _other(
        None,
        read_login_page,
        "Log in at this page's password form or prompt, and again if the session ends.",
        metavar="URL",
    )
    cookies: CookieFile | None = _other(
        None,
        read_cookies,
        "Log in with the cookies that a browser or curl exported: cookies.txt or JSON.",
        metavar="FILE",
    )
    proxy: str | None = _other(
        None,
        read_proxy,
        "An http://, https:// or socks5:// proxy, or none. [default: from the environment]",
        metavar="URL",
        is_secret=True,
        public_part=without_login,
    )
    connect_timeout: float | None = _other(None, duration, "Time to connect, if not --timeout.")
    ca_cert: Path | None = _other(
        None, _certificates, "Trust the PEM certificates in this file instead.", metavar="FILE"
    )
    insecure: bool = _other(
        False, options.switch, "Do not verify certificates, and send a password over plain FTP."
    )
    allow_private: bool = _other(
        False, options.switch, "Follow links from a public site to private addresses."
    )
    public_only: bool = _other(
        False, options.switch, "Refuse private addresses even as a seed.", has_flag=False
    )
    allow_host: tuple[str, ...] = _other(
        (), read_hosts, "Reach only these hosts, even by a redirect.", has_flag=False
    )
    no_netrc: bool = _other(False, options.switch, "Do not read .netrc.", has_flag=False)
    state: Path | DatabaseUrl | None = _other(
        None,
        read_state,
        "Keep the crawl's state here, so that it can resume. A postgresql:// URL shares the "
        "crawl between machines.",
        metavar="DIR|URL",
        is_secret=True,
        public_part=str,
    )
    ray: str | None = _other(
        None,
        read_ray_address,
        "Run the workers of a shared crawl on this Ray cluster: HOST:PORT or auto.",
        metavar="ADDRESS",
    )
    workers: int | None = _other(
        None, whole(1, 1000), "How many. [default: one for each of Ray's CPUs]"
    )

    summary: Path | None = option(
        None,
        _summary_file,
        "Write the closing summary to this file as JSON, however the run ends.",
        metavar="FILE",
        group="Messages",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            seeds, logins = take_logins(options.texts(self.seeds), self.seed_logins)
        except ValueError as error:
            raise OptionError("seeds", str(error)) from None
        if not (seeds or self.paths or self.may_be_empty):
            raise OptionError("seeds", "give at least one URL")
        if self.drop_other_languages and not self.language:
            raise OptionError("drop_other_languages", "it needs a language to keep")
        if self.min_bytes and self.max_bytes and self.min_bytes > self.max_bytes:
            raise OptionError("min_bytes", "it is above --max-bytes, so nothing could match")
        if self.newer_than and self.older_than:
            now = time.time()
            if parse_moment(self.newer_than, now) >= parse_moment(self.older_than, now):
                raise OptionError(
                    "newer_than", "it is not before --older-than, so nothing could match"
                )
        if self.public_only and self.allow_private:
            raise OptionError("public_only", "allow_private says the opposite; give one of them")
        if seeds and self.paths:
            raise OptionError("seeds", "give either URLs or local files, not both")
        if self.workers and not self.ray:
            raise OptionError("workers", "it needs a Ray cluster to run them on; see --ray")
        if self.ray and not isinstance(self.state, DatabaseUrl):
            raise OptionError("ray", "its workers need a shared state: --state postgresql://...")
        object.__setattr__(self, "seeds", tuple(dict.fromkeys(seeds)))
        object.__setattr__(self, "seed_logins", logins)
        if self.skip_file:
            listed = options.checked("skip_file", read_pattern_file, self.skip_file)
            object.__setattr__(self, "skip", tuple(dict.fromkeys((*self.skip, *listed))))

    def __repr__(self) -> str:
        # Some options hold secrets, and a repr ends up in logs.
        return f"<Job of {len(self.seeds)} seeds>"

    def crawl_config(self) -> dict[str, object]:
        return super().crawl_config() | {
            "external": self.external or ("scripts" if self.render else "none"),
            "seeds": sorted(self.seeds),
            # A member sees another site than a visitor, and must not inherit a queued log-out.
            "is_logged_in": bool(self.logins),
        }

    @cached_property
    def logins(self) -> Logins:
        """From every source. Raises a UsageError if they do not fit the seeds."""
        return Logins(
            self.seeds,
            in_seeds=self.seed_logins,
            user=self.user,
            cookies=self.cookies if self.seeds else None,
            headers=self.header,
            login_page=self.login,
            no_challenge=self.auth_no_challenge,
            no_netrc=self.no_netrc,
        )

    @cached_property
    def file_servers(self) -> frozenset[str]:
        """The origins of the FTP and WebDAV seeds."""
        return frozenset(urls.origin(s) for s in self.seeds if s.startswith(schemes.FILE_SERVERS))

    @property
    def is_empty(self) -> bool:
        return not (self.seeds or self.paths)

    @property
    def reads_sitemaps(self) -> bool:
        """Whether sitemaps are read. They are not if the job takes nothing beyond its seeds."""
        return self.sitemaps and bool(self.seeds) and not self.seeds_only and self.depth_limit != 0

    @property
    def only_languages(self) -> tuple[str, ...] | None:
        """The only languages to keep of a page's text, if not all."""
        return self.language if self.drop_other_languages else None

    @property
    def state_folder(self) -> Path | None:
        return self.state if isinstance(self.state, Path) else None

    @property
    def depth_limit(self) -> int | None:
        return 1 if self.depth is None and self.scope == "any" else self.depth

    @cached_property
    def robots_token(self) -> str:
        return re.split(r"[\s/]", self.robots_name or self.user_agent)[0]
