"""OpenPI's wire format: msgpack, with NumPy values as tagged maps. The tags' order and types decide the bytes."""

from typing import Any

import msgpack
import numpy as np

MAX_MESSAGE_BYTES = 64 * 2**20
"""Ten full-HD images."""


def pack(message: Any) -> bytes:
    """Raises TypeError or ValueError for a value that the format cannot carry."""
    return bytes(msgpack.packb(message, default=_to_map))


def unpack(data: bytes) -> Any:
    """Arrays come back read-only. Raises ValueError for anything but one whole message."""
    try:
        return msgpack.unpackb(data, object_hook=_from_map)
    except (ValueError, TypeError, KeyError, OverflowError, msgpack.UnpackException) as error:
        raise ValueError(f"not an OpenPI message ({type(error).__name__}: {error})") from error


def _to_map(value: Any) -> dict[bytes, Any]:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"cannot send a {type(value).__name__}")
    dtype = _plain(value.dtype).str
    if isinstance(value, np.generic):
        return {b"__npgeneric__": True, b"data": value.item(), b"dtype": dtype}
    return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": dtype, b"shape": value.shape}


def _from_map(fields: dict[Any, Any]) -> Any:
    if b"__ndarray__" in fields:
        return np.frombuffer(fields[b"data"], _plain(np.dtype(fields[b"dtype"]))).reshape(fields[b"shape"])
    if b"__npgeneric__" in fields:
        return _plain(np.dtype(fields[b"dtype"])).type(fields[b"data"])
    return fields


def _plain(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind in "OVc":
        raise ValueError(f"the format has no arrays of {dtype}; use real numbers, booleans or text")
    return dtype
