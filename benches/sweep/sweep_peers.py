#!/usr/bin/env python3
"""Time the cases that the `sweep` benchmark ran in CuPy, PyTorch (eager and compiled) and JAX, and check its results.

    python3 sweep_peers.py --ours sweep.json --json sweep_peers.json

Several processes compile their shares of the cases at once, and then take turns on the GPU to time them.
"""

import argparse
import contextlib
import json
import math
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from pathlib import Path
from types import SimpleNamespace
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")

# Each peer has its own array type.
Array = Any
Ops = SimpleNamespace
Axes = tuple[int, ...]
Row = dict[str, Any]

BATCH_SECONDS = 4e-3
SAMPLES = 32
DTYPES = {"u8": "uint8", "f16": "float16", "f32": "float32", "f64": "float64"}
TOLERANCES = {"u8": 0.0, "f16": 4e-3, "f32": 1e-4, "f64": 1e-10}
HUGE = 500_000_000


def stencil(o: Ops, k: Axes, a: Array) -> Array:
    def neighbour(axis: int, side: slice) -> Array:
        return a[tuple(side if other == axis else slice(1, -1) for other in range(a.ndim))]

    return reduce(add, [neighbour(axis, slice(None, -2)) + neighbour(axis, slice(2, None)) for axis in range(a.ndim)])


def softmax(o: Ops, k: Axes, a: Array) -> Array:
    e = o.exp(a - o.expand(o.max(a, k), k[0]))
    return e / o.expand(o.sum(e, k), k[0])


def layer_norm(o: Ops, k: Axes, a: Array, scale: Array, bias: Array) -> Array:
    centred = a - o.mean(a, 1)[:, None]
    return centred / o.sqrt(o.mean(centred * centred, 1)[:, None] + 1e-5) * scale + bias


def haversine(o: Ops, k: Axes, a: Array, b: Array, c: Array, d: Array) -> Array:
    north, east = o.sin((a - b) * 0.5), o.sin((c - d) * 0.5)
    return o.arcsin(o.sqrt(north * north + o.cos(a) * o.cos(b) * east * east)) * 2.0


def nearest(o: Ops, k: Axes, points: Array, centres: Array) -> Array:
    d = points[:, None, :] - centres
    return o.min(o.sum(d * d, 2), 1)


FAMILIES: dict[str, Callable[..., Array]] = {
    "add": lambda o, k, a, b: a + b,
    "broadcast": lambda o, k, a, b: a + b,
    "chain": lambda o, k, a, b, c: (a * b + c) * o.exp(-a * a) - b * 0.5,
    "haversine": haversine,
    "offset": lambda o, k, a, b: a[1:] + b[:-1],
    "every_other": lambda o, k, a, b: a[::2] + b[::2],
    "reversed": lambda o, k, a, b: a + o.flip(b, (0,)),
    "permuted": lambda o, k, a, b: a + o.permute(b, k),
    "stencil": stencil,
    "sum": lambda o, k, a: o.sum(a, k),
    "mean": lambda o, k, a: o.mean(a, k),
    "max": lambda o, k, a: o.max(a, k),
    "argmax": lambda o, k, a: o.argmax(a, k[0]),
    "min_and_max": lambda o, k, a: a.max() - a.min(),
    "var": lambda o, k, a: o.var(a, k),
    "softmax": softmax,
    "layer_norm": layer_norm,
    "nearest": nearest,
    "cumsum": lambda o, k, a: o.cumsum(a, k[0]),
    "sort": lambda o, k, a: o.sort(a),
    "sort_spread": lambda o, k, a: o.sort(a),
    "take": lambda o, k, a, rows: a[rows],
    "bincount": lambda o, k, a: o.bincount(a),
}


def parse(case: str) -> tuple[str, str, Axes, Axes]:
    family, dtype, shape, *axes = case.split()
    return family, dtype, tuple(map(int, shape.split("x"))), tuple(map(int, axes[0].split(","))) if axes else ()


