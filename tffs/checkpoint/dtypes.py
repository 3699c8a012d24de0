"""TensorFlow's element types, by their number in a checkpoint."""

from typing import Any

import ml_dtypes
import numpy as np

STRING = 7

_NAMES = {
    1: "float32",
    2: "float64",
    3: "int32",
    4: "uint8",
    5: "int16",
    6: "int8",
    STRING: "string",
    8: "complex64",
    9: "int64",
    10: "bool",
    11: "qint8",
    12: "quint8",
    13: "qint32",
    14: "bfloat16",
    15: "qint16",
    16: "quint16",
    17: "uint16",
    18: "complex128",
    19: "float16",
    20: "resource",
    21: "variant",
    22: "uint32",
    23: "uint64",
    24: "float8_e5m2",
    25: "float8_e4m3fn",
    26: "float8_e4m3fnuz",
    27: "float8_e4m3b11fnuz",
    28: "float8_e5m2fnuz",
    29: "int4",
    30: "uint4",
    31: "int2",
    32: "uint2",
    33: "float4_e2m1fn",
}


def type_name(number: int) -> str:
    """What TensorFlow calls the type."""
    return _NAMES.get(number, f"type {number}")


def numpy_type(number: int) -> np.dtype[Any]:
    """Strings are objects, quantized types plain integers, and what NumPy cannot hold is void."""
    if number == STRING:
        return np.dtype(object)
    name = type_name(number).removeprefix("q")
    return np.dtype(getattr(ml_dtypes, name, None) or np.sctypeDict.get(name, np.void))
