"""Links come from strangers, so connections go to public addresses only."""

import socket
from collections.abc import Callable, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any

import anyio
import httpcore

Network = IPv4Network | IPv6Network
Resolver = Callable[[str], list[str]]

_GLOBAL_UNICAST = IPv6Network("2000::/3")  # RFC 3587
_NAT64 = IPv6Network("64:ff9b::/96")  # RFC 6052; the last four bytes are an IPv4 address
# `ipaddress` takes these for global: protocol assignments (before Python 3.11.10), and Azure's host agent.
_INSIDE = (IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32"))


class RefusedAddress(Exception):
    """The host has no address that a link may reach."""


def may_reach(written: str, allowed: Sequence[Network] = ()) -> bool:
    address = ip_address(written)
    if any(address in network for network in allowed):
        return True
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and not any(address in n for n in _INSIDE)
    if embedded := _embedded_ipv4(address):
        return may_reach(str(embedded))
    return address.is_global and address in _GLOBAL_UNICAST


def _embedded_ipv4(address: IPv6Address) -> IPv4Address | None:
    return IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour


def system_resolver(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)]


class GuardedNetwork(httpcore.AsyncNetworkBackend):
    """Resolves a host once and connects to the address that it checked, which prevents DNS rebinding."""

    def __init__(self, allowed: Sequence[Network], resolve: Resolver) -> None:
        self._allowed, self._resolve = allowed, resolve
        self._network = httpcore.AnyIOBackend()

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.AsyncNetworkStream:
        found = await anyio.to_thread.run_sync(self._resolve, host, abandon_on_cancel=True)
        addresses = [address for address in found if may_reach(address, self._allowed)]
        if not addresses:
            raise RefusedAddress(host)
        for address in addresses[:-1]:
            try:
                return await self._network.connect_tcp(address, port)
            except httpcore.ConnectError:
                continue
        return await self._network.connect_tcp(addresses[-1], port)
