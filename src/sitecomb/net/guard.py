"""Keeping a public site from steering the crawl to a private address.

The check is on the address about to be connected to, not on the name, so a name that resolves
differently the second time gains nothing.
"""

import ipaddress
from collections.abc import Iterable

from sitecomb.common import urls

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
    def __init__(self, seeds: Iterable[str], *, allow_private: bool) -> None:
        self._unresolved_seeds = {urls.host(seed) for seed in seeds}
        self.is_open = allow_private or any(map(_is_private_literal, self._unresolved_seeds))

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
        """Behind a proxy, which alone learns the address."""
        return self.is_open or not _is_private_literal(host)


def _is_private_literal(host: str) -> bool:
    try:
        return is_private(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
