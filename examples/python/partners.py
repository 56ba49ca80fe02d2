"""NumPy, PyTorch and CuPy behind one interface, for `trade.py`."""

import contextlib
import importlib
from typing import Any

import numpy as np
from rust_array import CPU, Library

# About a tenth of a second on a GPU.
STALL_CYCLES = 200_000_000


class Partner:
    """NumPy itself, and what the others have in common with it.

    The CPU device shares only memory that it allocated, so there a partner's own arrays are its views of ours.
    """

    name = "numpy"
    takes_negative_strides = True
    has_bfloat16 = False

    def __init__(self, library: Library) -> None:
        self.library, self.on_gpu = library, library.device[0] != CPU
        self.module = importlib.import_module(self.name)

    def counting(self, rows: int, columns: int) -> Any:
        if self.on_gpu:
            return self.from_numpy(np.arange(rows * columns, dtype=np.float32).reshape(rows, columns))
        return self.module.from_dlpack(self.library.counting(rows, columns))

    def from_numpy(self, values: Any) -> Any:
        return self.module.asarray(values)

    def address(self, array: Any) -> int:
        return array.ctypes.data

    def add(self, array: Any, value: float) -> None:
        # NumPy makes every legacy tensor read-only.
        interface = array.__array_interface__ | {"data": (self.address(array), False)}
        writable = np.asarray(type("Writable", (), {"__array_interface__": interface})())
        writable += value

    def stream(self) -> int | None:
        return None

    def side_stream(self) -> contextlib.AbstractContextManager[Any]:
        raise NotImplementedError(f"{self.name} has no streams")

    def stall(self) -> None:
        """Holds up the current stream, so that a missing wait shows."""

    def bytes_in_use(self) -> int:
        return self.library.bytes_in_use()


class Torch(Partner):
    name = "torch"
    takes_negative_strides = False
    has_bfloat16 = True

    def from_numpy(self, values: Any) -> Any:
        return self.module.from_numpy(values).to("cuda" if self.on_gpu else "cpu")

    def address(self, array: Any) -> int:
        return array.data_ptr()

    def add(self, array: Any, value: float) -> None:
        array.add_(value)

    def stream(self) -> int | None:
        return self.module.cuda.current_stream().cuda_stream if self.on_gpu else None

    def side_stream(self) -> contextlib.AbstractContextManager[Any]:
        return self.module.cuda.stream(self.module.cuda.Stream())

    def stall(self) -> None:
        if self.on_gpu:
            self.module.cuda._sleep(STALL_CYCLES)

    def bytes_in_use(self) -> int:
        return self.module.cuda.memory_allocated() if self.on_gpu else super().bytes_in_use()


class CuPy(Partner):
    name = "cupy"
    SPIN = f"""extern "C" __global__ void spin() {{
        for (long long start = clock64(); clock64() - start < {STALL_CYCLES};) {{}}
    }}"""

    def address(self, array: Any) -> int:
        return array.data.ptr

    def add(self, array: Any, value: float) -> None:
        array += np.float32(value)

    def stream(self) -> int | None:
        return self.module.cuda.get_current_stream().ptr

    def side_stream(self) -> contextlib.AbstractContextManager[Any]:
        return self.module.cuda.Stream(non_blocking=True)

    def stall(self) -> None:
        self.module.RawKernel(self.SPIN, "spin")((1,), (1,), ())

    def bytes_in_use(self) -> int:
        return self.module.get_default_memory_pool().used_bytes()


PARTNERS = {partner.name: partner for partner in (Partner, Torch, CuPy)}
