"""Writes checkpoints that TensorFlow would not: huge ones with seeded data, and lying ones."""

import struct

from google_crc32c import value as crc32c

from tffs.checkpoint.coding import masked
from tffs.checkpoint.records import CLASSES

FLOAT32, UINT8, STRING = 1, 4, 7


def entry(dtype, shape, offset=0, data=b"", **fields):
    """The record of a tensor whose bytes are `data`."""
    fields = {"size": len(data), "crc32c": masked(crc32c(data))} | fields
    dims = {"dim": [{"size": size} for size in shape]}
    return CLASSES["Entry"](dtype=dtype, shape=dims, offset=offset, **fields).SerializeToString()


def index(entries, **header):
    """An index file with a block for each of `entries`, and a header unless they have one."""
    head = CLASSES["Header"](**{"num_shards": 1} | header).SerializeToString()
    file = bytearray()

    def add_block(pairs):
        block = b"".join(_varints(0, len(key), len(value)) + key + value for key, value in pairs)
        block += struct.pack("<II", 0, 1)
        handle = _varints(len(file), len(block))
        file.extend(block + b"\0" + struct.pack("<I", masked(crc32c(block + b"\0"))))
        return handle

    handles = [(pair[0], add_block([pair])) for pair in sorted(({b"": head} | entries).items())]
    footer = add_block([]) + add_block(handles)
    return bytes(file) + footer.ljust(40, b"\0") + struct.pack("<Q", 0xDB4775248B80FB57)


def _varints(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number > 0x7F:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)
