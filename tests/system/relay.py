"""A relay on loopback in front of the daemon, which can lose or spoil a reply. It serves as an HTTP proxy too."""

import socketserver
import threading
from collections.abc import Callable
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from harness import Reply

Fault = Callable[["Exchange", Reply], None]


class Exchange(BaseHTTPRequestHandler):
    server: "Relay"

    def forward(self) -> None:
        self.server.requests.append(f"{self.command} {self.path}")
        target = urlsplit(self.path)._replace(scheme="", netloc="").geturl()
        headers = {key: value for key, value in self.headers.items() if key not in self.server.dropped_headers}
        connection = HTTPConnection("127.0.0.1", self.server.daemon_port, timeout=60)
        connection.request(self.command, target, self.read_body(), headers)
        reply = Reply(connection.getresponse())
        connection.close()
        prefix = next((prefix for prefix in self.server.faults if f"{self.command} {target}".startswith(prefix)), "")
        self.server.faults.pop(prefix, pass_on)(self, reply)

    do_GET = do_POST = do_DELETE = forward

    def read_body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self, status: int, media_type: str, body: bytes, length: int | None) -> None:
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        if length is not None:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def pass_on(exchange: Exchange, reply: Reply) -> None:
    exchange.answer(reply.status, reply.media_type, reply.body, len(reply.body))


def lose(exchange: Exchange, reply: Reply) -> None:
    pass


def bad_gateway(exchange: Exchange, reply: Reply) -> None:
    exchange.answer(502, "text/html", b"<h1>Bad gateway</h1>", None)


def cut_short(exchange: Exchange, reply: Reply) -> None:
    exchange.answer(reply.status, reply.media_type, reply.body[:len(reply.body) // 2], len(reply.body))


def cut_short_unnoticed(exchange: Exchange, reply: Reply) -> None:
    exchange.answer(reply.status, reply.media_type, reply.body[:len(reply.body) // 2], None)


class Relay(socketserver.ThreadingTCPServer):
    """`faults` says what to do, once, with the reply to a request that starts so, as in "POST /v1/jobs"."""

    daemon_threads = True

    def __init__(self, daemon_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Exchange)
        self.daemon_port = daemon_port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.faults: dict[str, Fault] = {}
        self.dropped_headers = {"Host", "Transfer-Encoding"}
        self.requests: list[str] = []
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
