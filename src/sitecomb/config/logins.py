"""Holds a job's passwords, cookies and headers, and says which URLs may be sent each of them."""

import base64
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from sitecomb.common import schemes, urls
from sitecomb.common.errors import UsageError
from sitecomb.common.patterns import lazy_regex
from sitecomb.config import options
from sitecomb.config.cookies import Cookie, CookieFile, as_sent, enclosing
from sitecomb.config.headers import Header, by_origin
from sitecomb.config.login_answers import LoginAnswers
from sitecomb.config.secrets import Secrets, is_secret, label_of, labels_in
from sitecomb.config.seeds import Login, require_http, split_seed
from sitecomb.config.text_file import read_text

_LOGS_IN = lazy_regex(r"[^:]*(?:cookie|auth|token|session|api-?key)", re.IGNORECASE)
_NAMES_A_SESSION = lazy_regex(r"sess|sid\b", re.IGNORECASE)
# A shorter one is a filler beside a key, as in KEY:x, and would match `?page=1` and the like.
_SHORTEST_PASSWORD = 3
_IS_A_LOGIN = lazy_regex(r"(?is)(?!https?:)[^:/\[]*:(?!//|\d{1,5}(?:[/?]|\Z)).*")
_MACRO = r"(?ms)^[ \t]*macdef\b.*?(?:\n[ \t]*\n|\Z)"
# A `#` starts a comment only where a keyword is due, so a password may begin with one.
_ITEM = r'(?i)#.*|(machine|login|user|password|account)\s+(?:"((?:\\.|[^"\\\n])*)"|(\S+))|(\S+)'


class FormLogin(NamedTuple):
    """Names the page whose form is to be filled in, and holds what to type there."""

    url: str
    login: Login

    def may_go_to(self, url: str) -> bool:
        """Whether the password may be sent there: to the page's origin, or its upgrade to https."""
        return urls.origin(url) in (urls.origin(self.url), _upgraded(self.url))


