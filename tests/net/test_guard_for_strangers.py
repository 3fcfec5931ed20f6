"""The guard of a job whose URLs a stranger may have chosen. Nothing here connects anywhere."""

import socket

import pytest

from sitecomb.config.job import Job
from sitecomb.net.guard import AddressGuard


def guard(**options):
    return AddressGuard.of(Job(seeds=["http://intranet.example/"], **options))


def test_neither_a_seed_nor_an_earlier_run_opens_it():
    closed = guard(public_only=True)
    closed.is_open = True

    assert not closed.permits("intranet.example", "10.0.0.7")
    assert closed.permits("intranet.example", "93.184.215.14")
    assert guard().permits("intranet.example", "10.0.0.7")


@pytest.mark.parametrize(
    ("allowed", "url", "is_reached"),
    [
        ("Example.org", "https://example.org./a", True),
        ("https://bücher.example/", "http://xn--bcher-kva.example/", True),
        ("example.org", "https://docs.example.org/", False),
        ("*.example.org", "https://docs.example.org/", True),
        ("*.example.org", "https://badexample.org/", False),
        ("example.org:443", "https://example.org/", True),
        ("example.org:443", "https://example.org:8443/", False),
        ("[::1]", "http://[::1]:8000/", True),
    ],
)
def test_only_the_allowed_hosts_are_reached(allowed, url, is_reached):
    assert (guard(allow_host=allowed).refusal(url, is_proxied=False) is None) == is_reached


@pytest.mark.parametrize(
    ("host", "address", "is_reached"),
    [
        ("example.org", "93.184.215.14", True),
        ("example.org", "192.168.0.1", False),
        ("example.org", None, True),
        ("wiki.corp", None, False),
    ],
)
def test_behind_a_proxy_a_name_is_looked_up_here(monkeypatch, host, address, is_reached):
    def look_up(*_):
        if address is None:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, 0))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)

    refusal = guard(public_only=True).refusal(f"https://{host}/", is_proxied=True)

    assert (refusal is None) == is_reached
