"""`serve`: the emulator as a command runs it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from .libraries import require_libraries


def serve(
    port: int = 0,
    buckets: Iterable[str] = (),
    on_ready: Callable[[str], object] | None = None,
    *,
    certificate: str | os.PathLike[str] | None = None,
) -> None:
    """Run an emulator in this process, on 127.0.0.1, until a KeyboardInterrupt.

    `on_ready` gets the URL once requests are accepted. Port 0 picks a free one.
    Raises EmulatorError if the emulator cannot start.
    """
    require_libraries()
    from .server import run

    run(port, buckets, on_ready, certificate=certificate, log_size=0)
