"""Keeping a public site from steering the crawl to a private address.

The check is on the address about to be connected to, not on the name, so a name that resolves
differently the second time gains nothing.
"""

import ipaddress
import socket
from collections.abc import Iterable, Sequence

from sitecomb.common import urls
from sitecomb.common.model import Problem, Reason
from sitecomb.config.hosts import is_among
from sitecomb.config.job import Job

_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")


def is_private(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        if ip.is_site_local:
            return True
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    return not ip.is_global or ip.is_multicast or ip.is_reserved


class AddressGuard:
    """Decides which addresses a crawl may connect to. A seed on a private one opens it to all."""

    def __init__(
        self,
        seeds: Iterable[str],
        *,
        allow_private: bool,
        public_only: bool = False,
        hosts: Sequence[str] = (),
    ) -> None:
        """With `public_only` nothing opens it. `hosts` are the only ones to reach, if any."""
        self._public_only, self._hosts = public_only, hosts
        self._unresolved_seeds = set() if public_only else {urls.host(seed) for seed in seeds}
        self._is_open = allow_private or any(map(_is_private_literal, self._unresolved_seeds))

    @classmethod
    def of(cls, job: Job) -> "AddressGuard":
        # A folder on this machine is no more public than a seed on it.
        is_open, hosts = job.allow_private or bool(job.paths), job.allow_host
        return cls(job.seeds, allow_private=is_open, public_only=job.public_only, hosts=hosts)

    @property
    def is_open(self) -> bool:
        return self._is_open and not self._public_only

    @is_open.setter
    def is_open(self, value: bool) -> None:
        self._is_open = value

    def refusal(self, url: str, *, is_proxied: bool) -> Problem | None:
        """Say why a request may not start, before its host's name is looked up."""
        if self._hosts and not is_among(url, self._hosts):
            return Problem(Reason.SCOPE, f"{urls.site(url)} is not among the allowed hosts")
        if is_proxied and not self.permits_name(host := urls.host(url)):
            return Problem(Reason.PRIVATE, f"{host} is a private address")
        return None

    def permits(self, host: str, address: str) -> bool:
        if self.is_open:
            return True
        private = is_private(address)
        if host in self._unresolved_seeds:
            # Only a seed's first address says where the user meant to go.
            self._unresolved_seeds.remove(host)
            self.is_open = private
        return self.is_open or not private

    def permits_name(self, host: str) -> bool:
        """Judge a host behind a proxy, which alone learns the address that it connects to."""
        if self.is_open:
            return True
        return not (_is_private_literal(host) or (self._public_only and _may_be_private(host)))


def _may_be_private(host: str) -> bool:
    """Whether a name has a private address here or, if it has none, is unknown to the public."""
    try:
        return any(is_private(str(found[4][0])) for found in socket.getaddrinfo(host, None))
    except (OSError, UnicodeError):
        from publicsuffixlist import PublicSuffixList

        return PublicSuffixList(accept_unknown=False).privatesuffix(host) is None


def _is_private_literal(host: str) -> bool:
    try:
        return is_private(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
