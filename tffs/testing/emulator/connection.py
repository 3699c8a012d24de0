"""One HTTP/1.1 connection, with the network model and the faults that happen on the wire."""

from __future__ import annotations

import asyncio
import contextlib
import socket
import struct
from typing import cast

import httptools

from . import service
from .content import Pieces, length, window
from .control import Control
from .faults import flip_bit
from .messages import Refusal, Reply, Request, phrase
from .model import CONTROL_PATH, LoggedRequest
from .state import State

_SEND_STEP = 512 << 10
_SOCKET_BUFFER = 4 << 20
_TIMER_RESOLUTION = 1e-3


def _head(reply: Reply, size: int) -> bytes:
    if reply.chunked:
        framing = "Transfer-Encoding: chunked\r\n"
    else:
        framing = "" if reply.status in (204, 304) else f"Content-Length: {size}\r\n"
    headers = "".join([f"{name}: {value}\r\n" for name, value in reply.headers.items()])
    return f"HTTP/1.1 {reply.status} {phrase(reply.status)}\r\n{framing}{headers}\r\n".encode()


class Connection(asyncio.Protocol):
    def __init__(self, control: Control) -> None:
        self._control = control
        self._loop = asyncio.get_running_loop()
        self._parser = httptools.HttpRequestParser(self)
        self._writable = asyncio.Event()
        self._writable.set()
        self._task: asyncio.Task[None] | None = None
        self._counted = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._task is not None:
            self._task.cancel()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self._send_now(Refusal(400, f"Malformed HTTP: {error}").reply(), keep_alive=False)

    def on_message_begin(self) -> None:
        self._target = b""
        self._headers: dict[str, str] = {}
        self._body: list[bytes] = []
        self._began = self._loop.time()

    def on_url(self, url: bytes) -> None:
        self._target += url

    def on_header(self, name: bytes, value: bytes) -> None:
        key, text = name.decode().lower(), value.decode(errors="replace")
        self._headers[key] = f"{self._headers[key]},{text}" if key in self._headers else text

    def on_headers_complete(self) -> None:
        if self._headers.get("expect") == "100-continue":
            self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, body: bytes) -> None:
        self._body.append(body)

    def on_message_complete(self) -> None:
        method, keep_alive = self._parser.get_method().decode(), self._parser.should_keep_alive()
        request = Request(method, self._target.decode(), self._headers, self._body)
        self._body = []  # An idle connection must not pin its last upload.
        if request.target.startswith(CONTROL_PATH):
            self._send_now(self._control.answer(request), keep_alive)
            return
        state = self._control.state
        state.stats.connections += not self._counted
        self._counted = True
        entry, reply = service.admit(state, request), None
        earlier = self._task if self._task and not self._task.done() else None
        if not (request.fault or earlier):
            reply = service.answer(state, request)
            entry.status, size = reply.status, length(reply.body)
            delayed = state.network.latency or state.network.bandwidth or reply.work
            if size <= _SEND_STEP and not delayed and method != "HEAD" and not reply.chunked:
                # The common case needs no task, which would double its cost.
                state.stats.bytes_out += size
                self._send_now(reply, keep_alive)
                return
        exchange = self._exchange(state, request, entry, reply, earlier, keep_alive)
        self._task = self._loop.create_task(exchange)

    def _send_now(self, reply: Reply, keep_alive: bool) -> None:
        self._write([_head(reply, length(reply.body)), *reply.body])
        if not keep_alive:
            self._transport.close()

    def _write(self, pieces: Pieces) -> None:
        if not self._transport.is_closing():
            self._transport.writelines(pieces)

    async def _exchange(
        self,
        state: State,
        request: Request,
        entry: LoggedRequest,
        reply: Reply | None,
        earlier: asyncio.Task[None] | None,
        keep_alive: bool,
    ) -> None:
        began = self._began
        if earlier is not None:  # Pipelined requests are answered in order.
            await earlier
        if request.struck_by("stall-headers"):
            await self._stall(state, request)
        cut_short = request.struck_by("cut-request")
        # Only a resumable upload keeps anything of a request that broke off.
        if request.struck_by("reset") or (cut_short and "upload_id" not in request.query):
            self._reset()
            return
        reply = reply or service.answer(state, request)
        entry.status = reply.status
        if cut_short or request.struck_by("lost-reply"):
            self._reset()
            return
        await self._delay(state, request, reply, began)
        await self._send(state, request, reply)
        if not keep_alive:
            self._transport.close()

    def _reset(self) -> None:
        if not self._transport.is_closing():
            # With no time to linger, closing sends a reset instead of an orderly end.
            linger = struct.pack("ii", 1, 0)
            link = self._transport.get_extra_info("socket")
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            self._transport.abort()

    async def _stall(self, state: State, request: Request) -> None:
        assert request.fault is not None
        if state.faults.holds(request.fault):  # It may have been cleared since it struck.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(request.fault.seconds):
                    await state.faults_cleared.wait()

    async def _delay(self, state: State, request: Request, reply: Reply, began: float) -> None:
        network, now = state.network, self._loop.time()
        arrived = max(began + request.size / network.bandwidth, now) if network.bandwidth else now
        slow = network.tail_factor if state.luck.random() < network.tail_chance else 1
        if (wait := arrived + network.latency * slow + reply.work - now) > 0:
            await asyncio.sleep(wait)

    async def _send(self, state: State, request: Request, reply: Reply) -> None:
        body, size = reply.body, length(reply.body)
        head = _head(reply, size)
        if request.method == "HEAD":
            body, size = (), 0
        if request.struck_by("corrupt"):
            body = flip_bit(body, size, request.fault_position(size // 2))
        if request.struck_by("cut") or request.struck_by("stall"):
            at = min(request.fault_position(size // 2), max(size - 1, 0))
            # With no body to interrupt, the break comes within the headers.
            split = len(head) if size else len("HTTP/1.1")
            await self._stream(state, head[:split], window(body, 0, at), reply.chunked)
            if request.struck_by("cut"):
                self._transport.close()
                return
            await self._stall(state, request)
            head, body = head[split:], window(body, at, size)
        await self._stream(state, head, body, reply.chunked)
        if reply.chunked and request.method != "HEAD":
            self._write([b"0\r\n\r\n"])

    async def _stream(self, state: State, head: bytes, body: Pieces, chunked: bool) -> None:
        rate, due = state.network.bandwidth, self._loop.time()
        # A slow stream trickles in small steps, or it would look stalled between them.
        step = min(max(int(rate / 20), 1), _SEND_STEP) if rate else _SEND_STEP
        pending = [head] if head else []
        for piece in body:
            for at in range(0, len(piece), step):
                data = memoryview(piece)[at : at + step]
                if rate:
                    # A stream that its reader left idle earns only a socket buffer's credit.
                    now = self._loop.time()
                    due = max(due, now - _SOCKET_BUFFER / rate) + len(data) / rate
                    if due - now > _TIMER_RESOLUTION:
                        await asyncio.sleep(due - now)
                await self._writable.wait()
                if self._transport.is_closing():
                    return
                framed: Pieces = [b"%x\r\n" % len(data), data, b"\r\n"] if chunked else [data]
                self._write([*pending, *framed])
                state.stats.bytes_out += len(data)
                pending = []
        self._write(pending)
