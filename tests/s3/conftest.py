"""A stand-in that passes requests on to moto, except those that a test answers itself."""

import http.client
import threading
import urllib.parse
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import s3_fixtures


@dataclass
class Seen:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def query(self):
        return dict(urllib.parse.parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def op(self):
        """The name that S3's documentation gives the request."""
        query, copies = self.query, "x-amz-copy-source" in self.headers
        on_bucket = "/" not in self.target.partition("?")[0][1:]
        if "uploadId" in query:
            part = "UploadPartCopy" if copies else "UploadPart"
            named = {"PUT": part, "POST": "CompleteMultipartUpload"}
            return named.get(self.method, "AbortMultipartUpload")
        for word, op in (
            ("uploads", "CreateMultipartUpload"),
            ("delete", "DeleteObjects"),
            ("list-type", "ListObjectsV2"),
            ("versions", "ListObjectVersions"),
            ("max-buckets", "ListBuckets"),
        ):
            if word in query:
                return op
        op = self.method.title() + ("Bucket" if on_bucket else "Object")
        return "CopyObject" if copies else op.replace("PutBucket", "CreateBucket")


class Script(ThreadingHTTPServer):
    """A reply is `(status, headers, body)`; None drops the connection."""

    request_queue_size = 256

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = urllib.parse.urlsplit(upstream).netloc
        self.log, self._rules, self._lock = [], [], threading.Lock()

    def on(self, op, reply, times=1):
        """Answer the next requests of that kind with `reply`, or with `reply(request)`."""
        self._rules.append([op, reply, times])

    def always(self, op, reply):
        self.on(op, reply, float("inf"))

    def lose_reply(self, op, then=lambda: None):
        def lose(request):
            self.forward(request)
            then()

        self.on(op, lose)

    def alter(self, op, change, times=float("inf")):
        """Answer with `change(status, headers, body)` of the real reply."""
        self.on(op, lambda request: change(*self.forward(request)), times)

    def seen(self, op):
        return [request for request in self.log if request.op == op]

    @staticmethod
    def error(status, code, headers=None, **fields):
        extra = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        body = f"<Error><Code>{code}</Code><Message>Scripted.</Message>{extra}</Error>"
        return status, headers or {}, body.encode()

    def forward(self, request):
        connection = http.client.HTTPConnection(self.upstream)
        try:
            connection.request(request.method, request.target, request.body, request.headers)
            reply = connection.getresponse()
            return reply.status, {k.lower(): v for k, v in reply.getheaders()}, reply.read()
        finally:
            connection.close()

    def answer(self, request):
        with self._lock:
            self.log.append(request)
            rule = next((r for r in self._rules if r[0] in (request.op, "*") and r[2] > 0), None)
            if rule:
                rule[2] -= 1
        reply = rule[1] if rule else self.forward
        return reply(request) if callable(reply) else reply

    def handle_error(self, request, client_address):
        """A client that cancels its requests is nothing to report."""


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        reply = self.server.answer(Seen(self.command, self.path, headers, body))
        if reply is not None:
            status, headers, body = reply
            self.send_response_only(status)
            length = {"content-length": len(body)}
            for item in (length | headers if self.command == "HEAD" else headers | length).items():
                self.send_header(*item)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve


@pytest.fixture
def new_script(moto_url):
    started = []

    def start(tls=None):
        started.append(script := Script(moto_url))
        if tls:
            script.socket = tls.wrap_socket(script.socket, server_side=True)
            script.url = script.url.replace("http:", "https:")
        threading.Thread(target=script.serve_forever, args=(0.005,), daemon=True).start()
        return script

    yield start
    for script in started:
        script.shutdown()
        script.server_close()


@pytest.fixture
def script(s3, new_script, monkeypatch):
    """The stand-in, behind `s3://`."""
    script = new_script()
    monkeypatch.setenv("AWS_ENDPOINT_URL", script.url)
    return script


@pytest.fixture(autouse=True)
def no_hedges(monkeypatch):
    """On a busy machine, second copies of requests would upset the counts."""
    monkeypatch.setattr("tffs.kit.http.hedging.Hedging.patience", 600)


@pytest.fixture(scope="session")
def boto(moto_url):
    """boto3, straight to moto."""
    return s3_fixtures.boto(moto_url)


@pytest.fixture
def url(s3):
    return f"s3://{s3}/k"


@pytest.fixture
def stored(boto, s3):
    """An object's bytes, according to boto3."""
    return lambda key="k": boto.get_object(Bucket=s3, Key=key)["Body"].read()


@pytest.fixture
def leftovers(boto, s3):
    """The bucket's keys, and `"an upload"` for each one that is unfinished."""

    def find():
        uploads = boto.list_multipart_uploads(Bucket=s3).get("Uploads", [])
        objects = boto.list_objects_v2(Bucket=s3).get("Contents", [])
        return [item["Key"] for item in objects] + ["an upload"] * len(uploads)

    return find
