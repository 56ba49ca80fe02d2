"""What differs between the peers. Whatever a class here lacks is taken from the library's own namespace."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

# Each peer has its own array type.
Array = Any
Shape = tuple[int, ...]
Program = Callable[..., Any]


class NumPy:
    """No rival: it checks the results where there is no GPU."""

    xp: Any = np
    scipy = "scipy"

    def __getattr__(self, name: str) -> Any:
        return getattr(self.xp, name)

    def configure(self, *, for_pipelines: bool) -> None:
        np.seterr(all="ignore")

    def wait(self, values: Any) -> None:
        pass

    def release(self) -> None:
        """Gives unused memory back, for the other processes."""

    def compile(self, program: Program, overwritten: int = 0) -> Program:
        return program

    def upload(self, a: np.ndarray) -> Array:
        return self.xp.asarray(a)

    def download(self, a: Array) -> np.ndarray:
        return np.asarray(a)

    def cycle(self, period: Array, shape: Shape) -> Array:
        """An array that repeats a vector."""
        size = int(np.prod(shape))
        return self.xp.tile(period, (-(-size // len(period)),))[:size].reshape(shape)

    def positions(self, n: int, dtype: str = "int64") -> Array:
        return self.xp.arange(n, dtype=dtype)

    def cast(self, a: Array, dtype: str) -> Array:
        return a.astype(dtype)

    def full(self, shape: Shape, value: float, dtype: str = "float64") -> Array:
        return self.xp.full(shape, value, dtype=dtype)

    def copy(self, a: Array) -> Array:
        return a.copy()

    def row_max(self, a: Array) -> Array:
        return a.max(axis=-1, keepdims=True)

    def column_std(self, a: Array) -> Array:
        return a.std(axis=0)

    def at_least(self, a: Array, bound: float) -> Array:
        return self.xp.maximum(a, bound)

    def at_most(self, a: Array, bound: float) -> Array:
        return self.xp.minimum(a, bound)

    def tally(self, bins: Array, n: int, weights: Array = None) -> Array:
        return self.xp.bincount(bins, weights=weights, minlength=n)

    def count_between(self, a: Array, bins: int, low: float, high: float) -> Array:
        return self.xp.histogram(a, bins, (low, high))[0]

    def segment_max(self, a: Array, labels: Array, n: int) -> Array:
        result = self.full((n,), -np.inf, "float32")
        self.xp.maximum.at(result, labels, a)
        return result

    def unit_diagonal(self, a: Array) -> Array:
        self.xp.fill_diagonal(a, 1.0)
        return a

    def set(self, a: Array, index: Any, value: Array) -> Array:
        a[index] = value
        return a

    def add(self, a: Array, index: Any, value: Array) -> Array:
        part = a[index]
        part += value
        return a

    def loop(self, start: int, stop: int, body: Program, state: Any, unroll: int = 1) -> Any:
        for i in range(start, stop):
            state = body(i, state)
        return state


class CuPy(NumPy):
    scipy = "cupyx.scipy"

    def __init__(self) -> None:
        import cupy

        self.xp = cupy

    def wait(self, values: Any) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def release(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()

    def download(self, a: Array) -> np.ndarray:
        return self.xp.asnumpy(a)


class Torch(NumPy):
    def __init__(self) -> None:
        import torch

        torch.set_grad_enabled(False)
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        self.xp = torch

    def wait(self, values: Any) -> None:
        self.xp.cuda.synchronize()

    def release(self) -> None:
        self.xp.cuda.empty_cache()

    def upload(self, a: np.ndarray) -> Array:
        return self.xp.from_numpy(a).cuda()

    def download(self, a: Array) -> np.ndarray:
        return a.cpu().numpy()

    def positions(self, n: int, dtype: str = "int64") -> Array:
        return self.xp.arange(n, dtype=getattr(self.xp, dtype), device="cuda")

    def cast(self, a: Array, dtype: str) -> Array:
        return a.to(getattr(self.xp, dtype))

    def full(self, shape: Shape, value: float, dtype: str = "float64") -> Array:
        return self.xp.full(shape, value, dtype=getattr(self.xp, dtype), device="cuda")

    def copy(self, a: Array) -> Array:
        return a.clone()

    def row_max(self, a: Array) -> Array:
        return a.amax(dim=-1, keepdim=True)

    def column_std(self, a: Array) -> Array:
        return a.std(dim=0, correction=0)

    def at_least(self, a: Array, bound: float) -> Array:
        return a.clamp(min=bound)

    def at_most(self, a: Array, bound: float) -> Array:
        return a.clamp(max=bound)

    def unit_diagonal(self, a: Array) -> Array:
        return a.fill_diagonal_(1.0)

    def repeat(self, a: Array, times: int, axis: int) -> Array:
        return a.repeat_interleave(times, axis)

    def count_between(self, a: Array, bins: int, low: float, high: float) -> Array:
        return self.xp.histc(a, bins, low, high).long()

    def segment_max(self, a: Array, labels: Array, n: int) -> Array:
        return self.full((n,), -np.inf, "float32").scatter_reduce_(0, labels, a, "amax")

    def gradient(self, program: Program, leading: int) -> Program:
        def differentiate(*inputs: Array) -> Any:
            leaves = [a.requires_grad_() for a in inputs[:leading]]
            with self.xp.enable_grad():
                return self.xp.autograd.grad(program(*inputs), leaves)

        return differentiate


class Jax(NumPy):
    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        import jax

        warnings.filterwarnings("ignore", message="Some donated buffers")
        self.jax, self.xp = jax, jax.numpy
        self.compiled_cycle = jax.jit(super().cycle, static_argnums=1)

    def configure(self, *, for_pipelines: bool) -> None:
        # The pipelines keep JAX's 32-bit indices, and ask for full precision where they multiply in f32.
        self.jax.config.update("jax_enable_x64", not for_pipelines)
        self.jax.config.update("jax_default_matmul_precision", None if for_pipelines else "highest")

    def wait(self, values: Any) -> None:
        self.jax.block_until_ready(values)

    def compile(self, program: Program, overwritten: int = 0) -> Program:
        return self.jax.jit(program, donate_argnums=tuple(range(overwritten)))

    def cycle(self, period: Array, shape: Shape) -> Array:
        return self.compiled_cycle(period, shape)

    def copy(self, a: Array) -> Array:
        return a

    def tally(self, bins: Array, n: int, weights: Array = None) -> Array:
        return self.xp.bincount(bins, weights=weights, length=n)

    def segment_max(self, a: Array, labels: Array, n: int) -> Array:
        return self.jax.ops.segment_max(a, labels, n)

    def unit_diagonal(self, a: Array) -> Array:
        return self.xp.fill_diagonal(a, 1.0, inplace=False)

    def set(self, a: Array, index: Any, value: Array) -> Array:
        return a.at[index].set(value)

    def add(self, a: Array, index: Any, value: Array) -> Array:
        return a.at[index].set(a[index] + value)

    def loop(self, start: int, stop: int, body: Program, state: Any, unroll: int = 1) -> Any:
        return self.jax.lax.fori_loop(start, stop, body, state, unroll=unroll)

    def gradient(self, program: Program, leading: int) -> Program:
        return self.jax.grad(program, tuple(range(leading)))


LIBRARIES = {"cupy": CuPy, "torch": Torch, "jax": Jax, "numpy": NumPy}
