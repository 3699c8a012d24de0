"""Runs the server in a child process, and carries control calls to it."""

from __future__ import annotations

import http.client
import os
import ssl
import subprocess
import sys
import weakref
from pathlib import Path
from typing import Any

import msgspec

from .model import CONTROL_PATH, EmulatorError

_CONTROL_TIMEOUT = 120.0


def _end(process: subprocess.Popen[str], owner: int) -> None:
    if os.getpid() == owner:  # A forked child leaves its parent's server alone.
        process.kill()
        process.wait()


class ServerProcess:
    def __init__(self, port: int, log_size: int, certificate: Path | None) -> None:
        command = [sys.executable, "-m", f"{__package__}.child"]
        command += map(str, (os.getpid(), port, log_size))
        process = subprocess.Popen(
            [*command, certificate] if certificate else command,
            # From here, the child imports this very copy of the package.
            cwd=Path(__file__).parents[__name__.count(".")],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # Ctrl-C is for the client, whose cleanup needs the server.
        )
        self.stop = weakref.finalize(self, _end, process, os.getpid())
        assert process.stdout is not None
        with process.stdout:
            self.url: str = process.stdout.readline().strip()
        if not self.url.startswith("http"):
            self.stop()
            raise EmulatorError(f"the emulator did not start: {self.url or 'see its stderr'}")

    def _connect(self) -> http.client.HTTPConnection:
        scheme, _, address = self.url.partition("://")
        if scheme == "http":
            return http.client.HTTPConnection(address, timeout=_CONTROL_TIMEOUT)
        # The peer is our own child, and the authority behind its certificate is unknown here.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return http.client.HTTPSConnection(address, timeout=_CONTROL_TIMEOUT, context=context)

    def call(self, verb: str, arguments: dict[str, object]) -> Any:
        # A connection for each call is safe across threads and forks.
        connection = self._connect()
        try:
            connection.request("POST", CONTROL_PATH + verb, msgspec.msgpack.encode(arguments))
            response = connection.getresponse()
            body = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise EmulatorError(f"the emulator at {self.url} does not answer: {error}") from error
        finally:
            connection.close()
        if response.status != 200:
            raise EmulatorError(body.decode())
        return msgspec.msgpack.decode(body)
