"""The program that `GcsEmulator` runs. It prints one line: its URL, or why it cannot start."""

from __future__ import annotations

import sys

from .model import EmulatorError
from .server import run


def main(parent: str, port: str, log_size: str, certificate: str | None = None) -> None:
    def report(line: object) -> None:
        print(line, flush=True)

    try:
        run(
            int(port),
            (),
            report,
            certificate=certificate,
            log_size=int(log_size),
            parent=int(parent),
        )
    except EmulatorError as error:
        report(error)


if __name__ == "__main__":
    main(*sys.argv[1:])
