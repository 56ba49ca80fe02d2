#!/usr/bin/env python3
"""Time the benchmark workloads in CuPy, PyTorch (eager and compiled) and JAX on one GPU.

    python3 peers.py [--peers cupy,torch,compile,jax] [--only add_f32,sum] [--json FILE]

A figure is microseconds per call: the median of 7 batches, each timed by the host clock from an
idle device to an idle device, result allocation included. Each workload is written once, the way
a NumPy user would, against the small `ops` table of each peer.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# Each peer has its own array type.
Array = Any
Ops = SimpleNamespace
Workload = Callable[..., Any]
Input = tuple[tuple[int, ...], str]
Wait = Callable[[Any], object]
# How a peer adopts a PyTorch tensor, prepares a workload for calling, and waits for a result.
Peer = tuple[Callable[[Array], Array], Callable[[Workload], Workload], Wait]

N = 1 << 27
GRID = (8192, 16384)
SQUARE = (8192, 8192)


def black_scholes(o: Ops, s: Array, k: Array, t: Array) -> tuple[Array, Array]:
    rate, vol = 0.02, 0.30
    root = o.sqrt(t)
    d1 = (o.log(s / k) + (rate + 0.5 * vol * vol) * t) / (vol * root)
    d2 = d1 - vol * root
    n1 = 0.5 + 0.5 * o.erf(d1 * 0.7071067811865476)
    n2 = 0.5 + 0.5 * o.erf(d2 * 0.7071067811865476)
    strike = k * o.exp(-rate * t)
    return s * n1 - strike * n2, strike * (1 - n2) - s * (1 - n1)


def softmax(o: Ops, a: Array) -> Array:
    e = o.exp(a - o.max(a, 1)[:, None])
    return e / o.sum(e, 1)[:, None]


def stencil(o: Ops, a: Array) -> Array:
    return 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])


def nearest(o: Ops, points: Array, centres: Array) -> Array:
    d = points[:, None, :] - centres[None, :, :]
    return o.argmin(o.sum(d * d, 2), 1)


F: Input = ((N,), "float32")
G: Input = (GRID, "float32")
SMALL: Input = ((1000,), "float32")

# name: (inputs, fewest bytes that must cross device memory, function)
WORKLOADS: dict[str, tuple[list[Input], int, Workload]] = {
    "add_f32": ([F] * 2, 12 * N, lambda o, a, b: a + b),
    "add_u8": ([((4 * N,), "uint8")] * 2, 12 * N, lambda o, a, b: a + b),
    "add_f16": ([((2 * N,), "float16")] * 2, 12 * N, lambda o, a, b: a + b),
    "mul_c64": ([((N // 2,), "complex64")] * 2, 12 * N, lambda o, a, b: a * b),
    "add_offset": ([F] * 2, 12 * N, lambda o, a, b: a[1:] + b[:-1]),
    "axpy": ([F] * 2, 12 * N, lambda o, x, y: 2.0 * x + y),
    "chain": ([F] * 3, 16 * N, lambda o, a, b, c: (a * b + c) * o.exp(-a * a) - 0.5 * b),
    "sum_and_diff": ([F] * 2, 16 * N, lambda o, x, y: (x + y, x - y)),
    "black_scholes": ([F] * 3, 20 * N, black_scholes),
    "add_row": ([G, ((GRID[1],), "float32")], 8 * N, lambda o, a, r: a + r),
    "add_transposed": ([(SQUARE, "float32")] * 2, 6 * N, lambda o, a, b: a + b.T),
    "stencil": ([G], 8 * N, stencil),
    "sum": ([F], 4 * N, lambda o, a: a.sum()),
    "sq_distance": ([F] * 2, 8 * N, lambda o, a, b: ((a - b) ** 2).sum()),
    "argmax": ([F], 4 * N, lambda o, a: a.argmax()),
    "sum_axis0": ([G], 4 * N, lambda o, a: o.sum(a, 0)),
    "sum_axis1": ([G], 4 * N, lambda o, a: o.sum(a, 1)),
    "sum_narrow": ([((N // 4, 4), "float32")], 5 * N, lambda o, a: o.sum(a, 1)),
    "softmax": ([((N // 4096, 4096), "float32")], 8 * N, softmax),
    "nearest": ([((1 << 20, 8), "float32"), ((64, 8), "float32")], 40 << 20, nearest),
    "cumsum": ([F], 8 * N, lambda o, a: o.cumsum(a)),
    "sort": ([F], 8 * N, lambda o, a: o.sort(a)),
    "small_add": ([SMALL] * 2, 0, lambda o, a, b: a + b),
    "small_chain": ([SMALL] * 3, 0, lambda o, a, b, c: (a * b + c) * o.exp(-a * a) - 0.5 * b),
}


def numpy_like(xp: ModuleType, erf: Callable[[Array], Array]) -> Ops:
    return SimpleNamespace(
        sqrt=xp.sqrt,
        log=xp.log,
        exp=xp.exp,
        erf=erf,
        sum=xp.sum,
        max=xp.max,
        argmin=xp.argmin,
        cumsum=xp.cumsum,
        sort=xp.sort,
    )


def random_tensor(shape: tuple[int, ...], dtype: str) -> Array:
    import torch

    if dtype == "uint8":
        return torch.randint(0, 256, shape, dtype=torch.uint8, device="cuda")
    return torch.rand(shape, dtype=getattr(torch, dtype), device="cuda") + 0.5


def cupy_peer() -> Peer:
    import cupy
    from cupyx.scipy.special import erf

    ops = numpy_like(cupy, erf)
    return cupy.from_dlpack, lambda f: lambda *a: f(ops, *a), lambda _: cupy.cuda.Device().synchronize()


def torch_peer(compiled: bool) -> Peer:
    import torch

    ops = numpy_like(torch, torch.erf)
    ops.max = torch.amax
    ops.cumsum = lambda a: torch.cumsum(a, 0)
    ops.sort = lambda a: torch.sort(a).values

    def prepare(f: Workload) -> Workload:
        torch.compiler.reset()
        run = torch.compile(f, dynamic=False) if compiled else f
        return lambda *a: run(ops, *a)

    return lambda t: t, prepare, lambda _: torch.cuda.synchronize()


def jax_peer() -> Peer:
    import jax
    from jax.scipy.special import erf

    ops = numpy_like(jax.numpy, erf)
    return jax.numpy.from_dlpack, lambda f: jax.jit(lambda *a: f(ops, *a)), jax.block_until_ready


PEERS: dict[str, Callable[[], Peer]] = {
    "cupy": cupy_peer,
    "torch": lambda: torch_peer(False),
    "compile": lambda: torch_peer(True),
    "jax": jax_peer,
}


def measure(call: Callable[[], Any], wait: Wait, calls: int) -> tuple[float, float]:
    """Return (first call in ms, steady call in us)."""
    start = time.perf_counter()
    wait(call())
    first = time.perf_counter() - start
    batches = []
    for _ in range(8):
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        wait(result)
        batches.append((time.perf_counter() - start) / calls)
    return first * 1e3, statistics.median(batches[1:]) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--only", default=",".join(WORKLOADS))
    parser.add_argument("--json")
    args = parser.parse_args()

    import torch

    source = random_tensor((2 * N,), "float32")
    target = torch.empty_like(source)
    _, copy_us = measure(partial(target.copy_, source), lambda _: torch.cuda.synchronize(), 20)
    bytes_per_us = 16 * N / copy_us
    del source, target
    peers = {name: PEERS[name]() for name in args.peers.split(",")}
    print(f"{torch.cuda.get_device_name()}, copy {bytes_per_us / 1e3:.0f} GB/s; us per call (first call, ms)")
    print(f"{'':16}{'floor':>7}" + "".join(f"{name:>18}" for name in peers))

    versions = {name: str(sys.modules[name].__version__) for name in ("cupy", "torch", "jax") if name in sys.modules}
    run_facts = {"device": torch.cuda.get_device_name(), "copy_gb_per_s": bytes_per_us / 1e3, "versions": versions}
    results: dict[str, dict[str, Any]] = {}
    for name in args.only.split(","):
        inputs, min_bytes, function = WORKLOADS[name]
        tensors = [random_tensor(*spec) for spec in inputs]
        torch.cuda.synchronize()
        results[name] = {"floor_us": min_bytes / bytes_per_us}
        row = results[name]
        line = f"{name:16}{row['floor_us']:7.0f}"
        for peer, (adopt, prepare, wait) in peers.items():
            arrays, run = [adopt(t) for t in tensors], prepare(function)
            calls = 2000 if min_bytes == 0 else 20
            first_ms, us = measure(partial(run, *arrays), wait, calls)
            row[peer] = {"us": us, "first_ms": first_ms}
            line += f"{us:10.1f} ({first_ms:5.0f})"
        print(line, flush=True)
        if args.json:
            with open(args.json, "w") as file:
                json.dump(run_facts | {"workloads": results}, file, indent=1)


if __name__ == "__main__":
    main()
