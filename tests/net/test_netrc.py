import pytest

from sitecomb.config.job import Job


@pytest.mark.parametrize(
    ("content", "password"),
    [
        ("\ufeffmachine A.test\r\n  login me\r\n  password pw\r\n", b"pw"),
        ("# machine a.test login x password y\nmachine a.test login me password #p\\w", b"#p\\w"),
        ('machine a.test password "p \\"w" login me # old', b'p "w'),
        (
            "macdef m\nmachine a.test login x password y\n\nmachine a.test login me password pw",
            b"pw",
        ),
        ("machine b.test port 22 odd\nmachine a.test login me password machine", b"machine"),
        ("machine a.test login me password 1\nmachine a.test login you password 2", b"1"),
        ("machine a.test login me\ndefault login anonymous password pw", None),
        ("machine test login me password pw", None),
    ],
)
def test_netrc_as_people_write_it(tmp_path, monkeypatch, content, password):
    (tmp_path / ".netrc").write_bytes(content.encode())
    monkeypatch.delenv("NETRC", raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))

    login = Job(seeds="a.test").logins.passwords.get("https://a.test")

    assert (login and (login.name, login.password)) == (password and (b"me", password))
