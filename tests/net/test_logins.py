import base64
import dataclasses
import gzip
import pickle
import tomllib
import zipfile

import pytest

from sitecomb.config.job import Job
from tests.support.proxies import environment
from tests.support.traffic import with_files

PASSWORD = "hunter2 @:é"
IN_URL = "me:hunter2%20%40:%C3%A9"
TOKEN = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
WAYS = ["user", "seed", "list", "job", "netrc", "cookies", "header"]


def log_in(way, seed, folder):
    """The arguments and the environment. Their files are kept out of the output's folder."""
    file, with_login = folder / "login", seed.replace("://", f"://{IN_URL}@")
    content, arguments = {
        "user": ("", ["--user", f"me:{PASSWORD}", seed]),
        "seed": ("", [with_login]),
        "list": (f"\ufeff{with_login} # mine\r\n", ["--urls", file]),
        "job": (f"seeds = '{with_login}'\noutput = 'work/archive'\n[archive]\n[get]", [file]),
        "netrc": (f'machine 127.0.0.1 login me password "{PASSWORD}"', [seed]),
        "cookies": ("127.0.0.1\tFALSE\t/\tFALSE\t0\tid\thunter2", ["--cookies", file, seed]),
        "header": ("", ["--header", "Cookie: id=hunter2", seed]),
    }[way]
    file.write_text(content, encoding="utf-8")
    command = ["run"] if way == "job" else ["archive", "--format", "warc,wet,wacz"]
    return [*command, "--rate", 0, *arguments], environment(NETRC=str(file))


def is_logged_in(headers):
    return headers["Authorization"] == f"Basic {TOKEN}" or "id=hunter2" in headers.get("Cookie", "")


def for_members(site):
    site.gate = lambda handler: not is_logged_in(handler.headers) and handler.reply("", 401)
    return site


def all_bytes(folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        yield str(path).encode()
        yield gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if path.suffix == ".wacz":
            with zipfile.ZipFile(path) as package:
                for name in package.namelist():
                    member = package.read(name)
                    yield gzip.decompress(member) if name.endswith(".gz") else member


@pytest.mark.parametrize("way", WAYS)
def test_a_login_reaches_its_own_site_and_nothing_else(
    way, new_site, new_tls_site, sitecomb, tmp_path, ca_file
):
    site = for_members(new_tls_site())
    second_host = new_tls_site("127.0.0.2").file("/a.zip")
    plain_port = new_site().file("/b.zip")
    renewal = {"Set-Cookie": "id=hunter2-renewed"}
    site.page("/", "/a.zip", "/b.zip", "/broken", "/logout", "/bye", headers=renewal)
    site.redirect("/a.zip", second_host.url("/a.zip")).redirect("/b.zip", plain_port.url("/b.zip"))
    site.status("/broken", 500).redirect("/bye", "/users/sign_out")
    arguments, env = log_in(way, site.url(), tmp_path)
    arguments += ["--ca-cert", ca_file, "--retries", 0]

    runs = [
        sitecomb(*arguments, "-v", env=env),
        sitecomb(*arguments, "--print-job", env=env),
        sitecomb("report", "archive", "--output", "report.html"),
        sitecomb("why", "archive", "/logout"),
    ]

    assert [run.code for run in runs] == [3, 0, 0, 0]
    assert sorted(site.requested) == ["/", "/a.zip", "/b.zip", "/broken", "/bye"]
    assert 401 not in [request.status for request in site.log]
    assert "2 a log-out link" in runs[0].err
    assert second_host.requested + plain_port.requested == ["/a.zip", "/b.zip"]
    for request in second_host.log + plain_port.log:
        assert not {"Authorization", "Cookie"} & set(request.headers)
    written = [*all_bytes(sitecomb.folder), *((run.out + run.err).encode() for run in runs)]
    assert any(b"[redacted]" in content for content in written)
    assert not any(b"hunter2" in content or TOKEN.encode() in content for content in written)


def test_nothing_steps_down_from_https(tmp_path):
    (file := tmp_path / "cookies.txt").write_text(".a.test\tTRUE\t/\tFALSE\t0\tid\t1")

    logins = Job(seeds="https://me:pw@a.test/", cookies=file).logins

    assert list(logins.passwords) == ["https://a.test"]
    urls = ["https://a.test/", "https://cdn.a.test/", "http://a.test/", "http://cdn.a.test/"]
    assert [logins.may_have_cookies(url) for url in urls] == [True, True, False, False]


def test_a_seeds_login_survives_copying_and_is_never_shown():
    job = Job(seeds=["http://me:hunter2@a.test/x", "https://b.test/"], proxy="me:hunter2@p.test")

    copy = pickle.loads(pickle.dumps(dataclasses.replace(job, rate=1)))

    assert copy.seeds == ("http://a.test/x", "https://b.test/")
    passwords = {origin: login.password for origin, login in copy.logins.passwords.items()}
    assert passwords == {"http://a.test": b"hunter2", "https://a.test": b"hunter2"}
    assert dataclasses.replace(job, seeds="https://b.test/").seed_logins == {}
    assert "hunter2" not in f"{copy} {copy.seed_logins} {copy.crawl_config()}"
    assert job in {dataclasses.replace(job)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda a, b: ["--user", "me:hunter2", a.url(), b.url()], "--user is for one host"),
        (
            lambda a, _: [f"http://me:hunter{n}@{a.authority}/{n}" for n in (2, 3)],
            "different logins",
        ),
    ],
)
def test_a_password_with_no_one_owner_is_refused(site, other_site, sitecomb, arguments, cause):
    run = sitecomb.get(*arguments(site, other_site))

    assert (run.code, site.log, other_site.log) == (2, [], [])
    assert (cause in run.err, "hunter" in run.err) == (True, False)
    assert not sitecomb.downloads.exists()


