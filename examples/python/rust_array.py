"""Arrays that live in Rust and speak Python's DLPack protocol. `lib.rs` is the other half."""

import ctypes
import json
import math
import os
from ctypes import byref, c_bool, c_char_p, c_double, c_float, c_int32, c_int64, c_size_t, c_uint64, c_void_p, py_object
from pathlib import Path
from typing import Any

CPU = 1
CAPSULE_FUNCTIONS = ("PyCapsule_IsValid", "PyCapsule_GetPointer", "PyCapsule_SetName", "PyCapsule_New")


class Library:
    """The loaded library, on the device that CUDA_SAFE_DEVICE picks."""

    def __init__(self, path: Path) -> None:
        # Unlike CDLL, this keeps Python's lock during calls, which the capsule functions need.
        self.functions = ctypes.PyDLL(str(path))
        self.functions.last_error.restype = c_char_p
        addresses = (ctypes.cast(getattr(ctypes.pythonapi, name), c_void_p) for name in CAPSULE_FUNCTIONS)
        device = (c_int32 * 2)()
        self.call("start", (c_void_p * len(CAPSULE_FUNCTIONS))(*addresses), device)
        self.device = (device[0], device[1])

    def call(self, name: str, *arguments: Any, error: type[Exception] = RuntimeError) -> None:
        function = getattr(self.functions, name)
        function.restype = c_bool
        if not function(*arguments):
            raise error(self.functions.last_error().decode())

    def make(self, name: str, *arguments: Any) -> "Array":
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        return Array(self, handle)

    def counting(self, rows: int, columns: int, transposed: bool = False) -> "Array":
        return self.make("counting", c_size_t(rows), c_size_t(columns), c_bool(transposed))

    def capsule_of(self, producer: Any, versioned: bool = True) -> Any:
        """The producer's capsule, with its work so far ordered before ours."""
        stream = c_int64()
        if producer.__dlpack_device__()[0] != CPU:
            self.call("stream_for_producer", byref(stream))
        version = {"max_version": (1, 0)} if versioned else {}
        return producer.__dlpack__(stream=stream.value or None, **version)

    def from_capsule(self, capsule: Any) -> "Array":
        return self.make("from_capsule", py_object(capsule))

    def from_dlpack(self, producer: Any) -> "Array":
        return self.from_capsule(self.capsule_of(producer))

    def load(self, path: Path) -> "Array":
        return self.make("load_npy", os.fsencode(path))

    def copy_npz(self, source: Path, target: Path, compressed: bool) -> None:
        self.call("copy_npz", os.fsencode(source), os.fsencode(target), c_bool(compressed))

    def stall(self) -> None:
        self.call("stall", c_uint64(100))

    def bytes_in_use(self) -> int:
        count = c_size_t()
        self.call("bytes_in_use", byref(count))
        return count.value


def optional(number: int | None) -> Any:
    return None if number is None else byref(c_int64(number))


class Array:
    """Owns a `DynArray`. Any library's `from_dlpack` takes it."""

    def __init__(self, library: Library, handle: c_void_p) -> None:
        self.library, self.handle = library, handle
        # Cleared to stand in for a producer from before DLPack 1.0.
        self.versioned = True

    def __del__(self) -> None:
        self.library.functions.release(self.handle)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.library.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.library.device:
            raise BufferError(f"the array is on device {self.library.device}, not {dl_device}")
        versioned = self.versioned and max_version is not None and max_version[0] >= 1
        # The library stores a new reference here, which reading `value` does not take over.
        slot = py_object()
        arguments = (self.handle, optional(stream), c_bool(versioned), c_bool(copy), byref(slot))
        self.library.call("to_capsule", *arguments, error=BufferError)
        capsule = slot.value
        ctypes.pythonapi.Py_DecRef(slot)
        return capsule

    def hand_to(self, stream: int | None) -> None:
        """Ends a turn, ours or that of the library that works on `stream`."""
        self.library.call("hand_to", self.handle, optional(stream))

    def add(self, value: float) -> None:
        self.library.call("add", self.handle, c_float(value))

    def describe(self) -> dict[str, Any]:
        """The dtype, address, shape and strides."""
        text = c_char_p()
        self.library.call("describe", self.handle, byref(text))
        return json.loads(text.value or b"")

    def values(self) -> list[float]:
        """In row-major order."""
        values = (c_double * math.prod(self.describe()["shape"]))()
        self.library.call("read_values", self.handle, values, c_size_t(len(values)))
        return list(values)

    def save(self, path: Path) -> None:
        self.library.call("save_npy", self.handle, os.fsencode(path))