def hashed(shape: Axes, seed: int, dtype: str) -> Array:
    """The benchmark's data; for int64, the 24 bits that it is made from."""
    import torch

    whole = torch.empty(math.prod(shape), dtype=getattr(torch, dtype), device="cuda")
    for start in range(0, len(whole), 1 << 24):
        piece = whole[start : start + (1 << 24)]
        x = torch.arange(len(piece), device="cuda") + (start + seed * 0x12345677)
        for _ in range(3):
            x = ((x ^ (x >> 15)) * 0x2C1B3C6D) & 0xFFFFFFFF
        x >>= 8
        piece.copy_(x.float() / 16777216 + 0.5 if whole.is_floating_point() else x & 255 if dtype == "uint8" else x)
    return whole.reshape(shape)


def inputs(case: str) -> list[Array]:
    family, dtype, shape, axes = parse(case)
    others: list[Axes] = []
    if family in ("add", "offset", "every_other", "reversed", "chain", "haversine"):
        others = [shape] * {"chain": 2, "haversine": 3}.get(family, 1)
    elif family == "nearest":
        others = [(axes[0], shape[1])]
    elif family == "broadcast":
        others = [tuple(1 if axis in axes else n for axis, n in enumerate(shape))]
    elif family == "permuted":
        others = [tuple(shape[axes.index(old)] for old in range(len(shape)))]
    elif family == "layer_norm":
        others = [shape[1:]] * 2
    arrays = [hashed(own, seed, DTYPES[dtype]) for seed, own in enumerate([shape, *others], 1)]
    if family == "sort_spread":
        return [(arrays[0] - 1) * arrays[0] * arrays[0]]
    return [*arrays, hashed(shape[:1], 2, "int64") % shape[0]] if family == "take" else arrays


def operations(xp: Any, **own: Callable[..., Array]) -> Ops:
    functions = ("exp", "sqrt", "sin", "cos", "arcsin")
    names = (*functions, "flip", "sum", "mean", "min", "max", "argmax", "var", "cumsum", "sort")
    shared = {name: getattr(xp, name) for name in names}
    if xp.__name__ != "torch":
        shared |= {"expand": xp.expand_dims, "permute": xp.transpose}
    return SimpleNamespace(**shared | {"bincount": lambda a: xp.bincount(a, minlength=256)} | own)


class Peer:
    """How one library adopts a PyTorch tensor, prepares a function of arrays, and waits for a result."""

    def __init__(self, name: str) -> None:
        import torch

        self.adopt: Callable[[Array], Array] = lambda tensor: tensor
        self.compile: Callable[[Callable[..., Array]], Callable[..., Array]] = lambda function: function
        self.wait: Callable[[Array], object] = lambda _: torch.cuda.synchronize()
        self.trim: Callable[[], object] = torch.cuda.empty_cache
        if name == "cupy":
            import cupy

            self.ops, self.adopt = operations(cupy), cupy.from_dlpack
            self.trim = cupy.get_default_memory_pool().free_all_blocks
        elif name == "jax":
            import jax

            jax.config.update("jax_enable_x64", True)
            self.ops = operations(jax.numpy, bincount=lambda a: jax.numpy.bincount(a, length=256))
            self.adopt, self.compile, self.wait = jax.numpy.from_dlpack, jax.jit, jax.block_until_ready
        else:
            self.ops = operations(
                torch,
                expand=torch.unsqueeze,
                permute=torch.permute,
                min=torch.amin,
                max=torch.amax,
                var=lambda a, k: torch.var(a, k, correction=0),
                sort=lambda a: torch.sort(a).values,
            )
            if name == "compile":
                self.compile = partial(torch.compile, dynamic=False)

    def prepare(self, case: str) -> Callable[..., Array]:
        family, _, _, axes = parse(case)
        function, ops = FAMILIES[family], self.ops

        def call(*arrays: Array) -> Array:
            return function(ops, axes, *arrays)

        # torch.compile keeps its variants with the code object, so each case gets its own.
        call.__code__ = call.__code__.replace(co_name="_".join(case.replace(",", " ").split()))
        return self.compile(call)


