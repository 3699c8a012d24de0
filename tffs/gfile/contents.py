"""The whole-file helpers of TensorFlow's `file_io` module."""

import binascii
import itertools
from typing import Any

from tffs import errors
from tffs.gfile.file import GFile
from tffs.gfile.locating import locate
from tffs.gfile.moving import exclusively, refuse_existing
from tffs.plugin import Bytes
from tffs.plugin.urls import PathLike


def read_file_to_string(filename: PathLike, binary_mode: bool = False) -> Any:
    with GFile(filename, "rb" if binary_mode else "r") as file:
        return file.read()


def write_string_to_file(filename: PathLike, file_content: str | Bytes) -> None:
    atomic_write_string_to_file(filename, file_content)


def atomic_write_string_to_file(
    filename: PathLike, contents: str | Bytes, overwrite: bool = True
) -> None:
    """Write a file whole or not at all, as every tffs write is."""
    fs, url = locate(filename)
    options = {}
    if not overwrite:
        refuse_existing(fs, url)
        options = exclusively(fs, "new_writable_file")
    fs.write(url, contents.encode() if isinstance(contents, str) else contents, **options)


def filecmp(filename_a: PathLike, filename_b: PathLike) -> bool:
    """Whether two files have the same content."""
    (fs_a, url_a), (fs_b, url_b) = locate(filename_a), locate(filename_b)
    with fs_a.open_reader(url_a) as a, fs_b.open_reader(url_b) as b:
        blocks = itertools.zip_longest(a.blocks(), b.blocks())
        return a.stat().size == b.stat().size and all(ours == theirs for ours, theirs in blocks)


def file_crc32(filename: PathLike, block_size: int = 16 << 20) -> str:
    """The CRC-32 of the content, as `hex` writes it. A `block_size` of -1 reads all at once."""
    if not block_size:
        raise errors.InvalidArgumentError("block_size cannot be 0")
    value = 0
    with GFile(filename, "rb") as file:
        while block := file.read(block_size):
            value = binascii.crc32(block, value)
    return hex(value)
