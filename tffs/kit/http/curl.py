"""One exchange on libcurl. All exchanges of a process share one pool of connections."""

import asyncio
import contextlib
import os
import re
import resource
from collections.abc import Callable
from typing import Any

import pycurl

from tffs import errors
from tffs.kit.chunks import Body, Chunks
from tffs.kit.http.messages import Request, Response
from tffs.kit.process import PerProcess
from tffs.plugin import Bytes

_SMALL_BODY, _UPLOAD_BUFFER = 128 << 10, 512 << 10
_WATCH_SECONDS, _SLOW_SECONDS = 0.5, 300
_HEADER = re.compile(r"\n([^:]+):[ \t]*([^\r\n]*)")
_BAD_HEADER = re.compile(r"[\r\n\0]")
_TLS_FAILURES = (pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CACERT_BADFILE)
_BAD_URLS = (pycurl.E_URL_MALFORMAT, pycurl.E_UNSUPPORTED_PROTOCOL)


def most_connections() -> int:
    """How many connections to open at most, leaving descriptors for everything else."""
    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 512 if allowed == resource.RLIM_INFINITY else max(min(allowed * 2 // 5, 512), 4)


class _Engine:
    def __init__(self) -> None:
        self.multi = pycurl.AsyncCurlMulti()
        self.multi.setopt(pycurl.M_MAX_TOTAL_CONNECTIONS, most_connections())
        self.multi.setopt(pycurl.M_MAXCONNECTS, most_connections())
        self.running: set[Exchange] = set()
        self._watching = False

    def watch(self, exchange: "Exchange") -> None:
        # libcurl's own low-speed limit averages over so long that it sees a stall 15 s late.
        self.running.add(exchange)
        if not self._watching:
            self._watching = True
            asyncio.get_running_loop().call_later(_WATCH_SECONDS, self._look_for_stalls)

    def _look_for_stalls(self) -> None:
        for exchange in self.running:
            exchange.check_progress()
        self._watching = bool(self.running)
        if self._watching:
            asyncio.get_running_loop().call_later(_WATCH_SECONDS, self._look_for_stalls)


_engine = PerProcess(_Engine)


def _certificates() -> str:
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        if path := os.environ.get(name):
            return path
    import certifi

    return certifi.where()


class Transport:
    """Starts exchanges that share their settings. Used only on the event loop."""

    def __init__(self, timeout: float, connect_timeout: float, ca_file: str | None) -> None:
        for name, seconds in (("timeout", timeout), ("connect_timeout", connect_timeout)):
            if not (isinstance(seconds, int | float) and 0 < seconds < 1e6):
                raise errors.InvalidArgumentError(f"{name} must be seconds, not {seconds!r}")
        self._timeout = timeout
        self._idle: PerProcess[list[Any]] = PerProcess(list)
        self._settings: dict[int, object] = {
            pycurl.NOSIGNAL: True,
            pycurl.PATH_AS_IS: True,  # or `a/../k` would name the object `k`
            # HTTP/2 would put every stream on one connection, and cap the bandwidth.
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
            pycurl.CAINFO: os.fsencode(ca_file or _certificates()),
            pycurl.CONNECTTIMEOUT_MS: round(connect_timeout * 1000),
            pycurl.TCP_KEEPALIVE: True,
            pycurl.USERAGENT: "tffs",
        }
        # libcurl reads the other proxy variables itself, but this one only in lower case.
        self._plain_proxy = None if "http_proxy" in os.environ else os.environ.get("HTTP_PROXY")

    def start(self, request: Request) -> "Exchange":
        idle = self._idle()
        curl = idle.pop() if idle else self._new_handle()
        curl.setopt(pycurl.URL, request.url)
        curl.setopt(pycurl.MAXFILESIZE_LARGE, 0 if request.method == "HEAD" else request.most)
        curl.setopt(pycurl.HTTPHEADER, _header_lines(request))
        proxy = self._plain_proxy if request.url.startswith("http:") else None
        if proxy:
            curl.setopt(pycurl.PROXY, proxy)
        plain_get = request.method == "GET" and not proxy
        if request.method != "GET":
            _set_method(curl, request)
        # Only a handle that needs nothing undone is used again.
        recycle = idle.append if plain_get else type(curl).close
        return Exchange(request, curl, recycle, self._timeout)

    def _new_handle(self) -> Any:
        curl = pycurl.Curl()
        for option, value in self._settings.items():
            curl.setopt(option, value)
        # With a folder of certificates too, libcurl would parse the bundle for every connection.
        curl.unsetopt(pycurl.CAPATH)
        return curl


class Exchange:
    """A request on its way. `finish` must follow."""

    def __init__(
        self, request: Request, curl: Any, recycle: Callable[[Any], object], timeout: float
    ) -> None:
        self._request, self._curl, self._recycle = request, curl, recycle
        self._timeout = max(timeout, _SLOW_SECONDS) if request.slow else timeout
        self._progress, self._silent_seconds = 0, 0.0
        self._head: list[bytes] = []
        self._pieces: list[bytes] = []
        curl.setopt(pycurl.HEADERFUNCTION, self._head.append)
        curl.setopt(pycurl.WRITEFUNCTION, self._pieces.append)
        self._engine = _engine()
        self.done: asyncio.Future[Any] = self._engine.multi.add_handle(curl)
        self._engine.watch(self)

    def check_progress(self) -> None:
        """Fail the exchange if nothing has moved for its timeout. Connecting has its own."""
        if self.done.done() or not self.connect_seconds:
            return
        progress = len(self._head) + len(self._pieces) + self._curl.getinfo(pycurl.SIZE_UPLOAD_T)
        # Counted in looks, not by the clock, so that a pause of this process is no stall.
        moved, self._progress = progress != self._progress, progress
        self._silent_seconds = 0 if moved else self._silent_seconds + _WATCH_SECONDS
        if self._silent_seconds > self._timeout:
            reason = f"the server was silent for {self._timeout:g} s"
            self.done.set_exception(pycurl.error(pycurl.E_OPERATION_TIMEDOUT, reason))

    @property
    def answered(self) -> bool:
        return bool(self._head)

    @property
    def connect_seconds(self) -> float:
        """How long it took before the request could be sent; 0 until then."""
        return float(self._curl.getinfo(pycurl.PRETRANSFER_TIME))

    @property
    def latency(self) -> float:
        """From sending the request to the first byte of the reply."""
        return float(self._curl.getinfo(pycurl.STARTTRANSFER_TIME)) - self.connect_seconds

    async def response(self) -> Response:
        try:
            await self.done
        except pycurl.error as error:
            raise _translate(error, self._request) from None
        status = self._curl.getinfo(pycurl.RESPONSE_CODE)
        return Response(status, _parse_headers(self._head), Chunks(self._pieces.copy()))

    def finish(self) -> None:
        """Give the handle up, stopping the exchange if it is still running."""
        self._engine.running.discard(self)
        self._pieces.clear()
        if self.done.done() and not self.done.cancelled() and self.done.exception() is None:
            self._recycle(self._curl)
        else:
            with contextlib.suppress(RuntimeError):  # It is out already.
                self._engine.multi.remove_handle(self._curl)


def _parse_headers(lines: list[bytes]) -> dict[str, str]:
    # A proxy's reply, or an interim one, may come before the final one.
    head = b"".join(lines).rstrip().rpartition(b"\r\n\r\n")[2].decode("utf-8", "replace")
    fields = _HEADER.findall(head)
    headers = {name.lower(): value for name, value in fields}
    if len(headers) < len(fields):
        headers.clear()
        for name, value in fields:
            name = name.lower()
            headers[name] = f"{headers[name]},{value}" if name in headers else value
    return headers


def _header_lines(request: Request) -> list[bytes]:
    lines = [b"Expect:", b"Accept:"]
    if request.method != "GET" and "content-type" not in request.headers:
        lines.append(b"Content-Type:")
    for name, value in request.headers.items():
        line = f"{name}: {value}" if value else f"{name};"  # libcurl's way to send an empty value
        if _BAD_HEADER.search(line) or ":" in name:
            raise errors.InvalidArgumentError(
                f"{request.subject}: {name!r} cannot be sent, as it holds a line break or colon"
            )
        lines.append(line.encode())
    return lines


def _set_method(curl: Any, request: Request) -> None:
    body = request.body
    if request.method == "HEAD":
        curl.setopt(pycurl.NOBODY, True)
        return
    if body is not None or request.method != "DELETE":
        if body is None or isinstance(body, bytes):
            body = Chunks((body or b"",))
        elif body.size <= _SMALL_BODY:
            body = Chunks((b"".join(body),))
        # Given the bytes outright, libcurl would send them again after a lost reply, unseen.
        curl.setopt(pycurl.UPLOAD, True)
        curl.setopt(pycurl.INFILESIZE_LARGE, body.size)
        # libcurl clears a buffer of this size for each request, with room for the headers too.
        curl.setopt(pycurl.UPLOAD_BUFFERSIZE, min(body.size + 4096, _UPLOAD_BUFFER))
        curl.setopt(pycurl.READFUNCTION, _reader(body))
    curl.setopt(pycurl.CUSTOMREQUEST, request.method)


def _reader(body: Body) -> Callable[[int], Bytes | int]:
    pieces, rest = iter(body), memoryview(b"")

    def read(most: int) -> Bytes | int:
        nonlocal rest
        while not rest:
            try:
                rest = memoryview(next(pieces))
            except StopIteration:
                return b""
            except OSError:
                return int(pycurl.READFUNC_ABORT)
        given, rest = rest[:most], rest[most:]
        return given

    return read


def _translate(error: BaseException, request: Request) -> errors.OpError:
    code, reason = error.args[0], error.args[-1]
    if code in _TLS_FAILURES:
        return errors.FailedPreconditionError(
            f"{request.subject}: the server's certificate is not trusted ({reason}); "
            "to trust a private authority, set SSL_CERT_FILE"
        )
    if code in _BAD_URLS:
        return errors.InvalidArgumentError(f"{request.subject}: the endpoint is wrong: {reason}")
    if code == pycurl.E_FILESIZE_EXCEEDED:
        return errors.InternalError(f"{request.subject}: the server sent far more than was asked")
    timed_out = code == pycurl.E_OPERATION_TIMEDOUT
    kind = errors.DeadlineExceededError if timed_out else errors.UnavailableError
    return kind(f"{request.subject}: {reason}")