def measure(call: Callable[[], Array], wait: Callable[[Array], object]) -> float:
    """Microseconds a call, as the benchmark measures them."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        wait(result)
        return (time.perf_counter() - start) / calls

    wait(call())
    once = batch(2)
    if once > 5 * BATCH_SECONDS:
        return once * 1e6
    calls = min(max(int(BATCH_SECONDS / once), 2), 500)
    return statistics.median([batch(calls) for _ in range(8)][1:]) * 1e6


def expected_samples(case: str, tensors: list[Array], torch_peer: Peer) -> list[float]:
    family, dtype, _, _ = parse(case)
    # A float's running sum drifts, so its reference is taken in f64.
    wide = [tensor.double() for tensor in tensors] if family == "cumsum" and dtype == "f32" else tensors
    flat = torch_peer.prepare(case)(*wide).reshape(-1)
    return [float(flat[k * (len(flat) - 1) // (SAMPLES - 1)]) for k in range(SAMPLES)]


def work(cases: list[str], names: list[str], pipe: Any) -> None:
    """Compiles its cases, says so, and times them when it is told to."""
    import torch

    peers = {name: Peer(name) for name in names}
    calls = {(case, name): peer.prepare(case) for case in cases for name, peer in peers.items()}

    def visit(case: str, timed: bool) -> Row:
        tensors = inputs(case)
        row: Row = {"samples": expected_samples(case, tensors, Peer("torch"))} if timed else {}
        torch.cuda.synchronize()
        for name, peer in peers.items():
            try:
                call = partial(calls[case, name], *map(peer.adopt, tensors))
                row[name] = measure(call, peer.wait) if timed else peer.wait(call()) is None
            except Exception as error:  # noqa: BLE001 (a peer that cannot run a case has no figure for it)
                print(f"{case}: {name} failed: {error!r:.200}", flush=True)
            peer.trim()
        return row

    for case in cases:
        # What does not fit beside the other processes is compiled in its turn.
        with contextlib.suppress(torch.OutOfMemoryError):
            if math.prod(parse(case)[2]) < HUGE:
                visit(case, timed=False)
    torch.cuda.empty_cache()
    pipe.send(None)
    pipe.recv()
    pipe.send({case: visit(case, timed=True) for case in cases})


def is_right(case: str, ours: list[float], expected: list[float]) -> bool:
    family, dtype, _, _ = parse(case)
    tolerance = 0.0 if family in ("argmax", "max", "sort", "sort_spread", "take") else TOLERANCES[dtype]
    # These two subtract numbers near 1.
    least = 1.0 if family in ("chain", "layer_norm") else 0.0
    return all(abs(a - b) <= tolerance * max(abs(b), least) for a, b in zip(ours, expected, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", type=Path, required=True, help="what `sweep --json` wrote; read once all is compiled")
    parser.add_argument("--json", type=Path)
    parser.add_argument("--peers", default="cupy,torch,compile,jax")
    parser.add_argument("--only", default="", help="starts of lines of cases.txt")
    parser.add_argument("--processes", type=int, default=min(12, os.cpu_count() or 1))
    args = parser.parse_args()
    lines = (Path(__file__).parent / "cases.txt").read_text().splitlines()
    starts = tuple(args.only.split(","))
    cases = [line for line in lines if line and not line.startswith("#") and line.startswith(starts)]
    names = args.peers.split(",")

    spawner = multiprocessing.get_context("spawn")
    workers = []
    for number in range(min(args.processes, len(cases))):
        near, far = spawner.Pipe()
        process = spawner.Process(target=work, args=(cases[number :: args.processes], names, far), daemon=True)
        process.start()
        far.close()
        workers.append((process, near))
    for _, pipe in workers:
        pipe.recv()
    print("The peers are compiled.", flush=True)
    ours = json.loads(args.ours.read_text())["cases"]

    rows: dict[str, Row] = {}
    for process, pipe in workers:
        pipe.send(None)
        try:
            rows |= pipe.recv()
        except EOFError:
            print("A process died before it had timed its cases.", flush=True)
        process.kill()
        process.join()
        if args.json:
            args.json.write_text(json.dumps({"cases": rows}))

    print(f"{'us per call':40}{'ours':>10}" + "".join(f"{name:>10}" for name in names) + "  ours / best")
    faults = 0
    for case in cases:
        if case not in rows or case not in ours:
            faults += 1
            print(f"{case:40} MISSING")
            continue
        times = [ours[case]["us"], *(rows[case].get(name, math.inf) for name in names)]
        right = is_right(case, ours[case]["samples"], rows[case]["samples"])
        faults += not right
        figures = "".join(f"{us:10.1f}" for us in times)
        print(f"{case:40}{figures}{times[0] / min(times[1:]):8.2f}{'' if right else '  WRONG'}")
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
