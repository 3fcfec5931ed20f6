from contextlib import closing

import pytest

from tests.support import ftp_servers
from tests.support.scripted_ftp import ScriptedFtp


@pytest.fixture
def pub(stack):
    """The folder that a real server has as `/pub`."""
    folder = stack.enter_context(ftp_servers.public_folder()) / "pub"
    folder.mkdir()
    return folder


@pytest.fixture
def start(stack, pub, authority, ca_file):
    def start(kind, *more):
        kind, _, has_tls = kind.partition(" with ")
        pem = has_tls and authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        server = stack.enter_context(ftp_servers.serve(kind, pub.parent, pem=pem, more=more))
        return server._replace(flags=(*server.flags, "--ca-cert", ca_file))

    return start


@pytest.fixture
def ftp(stack, tmp_path):
    (tmp_path / "root").mkdir()
    return stack.enter_context(closing(ScriptedFtp(tmp_path / "root")))
