import itertools

import pytest


@pytest.mark.parametrize(
    ("blob", "name"), [("/blob", "download@id=1.pdf"), ("/report.pdf", "report.pdf")]
)
def test_a_link_that_is_signed_afresh_each_time_is_one_file(sitecomb, site, other_site, blob, name):
    signatures = itertools.count()

    def sign(handler):
        handler.reply(
            "", 302, headers={"Location": other_site.url(f"{blob}?sig={next(signatures)}")}
        )

    site.page("/", "/download?id=1").route("/download?id=1", sign)
    other_site.gate = lambda handler: (
        "sig=" in handler.path and handler.reply("%PDF-", type="application/pdf")
    )

    for _ in range(2):
        assert sitecomb.get(site.url(), "--type", "pdf").code == 0

    assert set(sitecomb.saved()) == {f"{site.folder}/{name}"}
    assert set(sitecomb.manifest()) == {site.url("/download?id=1")}
    assert sitecomb.list(site.url(), "--type", "pdf").lines == [site.url("/download?id=1")]


def test_a_page_behind_such_a_link_is_not_taken_for_the_file(sitecomb, site, other_site):
    site.page("/", "/out?to=1").redirect("/out?to=1", other_site.url("/story?ref=1"))
    other_site.page("/story?ref=1", "/more")

    assert sitecomb.list(site.url()).lines == [site.url()]
    assert "/more" not in other_site.requested


@pytest.mark.parametrize("login", ["/login", "/login.html", "/login.php?next=1", "/"])
def test_a_named_file_that_redirects_to_a_login_page_has_failed(sitecomb, site, login):
    site.file("/a.zip").redirect("/b.pdf", login).page(login)

    run = sitecomb.get(
        "--urls", "-", input=f"{site.url('/a.zip')}  # mine\n{site.url('/b.pdf')}".encode()
    )

    assert run.code == 3
    assert f"{site.url('/b.pdf')} (it redirects to the page {site.url(login)})" in run.err
    assert set(sitecomb.saved(site.folder)) == {"a.zip"}


def test_an_extension_that_says_nothing_leaves_the_type_to_the_response(sitecomb, site):
    site.page("/", "a.bin", "b.dat", "c.dat").file("/a.bin", type="application/pdf")
    site.file("/b.dat", "%PDF-1.7\n").file("/c.dat", "1 2 3")

    sitecomb.get(site.url(), "--type", "pdf")
    assert set(sitecomb.saved(site.folder)) == {"a.bin", "b.dat"}

    sitecomb.get(site.url(), "--type", "dat", "--output", "other")
    assert {path.name for path in sitecomb.folder.glob("other/127*/*")} == {"b.dat", "c.dat"}


@pytest.mark.parametrize(("path", "target"), [("/a.zip", "/a.zip"), ("/old", "/new")])
def test_retry_after_holds_back_a_redirect_to_another_host(
    sitecomb, site, other_site, path, target
):
    site.redirect(path, other_site.file(target).url(target), headers={"Retry-After": 1})

    run = sitecomb.get(site.url(path))

    assert (run.code, len(sitecomb.saved())) == (0, 1)
    assert other_site.requests_for(target)[0].time - site.requests_for(path)[0].time >= 1
