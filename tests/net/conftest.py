import pytest
import trustme


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


@pytest.fixture
def new_http2(new_nginx, authority, tmp_path):
    pem = tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    keys = f"ssl_certificate {pem}; ssl_certificate_key {pem}; autoindex on;"
    return lambda root, server="": new_nginx(root, listen="ssl http2", server=keys + server)
