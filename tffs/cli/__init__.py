"""The `tffs` command. It only parses and prints; the work is done by the layers below."""

import gc
import os
import signal
import sys
from typing import NoReturn

from tffs.cli.app import run

__all__ = ["main"]


def main() -> NoReturn:
    """Run the command line of this process, and exit with its status."""
    # Listings make millions of short-lived tuples, and hardly a cycle.
    gc.set_threshold(50_000)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # nohup's choice stands
            # Unwinding, as for Ctrl-C, aborts the writes that are under way.
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    _stand_in_for_closed_streams()
    status = run(["--help"] if sys.argv[1:] == ["-h"] else sys.argv[1:])
    gc.freeze()  # Spares the exit a last walk over every object.
    sys.exit(status)


def _stand_in_for_closed_streams() -> None:
    """Messages then go nowhere. Data meets a stream opened the wrong way, which is an error."""
    streams = (
        ("stdin", os.O_WRONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    )
    for name, access, mode in streams:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))
