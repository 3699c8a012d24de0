"""Loopback stand-ins for what lies around GCS: token and metadata servers, and proxies."""

import contextlib
import http.client
import json
import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

ACCOUNT = "robot@keyed.iam.gserviceaccount.com"


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        seen = SimpleNamespace(method=self.command, path=self.path, headers=self.headers)
        seen.body = self.body
        self.server.seen.append(seen)
        self.server.respond(self)

    do_GET = do_POST = do_CONNECT = _serve

    def reply(self, status, body=b"", headers=()):
        is_json = isinstance(body, dict)
        body = json.dumps(body).encode() if is_json else body
        self.send_response(status)
        usual = {"content-type": "application/json" if is_json else "text/plain"}
        for name, value in (usual | {"content-length": len(body)} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(respond, certificate=None):
    """A server that lists its requests in `seen`. One that gets no `reply` is hung up on."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.respond, server.seen = respond, []
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.url = f"https://{server.host}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


class Metadata:
    """What a Compute Engine machine's metadata server answers."""

    def __init__(self, gcs):
        self.gcs, self.up, self.token_failures = gcs, True, []

    def __call__(self, request):
        if not self.up:
            return
        path, status = urlsplit(request.path).path, 200
        if request.headers["metadata-flavor"] != "Google":
            status, body = 403, b""
        elif path.endswith("/token"):
            status = self.token_failures.pop() if self.token_failures else 200
            body = {"access_token": self.gcs.issue_token(), "expires_in": 3600}
        elif "/service-accounts/" in path:
            body = {"email": "machine@example.test", "scopes": []}
        else:
            body = b"of-the-machine" if path.endswith("/project-id") else b""
        request.reply(status, body if status == 200 else b"", {"metadata-flavor": "Google"})


def proxy_to(url):
    """A proxy, plain and CONNECT, that leads only to the server at `url`."""
    target = urlsplit(url)

    def respond(request):
        if request.command != "CONNECT":
            with contextlib.closing(http.client.HTTPConnection(target.netloc)) as onward:
                path = request.path.removeprefix(url)
                onward.request(request.command, path, request.body, dict(request.headers))
                reply = onward.getresponse()
                headers = {name.lower(): value for name, value in reply.getheaders()}
                request.reply(reply.status, reply.read(), headers)
            return
        with socket.create_connection((target.hostname, target.port)) as far:
            near = request.connection
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            with contextlib.suppress(OSError):
                while ready := select.select([near, far], [], [], 10)[0]:
                    if not (data := ready[0].recv(1 << 16)):
                        break
                    (far if ready[0] is near else near).sendall(data)

    return respond
