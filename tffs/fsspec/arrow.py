"""Sparing Arrow a request for each file that it opens.

Its handler for fsspec asks `isfile`, only to raise what the open that follows would raise itself.
As it opens a dataset's files one after another, the answer would double the time of a whole read.
"""

from types import FrameType

_OPENERS = ("FSSpecHandler.open_input_file", "FSSpecHandler.open_input_stream")
_ALL_THEY_USE = ("pyarrow", "PythonFile", "fs", "isfile", "FileNotFoundError", "open")


def is_about_to_open(caller: FrameType | None) -> bool:
    """Whether `caller` is that very code. An Arrow that uses anything more gets a real answer."""
    return (
        caller is not None
        and caller.f_code.co_qualname in _OPENERS
        and caller.f_code.co_names == _ALL_THEY_USE
        and caller.f_globals.get("__name__") == "pyarrow.fs"
    )
