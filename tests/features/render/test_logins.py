import os

from tests.net.test_echoes import BEARER, CORE, TOKEN, assert_nowhere
from tests.support import needs
from tests.support.browser import fetching, scripted

needs.program("chromium")


def test_a_scripts_requests_keep_their_secret_out_of_the_archive(new_tls_site, sitecomb, ca_file):
    site = new_tls_site()
    site.redirect("/", f"/app?t={TOKEN}")
    scripted(site, f"/app?t={TOKEN}", fetching([f"/data?t={TOKEN}"]))
    site.redirect(f"/data?t={TOKEN}", f"/rows?t={TOKEN}").file(f"/rows?t={TOKEN}", "[]")
    env = os.environ | {"SSL_CERT_FILE": str(ca_file)}

    run = sitecomb("archive", "--render", "-v", "--rate", 0, *BEARER, site.url(), env=env)

    assert run.code == 0, run.err
    assert f"/rows?t={TOKEN}" in site.requested
    assert_nowhere(CORE, sitecomb, run)


def test_a_scripts_request_is_repeated_with_the_password(site, sitecomb, tmp_path):
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login me password pw")
    scripted(site, "/", fetching(["/data"]))
    site.route("/data", lambda h: h.reply("", 200 if h.headers["Authorization"] else 401))

    sitecomb.get("--render", site.url(), env=os.environ | {"NETRC": str(netrc)})

    assert [request.status for request in site.requests_for("/data")] == [401, 200]
