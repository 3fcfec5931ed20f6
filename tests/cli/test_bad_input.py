import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--accept", "*.pdf"], "use --type pdf"),
        (["--skip", "(unclosed"], "--skip: '(unclosed' is not a regular expression"),
        (["--rate", "fast"], "--rate: expected a number, not 'fast'"),
        (["--rate", "-1"], "--rate: expected 0 or more"),
        (["--rate", "nan"], "--rate: expected 0 or more"),
        (["--depth", "1.5"], "--depth: expected a whole number"),
        (["--connections", "0"], "--connections: expected at least 1"),
        (["--timeout", "soon"], "--timeout: 'soon' is not a duration"),
        (["--timeout", "0"], "--timeout: expected between"),
        (["--max-bytes", "10 apples"], "--max-bytes: '10 apples' is not a size"),
        (["--scope", "hosts"], "did you mean 'host'?"),
        (["--layout", "flat"], "--layout: 'flat' is not one of tree, type"),
        (["--type", "application/pdf"], "--type: 'application/pdf' is not a file type"),
        (["--header", "X-A: 1\r\nX-B: 2"], "--header: write each header on one line"),
        (["--header", "Range: bytes=0-"], "--header: Range is set by sitecomb"),
        (["--user-agent", "a\nb"], "--user-agent: expected one line"),
        (["--ca-cert", "absent.pem"], "--ca-cert: cannot read absent.pem"),
        (["--urls", "absent.txt"], "--urls: cannot read absent.txt"),
        (["--output", ""], "--output: the path is empty"),
        (["--output", "\udcff", "--print-job"], "a job file is in UTF-8"),
        (["--output"], "'--output' requires an argument"),
        (["--dept", "1"], "--depth"),
        (["gopher://127.0.0.1/"], "is not an http or https URL"),
        (["./notes"], "is a path, not a URL"),
    ],
)
def test_a_bad_option_is_named_before_any_request(sitecomb, site, arguments, message):
    run = sitecomb("get", site.url(), *arguments)

    assert (run.code, run.out) == (2, "")
    assert message in run.err
    assert not site.log
    assert not list(sitecomb.folder.iterdir())


def test_no_url_at_all(sitecomb):
    run = sitecomb("list")

    assert run.code == 2
    assert "give at least one URL" in run.err


def test_a_list_given_as_a_url_is_not_looked_up_as_a_host(sitecomb):
    (sitecomb.folder / "urls.localhost").write_text("")

    run = sitecomb.get("urls.localhost")

    assert run.code == 2
    assert "use --urls urls.localhost" in run.err


@pytest.mark.parametrize(
    "arguments",
    [
        ["http://me:hunter2/x@127.0.0.1:1/"],
        ["gopher://me:hunter2@127.0.0.1:1/"],
        ["me:hunter2@127.0.0.1:1"],
        ["--header", "hunter2"],
        ["--user", "hunter2"],
        ["--cookies", "session=hunter2"],
        ["--proxy", "gopher://me:hunter2@127.0.0.1:1"],
        ["--proxy", "http://me:hunter2"],
    ],
)
def test_a_refused_secret_is_not_echoed(sitecomb, site, arguments):
    run = sitecomb.get(site.url(), *arguments)

    assert run.code == 2
    assert "hunter2" not in run.err


def test_a_bad_line_in_a_list_is_named_before_any_request(sitecomb, site):
    (sitecomb.folder / "urls.txt").write_text(f"{site.url('/a')}\n\n# note\nsee also \x1b[31m\n")

    run = sitecomb.get("--urls", "urls.txt")

    assert run.code == 2
    assert "urls.txt, line 4: 'see also \\x1b[31m' is not a URL" in run.err
    assert not site.log


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\r"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")]
)
def test_a_list_reads_the_same_however_it_was_saved(sitecomb, site, encoding, newline):
    site.file("/caf%C3%A9.txt").file("/b%20c.txt")
    lines = [
        site.url("/café.txt"),
        "",
        "  # a note",
        f"\t{site.url('/b c.txt').replace('http', 'HTTP')} ",
    ]

    run = sitecomb.get("--urls", "-", input=newline.join(lines).encode(encoding))

    assert run.code == 0, run.err
    assert set(sitecomb.saved(site.folder)) == {"café.txt", "b c.txt"}


def test_an_output_file_that_cannot_be_written_is_found_before_the_crawl(sitecomb, site):
    (sitecomb.folder / "plain").write_text("mine")

    run = sitecomb.list(site.url(), "--output", "plain/urls.txt")

    assert run.code == 4
    assert "cannot write to plain/urls.txt" in run.err
    assert not site.log


def test_a_crawl_that_fails_leaves_the_earlier_list_alone(sitecomb, site):
    (sitecomb.folder / "urls.txt").write_text("my edited list\n")

    run = sitecomb.list(site.url("/mistyped/"), "--output", "urls.txt")

    assert run.code == 4
    assert (sitecomb.folder / "urls.txt").read_text() == "my edited list\n"


def test_every_list_given_is_read(sitecomb, site):
    for name in "ab":
        (sitecomb.folder / name).write_text(site.file(f"/{name}.zip").url(f"/{name}.zip"))

    sitecomb.get("--urls", "a", "--urls", "b")

    assert set(sitecomb.saved(site.folder)) == {"a.zip", "b.zip"}


def test_a_result_file_is_not_named_like_a_folder(sitecomb, site):
    (sitecomb.folder / "job.toml").write_text(f'seeds = ["{site.url()}"]\n[map]\noutput = "new/"')

    for run in (sitecomb("list", site.url(), "-o", "new/"), sitecomb("run", "job.toml")):
        assert (run.code, site.log) == (2, [])
        assert "output: new/ names a folder, not a file" in run.err
