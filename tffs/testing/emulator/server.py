"""Listens on the loopback address."""

from __future__ import annotations

import asyncio
import os
import socket
import ssl
from collections.abc import Callable, Iterable

import uvloop

from .connection import Connection
from .control import Control
from .messages import Refusal
from .model import BucketSettings, EmulatorError

_BACKLOG = 4096
_PARENT_POLL_SECONDS = 0.2


def run(
    port: int,
    buckets: Iterable[str],
    on_ready: Callable[[str], object] | None,
    *,
    certificate: str | os.PathLike[str] | None,
    log_size: int,
    parent: int | None = None,
) -> None:
    """Serve until interrupted or, given the id of the parent process, until that ends."""
    tls = None if certificate is None else _tls_context(certificate)
    with _listen(port) as listener:
        url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
        control = Control(url, log_size)
        try:
            for name in dict.fromkeys(buckets):
                control.state.create_bucket(name, BucketSettings())
        except Refusal as refusal:
            raise EmulatorError(refusal.message) from None
        uvloop.run(_serve(listener, tls, control, on_ready, parent))


def _tls_context(certificate: str | os.PathLike[str]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate)
    except OSError as error:
        raise EmulatorError(f"cannot load a key and certificate from {certificate}") from error
    return context


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=_BACKLOG)
    except (OSError, OverflowError) as error:
        raise EmulatorError(f"cannot listen on port {port}: {error}") from error


async def _serve(
    listener: socket.socket,
    tls: ssl.SSLContext | None,
    control: Control,
    on_ready: Callable[[str], object] | None,
    parent: int | None,
) -> None:
    server = await asyncio.get_running_loop().create_server(
        lambda: Connection(control), sock=listener.dup(), ssl=tls, backlog=_BACKLOG
    )
    try:
        if on_ready is not None:
            on_ready(control.state.url)
        # Watching a pipe would not do: the parent's forked children would hold it open.
        while parent in (None, os.getppid()):
            await asyncio.sleep(_PARENT_POLL_SECONDS)
    finally:
        server.close()
