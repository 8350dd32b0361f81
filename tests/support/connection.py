"""What may stand between kbetl and GitHub, on loopback: TLS, and a proxy."""

import select
import socket
import ssl
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Server(ThreadingTCPServer):
    """Speaks TLS if it has a certificate, and counts its connections."""

    daemon_threads = True

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"{'https' if certificate else 'http'}://{self.host}"
        self.connections = 0
        self.tls = None
        if certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(self.tls)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseRequestHandler):
    def handle(self):
        self.server.connections += 1
        tls = self.server.tls
        with (
            suppress(OSError),
            tls.wrap_socket(self.request, server_side=True) if tls else self.request as client,
        ):
            self.server.talk(client)


class Front(Server):
    """Passes everything on to the server at a loopback URL."""

    def __init__(self, behind, certificate):
        self.behind = behind
        super().__init__(certificate)

    def talk(self, client):
        relay(client, self.behind)


class Proxy(Server):
    """Answers every request with `status`, or if that is 200, opens the tunnel."""

    def __init__(self, status, certificate=None, reason="Status"):
        self.status, self.reason = status, reason
        super().__init__(certificate)

    def talk(self, client):
        request = client.recv(65536)
        client.sendall(
            f"HTTP/1.1 {self.status} {self.reason}\r\nContent-Length: 0\r\n\r\n".encode()
        )
        if self.status == 200:
            relay(client, request.split()[1].decode())


class HangsUp(Server):
    def talk(self, client):
        client.recv(65536)


def relay(client, address):
    with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as server:
        while True:
            for end in select.select([client, server], [], [])[0]:
                if not (data := end.recv(65536)):
                    return
                (server if end is client else client).sendall(data)
