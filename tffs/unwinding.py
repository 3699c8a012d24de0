"""Telling a deliberate `close()` from one that merely tidies up after a failure.

Wrappers such as fsspec's `OpenFile`, pandas' writers and `TextIOWrapper` call a plain `close()`
from `__exit__`, whether or not the block raised. Committing then would publish half a file.
"""

import opcode
import sys
from types import FrameType

_WITH_EXCEPT_START = opcode.opmap["WITH_EXCEPT_START"]


def is_unwinding(handled_at_open: BaseException | None) -> bool:
    """Whether the caller was reached from the exit of a `with` block that raised.

    An `except` handler is not that. Nor does an exception count that was already being handled
    when the file was opened, as when an exit method writes a crash report.
    """
    error = sys.exception()
    if error is None or error is handled_at_open:
        return False
    # The block's own frame is the one that caught the exception, so it is in the traceback.
    passed_through = set()
    trace = error.__traceback__
    while trace is not None:
        passed_through.add(trace.tb_frame)
        trace = trace.tb_next
    frame: FrameType | None = sys._getframe(1)
    awaiting_exit = False
    while frame is not None:
        exiting = awaiting_exit or frame.f_code.co_code[frame.f_lasti] == _WITH_EXCEPT_START
        if exiting and frame in passed_through:
            return True
        awaiting_exit = frame.f_code.co_name == "__aexit__"
        frame = frame.f_back
    return False