class Logins:
    """Holds all the ways in which a job is logged in. It is false if there is none."""

    def __init__(
        self,
        seeds: Sequence[str],
        *,
        in_seeds: Mapping[str, Login],
        user: str | None,
        cookies: CookieFile | None,
        headers: Sequence[str],
        login_page: str | None,
        no_challenge: bool = False,
        no_netrc: bool = False,
    ) -> None:
        origins = set(map(urls.origin, seeds))
        self.form = _form_login(login_page, user) if login_page and seeds else None
        self._session_domains = _domains_behind(self.form.url, seeds) if self.form else set()
        self._hosts = {urls.host(origin) for origin in origins}
        self._is_all_plain = not any(origin.startswith(schemes.ENCRYPTED) for origin in origins)
        self.origins = origins | set(map(_upgraded, origins))
        self.cookies = cookies.for_sites(self._hosts) if cookies else []
        self._domains = {cookie.domain for cookie in self.cookies}
        self.headers = by_origin(headers, self.origins)
        self._with_header = {
            origin
            for origin, own in self.headers.items()
            if any(_LOGS_IN.match(header.name) for header in own)
        }
        # A search of local files has no origins, and its shape counts the headers all the same.
        self._has_header = any(_LOGS_IN.match(Header.parse(line).name) for line in headers)
        others = origins - in_seeds.keys()
        if self.form:
            # The password is for the form, and is not to be sent as Basic too.
            user, others = None, {each for each in others if not self._is_behind_form(each + "/")}
        self._in_netrc = {} if user or no_netrc else _saved(others)
        passwords = {**(_typed(user, others) if user else self._in_netrc), **in_seeds}
        self.passwords = {_upgraded(origin): each for origin, each in passwords.items()} | passwords
        for origin, each in passwords.items():
            if origin.startswith(schemes.FTP) and re.search(
                rb"[\0\r\n]", each.name + each.password
            ):
                raise UsageError(f"the login for {origin} has a line end, which FTP cannot send")
        self._typed = passwords.keys() - self._in_netrc.keys()
        # Anyone on the way could read a Basic password, and the site may want Digest or nothing.
        self.wait_for_challenge = {
            origin
            for origin in self.passwords
            if origin.startswith(schemes.PLAIN_HTTP)
            and not (no_challenge or self.has_authorization(origin))
        }
        self._cookie_names = {as_sent(cookie.name) for cookie in self.cookies} | {
            name for own in self.headers.values() for name, _ in _cookie_pairs(own)
        }
        # By the label of a secret's placeholder: whether a URL may be sent that secret.
        self._recipients: dict[str, Callable[[str], bool]] = {}
        self.secrets = Secrets(dict.fromkeys(self._secret_values()), seeds)
        self.answers = LoginAnswers()

    def __bool__(self) -> bool:
        return bool(self.passwords) or self.has_session

    @property
    def has_session(self) -> bool:
        """Unlike a password, it can expire."""
        return bool(self.cookies or self._has_header or self.form)

    @property
    def means(self) -> list[str]:
        """Say how the crawl is logged in, in words that hold no secret.

        A login that was refused is left out, and so is a typed password that no site asked for.
        """
        if self.answers.refusal():
            return []
        names = {h.name for own in self.headers.values() for h in own if _LOGS_IN.match(h.name)}
        means = [f"the header {name}" for name in sorted(names)]
        means += ["a cookie file"] if self.cookies else []
        if self.form:
            kind = "password prompt" if self.answers.was_prompted else "form"
            means.append(f"the {kind} at {self.form.url}")
        unasked = {urls.site(origin) for origin in self.answers.never_sent()}
        if any(not (self.has_authorization(o) or urls.site(o) in unasked) for o in self._typed):
            means.append("a password")
        if not all(map(self.has_authorization, self._in_netrc)):
            waits = self.wait_for_challenge & self._in_netrc.keys()
            condition = " (sent over plain http only if asked for)" if waits else ""
            means.append(f"a password from .netrc{condition}")
        return means

    @property
    def unasked(self) -> list[str]:
        """List the origins that never asked for the password that the user typed for them."""
        return [origin for origin in self.answers.never_sent() if origin in self._typed]

    @staticmethod
    def basic_token(login: Login) -> str:
        return base64.b64encode(login.name + b":" + login.password).decode()

    def apply_to(self, url: str) -> bool:
        """Whether a request for the URL may carry a login."""
        origin = urls.origin(url)
        if origin in self.passwords or origin in self._with_header or self.shares_session(url):
            return True
        return not self._domains.isdisjoint(enclosing(urls.host(url)))

    def can_act_at(self, url: str) -> bool:
        """Whether a request could act in the user's name. On a file server, it only reads."""
        return self.apply_to(url) and not url.startswith(schemes.FILE_SERVERS)

    def gives_secret_away(self, url: str) -> bool:
        """Whether the URL holds a secret, and leads to a site that the secret is not for."""
        if not (labels := labels_in(url)):
            return False
        return not all(self._recipients.get(label, self.apply_to)(url) for label in labels)

    def shares_session(self, url: str) -> bool:
        """Whether a request for this URL may depend on the login through a form."""
        return bool(self.form) and self._is_behind_form(url) and self.may_have_cookies(url)

    def note_cookie(self, cookie: Cookie, *, is_from_login: bool) -> None:
        """Count a cookie that the site has set as a secret, if it carries the session on."""
        if is_from_login:
            self._cookie_names.add(cookie.name)
        carries_on = cookie.name in self._cookie_names or _NAMES_A_SESSION.search(cookie.name)
        found = _of_cookie(cookie.domain, cookie.name, cookie.value, cookie.path)
        for source, value in self._only_for(partial(self._shares_cookie, cookie.domain), found):
            if carries_on:
                self.secrets.learn(source, value)

    def may_have_cookies(self, url: str) -> bool:
        """Left to themselves, cookies reach every port of their host, and http as well as https."""
        if urls.origin(url) in self.origins or (self.form and self.form.may_go_to(url)):
            return True
        is_safe = self._is_all_plain or url.startswith(schemes.ENCRYPTED)
        return is_safe and urls.host(url) not in self._hosts

    def has_authorization(self, origin: str) -> bool:
        """Whether the user's own header takes the place of any password."""
        return any(each.name.lower() == "authorization" for each in self.headers.get(origin, ()))

    def _is_behind_form(self, url: str) -> bool:
        return _domain(url) in self._session_domains

    def _shares_cookie(self, domain: str, url: str) -> bool:
        # A login on another host hands its session on to the seeds.
        is_in_login = self.form and (urls.origin(url) in self.origins or self.form.may_go_to(url))
        is_in_domain = domain in enclosing(urls.host(url)) and self.may_have_cookies(url)
        return bool(is_in_login or is_in_domain)

    def _has_header_for(self, header: Header, url: str) -> bool:
        return header in self.headers.get(urls.origin(url), ())

    def _has_password_for(self, login: Login, url: str) -> bool:
        return self.passwords.get(urls.origin(url)) == login

    def _only_for(
        self, may_have: Callable[[str], bool], secrets: Iterable[tuple[str, str]]
    ) -> Iterator[tuple[str, str]]:
        """Pass on secrets with their sources, and note which URLs may be sent them."""
        for source, value in secrets:
            self._recipients[label_of(source)] = may_have
            yield source, value

    def _secret_values(self) -> Iterator[tuple[str, str]]:
        """Yield each with its source, in an order that is the same in every process and run."""
        for cookie in self.cookies:
            name, value = as_sent(cookie.name), as_sent(cookie.value)
            found = _of_cookie(cookie.domain, name, value, cookie.path)
            yield from self._only_for(partial(self._shares_cookie, cookie.domain), found)
        seen: set[Header | Login] = set()
        for origin, own in sorted(self.headers.items()):
            host = urls.host(origin)
            new = [header for header in own if header not in seen and header.may_be_secret]
            seen.update(new)
            for name, value in _cookie_pairs(new):
                found = _of_cookie(host, name, value, "/")
                yield from self._only_for(partial(self._shares_cookie, host), found)
            for number, header in enumerate(new):
                if header.name.lower() != "cookie":
                    found = _of_header(host, header, new[:number])
                    yield from self._only_for(partial(self._has_header_for, header), found)
        for origin, login in sorted(self.passwords.items()):
            if login not in seen:
                seen.add(login)
                found = _of_basic(f"password {urls.site(origin)}", self.basic_token(login))
                yield from self._only_for(partial(self._has_password_for, login), found)
        if self.form:
            found = _of_basic("form", self.basic_token(self.form.login))
            yield from self._only_for(self.form.may_go_to, found)