def test_netrc_serves_only_seeds_that_it_names(site, other_site, new_site, sitecomb, tmp_path):
    linked = with_files(new_site("127.0.0.3"), 1)
    site.page("/", linked.url("/0.zip"))
    (netrc := tmp_path / "netrc").write_text(
        f'machine 127.0.0.1 login me password "{PASSWORD}"\n'
        "machine 127.0.0.3 login me password other\ndefault login anonymous password me@home\n",
        encoding="utf-8",
    )
    seeds = (for_members(site).url(), other_site.page("/").url())

    run = sitecomb.get("--external", "files", *seeds, env=environment(NETRC=str(netrc)))

    assert (run.code, linked.requested) == (0, ["/0.zip"])
    assert not any("Authorization" in request.headers for request in other_site.log + linked.log)


def test_the_nearest_login_wins(site, sitecomb):
    seed = f"http://seed:1@{site.page('/').authority}/"

    sitecomb.list("--ignore-robots", "--user", "flag:1", "--auth-no-challenge", seed)
    sitecomb.list("--ignore-robots", "--header", "authorization: Bearer 1", seed)

    sent = [request.headers.get_all("Authorization") for request in site.log]
    assert sent == [["Basic c2VlZDox"], ["Bearer 1"]]


def test_the_cookies_of_unrelated_sites_stay_in_the_file(site, sitecomb):
    """The site plays the proxy, to have host names."""
    hosts = ["files.a.test", "bank.test"]
    site.page("http://www.a.test/", *(f"http://{host}/x.zip" for host in hosts))
    (sitecomb.folder / "cookies.txt").write_text(
        "#HttpOnly_.a.test\tTRUE\t/\tFALSE\t0\tall\t1\nwww.a.test\tFALSE\t/\tFALSE\t0\tempty\n"
        "www.a.test\tFALSE\t/\tFALSE\t1\told\t1\nwww.a.test\tFALSE\t/\tTRUE\t0\tsecure\t1\n"
        "files.a.test\tFALSE\t/\tFALSE\t0\tkin\t1\nbank.test\tFALSE\t/\tFALSE\t0\tbank\t1\n"
    )
    options = ("--proxy", site.origin, "--cookies", "cookies.txt", "--external", "files")

    sitecomb.get(*options, "http://www.a.test/")

    sent = {r.headers["Host"]: sorted(r.headers.get("Cookie", "").split("; ")) for r in site.log}
    assert sent == {
        "www.a.test": ["all=1", "empty="],
        "files.a.test": ["all=1", "kin=1"],
        "bank.test": [""],
    }


def test_a_visitor_follows_a_log_out_link_and_a_member_does_not_inherit_it(site, sitecomb):
    site.page("/", "/logout").page("/logout")

    sitecomb.get("--max-pages", 1, site.url())
    sitecomb.get("--user", "me:pw", site.url())
    assert "/logout" not in site.requested
    sitecomb.get(site.url())
    assert "/logout" in site.requested


@pytest.mark.parametrize(("expires_at", "code"), [("/club/", 4), ("/club/b", 3), (None, 0)])
def test_a_session_that_has_ended_is_reported_and_its_form_not_saved(
    site, sitecomb, expires_at, code
):
    form = "<form><input name=name><input type=password></form>"
    site.page("/club/", "b", "settings").page("/club/b").html("/club/login?next=1", form)
    site.redirect("/club/settings", "/club/settings/").html("/club/settings/", form)
    site.redirect(expires_at, "/club/login?next=1")

    run = sitecomb.get(site.url("/club/"), "--header", "Cookie: id=old")

    assert (run.code, "renew the login" in run.err) == (code, code != 0)
    assert not any("login" in name for name in sitecomb.saved())


def test_a_printed_job_keeps_what_is_no_secret(sitecomb):
    (file := sitecomb.folder / "cookies.txt").write_text("a.test\tFALSE\t/\tTRUE\t0\tid\thunter2")
    options = ("--cookies", file.name, "--user", "me:hunter2", "--proxy", "me:hunter2@p.test:3128")

    printed = sitecomb.get(*options, "https://me:hunter2@a.test/", "--print-job").out

    job = tomllib.loads(printed)
    assert (job["cookies"], job["proxy"]) == (str(file), "http://p.test:3128")
    assert "the logins in the seeds, user, the login in proxy." in printed
    assert "hunter2" not in printed


@pytest.mark.parametrize(
    ("offered", "is_said"), [("NTLM", True), ("Negotiate, Basic realm=a", False)]
)
def test_a_kind_of_login_that_is_not_supported_is_named(site, sitecomb, offered, is_said):
    site.status("/", 401, {"WWW-Authenticate": offered})

    run = sitecomb.list(site.url(), "--user", "me:pw")

    assert (run.code, "login, which is not supported" in run.err) == (4, is_said)
