"""Finds the server and the token as gpusimctl does, and sets up HTTP for them."""

from __future__ import annotations

import ipaddress
import os
import ssl
import urllib.request
from pathlib import Path

import httpx

from ._version import __version__

SYSTEM_SOCKET = "/run/gpusimd/gpusimd.sock"
DEFAULT_URL = "http://127.0.0.1:8750"
UNIX_SCHEME = "unix:"


class Server:
    def __init__(self, url: str | None, token: str | None, cacert: str | os.PathLike[str] | None) -> None:
        self.url = url or os.environ.get("GPUSIM_URL") or _local_url()
        self._socket = self.url.removeprefix(UNIX_SCHEME) if self.url.startswith(UNIX_SCHEME) else None
        self._base_url = _parse_url("http://localhost" if self._socket else self.url)
        self._given_token = token
        self._token = _find_token(token)
        self._cacert = cacert or os.environ.get("GPUSIM_CACERT") or None

    def __reduce__(self) -> tuple[object, ...]:
        # A token that was found is found again, so that it does not end up in a cache of pickled jobs.
        return Server, (self.url, self._given_token, self._cacert)

    def open(self) -> httpx.Client:
        headers = {b"User-Agent": f"gpusim-python/{__version__}".encode(), b"Accept-Encoding": b"identity"}
        if self._token:
            headers[b"Authorization"] = b"Bearer " + self._token
        transport = httpx.HTTPTransport(
            verify=self._tls_context(),
            uds=self._socket,
            proxy=_proxy_for(self._base_url),
            limits=httpx.Limits(max_connections=None),
        )
        # With trust_env, httpx would send loopback through a proxy, and let ~/.netrc replace the token.
        return httpx.Client(base_url=self._base_url, headers=headers, transport=transport, trust_env=False)

    def _tls_context(self) -> ssl.SSLContext:
        if self._base_url.scheme != "https":
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused, so spare loading the system's certificates
        try:
            context = ssl.create_default_context(cafile=self._cacert)
        except OSError as error:
            raise ValueError(f"cannot read PEM certificates from {self._cacert}: {error}") from None
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # so that the server's own certificate will do
        return context


def _local_url() -> str:
    return UNIX_SCHEME + SYSTEM_SOCKET if os.path.exists(SYSTEM_SOCKET) else DEFAULT_URL


def _with_scheme(address: str) -> str:
    return address if "://" in address else f"http://{address}"


def _parse_url(text: str) -> httpx.URL:
    mistake = ValueError(f"the server must be http://HOST:PORT, https://HOST:PORT or unix:PATH, not {text!r}")
    try:
        url = httpx.URL(_with_scheme(text))
    except httpx.InvalidURL:
        raise mistake from None
    if url.scheme not in ("http", "https") or not url.host or text == UNIX_SCHEME:
        raise mistake
    return url


def _find_token(given: str | None) -> bytes | None:
    if given is not None:
        text = given.encode()
    elif os.environ.get("GPUSIM_TOKEN"):
        text = os.fsencode(os.environ["GPUSIM_TOKEN"])
    else:
        try:
            text = Path(os.path.expanduser("~/.config/gpusim/token")).read_bytes()
        except OSError:
            return None
    words = text.split()
    return words[0] if words else None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """A site's proxy cannot reach this machine's loopback."""
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or _is_loopback(url.host) or urllib.request.proxy_bypass(url.host):
        return None
    return httpx.Proxy(_with_scheme(proxy))