def take_logins(
    typed: Iterable[str], known: Mapping[str, Login]
) -> tuple[list[str], dict[str, Login]]:
    """Return the seeds without their logins, and those by origin. `known` were taken earlier."""
    seeds: list[str] = []
    found: dict[str, Login] = {}
    for seed, login in map(split_seed, typed):
        seeds.append(seed)
        if login and found.setdefault(urls.origin(seed), login) != login:
            raise ValueError(f"two URLs have different logins for {urls.origin(seed)}")
    kept = known.keys() & map(urls.origin, seeds) if known else ()
    return seeds, {origin: known[origin] for origin in kept} | found


def read_user(value: object) -> str:
    if not isinstance(value, str) or ":" not in value or re.search(r"[\0\r\n]", value):
        raise ValueError("write it on one line, as NAME:PASSWORD")
    return value


def read_login_page(value: object) -> str:
    if _IS_A_LOGIN.fullmatch(typed := options.text(value)):
        raise ValueError("expected the URL of the login page; NAME:PASSWORD goes with --user")
    url, login = split_seed(typed)
    require_http(url)
    if login:
        raise ValueError("give the name and password with --user or in .netrc, not in this URL")
    return url


def _form_login(url: str, user: str | None) -> FormLogin:
    origin = urls.origin(url)
    login = (_typed(user, {origin}) if user else _saved({origin})).get(origin)
    if login is None:
        raise UsageError(
            "--login needs a name and a password: give --user NAME:PASSWORD, or add "
            f"'machine {urls.host(url)} login NAME password PASSWORD' to .netrc"
        )
    return FormLogin(url, login)


def _domains_behind(login_page: str, seeds: Sequence[str]) -> set[str]:
    """Return the domain of a login page. If no seed is there, it serves the seeds' domains too."""
    own, others = _domain(login_page), set(map(_domain, seeds))
    return {own} if own in others else {own, *others}


def _domain(url: str) -> str:
    return enclosing(urls.host(url))[-1]


def _cookie_pairs(headers: list[Header]) -> Iterator[tuple[str, str]]:
    for header in headers:
        for pair in as_sent(header.value).split(";") if header.name.lower() == "cookie" else ():
            name, _, value = pair.strip(" \t").partition("=")
            yield name, value


