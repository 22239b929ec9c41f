"""A web server on loopback, for the fetcher's tests."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from unittest.mock import patch

import httpcore


class Request(NamedTuple):
    host: str
    path: str
    at: float
    headers: dict


def article(title, text="The harbour reopened after the storm."):
    body = f"<title>{title}</title><nav>Home</nav><main><p>{text}</p></main>".encode()
    return 200, {"Content-Type": "text/html; charset=utf-8"}, body


def redirect(location):
    return 301, {"Location": location}, b""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.headers["Host"].rpartition(":")[0]
        self.server.requests.append(Request(host, self.path, time.monotonic(), dict(self.headers)))
        answer = self.server.routes.get(self.path, (404, {}, b""))
        if isinstance(answer, list):
            answer = answer.pop(0)
        code, headers, body = answer() if callable(answer) else answer
        with suppress(OSError):  # the client may hang up on purpose
            self.send_response(code)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """`routes` maps a path to (code, headers, body), to a function that gives one, or to a list of them."""

    request_queue_size = 64

    def __init__(self, address, port):
        super().__init__((address, port), Handler)
        self.routes, self.requests = {}, []

    def url(self, path, host="127.0.0.1", scheme="http"):
        return f"{scheme}://{host}:{self.server_port}{path}"

    def paths(self):
        return [request.path for request in self.requests if request.path != "/robots.txt"]


_started = set()


async def _connect_to_started_servers_only(network, host, port, connect=httpcore.AnyIOBackend.connect_tcp):
    assert (host, port) in _started, f"{host}:{port} is not a server of this test"
    return await connect(network, host, port)


@contextmanager
def serve(address="127.0.0.1", port=0, tls=None):
    """While a site is served the fetcher can connect to nothing else, whatever its guard does."""
    fence = patch.object(httpcore.AnyIOBackend, "connect_tcp", _connect_to_started_servers_only)
    with Site(address, port) as site, fence:
        _started.add(site.server_address)
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            _started.remove(site.server_address)
            site.shutdown()