def _of_cookie(domain: str, name: str, value: str, path: str) -> Iterator[tuple[str, str]]:
    if is_secret(name, value := value.strip('"')):
        yield f"cookie {domain} {path} {name}", value


def _of_header(host: str, header: Header, earlier: list[Header]) -> Iterator[tuple[str, str]]:
    """A site echoes a token without the scheme before it, or the names of its parts."""
    name, value = header.name.lower(), as_sent(header.value)
    source = f"header {host} {name} {sum(each.name.lower() == name for each in earlier)}"
    scheme, _, rest = value.partition(" ")
    if scheme.lower() == "basic":
        yield from _of_basic(source, rest.strip())
        return
    token = rest.strip() if rest and scheme.isalpha() else value
    if is_secret(name, token):
        yield source, token
    for key, part in re.findall(r'([\w-]+)="?([^\s",;&=][^\s",;&]*)', token):
        if is_secret(key, part):
            yield f"{source} {key}", part


def _of_basic(source: str, token: str) -> Iterator[tuple[str, str]]:
    if is_secret("token", token):
        yield source, token.rstrip("=")
    try:
        name, _, password = base64.b64decode(token).decode("latin-1").partition(":")
    except ValueError:
        return
    if len(password) >= _SHORTEST_PASSWORD:
        yield f"{source} password", password
    with suppress(UnicodeError):
        # A page in Latin-1 spells its links in that, where the password was sent in UTF-8.
        in_latin_1 = password.encode("latin-1").decode().encode("latin-1").decode("latin-1")
        if len(password) > len(in_latin_1) >= _SHORTEST_PASSWORD:
            yield f"{source} password in Latin-1", in_latin_1
    # Many APIs take their key as the name, with no password to speak of.
    if is_secret("", name) and not is_secret("password", password):
        yield f"{source} name", name


def _typed(user: str, origins: set[str]) -> dict[str, Login]:
    hosts = sorted({urls.host(origin).removeprefix("www.") for origin in origins})
    if len(hosts) > 1:
        # A list of URLs often has a few on other people's hosts.
        raise UsageError(
            f"--user is for one host, and the seeds are on {hosts[0]} and {hosts[1]}; to say whose "
            "password it is, put it in a seed (https://NAME:PASSWORD@host/) or in .netrc"
        )
    name, _, password = os.fsencode(user).partition(b":")
    return dict.fromkeys(origins, Login(name, password))


def _saved(origins: set[str]) -> dict[str, Login]:
    """For the seeds alone, or a page could have the crawl log in to any machine in the file."""
    machines = netrc_logins() if origins else {}
    found = {}
    for origin in origins if machines else ():
        if login := machines.get(urls.site(origin)) or machines.get(urls.host(origin)):
            found[origin] = login
    return found


def _upgraded(origin: str) -> str:
    return f"{schemes.of(origin).upgraded}://{urls.site(origin)}"


def netrc_logins() -> dict[str, Login]:
    """Read the user's .netrc. `default` is left out: it would go to every site in a list of URLs.

    Nobody asked for it on the command line, so a fault in it must not stop a crawl. The standard
    library's reader gives up at the first word that it does not know, and quotes that word.
    """
    if not (text := _netrc_text()):
        # The patterns are not worth compiling.
        return {}
    machines: dict[str, dict[str, str]] = {}
    entry: dict[str, str] = {}
    for keyword, quoted, bare, other in re.findall(_ITEM, re.sub(_MACRO, "", text)):
        value = bare or re.sub(r"\\(.)", r"\1", quoted)
        if keyword.lower() == "machine":
            machines.setdefault(value.lower(), entry := {})
        elif other.lower() == "default":
            entry = {}
        elif keyword:
            entry[keyword.lower().replace("user", "login")] = value
    return {
        machine: Login(entry.get("login", "").encode(), entry["password"].encode())
        for machine, entry in machines.items()
        if "password" in entry
    }


def _netrc_text() -> str:
    names = [os.environ["NETRC"]] if os.environ.get("NETRC") else ["~/.netrc", "~/_netrc"]
    file = next(filter(os.path.isfile, map(options.path, names)), None)
    try:
        return read_text(file) if file else ""
    except UsageError:
        return ""
